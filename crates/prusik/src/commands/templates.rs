//! `prusik templates`

use anyhow::Result;
use prusik_messages::ApprovedTemplate;

use super::with_client;
use crate::client::Need;
use crate::output;
use crate::place::Place;

#[derive(clap::Args)]
pub struct Args {
    /// An account's name or id [default: the first]
    #[arg(long)]
    account: Option<String>,
}

pub async fn run(args: Args, place: &Place) -> Result<()> {
    let query = [("account", args.account)];
    let templates: Vec<ApprovedTemplate> =
        with_client(place, Need::Turns, async |client| client.get("/templates", &query).await).await?;
    let text = Vec::from_iter(templates.iter().map(shown)).join("\n\n");
    let none = "This account has no approved template. Create one in WhatsApp Manager.";
    output::report(place.json, &templates, if templates.is_empty() { none } else { &text });
    Ok(())
}

fn shown(ApprovedTemplate { name, language, category, header, body, footer, buttons }: &ApprovedTemplate) -> String {
    let header = header.iter().map(|header| match header.kind {
        _ if !header.text.is_empty() => header.text.clone(),
        Some(kind) => format!("[{}]", output::word(kind)),
        None => "[a header that Prusik cannot fill in]".into(),
    });
    let buttons = buttons.iter().map(|button| format!("[{}] {}", button.label, button.url.as_deref().unwrap_or("")));
    let lines = Vec::from_iter(header.chain([body.clone()]).chain(footer.clone()).chain(buttons));
    format!("{}\n{}", output::lines(&format!("{name} ({language}, {category})")), output::quoted(&lines.join("\n")))
}
