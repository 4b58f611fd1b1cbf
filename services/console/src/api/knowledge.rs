//! Searching the knowledge, its gaps, and edits of it.

use axum::Json;
use prusik_conversation::{Env, Millis};
use prusik_messages::{
    DismissGap, EditKnowledge, EditedDocument, Gaps, KnowledgeEdit, KnowledgeFound, ListGaps, ReadEdits, Release,
    SearchKnowledge,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::Result;
use crate::intake::{Body, Query, check_line, check_prose};
use crate::route::{Call, Done};

const QUERY_CHARS_MAX: usize = 1_000;
const QUESTION_CHARS_MAX: usize = 120;
const TEXT_CHARS_MAX: usize = 8_000;
const GAPS_PERIOD_MS: Millis = 30 * 24 * 60 * 60 * 1000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KnowledgeQuery {
    query: String,
    /// `live`, which is the default, `preview` or a version.
    version: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GapsPeriod {
    #[serde(default)]
    env: Env,
    /// From this time on; the last 30 days by default.
    since: Option<Millis>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewAnswer {
    /// It becomes the passage's heading.
    #[schemars(length(min = 1, max = QUESTION_CHARS_MAX))]
    question: String,
    /// Markdown.
    #[schemars(length(min = 1, max = TEXT_CHARS_MAX))]
    answer: String,
    /// The gap that it closes.
    gap: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Correction {
    /// These two are as a search of live gave them.
    source: String,
    at: usize,
    /// The passage's `written`. It is refused if the document has anything else there by now.
    replaces: String,
    /// Empty, to remove the passage.
    #[schemars(length(max = TEXT_CHARS_MAX))]
    text: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GapPlace {
    #[serde(default)]
    env: Env,
}

pub async fn search(
    call: Call,
    Query(KnowledgeQuery { query, version }): Query<KnowledgeQuery>,
) -> Result<Json<KnowledgeFound>> {
    check_prose("the query", &query, QUERY_CHARS_MAX)?;
    Ok(Json(call.ask(SearchKnowledge { query, version: version.unwrap_or_else(|| "live".into()) }).await??))
}

pub async fn gaps(call: Call, Query(GapsPeriod { env, since }): Query<GapsPeriod>) -> Result<Json<Gaps>> {
    call.ask(ListGaps { env, since: since.unwrap_or_else(|| prusik_bus::now() - GAPS_PERIOD_MS) }).await.map(Json)
}

pub async fn dismiss(call: Call, Query(GapPlace { env }): Query<GapPlace>) -> Result<Json<Done>> {
    call.ask(DismissGap { id: call.parameter("id").into(), env }).await??;
    Ok(Json(Done {}))
}

pub async fn answer(call: Call, Body(NewAnswer { question, answer, gap }): Body<NewAnswer>) -> Result<Json<Release>> {
    check_line("the question", &question, QUESTION_CHARS_MAX)?;
    check_prose("the answer", &answer, TEXT_CHARS_MAX)?;
    let edit = KnowledgeEdit::Answer { question, answer };
    Ok(Json(call.ask_to_the_end(EditKnowledge { edit, gap, by: call.actor()? }).await??))
}

pub async fn correct(
    call: Call,
    Body(Correction { source, at, replaces, text }): Body<Correction>,
) -> Result<Json<Release>> {
    if !text.trim().is_empty() {
        check_prose("the text", &text, TEXT_CHARS_MAX)?;
    }
    let edit = KnowledgeEdit::Correction { source, at, replaces, text };
    Ok(Json(call.ask_to_the_end(EditKnowledge { edit, gap: None, by: call.actor()? }).await??))
}

pub async fn edits(call: Call) -> Result<Json<Vec<EditedDocument>>> {
    call.ask(ReadEdits).await.map(Json)
}
