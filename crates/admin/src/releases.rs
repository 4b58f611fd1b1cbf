//! Push, publish, rollback and the edit of the business description.

use std::sync::Arc;

use prusik_deployment::{Version, history};
use prusik_evals::{Suite, describe_problems};
use prusik_messages::{
    Describe, DescriptionEdit, Fault, FileChange, OrRefusal, Publish, Push, Refusal, Release, ReleaseAction, Rollback,
};
use prusik_workspace::{Source, Workspace};

use crate::admin::{Admin, Stop};
use crate::changing::{Before, Change, before, commit, commit_edit, conflict, release};
use crate::gate::Gate;
use crate::{cases, documents};

fn load(admin: &Admin, source: Source) -> OrRefusal<Arc<Version>> {
    let invalid = |problems: Vec<_>| Refusal::Invalid(describe_problems("the workspace", &problems));
    Ok(admin.versions().cache(Arc::new(Workspace::load(source).map_err(invalid)?)))
}

pub(crate) async fn push(admin: Arc<Admin>, push: Push) -> Result<Release, Stop> {
    let Push { files, unchanged, cases, overwrite_description, overwrite_edits, by } = push;
    let Before { mut pointers, live, preview } = before(&admin).await?;
    let kept = unchanged.into_iter().map(|(path, digest)| {
        let text = preview.workspace.source.files.get(&path).filter(|text| text.digest() == digest)?;
        Some((path, text.clone()))
    });
    let mut source =
        kept.collect::<Option<Source>>().ok_or_else(|| conflict("the preview has just changed. Push again"))?;
    let loading = admin.read(move |admin| {
        source.files.extend(Source::from_iter(files).files);
        Ok((load(admin, source), Suite::parse(cases, &admin.endpoints)))
    });
    let (version, suite) = loading.await?;
    let (version, suite) = (version?, suite.map_err(cases::malformed)?);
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
    let edits = std::mem::take(&mut pointers.documents);
    let undoes_edits =
        documents::check_push(&admin, edits, [preview.clone(), version.clone()], overwrite_edits).await?;
    pointers.preview = Some(version.id().into());
    // From here on, an edit of the folder reaches visitors only through the gate.
    if pointers.live.is_none() {
        (pointers.live, pointers.provisional) = (Some(live.id().into()), true);
    }
    let mut release = Release {
        forced: overwritten.is_some() || undoes_edits,
        ..release(ReleaseAction::Push, &version, &preview, by)
    };
    // Weakening or deleting a case is a way past the gate, so it is always on record.
    let earlier = cases::pushed(&admin).await.unwrap_or_default();
    release.changes.extend(FileChange::between(&earlier, &suite.files));
    commit(&admin, Change { pointers, release, versions: vec![version, preview, live], cases: Some(suite.files) }).await
}

pub(crate) async fn publish(admin: Arc<Admin>, publish: Publish) -> Result<Release, Stop> {
    let Publish { version, cases: added, force, live_tools, jobs, by } = publish;
    let Before { mut pointers, live, preview } = before(&admin).await?;
    if version.is_some_and(|version| version != preview.id()) {
        return Err(conflict(format!("the preview is {} by now. Look at it, and publish again", preview.id())));
    }
    if pointers.live.as_deref() == Some(preview.id()) && !pointers.provisional {
        return Err(conflict(format!("{} is live already. Run `prusik push` to make a new preview", preview.id())));
    }
    let pushed = cases::pushed(&admin).await?;
    let files = added.into_iter().chain(pushed.clone()).collect();
    let gate =
        Gate { candidate: &preview, live: &live, force, live_tools, jobs, action: ReleaseAction::Publish, by: &by }
            .run(&admin, files)
            .await?;

    pointers.go_live(&preview, &live);
    // With no push so far, the preview and the cases were the folder's, and are now fixed as they stand.
    let cases = pointers.preview.replace(preview.id().into()).is_none().then_some(pushed);
    let release = Release { forced: force, gate, ..release(ReleaseAction::Publish, &preview, &live, by) };
    commit(&admin, Change { pointers, release, versions: vec![preview, live], cases }).await
}

/// It passes no gate: it is the way out when a version has gone wrong, and must work while the model is down.
pub(crate) async fn rollback(admin: Arc<Admin>, Rollback { from, by }: Rollback) -> Result<Release, Stop> {
    let Before { mut pointers, live, mut preview } = before(&admin).await?;
    if from.is_some_and(|from| from != live.id()) {
        return Err(conflict(format!("the live version is {} by now. Look at it, and decide again", live.id())));
    }
    let none = || conflict("no earlier version was live, so there is none to restore. Push and publish a fix");
    let earlier = pointers.earlier.pop().ok_or_else(none)?;
    pointers.live = Some(earlier.clone());
    let restored = admin.read(move |admin| admin.versions().get(&earlier)).await?;
    let release = release(ReleaseAction::Rollback, &restored, &live, by);
    let mut versions = Vec::new();
    if !pointers.documents.is_empty() {
        let (edits, all) = (pointers.documents, [live.clone(), restored.clone(), preview]);
        (pointers.documents, preview) = admin.read(move |admin| documents::undo(admin, edits, all)).await?;
        pointers.preview = Some(preview.id().into());
        versions.push(preview.clone());
    }
    if pointers.edit.as_ref().is_some_and(|edit| edit.text != description(&restored)) {
        let undoing = admin.read(move |admin| undo_edit(admin, [&live, &restored, &preview]));
        let (edit, preview) = undoing.await?;
        (pointers.edit, pointers.preview) = (edit, Some(preview.id().into()));
        versions.push(preview);
    }
    commit(&admin, Change { pointers, release, versions, cases: None }).await
}

/// The inbox's edit leaves the preview too, or the next publish would bring it back. Gives the edit that is live again,
/// if any, and the preview.
fn undo_edit(
    admin: &Admin,
    [live, restored, preview]: [&Arc<Version>; 3],
) -> Result<(Option<DescriptionEdit>, Arc<Version>), Fault> {
    let made_it = |release: &Release| release.version == restored.id() && release.action != ReleaseAction::Rollback;
    let made = history(admin.store())?.into_iter().find(made_it).filter(|it| it.action == ReleaseAction::Edit);
    let edit = made.map(|Release { by, at, .. }| DescriptionEdit { text: description(restored).into(), by, at });
    let preview = match preview {
        _ if preview.id() == live.id() => restored.clone(),
        _ if description(preview) != description(live) => preview.clone(),
        _ => described(admin, preview, description(restored)).unwrap_or_else(|_| preview.clone()),
    };
    Ok((edit, preview))
}

fn description(version: &Version) -> &str {
    version.workspace.business.description.as_deref().unwrap_or_default().trim()
}

/// A description that waits in the preview.
pub(crate) fn own_description<'v>(preview: &'v Version, live: &Version) -> Option<&'v str> {
    Some(description(preview)).filter(|own| *own != description(live))
}

pub(crate) async fn describe(admin: Arc<Admin>, describe: Describe) -> Result<Release, Stop> {
    let Describe { text, replaces, replaces_preview, by } = describe;
    let before = before(&admin).await?;
    let (live, preview) = (before.live.clone(), before.preview.clone());
    let text = text.replace("\r\n", "\n").trim().to_owned();
    let current = description(&live);
    if replaces.is_some_and(|seen| seen.trim() != current) {
        return Err(conflict("the description was changed while you were editing. Reload, and edit it again"));
    }
    if text == current {
        return Err(conflict("that is the description already. Change it before you save"));
    }
    let is_seen =
        |waiting: &str| waiting == text || replaces_preview.as_ref().is_some_and(|seen| seen.trim() == waiting);
    if let Some(waiting) = own_description(&preview, &live).filter(|waiting| !is_seen(waiting)) {
        return Err(conflict(format!(
            "another description waits in the preview:\n{waiting}\nTo replace it too, give it as `replaces_preview`"
        )));
    }
    let (bases, wanted) = ([live.clone(), preview], text.clone());
    let editing = admin.read(move |admin| Ok(bases.map(|base| described(admin, &base, &wanted))));
    let [edited, preview] = editing.await?;
    commit_edit(&admin, before, [edited?, preview?], (ReleaseAction::Edit, by), |pointers, release| {
        pointers.edit = Some(DescriptionEdit { text, by: release.by.clone(), at: release.at });
    })
    .await
}

/// The rest of the version was accepted once, so today's lints and defaults do not apply to it.
fn described(admin: &Admin, base: &Version, text: &str) -> OrRefusal<Arc<Version>> {
    let mut source = base.workspace.source.clone();
    let unfit = || Refusal::Invalid("the manifest cannot hold that text. Remove any unusual characters".into());
    let (path, manifest) = source.manifest_describing(text).ok_or_else(unfit)?;
    source.files.insert(path, manifest.into());
    Ok(admin.versions().cache(Arc::new(Workspace::stored(source).map_err(|_| unfit())?)))
}
