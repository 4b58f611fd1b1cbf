//! `prusik flags`

use std::io::Write;

use anyhow::{Context, Result};
use prusik_messages::{CaseFile, Flag};
use prusik_workspace::{CASES_FOLDER, case_name};
use reqwest::Method;
use serde_json::{Value, json};

use super::reading;
use crate::client::{Client, segment};
use crate::output::{self, quoted};
use crate::place::Place;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Flag a conversation's last reply
    #[command(after_help = "Example:\n  prusik flags add ID \"It should have offered the Saturday class\"")]
    Add {
        /// The conversation
        id: String,
        /// What should have happened
        note: String,
        /// Another reply, by its seq in `prusik chat show ID --json`
        #[arg(long, value_name = "SEQ")]
        at: Option<u64>,
    },
    /// Write flags to evals/ as cases, except those that are there
    #[command(after_help = "Example:\n  prusik flags export")]
    Export {
        /// [default: all]
        #[arg(value_name = "FLAG")]
        ids: Vec<String>,
    },
    /// Remove a flag. A file that was written from it stays
    #[command(after_help = "Example:\n  prusik flags rm FLAG")]
    Rm {
        #[arg(value_name = "FLAG")]
        id: String,
    },
}

pub async fn run(args: Args, place: &Place) -> Result<()> {
    reading(place, async |client| {
        match args.command {
            None => list(client, place).await?,
            Some(Command::Export { ids }) => export(client, place, ids).await?,
            Some(Command::Add { id, note, at }) => {
                let path = format!("/conversations/{}/flags", segment(&id));
                let flag: Flag = client.call(Method::POST, &path, &json!({"note": note, "seq": at})).await?;
                let text = format!("Flagged as {}:\n{}\n`prusik eval` now runs it.", flag.id, quoted(&flag.reply));
                output::report(place.json, &flag, text);
            }
            Some(Command::Rm { id }) => {
                let _: Value = client.delete(&format!("/flags/{}", segment(&id))).await?;
                output::report(place.json, &json!({"id": id, "removed": true}), "The flag is removed.");
            }
        }
        Ok(())
    })
    .await
}

async fn list(client: &Client, place: &Place) -> Result<()> {
    let (flags, zone): (Vec<Flag>, _) = (client.get("/flags", &[]).await?, place.zone());
    let describe = |Flag { id, conversation, reply, note, by, at, .. }: &Flag| {
        let (by, at) = (output::lines(&by.to_string()), output::time(*at, &zone));
        format!("{id}  in {conversation}, by {by}, {at}\n  Reply\n{}\n  Note\n{}\n\n", quoted(reply), quoted(note))
    };
    let text: String = flags.iter().map(describe).collect();
    let none = "No flags. Flag a reply in the inbox, or with `prusik flags add ID NOTE`.";
    output::report(place.json, &flags, if flags.is_empty() { none } else { &text });
    Ok(())
}

async fn export(client: &Client, place: &Place, mut ids: Vec<String>) -> Result<()> {
    let (folder, suite, mut written) = (place.folder()?, place.suite()?, Vec::new());
    if ids.is_empty() {
        ids = client.get::<Vec<Flag>>("/flags", &[]).await?.into_iter().map(|flag| flag.id).collect();
    }
    for id in ids.iter().filter(|id| !suite.stands_for(id)) {
        let CaseFile { path, text } = client.get(&format!("/flags/{}/case", segment(id)), &[]).await?;
        case_name(&path).context("the console named a file outside evals/. Check PRUSIK_URL")?;
        std::fs::create_dir_all(folder.join(CASES_FOLDER))
            .and_then(|()| std::fs::File::create_new(folder.join(&path))?.write_all(text.as_bytes()))
            .with_context(|| format!("{path} cannot be created. Move a file of that name, or check the permissions"))?;
        written.push(path);
    }
    let text = match written.is_empty() {
        true => "Nothing to write: no flag is missing from evals/.".into(),
        false => format!("{}\nThey hold what visitors wrote: read them before you commit them.", written.join("\n")),
    };
    output::report(place.json, &json!({"written": written}), output::lines(&text));
    Ok(())
}
