//! Hands a parsed command to its module.

use anyhow::Result;
use serde_json::json;

use crate::cli::Command;
use crate::commands::{
    accounts, auth, backup, chat, check, contacts, conversations, demo, diff, doctor, eval, explain, flags, import,
    init, kb, keys, read_document, read_image, read_pdf, repair, replay, reports, secrets, send, serve, staff,
    templates, tokens, versions, writes,
};
use crate::place::Place;

/// Gives whether the command's check, if it makes one, passed.
pub async fn run(command: Command, place: Place) -> Result<bool> {
    match command {
        Command::Check { folder } => return check::run(&Place { folder: folder.or(place.folder), ..place }),
        Command::Replay(args) => return replay::run(args, &place).await,
        Command::Doctor(args) => return doctor::run(args, place).await,
        Command::Import(command) => return import::run(command, &place).await,
        Command::Kb(command) => return kb::run(command, &place).await,
        Command::ReadDocument { conversion } => return read_document::run(&conversion),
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
        Command::Tools(args) => reports::tools(args, &place).await,
        Command::Rules(args) => reports::rules(args, &place).await,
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
        Command::Send(args) => send::run(*args, &place).await,
        Command::Templates(args) => templates::run(args, &place).await,
        Command::Push(args) => versions::push(args, &place).await,
        Command::Diff(args) => diff::run(args, &place).await,
        Command::Status => versions::status(&place).await,
        Command::Publish(args) => versions::publish(args, place).await,
        Command::Rollback => versions::rollback(&place).await,
        Command::Flags(args) => flags::run(args, &place).await,
        Command::Secrets(command) => secrets::run(command, &place).await,
        Command::Tokens(command) => tokens::run(command, &place).await,
        Command::Keys(command) => keys::run(command, &place).await,
        Command::Contacts(command) => contacts::run(command, &place).await,
        Command::Backup(args) => backup::backup(args, &place).await,
        Command::Restore(args) => backup::restore(args, &place),
        Command::Repair => repair::run(&place),
        Command::Auth(args) => auth::run(&args, &place),
        Command::Staff(command) => accounts::run(command, &place).await,
    }
    .map(|()| true)
}
