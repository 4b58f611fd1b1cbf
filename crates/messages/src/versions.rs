//! Versions, flags and evals.

use std::collections::BTreeMap;

use prusik_conversation::{Actor, ConversationId, Millis};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::request;
use crate::Role;

/// Text by path, relative to the workspace folder.
pub type Files = BTreeMap<String, String>;
pub type OrRefusal<T> = Result<T, Refusal>;

/// Nothing changed. The text says why, and what to do.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    Invalid(String),
    Unknown(String),
    Conflict(String),
}

/// Gives the live version as soon as it is not `known`, and otherwise after a few seconds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WatchLive {
    pub known: Option<String>,
}
request!(WatchLive => String, "watch-live", [Web, Console] -> |_| Role::Orchestrator, 5 s);

/// The files of `live`, of `preview` with its cases, or of a version.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReadFiles(pub String);
request!(ReadFiles => OrRefusal<Files>, "files", [Console] -> |_| Role::Orchestrator, 60 s; repeatable: true);

/// As [`ReadFiles`], with each file's SHA-256 in place of its text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReadDigests(pub String);
request!(ReadDigests => OrRefusal<Files>, "digests", [Console] -> |_| Role::Orchestrator, 30 s; repeatable: true);

/// A version's id, and its files without the knowledge.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReadOutline(pub String);
request!(ReadOutline => (String, Files), "outline", [Web, Console] -> |_| Role::Orchestrator, 30 s; repeatable: true);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReadVersions;
request!(ReadVersions => VersionStatus, "versions", [Console] -> |_| Role::Orchestrator; repeatable: true);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct VersionStatus {
    pub live: String,
    /// Nothing has been pushed or published yet.
    pub live_follows_folder: bool,
    pub preview: String,
    /// What a rollback would restore.
    pub previous: Option<String>,
    /// From live to preview.
    pub unpublished: Vec<FileChange>,
    /// The live business description.
    pub description: Option<String>,
    /// An edit from the inbox that no push has taken up or overwritten.
    pub edit: Option<DescriptionEdit>,
    /// The same for the knowledge.
    pub edited_documents: Vec<DocumentEdit>,
    /// The latest changes, newest first.
    pub history: Vec<Release>,
    /// The preview's description, if it is not live's.
    pub preview_description: Option<String>,
    /// The latest changes that the gate held back, newest first.
    pub held: Vec<Held>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Held {
    pub action: ReleaseAction,
    pub version: String,
    pub by: Actor,
    pub at: Millis,
    /// The cases and flags that it did not pass.
    pub cases: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DescriptionEdit {
    pub text: String,
    pub by: Actor,
    pub at: Millis,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DocumentEdit {
    pub path: String,
    /// The preview before the first edit of this document.
    pub base: String,
    /// Who edited it last.
    pub by: Actor,
    pub at: Millis,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FileChange {
    pub path: String,
    pub change: FileChangeKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FileChangeKind {
    Added,
    Changed,
    Removed,
}

impl FileChange {
    pub fn between(from: &Files, to: &Files) -> Vec<Self> {
        let paths: std::collections::BTreeSet<&String> = from.keys().chain(to.keys()).collect();
        let change = |path: &String| match (from.get(path), to.get(path)) {
            (None, _) => Some(FileChangeKind::Added),
            (_, None) => Some(FileChangeKind::Removed),
            (old, new) => (old != new).then_some(FileChangeKind::Changed),
        };
        paths.into_iter().filter_map(|path| Some(Self { change: change(path)?, path: path.clone() })).collect()
    }
}

/// One change of preview or live.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Release {
    pub action: ReleaseAction,
    pub version: String,
    pub replaced: String,
    pub by: Actor,
    pub at: Millis,
    pub changes: Vec<FileChange>,
    /// A publish with `--force`, or a push that overwrote an edit from the inbox.
    pub forced: bool,
    /// Present when the gate ran.
    pub gate: Option<GateReport>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReleaseAction {
    Push,
    Publish,
    Rollback,
    /// The business description was edited in the inbox.
    Edit,
    /// A document was.
    Knowledge,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GateReport {
    pub passed: usize,
    /// Cases that neither this version nor the one it replaced passes.
    pub unmet: Vec<String>,
    /// Cases that held the gate, and were overridden.
    pub overridden: Vec<String>,
}

/// Makes these files the preview, and these cases the ones that the gate runs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Push {
    pub files: Files,
    /// More files, which the preview has already, by their digests.
    pub unchanged: Files,
    pub cases: Files,
    pub overwrite_description: bool,
    pub overwrite_edits: bool,
    pub by: Actor,
}
request!(Push => OrRefusal<Release>, "push", [Console] -> |_| Role::Orchestrator, 180 s);

/// Runs the gate, and makes the preview live.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Publish {
    /// Refuses if the preview is any other.
    pub version: Option<String>,
    /// Run as well as the pushed ones, none of which they can replace.
    pub cases: Files,
    pub force: bool,
    pub live_tools: bool,
    /// How many cases run at a time.
    pub jobs: Option<usize>,
    pub by: Actor,
}
request!(Publish => OrRefusal<Release>, "publish", [Console] -> |_| Role::Orchestrator, 3600 s);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rollback {
    /// Refuses if live is any other.
    pub from: Option<String>,
    pub by: Actor,
}
request!(Rollback => OrRefusal<Release>, "rollback", [Console] -> |_| Role::Orchestrator, 60 s);

/// Changes the business description of live, through the gate, and of preview.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Describe {
    pub text: String,
    /// The description that the editor saw. Refuses if live has another by now.
    pub replaces: Option<String>,
    /// Refuses if the preview has a description of its own, unless it is this one.
    pub replaces_preview: Option<String>,
    pub by: Actor,
}
request!(Describe => OrRefusal<Release>, "describe", [Console] -> |_| Role::Orchestrator, 3600 s);

/// Flagging a reply again replaces one's own note.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AddFlag {
    pub conversation: ConversationId,
    /// The reply's `seq` in the thread; by default the last reply.
    pub seq: Option<u64>,
    pub note: String,
    /// A colleague's note, which is then replaced too.
    pub replaces: Option<String>,
    pub by: Actor,
}
request!(AddFlag => OrRefusal<Flag>, "add-flag", [Console] -> |_| Role::Orchestrator, 60 s);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Flag {
    pub id: String,
    pub conversation: ConversationId,
    pub seq: u64,
    pub reply: String,
    /// What should have happened.
    pub note: String,
    pub by: Actor,
    pub at: Millis,
}

/// Newest first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ListFlags;
request!(ListFlags => Vec<Flag>, "flags", [Console] -> |_| Role::Orchestrator, 60 s; repeatable: true);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RemoveFlag(pub String);
request!(RemoveFlag => OrRefusal<()>, "remove-flag", [Console] -> |_| Role::Orchestrator);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ExportFlag(pub String);
request!(ExportFlag => OrRefusal<CaseFile>, "export-flag", [Console] -> |_| Role::Orchestrator, 60 s);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CaseFile {
    pub path: String,
    pub text: String,
}

/// The cases in the pushed files, and the flags that none of those stands for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ListCases;
request!(ListCases => OrRefusal<Vec<CaseSummary>>, "cases", [Console] -> |_| Role::Orchestrator, 60 s; repeatable: true);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CaseSummary {
    /// A file's name without folder or ending, or a flag's id.
    pub name: String,
    pub flag: Option<Flag>,
    pub note: Option<String>,
    /// Its latest runs, newest first.
    pub results: Vec<CaseResult>,
}

/// Runs one case once, on a conversation that exists only in memory.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunCase {
    pub name: String,
    /// The case as a file, in place of the stored one.
    pub text: Option<String>,
    /// `live`, `preview` or a version.
    pub version: String,
    pub live_tools: bool,
}
request!(RunCase => OrRefusal<CaseResult>, "run-case", [Console] -> |_| Role::Orchestrator, 960 s);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CaseResult {
    pub case: String,
    pub version: String,
    pub at: Millis,
    pub elapsed_ms: Millis,
    pub verdict: CaseVerdict,
    /// Why it did not pass, or the judge's reason for a pass.
    pub reasons: Vec<String>,
    /// It is inconclusive because the model, the guardrail or the judge failed, so another run may settle it.
    pub outage: bool,
    pub old_reply: Option<String>,
    /// Everything that the visitor would have been sent.
    pub new_reply: String,
    pub calls: Vec<CaseCall>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CaseVerdict {
    Passed,
    Failed,
    Inconclusive,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CaseCall {
    pub tool: String,
    pub arguments: Value,
    /// The engine neither ran it nor asked for approval.
    pub refused: bool,
}
