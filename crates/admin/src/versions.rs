//! What other services may ask about versions.

use std::sync::Arc;
use std::time::Duration;

use prusik_conversation::Env;
use prusik_deployment::history;
use prusik_messages::{
    Fault, Files, ReadDigests, ReadFiles, ReadOutline, ReadVersion, ReadVersions, VersionStatus, WatchLive,
};
use prusik_workspace::Source;

use crate::admin::{Admin, Stop};
use crate::{cases, gate, releases};

/// Short, since a watcher whose orchestrator dies learns of it only when its request times out.
const WATCH_MAX: Duration = Duration::from_secs(3);

pub(crate) async fn watch_live(admin: Arc<Admin>, WatchLive { known }: WatchLive) -> Result<String, Fault> {
    // Running out of time is the usual end.
    let _ = tokio::time::timeout(WATCH_MAX, admin.versions().live_changes(known.as_deref())).await;
    Ok(admin.versions().current(Env::Live)?.id().to_owned())
}

pub(crate) async fn source(admin: Arc<Admin>, ReadVersion(version): ReadVersion) -> Result<Files, Fault> {
    admin.read(move |admin| Ok(admin.versions().source(&version)?.to_strings())).await
}

pub(crate) async fn files(admin: Arc<Admin>, ReadFiles(name): ReadFiles) -> Result<Files, Stop> {
    let mut files = admin.version(&name).await?.workspace.source.to_strings();
    if name == "preview" {
        files.extend(cases::pushed(&admin).await?);
    }
    Ok(files)
}

pub(crate) async fn digests(admin: Arc<Admin>, ReadDigests(name): ReadDigests) -> Result<Files, Stop> {
    let mut digests = prusik_store::digests(&admin.version(&name).await?.workspace.source);
    if name == "preview" {
        digests.extend(prusik_store::digests(&Source::from_iter(cases::pushed(&admin).await?)));
    }
    Ok(digests)
}

pub(crate) async fn outline(admin: Arc<Admin>, ReadOutline(name): ReadOutline) -> Result<(String, Files), Fault> {
    admin.read(move |admin| admin.versions().outline(&name).map(|(id, outline)| (id, outline.to_strings()))).await
}

pub(crate) async fn status(admin: Arc<Admin>, _: ReadVersions) -> Result<VersionStatus, Fault> {
    let reading = admin.read(|admin| {
        let versions = admin.versions();
        let (live, preview, pointers) =
            (versions.current(Env::Live)?, versions.current(Env::Preview)?, versions.pointers());
        Ok(VersionStatus {
            live: live.id().into(),
            live_follows_folder: pointers.live.is_none(),
            preview: preview.id().into(),
            previous: pointers.earlier.last().cloned(),
            unpublished: preview.changes_since(&live),
            description: live.workspace.business.description.clone(),
            edit: pointers.edit,
            edited_documents: pointers.documents,
            history: history(admin.store())?,
            preview_description: releases::own_description(&preview, &live).map(String::from),
            held: gate::held(&admin.store().begin())?,
        })
    });
    reading.await
}
