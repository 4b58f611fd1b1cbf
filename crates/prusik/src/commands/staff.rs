//! `prusik takeover`, `reply`, `release`, `close`, `dismiss` and `approvals`

use anyhow::Result;
use prusik_conversation::{PendingApproval, Snapshot};
use serde_json::{Value, json};

use super::{reading, with_client};
use crate::client::{Need, segment};
use crate::output;
use crate::place::Place;

#[derive(clap::Args)]
pub struct ApprovalsArgs {
    #[command(subcommand)]
    decision: Option<Decision>,
    /// Whose requests to list
    #[arg(long, default_value = "live", value_parser = ["live", "preview"])]
    env: String,
}

#[derive(clap::Subcommand)]
enum Decision {
    /// Run the write
    #[command(after_help = "Example:\n  prusik approvals approve ID")]
    Approve { id: String },
    /// Refuse it, and tell the visitor
    #[command(after_help = "Example:\n  prusik approvals deny ID")]
    Deny { id: String },
}

pub async fn act(place: &Place, id: &str, action: &str, body: Value, done: &str) -> Result<()> {
    post(place, &format!("/conversations/{}/{action}", segment(id)), body, done).await
}

pub(super) async fn post(place: &Place, path: &str, body: Value, done: &str) -> Result<()> {
    with_client(place, Need::Turns, async |client| {
        let snapshot: Snapshot = client.post_once(path, &body).await?;
        client.see_through(&snapshot.id).await?;
        output::report(place.json, &snapshot, done);
        Ok(())
    })
    .await
}

pub async fn approvals(args: ApprovalsArgs, place: &Place) -> Result<()> {
    match args.decision {
        Some(Decision::Approve { id }) => {
            post(place, &format!("/approvals/{}/approve", segment(&id)), json!({}), "Approved.").await
        }
        Some(Decision::Deny { id }) => {
            post(place, &format!("/approvals/{}/deny", segment(&id)), json!({}), "Denied.").await
        }
        None => {
            let pending: Vec<PendingApproval> =
                reading(place, async |client| client.get("/approvals", &[("env", Some(args.env))]).await).await?;
            let zone = place.zone();
            let shown: Vec<String> = pending.iter().map(|approval| describe(approval, &zone)).collect();
            output::report(
                place.json,
                &pending,
                if shown.is_empty() { "Nothing awaits approval.".into() } else { shown.join("\n\n") },
            );
            Ok(())
        }
    }
}

fn describe(approval: &PendingApproval, zone: &jiff::tz::TimeZone) -> String {
    let PendingApproval { id, tool, card, .. } = approval;
    let fields: String = card.fields.iter().map(|field| format!("\n    {}: {}", field.label, field.value)).collect();
    let (by, until) = (output::word(approval.by), output::time(approval.expires_at, zone));
    output::lines(&format!("{id}\n  {} ({tool}){fields}\n  Awaits: {by}, until {until}", card.summary))
}
