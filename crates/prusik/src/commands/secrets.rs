//! `prusik secrets`

use std::io::IsTerminal;

use anyhow::{Context, Result};
use prusik_messages::SecretName;
use reqwest::Method;
use serde_json::{Value, json};

use super::with_client;
use crate::client::{Need, segment};
use crate::output;
use crate::place::Place;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Store a secret. Nothing can read it back
    #[command(after_help = "Example:\n  prusik secrets set SHOP_KEY < key.txt")]
    Set {
        key: String,
        /// Leave it out to type or pipe it, which keeps it out of the shell's history
        #[arg(allow_hyphen_values = true)]
        value: Option<String>,
        /// The value for preview and evals
        #[arg(long)]
        tests: bool,
    },
    /// List the names, and those that tools need and lack
    #[command(after_help = "Example:\n  prusik secrets list")]
    List,
    /// Remove a secret
    #[command(after_help = "Example:\n  prusik secrets rm SHOP_KEY")]
    Rm {
        key: String,
        /// The value for preview and evals
        #[arg(long)]
        tests: bool,
    },
}

pub async fn run(command: Command, place: &Place) -> Result<()> {
    match command {
        Command::Set { key, value, tests } => {
            let body = json!({"value": value.map_or_else(|| ask_hidden(&key), Ok)?, "tests": tests});
            let path = format!("/secrets/{}", segment(&key));
            let _: Value =
                with_client(place, Need::Data, async |client| client.call(Method::PUT, &path, &body).await).await?;
            output::report(place.json, &json!({"name": key, "set": true}), format!("{key} is set{}.", purpose(tests)));
        }
        Command::Rm { key, tests } => {
            let path = format!("/secrets/{}?tests={tests}", segment(&key));
            let _: Value = with_client(place, Need::Data, async |client| client.delete(&path).await).await?;
            output::report(
                place.json,
                &json!({"name": key, "set": false}),
                format!("{key} is removed{}.", purpose(tests)),
            );
        }
        Command::List => {
            let names: Vec<SecretName> =
                with_client(place, Need::Data, async |client| client.get("/secrets", &[]).await).await?;
            let yes = |holds: bool| if holds { "yes" } else { "no" }.to_owned();
            let rows = names.iter().map(|s| [s.name.clone(), output::word(s.source), yes(s.tests), yes(s.used)]);
            output::report(
                place.json,
                &names,
                output::table(["NAME", "VALUE", "TEST VALUE", "USED"], rows, "No secrets."),
            );
        }
    }
    Ok(())
}

/// From a prompt that does not echo, or from a pipe, less the byte-order mark and line end that a file brings.
pub(super) fn ask_hidden(what: &str) -> Result<String> {
    let stdin = std::io::stdin();
    let text = if stdin.is_terminal() {
        rpassword::prompt_password(format!("{what}: "))
    } else {
        std::io::read_to_string(stdin)
    };
    let text = text.context("the value cannot be read. Give it as UTF-8 text")?;
    Ok(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).into())
}

fn purpose(tests: bool) -> &'static str {
    if tests { " for preview and evals" } else { "" }
}
