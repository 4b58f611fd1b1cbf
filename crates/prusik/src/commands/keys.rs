//! `prusik keys`

use anyhow::Result;
use prusik_messages::Rotated;
use reqwest::Method;
use serde_json::json;

use super::with_client;
use crate::client::Need;
use crate::output;
use crate::place::Place;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Replace a key with a new one
    #[command(after_help = "Example:\n  prusik keys rotate signing")]
    Rotate { key: Key },
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Key {
    /// The key that signs tool calls. The old public key stays published for an hour
    Signing,
}

pub async fn run(Command::Rotate { key: Key::Signing }: Command, place: &Place) -> Result<()> {
    let (path, body) = ("/keys/signing/rotate", json!({}));
    let rotated: Rotated =
        with_client(place, Need::Data, async |client| client.call(Method::POST, path, &body).await).await?;
    let old = rotated
        .old_published_until
        .map(|until| format!(" The old one stays published until {}.", output::time(until, &place.zone())));
    let said = format!("Tool calls are now signed with the key {}.{}", rotated.kid, old.unwrap_or_default());
    output::report(place.json, &rotated, said);
    Ok(())
}
