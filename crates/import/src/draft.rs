//! A tool file in the making, and why there may be none.

use prusik_workspace::{Severity, Source, Workspace};
use serde_json::{Map, Value, json};

use crate::names::prose;

const NOTE_CHARS_MAX: usize = 400;
const NAMES_IN_A_NOTE_MAX: usize = 12;

/// An operation or a server's tool.
#[derive(Debug)]
pub struct Offer {
    /// Of its file.
    pub name: String,
    /// Its `operationId`, or the server's name for it.
    pub id: Option<String>,
    /// Such as `GET /orders/{id}`.
    pub route: Option<String>,
    pub summary: String,
    pub is_write: bool,
}

#[derive(Debug)]
pub struct ToolFile {
    pub text: String,
    /// What a developer must look at. The file has them as comments.
    pub notes: Vec<String>,
    pub secrets: Vec<String>,
    /// The model would choose whose data it reads or changes.
    pub names_a_person: bool,
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Unfit {
    #[error("it is a {0} request, which a tool cannot make")]
    Method(String),
    #[error("it is an upload ({0:.60}), and a tool sends no files")]
    Upload(String),
    #[error("its body is {0:.60}, and a tool sends only JSON or a form")]
    BodyType(String),
    #[error("its answer is {0:.60}, and a tool reads only JSON")]
    AnswerType(String),
    #[error("it has a recursive schema ({0:.120}). Write its file by hand, with the fields that the agent needs")]
    Recursive(String),
    #[error("its schema is too large or too deep. Write its file by hand, with the fields that the agent needs")]
    TooLarge,
    #[error("it has a $ref to another host or folder ({0:.200}), which is not followed. Bundle the files into one")]
    ForeignRef(String),
    #[error("it has a $ref to {0:.200}, which cannot be read: {1:.200}")]
    UnreadRef(String, String),
    #[error("it has a $ref that leads nowhere ({0:.200}). Correct the file")]
    DeadRef(String),
    #[error("its parameter `{0:.64}` is {1}, which a tool cannot send")]
    Parameter(String, &'static str),
    #[error("it needs {0:.80}, which a tool cannot do")]
    Security(String),
    #[error("its file would not pass `prusik check`: {0:.300}")]
    Invalid(String),
}

#[derive(Default)]
pub(crate) struct Draft {
    /// Completes "Imported from". Only an import from the same place may replace the file.
    pub origin: String,
    pub keys: Map<String, Value>,
    pub notes: Vec<String>,
    pub names_a_person: bool,
}

impl Draft {
    /// Leaves out an empty value.
    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        set(&mut self.keys, key, value);
    }

    /// `{}` in `sentence` stands for the names. With none, there is no note.
    pub fn note(&mut self, sentence: &str, names: &[String]) {
        let shown = names.iter().take(NAMES_IN_A_NOTE_MAX).map(|name| format!("`{}`", prose(name, 64)));
        let more = names.len().checked_sub(NAMES_IN_A_NOTE_MAX).filter(|more| *more > 0);
        let listed = Vec::from_iter(shown.chain(more.map(|more| format!("and {more} more")))).join(", ");
        self.notes.extend((!names.is_empty()).then(|| sentence.replacen("{}", &listed, 1)));
    }

    pub fn note_people(&mut self, names: &[String], place: &str) {
        self.names_a_person |= !names.is_empty();
        let remedy =
            format!("If it chooses whose data is used, set `access: private`, and send `$auth.subject` in {place}.");
        self.note(&format!("{{}} names a user, so any visitor could give another person's. {remedy}"), names);
    }

    pub fn finish(self) -> Result<ToolFile, Unfit> {
        let notes = Vec::from_iter(self.notes.iter().map(|note| prose(note, 2 * NOTE_CHARS_MAX)));
        let comments: String = notes.iter().map(|note| format!("# Check: {note}\n")).collect();
        let yaml = serde_saphyr::to_string(&self.keys).map_err(|error| Unfit::Invalid(error.to_string()))?;
        let text = format!("# Imported from {}.\n{comments}{yaml}", prose(&self.origin, NOTE_CHARS_MAX));

        let server = self.keys.get("mcp").and_then(|mcp| mcp["server"].as_str()).unwrap_or("none");
        let manifest = json!({
            "workspace": "import",
            "agent": {"instructions": "None.", "tools": ["tool"]},
            "backend": {"base_url": "https://backend.example"},
            "mcp": {server: {"url": "https://backend.example"}},
        });
        match Workspace::load(Source::from_iter([
            ("prusik.yml", manifest.to_string()),
            ("tools/tool.yml", text.clone()),
        ])) {
            Ok(workspace) => {
                let secrets = workspace.secret_names().into_iter().collect();
                Ok(ToolFile { text, notes, secrets, names_a_person: self.names_a_person })
            }
            Err(problems) => {
                let first = problems.into_iter().find(|problem| problem.severity == Severity::Error);
                Err(Unfit::Invalid(first.map(|problem| problem.message).unwrap_or_default()))
            }
        }
    }
}

/// Leaves out an empty value.
pub(crate) fn set(keys: &mut Map<String, Value>, key: &str, value: impl Into<Value>) {
    let value = value.into();
    if !value.is_null() && value != json!({}) && value != json!([]) && value != "" {
        keys.insert(key.into(), value);
    }
}
