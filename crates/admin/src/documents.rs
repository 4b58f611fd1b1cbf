//! Edits of the knowledge from the inbox, and keeping a push from undoing them.

use std::sync::Arc;

use prusik_conversation::Env;
use prusik_deployment::{Version, history};
use prusik_messages::{
    DocumentEdit, EditKnowledge, EditedDocument, Fault, KnowledgeEdit, OrRefusal, ReadEdits, Refusal, Release,
    ReleaseAction,
};
use prusik_workspace::limits::{DOCUMENT_BYTES_MAX, WORKSPACE_BYTES_MAX};
use prusik_workspace::{FrontMatter, Workspace, merge};

use crate::admin::{Admin, Stop};
use crate::changing::{before, commit_edit, conflict};
use crate::knowledge;

/// In the agent's first base.
const ANSWERS: &str = "answers.md";

pub(crate) async fn edit(admin: Arc<Admin>, EditKnowledge { edit, gap, by }: EditKnowledge) -> Result<Release, Stop> {
    let before = before(&admin).await?;
    // The new answer changes how the questions group.
    let closed = knowledge::misses_of(&admin, Env::Live, &gap.unwrap_or_default()).await?;
    let (live, preview) = (before.live.clone(), before.preview.clone());
    let base = preview.id().to_owned();
    let (path, text) = edited(&live, edit)?;
    let for_preview = merge(text_of(&live, &path), text_of(&preview, &path), &text).ok_or_else(|| {
        conflict(format!("another change to this part of {path} waits in the preview. Ask a developer to publish it"))
    })?;
    let (changed, bases) = (path.clone(), [(live, text), (preview, for_preview)]);
    let editing = admin.read(move |admin| Ok(bases.map(|(base, text)| with_text(admin, &base, &changed, &text))));
    let [edited, preview] = editing.await?;
    let editing =
        commit_edit(&admin, before, [edited?, preview?], (ReleaseAction::Knowledge, by), |pointers, release| {
            let earlier = pointers.documents.extract_if(.., |edit| edit.path == path).next();
            let (base, by, at) = (earlier.map_or(base, |edit| edit.base), release.by.clone(), release.at);
            pointers.documents.push(DocumentEdit { path, base, by, at });
        });
    let release = editing.await?;
    // The answer is live whether or not this works.
    let _ = knowledge::close(&admin, closed).await;
    Ok(release)
}

/// The document's path, and its new text.
fn edited(live: &Version, edit: KnowledgeEdit) -> OrRefusal<(String, String)> {
    let typed = |text: &str| text.replace("\r\n", "\n").replace('\r', "\n").trim().to_owned();
    let documents = &live.workspace.knowledge;
    let (path, text) = match edit {
        KnowledgeEdit::Answer { question, answer } => {
            let none = "the agent has no knowledge to add to. Ask a developer to list a folder in `agent.knowledge`";
            let path = documents.iter().find(|it| it.path == format!("kb/{}/{ANSWERS}", it.base)).or(documents.first());
            let path = format!("kb/{}/{ANSWERS}", path.ok_or(Refusal::Conflict(none.into()))?.base);
            let (earlier, heading) = (text_of(live, &path).trim_end(), format!("## {}", typed(&question)));
            if earlier.lines().any(|line| line.to_lowercase() == heading.to_lowercase()) {
                return Err(Refusal::Conflict(
                    "that question has an answer already. Search for it, and correct it".into(),
                ));
            }
            let text = format!("{earlier}\n\n{heading}\n\n{}\n", typed(&answer)).trim_start().to_owned();
            (path, text)
        }
        KnowledgeEdit::Correction { source, at, replaces, text } => {
            let document = documents.iter().find(|document| document.path == source);
            let parts = document.and_then(|it| it.text.split_at_checked(at));
            let parts = parts.and_then(|(before, rest)| Some((before, rest.strip_prefix(&replaces)?)));
            let changed = "the document was changed while you were editing. Search again, and edit what it says now";
            let (before, after) = parts.ok_or(Refusal::Conflict(changed.into()))?;
            (source, format!("{before}{}{after}", typed(&text)))
        }
    };
    let earlier = text_of(live, &path);
    match () {
        _ if text == earlier => Err(Refusal::Conflict("that is the text already. Change it before you save".into())),
        // It names the file or address that a developer's `kb refresh` reads.
        _ if FrontMatter::of(&text) != FrontMatter::of(earlier) => {
            Err(Refusal::Invalid("a document's front matter cannot be edited here. Remove the lines of `---`".into()))
        }
        _ if text.len() > DOCUMENT_BYTES_MAX => {
            Err(Refusal::Invalid(format!("{path} is full. Ask a developer to split it")))
        }
        _ => Ok((path, text)),
    }
}

fn text_of<'v>(version: &'v Version, path: &str) -> &'v str {
    version.workspace.source.files.get(path).map_or("", |text| text)
}

/// The rest of the version was accepted once, so today's lints and defaults do not apply to it.
fn with_text(admin: &Admin, base: &Version, path: &str, text: &str) -> OrRefusal<Arc<Version>> {
    let mut source = base.workspace.source.clone();
    match text {
        "" => source.files.remove(path),
        _ => source.files.insert(path.into(), text.into()),
    };
    if source.files.values().map(|text| text.len()).sum::<usize>() > WORKSPACE_BYTES_MAX {
        return Err(Refusal::Invalid("the knowledge is full. Ask a developer to remove some".into()));
    }
    let workspace = Workspace::stored(source).map_err(|error| Refusal::Invalid(error.to_string()))?;
    Ok(admin.versions().cache(Arc::new(workspace)))
}

pub(crate) async fn list(admin: Arc<Admin>, _: ReadEdits) -> Result<Vec<EditedDocument>, Fault> {
    admin
        .read(|admin| texts(admin, admin.versions().pointers().documents, &*admin.versions().current(Env::Preview)?))
        .await
}

fn texts(admin: &Admin, edits: Vec<DocumentEdit>, preview: &Version) -> Result<Vec<EditedDocument>, Fault> {
    let read = |DocumentEdit { path, base, by, .. }| {
        let (before, after) = (text_of(&*admin.versions().get(&base)?, &path).into(), text_of(preview, &path).into());
        Ok(EditedDocument { path, by, before, after })
    };
    edits.into_iter().map(read).collect()
}

/// Refuses a push that lacks an edit, unless it may `overwrite`. Says whether it lacks one.
pub(crate) async fn check_push(
    admin: &Arc<Admin>,
    edits: Vec<DocumentEdit>,
    [preview, pushed]: [Arc<Version>; 2],
    overwrite: bool,
) -> Result<bool, Stop> {
    let finding = admin.read(move |admin| {
        let is_undone = |EditedDocument { path, before, after, .. }: &EditedDocument| {
            merge(before, text_of(&pushed, path), after).is_none_or(|merged| merged != text_of(&pushed, path))
        };
        Ok(Vec::from_iter(texts(admin, edits, &preview)?.into_iter().filter(is_undone)))
    });
    let undone = finding.await?;
    if undone.is_empty() || overwrite {
        return Ok(!undone.is_empty());
    }
    let listed: String = undone.iter().map(|edit| format!("\n  {}, by {}", edit.path, edit.by.name)).collect();
    Err(conflict(format!(
        "this push would undo what was edited in the inbox:{listed}\n`prusik diff` shows it. Push with --keep-edits to \
         write that into your files, or with --overwrite-edits to replace it"
    )))
}

/// An edit that is rolled back leaves the preview too, or the next publish would bring it back. Gives the edits that
/// remain, and the preview.
pub(crate) fn undo(
    admin: &Admin,
    mut edits: Vec<DocumentEdit>,
    [live, restored, mut preview]: [Arc<Version>; 3],
) -> Result<(Vec<DocumentEdit>, Arc<Version>), Fault> {
    let made_it = |release: &Release| release.version == live.id() && release.action != ReleaseAction::Rollback;
    let made = history(admin.store())?.into_iter().find(made_it).filter(|it| it.action == ReleaseAction::Knowledge);
    for path in made.iter().flat_map(|release| &release.changes).map(|change| &change.path) {
        let undone = merge(text_of(&live, path), text_of(&preview, path), text_of(&restored, path));
        preview = undone.and_then(|text| with_text(admin, &preview, path, &text).ok()).unwrap_or(preview);
    }
    let left = texts(admin, edits.clone(), &preview)?;
    edits.retain(|edit| left.iter().any(|it| it.path == edit.path && it.before != it.after));
    Ok((edits, preview))
}
