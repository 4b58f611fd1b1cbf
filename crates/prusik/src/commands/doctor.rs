//! `prusik doctor`: tries each thing that the settings name, and says how to fix what fails.

use anyhow::Result;
use prusik_bus::Bus;
use prusik_conversation::prompt::{Judgement, Message, Prompt, ToolSpec};
use prusik_conversation::tool_specs;
use prusik_identity::{Keys, Verifier};
use prusik_messages::{PublicKeys, ReachBackends, Reached, Role, SecretName, SecretSource};
use prusik_meta_adapter::Finding;
use prusik_model::{Embedder, Embedding, Guardrail, Model, Transcriber};
use prusik_orchestrator::PublicUrl;
use prusik_sandbox::{Limits, Sandbox};
use prusik_workspace::{AuthKeys, Workspace};
use reqwest::Method;
use serde_json::{Value, json};

use super::{import, with_client};
use crate::client::{Client, Need};
use crate::place::Place;
use crate::settings::Settings;
use crate::{engine, output};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    settings: Settings,
}

pub async fn run(args: Args, place: Place) -> Result<bool> {
    let place = place.with(args.settings);
    let mut findings = Vec::new();
    let mut found = |finding: Finding| {
        if !place.json {
            output::line(format!(
                "{}  {}: {}",
                if finding.ok { "ok  " } else { "FAIL" },
                finding.check,
                output::lines(&finding.detail)
            ));
        }
        findings.push(finding);
    };
    let workspace = place.workspace().map_err(|error| error.to_string());
    found(Finding::new(
        "workspace",
        workspace.as_ref().map(|w| format!("{}, version {}", w.slug, w.version)).map_err(String::clone),
    ));
    // The data folder can be opened only once.
    let asking = with_client(&place, Need::Data, async |client| {
        let secrets = client.get("/secrets", &[]).await?;
        let reached = match &workspace {
            Ok(workspace) => backends(client, &place, workspace).await,
            Err(_) => Ok(Vec::new()),
        };
        Ok((
            data(secrets, workspace.as_ref().ok()),
            reached.unwrap_or_else(|error| vec![Finding::new("backend", Err(format!("{error:#}")))]),
        ))
    });
    let (data, backends) = asking.await.unwrap_or_else(|error| (Err(format!("{error:#}")), Vec::new()));
    found(Finding::new("data and secrets", data));
    found(Finding::new("model", model(&place.settings, workspace.as_ref().ok()).await));
    found(Finding::new("transcription", transcription(&place.settings).await));
    found(Finding::new("embeddings", embeddings(&place.settings).await));
    if let Ok(workspace) = &workspace {
        backends.into_iter().for_each(&mut found);
        found(Finding::new("guardrail", guardrail(&place.settings, workspace).await));
        found(Finding::new("visitor keys", visitor_keys(workspace).await));
        found(Finding::new("terminal", terminal(&place, workspace).await));
        found(Finding::new("nats", nats(&place.settings, workspace).await));
    }
    channels(&place).await.into_iter().for_each(&mut found);
    if place.url.is_some() || place.data().ok().and_then(|folder| crate::engine::data::advertised(&folder)).is_some() {
        eprintln!(
            "note: this tried the settings here. The running engine keeps those it started with, so restart it after a change."
        );
    }
    let ok = findings.iter().all(|finding| finding.ok);
    if place.json {
        output::report(true, &json!({"ok": ok, "findings": findings}), "");
    }
    Ok(ok)
}

/// The engine may not have read the folder's latest tools yet.
fn data(secrets: Vec<SecretName>, workspace: Option<&Workspace>) -> Result<String, String> {
    let mut missing = workspace.map(Workspace::secret_names).unwrap_or_default();
    missing.extend(secrets.iter().filter(|secret| secret.used).map(|secret| secret.name.clone()));
    missing.retain(|name| secrets.iter().all(|secret| secret.name != *name || secret.source == SecretSource::Missing));
    let remedies =
        Vec::from_iter(missing.iter().map(|name| format!("{name} is not set. Run `prusik secrets set {name}`")));
    if remedies.is_empty() {
        Ok("the master key opens the store, and no secret is missing".into())
    } else {
        Err(remedies.join("\n      "))
    }
}

/// Whoever runs `doctor` wants the fault now, and not after half a minute of retries.
fn with_few_retries(settings: &Settings, name: &str) -> Option<String> {
    settings.get(name).or_else(|| (name == "PRUSIK_MODEL_RETRIES").then(|| "2".to_owned()))
}

async fn model(settings: &Settings, workspace: Option<&Workspace>) -> Result<String, String> {
    let model = Model::from_settings(&|name| with_few_retries(settings, name))?;
    if model.is_built_in() {
        return Ok(model.describe());
    }
    // A provider may refuse one schema and with it every turn. With no tools yet, it is still tried with one.
    let ping = || ToolSpec {
        name: "ping".into(),
        description: "Not needed here.".into(),
        parameters: json!({"type": "object", "properties": {}}).into(),
    };
    let tools = workspace.map(tool_specs).filter(|tools| !tools.is_empty()).unwrap_or_else(|| vec![ping()]);
    let messages = vec![Message::Note {
        text: "This is a connection test. Answer with one word.".into(),
        purpose: Default::default(),
    }];
    let answer =
        model.ask(&Prompt { system: "Be brief.".into(), tools, messages }).await.map_err(|failure| failure.reason)?;
    Ok(format!("{} answered in {} ms", model.describe(), answer.elapsed_ms))
}

async fn backends(client: &Client, place: &Place, workspace: &Workspace) -> Result<Vec<Finding>> {
    if workspace.tool_files().next().is_none() && workspace.mcp_servers.is_empty() {
        return Ok(vec![Finding::new("backend", Ok("none: the workspace has no tool files".into()))]);
    }
    let request = ReachBackends { files: workspace.source.outline().to_strings() };
    let reached: Vec<Reached> = client.call(Method::POST, "/backends/reach", &request).await?;
    let mut findings = Vec::from_iter(reached.into_iter().map(|Reached { what, address, ok, detail }| {
        let detail = format!("{address}: {detail}");
        Finding::new(&what, if ok { Ok(detail) } else { Err(detail) })
    }));
    for server in workspace.mcp_servers.keys() {
        findings
            .push(Finding::new(&format!("mcp {server}"), import::mcp::drift(client, workspace, server, place).await));
    }
    if workspace.tool_files().any(|tool| tool.policy.wait_ms.is_some()) {
        let found = PublicUrl::from_settings(&|name| place.settings.get(name)).map(|found| match found {
            Some(PublicUrl { url, .. }) => format!("backends post results to {url}"),
            None => "PRUSIK_PUBLIC_URL is not set, so `async` tools work only with a backend on this machine".into(),
        });
        findings.push(Finding::new("callbacks", found));
    }
    Ok(findings)
}

async fn embeddings(settings: &Settings) -> Result<String, String> {
    let Some(embedder) = Embedder::from_settings(&|name| settings.get(name))? else {
        return Ok("off: the knowledge is searched by keywords".into());
    };
    match embedder.embed(&["Hello"], Embedding::Query).await {
        Ok(vectors) => Ok(format!("{} gives vectors of {} numbers", embedder.describe(), vectors.concat().len())),
        Err(reason) => Err(format!("{reason} To search by keywords alone, set PRUSIK_EMBED_URL=off")),
    }
}

async fn transcription(settings: &Settings) -> Result<String, String> {
    let Some(transcriber) = Transcriber::from_settings(&|name| with_few_retries(settings, name))? else {
        return Ok("off: the agent is told only that a voice note came".into());
    };
    match transcriber.probe().await {
        Ok(()) => Ok(format!("{} takes a recording", transcriber.describe())),
        Err(reason) => Err(format!("{reason} To do without voice notes, set PRUSIK_TRANSCRIBE_URL=off")),
    }
}

async fn guardrail(settings: &Settings, workspace: &Workspace) -> Result<String, String> {
    let Some(guardrail) = Guardrail::from_settings(&|name| settings.get(name))? else { return Ok("off".into()) };
    let rules = &workspace.guardrail;
    match guardrail.judge("Hello, when are you open?", rules.policy.as_deref(), rules.categories.as_deref()).await {
        Judgement::Safe => Ok(format!("{} passes a greeting", guardrail.describe())),
        Judgement::Flagged { categories } => {
            Err(format!("it flags a greeting as {categories:?}. Check guardrail.policy and the checker's model"))
        }
        Judgement::Failed { reason } => Err(reason),
    }
}

async fn visitor_keys(workspace: &Workspace) -> Result<String, String> {
    let Some(auth) = workspace.auth.clone() else { return Ok("off".into()) };
    match auth.keys {
        AuthKeys::Pem { pem, algorithm } => {
            Verifier::new(Keys::Pem { pem, algorithm: algorithm.clone() }, auth.audience, auth.issuer)?;
            Ok(format!("the public key suits {algorithm}"))
        }
        AuthKeys::Jwks { url, .. } => {
            let fetching = async {
                prusik_http::client()
                    .build()?
                    .get(&url)
                    .timeout(std::time::Duration::from_secs(10))
                    .send()
                    .await?
                    .json::<Value>()
                    .await
            };
            match fetching.await.ok().and_then(|set| set["keys"].as_array().map(Vec::len)) {
                Some(count @ 1..) => Ok(format!("{url} lists {count}")),
                _ => Err(format!(
                    "{url} lists no keys. Give the final address, since redirects are not followed; Supabase needs asymmetric signing keys turned on"
                )),
            }
        }
    }
}

async fn terminal(place: &Place, workspace: &Workspace) -> Result<String, String> {
    if !workspace.has_terminal() {
        return Ok("off".into());
    }
    let root = place.data().map_err(|error| error.to_string())?.join(prusik_sandbox::FOLDER);
    Sandbox::new(root, Limits::default()).probe().await.map(|()| "a command runs in the sandbox".into())
}

async fn nats(settings: &Settings, workspace: &Workspace) -> Result<String, String> {
    let Some(options) = engine::nats_options(settings, &workspace.slug).map_err(|error| error.to_string())? else {
        return Ok("off: everything runs in one process".into());
    };
    let bus = Bus::over_nats(Role::Console, &options).await.map_err(|error| error.to_string())?;
    Ok(match bus.request(&PublicKeys).await {
        Ok(_) => "JetStream works, and an orchestrator answers".into(),
        Err(_) => "JetStream works, and no orchestrator answers. If one runs, try as the console's NATS user".into(),
    })
}

async fn channels(place: &Place) -> Vec<Finding> {
    let get = |name: &str| place.settings.get(name);
    let workspace = place.workspace().ok();
    let unlisted = |settings: &prusik_meta_adapter::Settings| {
        let problems =
            workspace.iter().flat_map(|workspace| crate::engine::channels::unlisted_accounts(workspace, settings));
        Vec::from_iter(problems.map(|problem| Finding::new("accounts", Err(problem))))
    };
    let mut findings = match prusik_whatsapp::Options::from_settings(&get) {
        Ok(Some(options)) => [prusik_whatsapp::diagnose(&options).await, unlisted(options.settings())].concat(),
        other => vec![Finding::new("whatsapp", other.map(|_| "off".into()))],
    };
    findings.extend(match prusik_instagram::Options::from_settings(&get) {
        Ok(Some(options)) => {
            let options = options.with_refreshed_token(&place.data().unwrap_or_default());
            [prusik_instagram::diagnose(&options).await, unlisted(options.settings())].concat()
        }
        other => vec![Finding::new("instagram", other.map(|_| "off".into()))],
    });
    findings
}
