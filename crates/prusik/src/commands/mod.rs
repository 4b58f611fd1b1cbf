//! One module for each command, or family of commands.

pub mod accounts;
pub mod auth;
pub mod backup;
pub mod chat;
mod check;
pub mod contacts;
pub mod conversations;
pub mod demo;
pub mod diff;
pub mod doctor;
pub mod eval;
pub mod explain;
pub mod flags;
pub mod init;
pub mod read_image;
pub mod read_pdf;
mod repair;
pub mod replay;
pub mod secrets;
pub mod send;
pub mod serve;
pub mod staff;
pub mod versions;
pub mod writes;

use anyhow::{Result, bail};
use prusik_conversation::Millis;
use prusik_store::Store;
use serde_json::json;

use crate::cli::Command;
use crate::client::{Client, Need};
use crate::output::Usage;
use crate::place::Place;

/// Gives whether the command's check, if it makes one, passed.
pub async fn run(command: Command, place: Place) -> Result<bool> {
    match command {
        Command::Check { folder } => return check::run(&Place { folder: folder.or(place.folder), ..place }),
        Command::Replay(args) => return replay::run(args, &place).await,
        Command::Doctor(args) => return doctor::run(args, place).await,
        Command::ReadPdf => return read_pdf::run(),
        Command::ReadImage { as_is_bytes_max } => return read_image::run(as_is_bytes_max),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(
                shell,
                &mut <crate::cli::Cli as clap::CommandFactory>::command(),
                "prusik",
                &mut script,
            );
            crate::output::line(String::from_utf8_lossy(&script));
            Ok(())
        }
        Command::Eval(args) => return eval::run(args, place).await,
        Command::Demo(args) => demo::run(args, place).await,
        Command::Init(args) => init::run(args, &place),
        Command::Serve(args) => serve::run(args, place).await,
        Command::Chat(args) => chat::run(args, place).await,
        Command::Conversations(args) => conversations::run(args, &place).await,
        Command::Skipped => conversations::skipped(&place).await,
        Command::Explain(args) => explain::run(args, &place).await,
        Command::Tools(args) => explain::tools(args, &place).await,
        Command::Export { id } => replay::export(&id, &place).await,
        Command::Takeover { id } => {
            staff::act(&place, &id, "takeover", json!({}), "The agent is silent until you release it.").await
        }
        Command::Reply { id, text, key } => {
            staff::act(&place, &id, "reply", json!({"text": text, "idempotency_key": key}), "Your reply is on its way.")
                .await
        }
        Command::Release { id } => staff::act(&place, &id, "release", json!({}), "The agent answers again.").await,
        Command::Close { id } => staff::act(&place, &id, "close", json!({}), "Closed.").await,
        Command::Dismiss { id } => staff::act(&place, &id, "dismiss", json!({}), "Dismissed.").await,
        Command::Writes(args) => writes::run(args, &place).await,
        Command::Approvals(args) => staff::approvals(args, &place).await,
        Command::Send(args) => send::run(args, &place).await,
        Command::Push(args) => versions::push(args, &place).await,
        Command::Diff(args) => diff::run(args, &place).await,
        Command::Status => versions::status(&place).await,
        Command::Publish(args) => versions::publish(args, place).await,
        Command::Rollback => versions::rollback(&place).await,
        Command::Flags(args) => flags::run(args, &place).await,
        Command::Secrets(command) => secrets::run(command, &place).await,
        Command::Contacts(command) => contacts::run(command, &place).await,
        Command::Backup(args) => backup::backup(args, &place).await,
        Command::Restore(args) => backup::restore(args, &place),
        Command::Repair => repair::run(&place),
        Command::Auth(args) => auth::run(&args, &place),
        Command::Staff(command) => accounts::run(command, &place).await,
    }
    .map(|()| true)
}

/// Runs `work` against the console, and stops an engine that was started for it, also after an error.
async fn with_client<T>(place: &Place, need: Need, work: impl AsyncFnOnce(&Client) -> Result<T>) -> Result<T> {
    let client = Client::connect(place, need).await?;
    let result = work(&client).await;
    client.finish().await;
    result
}

/// For commands that only read: a mistyped --data must not become a new, empty store.
async fn reading<T>(place: &Place, work: impl AsyncFnOnce(&Client) -> Result<T>) -> Result<T> {
    let absent = |data: &&std::path::Path| !Store::exists(data) && crate::engine::data::advertised(data).is_none();
    if let Some(data) = place.named_data.as_deref().filter(absent).filter(|_| place.url.is_none()) {
        bail!("{} holds no Prusik data. Give --data the folder that has `log` and `keys` in it", data.display());
    }
    with_client(place, Need::Data, work).await
}

fn read_time(text: Option<&str>, place: &Place) -> Result<Option<Millis>> {
    let read = |text| prusik_replay::parse_time(text, prusik_bus::now(), &place.zone()).map_err(Usage);
    Ok(text.map(read).transpose()?)
}
