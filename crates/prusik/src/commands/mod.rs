//! One module for each command, or family of commands, and what they share.

pub mod accounts;
pub mod auth;
pub mod backup;
pub mod chat;
pub mod check;
pub mod contacts;
pub mod conversations;
pub mod demo;
pub mod diff;
pub mod doctor;
mod editing;
pub mod eval;
pub mod explain;
pub mod flags;
pub mod import;
pub mod init;
pub mod kb;
pub mod keys;
pub mod read_document;
pub mod read_image;
pub mod read_pdf;
pub mod repair;
pub mod replay;
pub mod reports;
pub mod secrets;
pub mod send;
pub mod serve;
pub mod staff;
mod status;
pub mod templates;
pub mod tokens;
pub mod versions;
pub mod writes;

use anyhow::{Result, bail};
use prusik_conversation::Millis;
use prusik_http::Code;
use prusik_store::Store;

use crate::client::{Client, Need};
use crate::engine::data::advertised;
use crate::output::Usage;
use crate::place::Place;
use crate::refusal::code_of;

/// Runs `work` against the console, and closes what was opened for it, also after an error.
async fn with_client<T>(place: &Place, need: Need, work: impl AsyncFnOnce(&Client) -> Result<T>) -> Result<T> {
    let client = Client::connect(place, need).await?;
    let (result, is_own) = (work(&client).await, client.is_own());
    client.finish().await;
    // Only the command knows why its folder gave no workspace.
    result.map_err(|error| match code_of(&error) {
        Some(Code::NoWorkspace) if is_own => place.workspace().err().unwrap_or(error),
        _ => error,
    })
}

/// For commands that only read: a mistyped --data must not become a new, empty store.
async fn reading<T>(place: &Place, work: impl AsyncFnOnce(&Client) -> Result<T>) -> Result<T> {
    let absent = |data: &&std::path::Path| !Store::exists(data) && advertised(data).is_none();
    if let Some(data) = place.named_data.as_deref().filter(absent).filter(|_| place.url.is_none()) {
        bail!("{} holds no Prusik data. Give --data the folder that has `log` and `keys` in it", data.display());
    }
    with_client(place, Need::Data, work).await
}

/// For commands that vouch for all the data: an empty store in the wrong place must not pass for it.
fn require_data(place: &Place) -> Result<()> {
    match place.data() {
        Ok(data) if place.url.is_none() && !Store::exists(&data) && advertised(&data).is_none() => {
            bail!("{} holds no Prusik data. Name the folder with --data, or a console with --url", data.display())
        }
        _ => Ok(()),
    }
}

fn read_time(text: Option<&str>, place: &Place) -> Result<Option<Millis>> {
    let read = |text| prusik_replay::parse_time(text, prusik_bus::now(), &place.zone()).map_err(Usage);
    Ok(text.map(read).transpose()?)
}
