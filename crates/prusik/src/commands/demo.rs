//! `prusik demo`

use std::path::PathBuf;

use anyhow::{Context, Result};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::{auth, serve, with_client};
use crate::client::Need;
use crate::engine::{self, Engine, Plan};
use crate::output;
use crate::place::Place;
use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Args {
    /// Keep the example and its conversations in this folder [default: a temporary one]
    #[arg(long)]
    dir: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
}

pub async fn run(Args { dir, mut settings }: Args, place: Place) -> Result<()> {
    let (listener, backend) = (engine::listen(&settings).await?, TcpListener::bind("127.0.0.1:0").await?);
    settings.set(
        &format!("PRUSIK_SECRET_{}", prusik_example::BACKEND_SECRET),
        &format!("http://{}", backend.local_addr()?),
    );
    let temporary = tempfile::Builder::new().prefix("prusik-demo-").tempdir()?;
    let folder = dir.unwrap_or_else(|| temporary.path().into());
    let place = Place { folder: Some(folder.clone()), settings, ..place };
    if !folder.join("prusik.yml").exists() {
        prusik_example::unpack(&folder)
            .with_context(|| format!("{} cannot be written. Choose another with --dir", folder.display()))?;
        auth::write_key_pair(&place)?;
    }
    let workspace = place.workspace()?;
    let name = workspace.business.name.clone();
    let engine = Engine::start(&place, Plan { roles: Vec::new(), workspace, listener }).await?;
    tokio::spawn(axum::serve(backend, prusik_example::backend(&engine.url)).into_future());

    let (url, body) = (&engine.url, json!({"name": "demo", "role": "developer"}));
    let here = Place { url: Some(url.clone()), named_data: place.named_data.clone(), ..place.clone() };
    let link: Value =
        with_client(&here, Need::Turns, async |client| client.call(Method::POST, "/staff/links", &body).await).await?;
    let (chat, inbox) = (format!("{url}/chat"), format!("{url}{}", link["path"].as_str().unwrap_or("/inbox")));
    let suggestions: String = prusik_example::SUGGESTIONS.iter().map(|text| format!("\n  {text}")).collect();
    let text = format!(
        "{name} is running (model: {}).\n\n  Chat      {chat}\n  Inbox     {inbox}\n  Terminal  prusik chat --workspace {}\n\n\
         Things to type:{suggestions}\n\nCtrl-C stops it.",
        engine.model.as_deref().unwrap_or_default(),
        folder.display(),
    );
    output::report(place.json, &json!({"url": url, "chat": chat, "inbox": inbox, "workspace": folder}), text);
    serve::until_stopped(engine).await
}
