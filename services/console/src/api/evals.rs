//! Flags, cases and their runs.

use axum::Json;
use axum::http::StatusCode;
use prusik_messages::{
    AddFlag, CaseFile, CaseResult, CaseSummary, ExportFlag, Flag, ListCases, ListFlags, RemoveFlag, RunCase,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::access::Role;
use crate::error::{Error, Result};
use crate::intake::{Body, Large, check_line, check_prose};
use crate::route::{Call, Done};

const NOTE_CHARS_MAX: usize = 2_000;
const NAME_CHARS_MAX: usize = 255;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewFlag {
    /// What should have happened.
    note: String,
    /// The reply's `seq` in the thread; by default the last reply.
    seq: Option<u64>,
    /// The note of a colleague who has flagged it already. Without this, their flag stays.
    replaces: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CaseRun {
    /// A case's name, or a flag's id.
    name: String,
    /// `preview` (the default), `live` or a version.
    version: Option<String>,
    /// The case as a file, in place of the stored one. For developers only.
    text: Option<String>,
    /// Calls the backend with the test secrets. For developers only.
    #[serde(default)]
    live_tools: bool,
}

pub async fn flags(call: Call) -> Result<Json<Vec<Flag>>> {
    call.ask(ListFlags).await.map(Json)
}

pub async fn add_flag(call: Call, Body(NewFlag { note, seq, mut replaces }): Body<NewFlag>) -> Result<Json<Flag>> {
    check_prose("the note", &note, NOTE_CHARS_MAX)?;
    // Replacing a colleague's flag removes it.
    if call.caller()?.role < Role::Supervisor {
        replaces = None;
    }
    let flag =
        AddFlag { conversation: call.conversation()?, seq, note: note.trim().into(), replaces, by: call.actor()? };
    Ok(Json(call.ask(flag).await??))
}

pub async fn remove_flag(call: Call) -> Result<Json<Done>> {
    call.ask(RemoveFlag(call.parameter("id").into())).await??;
    tracing::info!(flag = call.parameter("id"), by = %call.actor()?, "a flag was removed");
    Ok(Json(Done {}))
}

pub async fn export_flag(call: Call) -> Result<Json<CaseFile>> {
    Ok(Json(call.ask(ExportFlag(call.parameter("id").into())).await??))
}

pub async fn cases(call: Call) -> Result<Json<Vec<CaseSummary>>> {
    Ok(Json(call.ask(ListCases).await??))
}

pub async fn run(call: Call, Body(run): Large<CaseRun>) -> Result<Json<CaseResult>> {
    let CaseRun { name, version, text, live_tools } = run;
    check_line("`name`", &name, NAME_CHARS_MAX)?;
    if (text.is_some() || live_tools) && call.caller()?.role < Role::Developer {
        return Err(Error::new(
            StatusCode::FORBIDDEN,
            "`text` and `live_tools` need the developer role. Ask a developer",
        ));
    }
    let version = version.unwrap_or_else(|| "preview".into());
    Ok(Json(call.ask(RunCase { name, text, version, live_tools }).await??))
}
