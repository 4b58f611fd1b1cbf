//! `prusik tokens`

use anyhow::Result;
use reqwest::Method;
use serde_json::{Value, json};

use super::with_client;
use crate::client::{Client, Need, segment};
use crate::output;
use crate::place::Place;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a token, and print it once
    #[command(after_help = "Example:\n  prusik tokens add payments --scope send")]
    Add {
        /// Recorded with each thing that the token does
        name: String,
        /// `send` writes to visitors and reads nothing. `read` reads conversations and reports, and changes nothing
        #[arg(long, value_parser = ["send", "read"])]
        scope: String,
    },
    /// List the names and scopes
    #[command(after_help = "Example:\n  prusik tokens list")]
    List,
    /// Revoke a token, at once
    #[command(after_help = "Example:\n  prusik tokens rm payments")]
    Rm { name: String },
}

pub async fn run(command: Command, place: &Place) -> Result<()> {
    let work = async |client: &Client| -> Result<(Value, String)> {
        Ok(match command {
            Command::Add { name, scope } => {
                let made: Value = client.call(Method::POST, "/tokens", &json!({"name": name, "scope": scope})).await?;
                eprintln!("This token is shown only once. Send it as `Authorization: Bearer TOKEN`.");
                let token = output::word(&made["token"]);
                (made, token)
            }
            Command::List => {
                let (tokens, zone): (Vec<Value>, _) = (client.get("/tokens", &[]).await?, place.zone());
                let rows = tokens.iter().map(|token| {
                    let [name, scope, by] = ["name", "scope", "created_by"].map(|key| output::word(&token[key]));
                    [name, scope, output::time(token["created_at"].as_i64().unwrap_or_default(), &zone), by]
                });
                let none = "No tokens. Make one with `prusik tokens add NAME --scope send`.";
                let table = output::table(["NAME", "SCOPE", "MADE", "BY"], rows, none);
                (tokens.into(), table)
            }
            Command::Rm { name } => {
                let _: Value = client.delete(&format!("/tokens/{}", segment(&name))).await?;
                (json!({"removed": name}), format!("{name} is revoked."))
            }
        })
    };
    let (report, text) = with_client(place, Need::Data, work).await?;
    output::report(place.json, &report, text);
    Ok(())
}
