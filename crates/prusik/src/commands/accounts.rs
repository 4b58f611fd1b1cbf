//! `prusik staff`

use anyhow::{Result, bail};
use prusik_messages::Page;
use reqwest::Method;
use serde_json::{Value, json};

use super::secrets::ask_hidden;
use super::with_client;
use crate::client::{Client, Need, segment};
use crate::output;
use crate::place::Place;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add an account, or give one a new password or role. The password is typed or piped
    #[command(after_help = "Example:\n  prusik staff add sam --role developer")]
    Add(Account),
    /// Print a link that signs in once, with no password
    #[command(after_help = "Example:\n  prusik staff link sam")]
    Link(Account),
    /// List the accounts
    #[command(after_help = "Example:\n  prusik staff list")]
    List,
    /// Remove an account, sign it out, and return its conversations to Waiting
    #[command(after_help = "Example:\n  prusik staff rm sam")]
    Rm { name: String },
}

#[derive(clap::Args)]
pub struct Account {
    name: String,
    #[arg(long, default_value = "supervisor", value_parser = ["agent", "supervisor", "developer"])]
    role: String,
}

pub async fn run(command: Command, place: &Place) -> Result<()> {
    let password = matches!(command, Command::Add(_)).then(|| ask_hidden("Password")).transpose()?;
    let work = async |client: &Client| -> Result<(Value, String)> {
        Ok(match command {
            Command::Add(Account { name, role }) => {
                let _: Value = client
                    .call(Method::POST, "/staff", &json!({"name": name, "role": role, "password": password}))
                    .await?;
                (json!({"name": name, "role": role}), format!("{name} can sign in at /inbox, with the {role} role."))
            }
            Command::Link(Account { name, role }) => {
                let link: Value =
                    client.call(Method::POST, "/staff/links", &json!({"name": name, "role": role})).await?;
                if client.is_own() {
                    eprintln!("No engine is running. Start `prusik serve`, and open this path at its address:");
                }
                let origin = if client.is_own() { "" } else { client.url() };
                let url = format!("{origin}{}", link["path"].as_str().unwrap_or_default());
                (json!({"url": url}), url)
            }
            Command::List => {
                let accounts: Vec<Value> = client.get("/staff", &[]).await?;
                let rows = accounts.iter().map(|account| ["name", "role"].map(|key| output::word(&account[key])));
                let table = output::table(["NAME", "ROLE"], rows, "No accounts. Add one with `prusik staff add NAME`.");
                (accounts.into(), table)
            }
            Command::Rm { name } => {
                let held = [("owner", Some(name.clone())), ("limit", Some("1".into()))];
                if client.is_own() && !client.get::<Page>("/conversations", &held).await?.conversations.is_empty() {
                    bail!(
                        "{name} holds conversations, and only a running engine can return them to Waiting. \
                         Start `prusik serve`, and run this again"
                    );
                }
                let _: Value = client.delete(&format!("/staff/{}", segment(&name))).await?;
                (json!({"removed": name}), format!("{name} is removed."))
            }
        })
    };
    let (report, text) = with_client(place, Need::Data, work).await?;
    output::report(place.json, &report, text);
    Ok(())
}
