//! `prusik writes`

use anyhow::Result;
use prusik_conversation::{ConversationId, UnknownWrite};
use serde_json::json;

use super::{reading, staff};
use crate::client::segment;
use crate::output;
use crate::place::Place;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    settling: Option<Settling>,
    /// Whose writes to list
    #[arg(long, default_value = "live", value_parser = ["live", "preview"])]
    env: String,
}

#[derive(clap::Subcommand)]
enum Settling {
    /// Record what your backend shows, and let the same write be asked for again
    #[command(after_help = "Example:\n  prusik writes settle ID --did-not-run")]
    #[command(group = clap::ArgGroup::new("finding").required(true))]
    Settle {
        id: String,
        /// The backend carried it out
        #[arg(long, group = "finding")]
        ran: bool,
        /// The backend has no trace of it
        #[arg(long, group = "finding")]
        did_not_run: bool,
    },
}

pub async fn run(args: Args, place: &Place) -> Result<()> {
    if let Some(Settling::Settle { id, ran, .. }) = args.settling {
        let conversation = ConversationId::owning(&id).map_or("ID".into(), |owner| owner.to_string());
        let done = &format!(
            "Settled. The visitor has not been told. Write to them with \
             `prusik send --conversation {conversation} --text TEXT`."
        );
        return staff::post(place, &format!("/writes/{}/settle", segment(&id)), json!({"ran": ran}), done).await;
    }
    let writes: Vec<UnknownWrite> =
        reading(place, async |client| client.get("/writes", &[("env", Some(args.env))]).await).await?;
    let zone = place.zone();
    let shown = writes.iter().map(|UnknownWrite { id, tool, arguments, at, reason, .. }| {
        let reason = reason.as_deref().unwrap_or("no answer came");
        output::lines(&format!("{id}\n  {tool} {arguments}\n  {}: {reason}", output::time(*at, &zone))) + "\n\n"
    });
    let advice = match writes.len() {
        0 => "No write is of unknown outcome.",
        _ => {
            "Your backend got each id as Idempotency-Key. Look it up, then `prusik writes settle ID --ran` or `--did-not-run`."
        }
    };
    output::report(place.json, &writes, shown.collect::<String>() + advice);
    Ok(())
}
