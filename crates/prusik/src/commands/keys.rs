//! `prusik keys`

use std::time::Duration;

use anyhow::{Result, bail};
use prusik_messages::{Rotated, Rotation};
use prusik_store::Store;
use reqwest::Method;
use serde_json::json;

use super::{reading, with_client};
use crate::client::Need;
use crate::engine::data::{self, MASTER_KEY};
use crate::output;
use crate::place::Place;

const LOOK_EVERY: Duration = Duration::from_secs(1);
const BACKUPS: &str = "Earlier backups open only with the old key, so take a new backup.";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Replace a key with a new one
    #[command(after_help = "Examples:\n  prusik keys rotate signing\n  prusik keys rotate master")]
    Rotate { key: Key },
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Key {
    /// The key that signs tool calls. The old public key stays published for an hour
    Signing,
    /// The key that seals stored data
    Master,
}

pub async fn run(Command::Rotate { key }: Command, place: &Place) -> Result<()> {
    let is_here = place.url.is_none() && place.settings.get("PRUSIK_MASTER_KEY").is_none();
    match key {
        Key::Signing => rotate_signing_key(place).await,
        Key::Master if is_here && place.data()?.join(MASTER_KEY).exists() => rotate_key_file(place),
        Key::Master => follow_rotation(place).await,
    }
}

async fn rotate_signing_key(place: &Place) -> Result<()> {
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

/// The file holds both keys until the store is resealed, so any start finishes a rotation that was cut off.
fn rotate_key_file(place: &Place) -> Result<()> {
    let (folder, keys) = (place.data()?, data::master_key(place, false)?);
    // A key that does not open the store is reported before the file changes. One that serves has opened it.
    let held = match Store::open(&folder, keys.clone()) {
        Err(prusik_store::Error::Locked(_)) => None,
        opened => Some(opened?),
    };
    if !keys.is_rotating() {
        data::write_master_key(&folder, &keys.renewed())?;
    }
    let file = folder.join(MASTER_KEY).display().to_string();
    let (rotation, said) = match held.map(drop) {
        Some(()) => {
            data::open_log(place, false)?;
            ("resealed", format!("The master key is replaced. Keep a copy of {file} in another place. {BACKUPS}"))
        }
        None => {
            let next = "Restart Prusik to finish the rotation, and then keep a copy of that file in another place.";
            ("awaits_restart", format!("A new master key is in {file}. {next} {BACKUPS}"))
        }
    };
    output::report(place.json, &json!({"rotation": rotation, "master_key": file}), said);
    Ok(())
}

/// Only the operator can change the setting, so this says how, or waits until the old key can go.
async fn follow_rotation(place: &Place) -> Result<()> {
    reading(place, async |client| {
        for look in 0.. {
            match client.get("/keys/master", &[]).await? {
                Rotation::NotBegun => bail!(
                    "the new key must come from you, since this installation's key is in PRUSIK_MASTER_KEY or on \
                     another machine. Make one with `openssl rand -base64 32`. Stop every orchestrator, set \
                     PRUSIK_MASTER_KEY=NEW,OLD, start them, and run this again. If the key is in master.key, run this \
                     on that machine with no --url"
                ),
                Rotation::Resealing if look == 0 => eprintln!("Waiting until nothing in NATS needs the old key."),
                Rotation::Resealing => tokio::time::sleep(LOOK_EVERY).await,
                Rotation::Resealed => break,
            }
        }
        Ok(())
    })
    .await?;
    let said = format!("Everything is sealed under the new key. Remove the old one from PRUSIK_MASTER_KEY. {BACKUPS}");
    output::report(place.json, &Rotation::Resealed, said);
    Ok(())
}
