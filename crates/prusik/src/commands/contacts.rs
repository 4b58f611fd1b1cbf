//! `prusik contacts`

use std::io::IsTerminal;

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use prusik_http::Code;
use prusik_messages::{ContactData, Erased, HeldConversation, KeptFact};
use reqwest::Method;
use serde_json::{Value, json};

use super::{reading, staff};
use crate::client::{Client, segment};
use crate::output::{self, Usage};
use crate::place::Place;
use crate::refusal::code_of;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print all that is held about a person, as JSON
    #[command(after_help = "Example:\n  prusik contacts export +447700900123 > ines.json")]
    Export {
        /// A phone number, a channel's id for them, or the id of the contact or of one of their conversations
        contact: String,
    },
    /// Erase all that is held about a person, for good
    #[command(after_help = "Example:\n  prusik contacts erase +447700900123")]
    Erase {
        /// A phone number, a channel's id for them, or the id of the contact or of one of their conversations
        contact: String,
        /// Do not ask first. Nothing is asked without a terminal either
        #[arg(long)]
        yes: bool,
    },
    /// List what the agent remembers about a person, or correct or delete a fact
    #[command(
        after_help = "Examples:\n  prusik contacts memory +447700900123\n  prusik contacts memory +447700900123 --correct ID \"Prefers mornings\""
    )]
    Memory {
        /// A phone number, a channel's id for them, or the id of the contact or of one of their conversations
        contact: String,
        /// Give this fact other words
        #[arg(long, num_args = 2, value_names = ["ID", "TEXT"], action = clap::ArgAction::Set)]
        correct: Vec<String>,
        /// Delete this fact
        #[arg(long, value_name = "ID", conflicts_with = "correct")]
        delete: Option<String>,
    },
    /// Record that a person wants no message that the business starts
    #[command(after_help = "Example:\n  prusik contacts opt-out +447700900123")]
    OptOut {
        /// A phone number, a channel's id for them, or the id of the contact or of one of their conversations
        contact: String,
    },
    /// Record that they want such messages again
    #[command(after_help = "Example:\n  prusik contacts opt-in +447700900123")]
    OptIn {
        /// A phone number, a channel's id for them, or the id of the contact or of one of their conversations
        contact: String,
    },
}

pub async fn run(command: Command, place: &Place) -> Result<()> {
    let (Command::Export { contact }
    | Command::Erase { contact, .. }
    | Command::Memory { contact, .. }
    | Command::OptOut { contact }
    | Command::OptIn { contact }) = &command;
    if contact.trim().is_empty() {
        bail!(Usage("name a contact, as in `prusik contacts export +447700900123`".into()));
    }
    let path = format!("/contacts/{}", segment(contact));
    match command {
        Command::Export { .. } => {
            output::report(true, &reading(place, async |client| export(client, &path).await).await?, "");
        }
        Command::Erase { yes, .. } => {
            let erased = reading(place, async |client| erase(client, &path, yes).await).await?;
            let Erased { contact, messages, conversations, flags } = &erased;
            let text = match contact {
                Some(contact) => {
                    let (conversations, flags) =
                        (output::count(*conversations, "conversation"), output::count(*flags, "flag"));
                    format!("Erased contact {contact}, with {conversations} and {flags}. Any opt-out of theirs holds.")
                }
                None => format!("Erased {messages} scheduled or cancelled messages. Nothing else was held."),
            } + "\nOlder backups still hold them.";
            output::report(place.json, &erased, text);
        }
        Command::Memory { correct, delete, .. } => memory(place, &format!("{path}/memory"), &correct, delete).await?,
        Command::OptOut { .. } => {
            let done =
                "Opted out. They get no message that the business starts, and their questions are still answered.";
            staff::post(place, &format!("{path}/opt-out"), json!({}), done).await?;
        }
        Command::OptIn { .. } => staff::post(place, &format!("{path}/opt-in"), json!({}), "Opted in.").await?,
    }
    Ok(())
}

async fn memory(place: &Place, path: &str, correct: &[String], delete: Option<String>) -> Result<()> {
    let kept: Vec<KeptFact> = reading(place, async |client| match (correct, delete) {
        ([id, text], _) => client.call(Method::PUT, &format!("{path}/{}", segment(id)), &json!({"text": text})).await,
        (_, Some(id)) => client.delete(&format!("{path}/{}", segment(&id))).await,
        _ => client.get(path, &[]).await,
    })
    .await?;
    let zone = place.zone();
    let rows = kept.iter().map(|KeptFact { fact, .. }| {
        [fact.id.clone(), output::time(fact.at, &zone), fact.subject.clone().unwrap_or_default(), fact.text.clone()]
    });
    output::report(
        place.json,
        &kept,
        output::table(["ID", "KEPT", "SIGNED IN AS", "FACT"], rows, "Nothing is remembered."),
    );
    Ok(())
}

async fn export(client: &Client, path: &str) -> Result<Value> {
    let contact_data: ContactData = client.get(path, &[]).await?;
    let mut conversations = Vec::new();
    for held in &contact_data.conversations {
        conversations.push(match conversation(client, held).await {
            Ok(whole) => whole,
            Err(error) if code_of(&error) == Some(Code::Damaged) => {
                eprintln!("warning: {error}");
                json!({"id": held.id, "error": error.to_string()})
            }
            Err(error) => return Err(error),
        });
    }
    let mut whole = json!(contact_data);
    whole["conversations"] = conversations.into();
    Ok(whole)
}

async fn conversation(client: &Client, HeldConversation { id, media }: &HeldConversation) -> Result<Value> {
    let mut recording: Value =
        client.get(&format!("/conversations/{id}/recording"), &[("records_only", Some("true".into()))]).await?;
    let mut files = Vec::new();
    for file in media {
        let response = client.open(client.request(Method::GET, &format!("/conversations/{id}/media/{file}"))).await?;
        let bytes = response.bytes().await.context("a file broke off on its way. Try again")?;
        files.push(json!({"id": file, "base64": BASE64_STANDARD.encode(bytes)}));
    }
    Ok(json!({"id": id, "records": recording["records"].take(), "media": files}))
}

async fn erase(client: &Client, path: &str, yes: bool) -> Result<Erased> {
    if !yes && std::io::stdin().is_terminal() {
        let ContactData { conversations, outreach, .. } = client.get(path, &[]).await?;
        let (conversations, messages) = (conversations.len(), outreach.len());
        eprint!("Erase {conversations} conversations and {messages} messages of the business's, for good? [y/N] ");
        let answer = std::io::stdin().lines().next().transpose()?.unwrap_or_default();
        if !matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
            bail!("nothing was erased. Answer y to erase");
        }
    }
    client.delete(path).await
}
