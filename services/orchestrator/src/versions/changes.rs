//! Push, publish, rollback and the inbox's edit. Each prepares at leisure, and commits only if nothing came between.

use std::sync::Arc;

use prusik_conversation::Env;
use prusik_evals::{Suite, describe_problems};
use prusik_messages::{
    Describe, DescriptionEdit, FileChange, Files, OrRefusal, Publish, Push, Refusal, Release, ReleaseAction, Rollback,
};
use prusik_workspace::{Source, Workspace};

use super::Version;
use super::pointers::{Pointers, release};
use crate::engine::Engine;
use crate::evals::{Gate, Stop, cases};

/// How things stood when a change began.
struct Before {
    pointers: Pointers,
    live: Arc<Version>,
    preview: Arc<Version>,
}

struct Change {
    pointers: Pointers,
    release: Release,
    /// Every version that the pointers or the release may name.
    versions: Vec<Arc<Version>>,
    cases: Option<Files>,
}

async fn before(engine: &Arc<Engine>) -> Result<Before, Stop> {
    let reading = engine.read(|Engine { versions, .. }| {
        versions.reload()?;
        // The pointers come first, so that a change between these reads fails the commit.
        let pointers = versions.chosen.borrow().pointers.clone();
        Ok(Before { pointers, live: versions.current(Env::Live), preview: versions.current(Env::Preview) })
    });
    Ok(reading.await?)
}

async fn commit(engine: &Arc<Engine>, change: Change) -> Result<Release, Stop> {
    let Change { pointers, release, versions, cases } = change;
    let recorded = release.clone();
    let committing = engine.commit(move |committer| {
        let transaction = &mut committer.transaction;
        if Pointers::read(transaction)?.releases != pointers.releases {
            return Ok(false);
        }
        versions.iter().try_for_each(|version| version.keep(&committer.engine.log, transaction))?;
        cases.map(|files| cases::store(transaction, &files)).transpose()?;
        pointers.write(transaction, &recorded).map(|()| true)
    });
    if !committing.await? {
        let lost = "another push, publish or rollback came first, so this one changed nothing. See `prusik status`";
        return Err(conflict(lost));
    }
    engine.read(|engine| engine.versions.reload()).await?;
    let Release { action, version, by, forced, .. } = &release;
    tracing::info!(?action, version, %by, forced, "the workspace's versions changed");
    Ok(release)
}

fn conflict(reason: impl Into<String>) -> Stop {
    Refusal::Conflict(reason.into()).into()
}

fn load(engine: &Engine, source: Source) -> OrRefusal<Arc<Version>> {
    let invalid = |problems: Vec<_>| Refusal::Invalid(describe_problems("the workspace", &problems));
    Ok(engine.versions.cache(Arc::new(Workspace::load(source).map_err(invalid)?)))
}

pub(super) async fn push(engine: Arc<Engine>, push: Push) -> Result<Release, Stop> {
    let Push { files, cases, overwrite_description, by } = push;
    let loading = engine
        .read(|engine| Ok((load(engine, Source::from_iter(files)), Suite::parse(cases, &engine.options.endpoints))));
    let (version, suite) = loading.await?;
    let (version, suite) = (version?, suite.map_err(cases::malformed)?);
    let Before { mut pointers, live, preview } = before(&engine).await?;
    let (slug, served) = (&version.workspace.slug, &live.workspace.slug);
    if slug != served {
        return Err(conflict(format!(
            "this is the workspace {slug}, and the engine serves {served}. Check PRUSIK_URL"
        )));
    }
    let pushed = version.workspace.business.description.as_deref().unwrap_or_default();
    let overwritten = pointers.edit.take().filter(|edit| edit.text != pushed.trim());
    if let Some(DescriptionEdit { text, by, .. }) = overwritten.as_ref().filter(|_| !overwrite_description) {
        return Err(conflict(format!(
            "{} changed the business description in the inbox, to:\n{text}\nPush with --keep-description to write \
             that into the manifest, or with --overwrite-description to replace it",
            by.name
        )));
    }
    pointers.preview = Some(version.id().into());
    let mut release = Release { forced: overwritten.is_some(), ..release(ReleaseAction::Push, &version, &preview, by) };
    // Weakening or deleting a case is a way past the gate, so it is always on record.
    let earlier = cases::pushed(&engine).await.unwrap_or_default();
    release.changes.extend(FileChange::between(&earlier, &suite.files));
    commit(&engine, Change { pointers, release, versions: vec![version, preview], cases: Some(suite.files) }).await
}

pub(super) async fn publish(engine: Arc<Engine>, publish: Publish) -> Result<Release, Stop> {
    let Publish { version, cases: added, force, live_tools, jobs, by } = publish;
    let Before { mut pointers, live, preview } = before(&engine).await?;
    if version.is_some_and(|version| version != preview.id()) {
        return Err(conflict(format!("the preview is {} by now. Look at it, and publish again", preview.id())));
    }
    if pointers.live.as_deref() == Some(preview.id()) {
        return Err(conflict(format!("{} is live already. Run `prusik push` to make a new preview", preview.id())));
    }
    let pushed = cases::pushed(&engine).await?;
    let files = added.into_iter().chain(pushed.clone()).collect();
    let gate = Gate { candidate: &preview, live: &live, force, live_tools, jobs }.run(&engine, files).await?;

    pointers.go_live(&preview, &live);
    // With no push so far, the preview and the cases were the folder's, and are now fixed as they stand.
    let cases = pointers.preview.replace(preview.id().into()).is_none().then_some(pushed);
    let release = Release { forced: force, gate, ..release(ReleaseAction::Publish, &preview, &live, by) };
    commit(&engine, Change { pointers, release, versions: vec![preview, live], cases }).await
}

/// It passes no gate: it is the way out when a version has gone wrong, and must work while the model is down.
pub(super) async fn rollback(engine: Arc<Engine>, Rollback { from, by }: Rollback) -> Result<Release, Stop> {
    let Before { mut pointers, live, .. } = before(&engine).await?;
    if from.is_some_and(|from| from != live.id()) {
        return Err(conflict(format!("the live version is {} by now. Look at it, and decide again", live.id())));
    }
    let none = || conflict("no earlier version was live, so there is none to restore. Push and publish a fix");
    let earlier = pointers.earlier.pop().ok_or_else(none)?;
    pointers.live = Some(earlier.clone());
    let restored = engine.read(move |engine| engine.versions.get(&earlier)).await?;
    let release = release(ReleaseAction::Rollback, &restored, &live, by);
    commit(&engine, Change { pointers, release, versions: Vec::new(), cases: None }).await
}

/// Live and preview each get the edit on their own, so that it publishes nothing else.
pub(super) async fn describe(engine: Arc<Engine>, Describe { text, replaces, by }: Describe) -> Result<Release, Stop> {
    let Before { mut pointers, live, preview } = before(&engine).await?;
    let text = text.replace("\r\n", "\n").trim().to_owned();
    let current = live.workspace.business.description.as_deref().unwrap_or_default().trim();
    if replaces.is_some_and(|seen| seen.trim() != current) {
        return Err(conflict("the description was changed while you were editing. Reload, and edit it again"));
    }
    if text == current {
        return Err(conflict("that is the description already. Change it before you save"));
    }
    let (bases, wanted) = ([live.clone(), preview], text.clone());
    let editing = engine.read(move |engine| Ok(bases.map(|base| described(engine, &base, &wanted))));
    let [edited, preview] = editing.await?;
    let (edited, preview) = (edited?, preview?);
    let pushed = cases::pushed(&engine).await?;
    let gate = Gate { candidate: &edited, live: &live, force: false, live_tools: false, jobs: None };
    let gate = gate.run(&engine, pushed.clone()).await?;

    pointers.go_live(&edited, &live);
    let cases = pointers.preview.replace(preview.id().into()).is_none().then_some(pushed);
    let release = Release { gate, ..release(ReleaseAction::Edit, &edited, &live, by) };
    pointers.edit = Some(DescriptionEdit { text, by: release.by.clone(), at: release.at });
    commit(&engine, Change { pointers, release, versions: vec![edited, preview, live], cases }).await
}

/// The rest of the version was accepted once, so today's lints and defaults do not apply to it.
fn described(engine: &Engine, base: &Version, text: &str) -> OrRefusal<Arc<Version>> {
    let mut source = base.workspace.source.clone();
    let unfit = || Refusal::Invalid("the manifest cannot hold that text. Remove any unusual characters".into());
    let (path, manifest) = source.manifest_describing(text).ok_or_else(unfit)?;
    source.files.insert(path, manifest.into());
    Ok(engine.versions.cache(Arc::new(Workspace::stored(source).map_err(|_| unfit())?)))
}
