//! Saved replies, which all staff share.

use axum::Json;
use prusik_conversation::MESSAGE_CHARS_MAX;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::folded;
use super::values::{self, Stored};
use crate::access::hash;
use crate::error::{Error, Result};
use crate::intake::{Body, check_line, check_prose};
use crate::route::{Call, Done};

const REPLIES: &str = "reply/";
const REPLIES_MAX: usize = 200;
const TITLE_CHARS_MAX: usize = 80;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SavedReply {
    id: String,
    title: String,
    /// Markdown.
    text: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSavedReply {
    #[schemars(length(min = 1, max = TITLE_CHARS_MAX))]
    title: String,
    #[schemars(length(min = 1, max = MESSAGE_CHARS_MAX))]
    text: String,
    /// The text that this title has now, if it is in use.
    replaces: Option<String>,
}

pub async fn list(call: Call) -> Result<Json<Vec<SavedReply>>> {
    let stored = Stored::<SavedReply>::all(&call.console, REPLIES).await?;
    let mut replies = Vec::from_iter(stored.into_iter().map(|reply| reply.value));
    replies.sort_by_key(|reply| folded(&reply.title));
    Ok(Json(replies))
}

pub async fn put(
    call: Call,
    Body(NewSavedReply { title, text, replaces }): Body<NewSavedReply>,
) -> Result<Json<SavedReply>> {
    check_line("the title", &title, TITLE_CHARS_MAX)?;
    check_prose("the text", &text, MESSAGE_CHARS_MAX)?;
    let (all, id) =
        (Stored::<SavedReply>::all(&call.console, REPLIES).await?, format!("{:.16}", hash(&folded(&title))));
    let (is_full, before) = (all.len() >= REPLIES_MAX, all.into_iter().find(|reply| reply.value.id == id));
    match &before {
        Some(before) if ![replaces.as_ref(), Some(&text)].contains(&Some(&before.value.text)) => {
            return Err(Error::refused("a saved reply has that title already. Edit that one, or choose another title"));
        }
        None if is_full => {
            return Err(Error::bad_request(format!("there are {REPLIES_MAX} saved replies. Remove one")));
        }
        _ => {}
    }
    let reply = SavedReply { id, title: title.trim().into(), text };
    values::put(&call.console, format!("{REPLIES}{}", reply.id), before, &reply).await.map(|()| Json(reply))
}

pub async fn remove(call: Call) -> Result<Json<Done>> {
    match Stored::<SavedReply>::get(&call.console, &format!("{REPLIES}{}", call.parameter("id"))).await? {
        Some(reply) if reply.remove(&call.console).await? => Ok(Json(Done {})),
        _ => Err(Error::unknown("there is no such saved reply. Take the id from their list")),
    }
}
