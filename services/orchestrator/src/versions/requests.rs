//! What other services may ask about versions.

use std::sync::Arc;
use std::time::Duration;

use prusik_bus::Error;
use prusik_conversation::Env;
use prusik_messages::{Files, ReadFiles, ReadVersions, VersionStatus, WatchLive};

use super::{changes, pointers};
use crate::engine::Engine;
use crate::evals::{self, Stop, answer_or_refuse};
use crate::requests::answer;

/// Short, since a watcher whose orchestrator dies learns of it only when its request times out.
const WATCH_MAX: Duration = Duration::from_secs(3);

pub(crate) async fn serve(engine: &Arc<Engine>) -> Result<(), Error> {
    answer(engine, |engine, WatchLive { known }| async move {
        // Running out of time is the usual end.
        let _ = tokio::time::timeout(WATCH_MAX, engine.versions.live_changes(known.as_deref())).await;
        Ok(engine.versions.current(Env::Live).id().to_owned())
    })
    .await?;
    answer(engine, |engine, ReadVersions| async move { engine.read(status).await }).await?;
    answer_or_refuse(engine, files).await?;
    answer_or_refuse(engine, changes::push).await?;
    answer_or_refuse(engine, changes::rollback).await?;
    if !engine.options.passive {
        answer_or_refuse(engine, changes::publish).await?;
        answer_or_refuse(engine, changes::describe).await?;
    }
    Ok(())
}

async fn files(engine: Arc<Engine>, ReadFiles(name): ReadFiles) -> Result<Files, Stop> {
    let follows_folder = engine.versions.chosen.borrow().live.is_none();
    if name == "live" && follows_folder && engine.options.passive && engine.options.folder_path.is_none() {
        return Err(Stop::Failed("there is no workspace. Pass --workspace DIR".into()));
    }
    let mut files = evals::version(&engine, &name).await?.workspace.source.to_strings();
    if name == "preview" {
        files.extend(evals::cases::pushed(&engine).await?);
    }
    Ok(files)
}

fn status(Engine { versions, log, .. }: &Engine) -> Result<VersionStatus, prusik_store::Error> {
    let (live, preview) = (versions.current(Env::Live), versions.current(Env::Preview));
    let pointers = versions.chosen.borrow().pointers.clone();
    Ok(VersionStatus {
        live: live.id().into(),
        live_follows_folder: pointers.live.is_none(),
        preview: preview.id().into(),
        previous: pointers.earlier.last().cloned(),
        unpublished: preview.changes_since(&live),
        description: live.workspace.business.description.clone(),
        edit: pointers.edit,
        history: pointers::history(log)?,
    })
}
