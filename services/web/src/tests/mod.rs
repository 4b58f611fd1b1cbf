//! The service over HTTP on loopback. The tests play the orchestrator's end of the bus, so they can lose broadcasts.

mod api;
mod events;
mod guards;
mod limits;

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use prusik_bus::Bus;
use prusik_conversation::transcript::Transcript;
use prusik_messages::{Authenticated, Denied, Fault, ReadChat, Role, Say};
use prusik_workspace::{Source, Workspace};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::Options;

const SHOP: &str = "https://shop.example";
const ANA: &str = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa";
/// From `printf %s KEY | sha256sum`.
const ANA_ALIAS: &str = "ffe054fe7ae0cb6dc65c3af9b61d5209f439851db43d0ba5997337df154668eb";
const BEN: &str = "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb";

#[derive(Default)]
struct Log {
    said: Vec<Authenticated<Say>>,
    denied: Option<Denied>,
    transcripts: HashMap<String, Transcript>,
    broken: bool,
}

struct Site {
    url: String,
    client: reqwest::Client,
    orchestrator: Bus,
    log: Arc<Mutex<Log>>,
    workspace: watch::Sender<Arc<Workspace>>,
}

impl Site {
    async fn start(adjust: impl FnOnce(&mut Options)) -> Self {
        let (workspace, receiver) = watch::channel(workspace(SHOP));
        let mut options = Options::from_settings(&|_| None, receiver).unwrap();
        adjust(&mut options);
        let orchestrator = Bus::in_process(Role::Orchestrator);
        let log = serve_log(&orchestrator).await;
        let routes = crate::start(options, orchestrator.as_role(Role::Web)).await.unwrap();
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, routes.into_make_service_with_connect_info::<SocketAddr>()).into_future());
        let client = reqwest::Client::builder().no_proxy().tls_built_in_root_certs(false).build().unwrap();
        Self { url, client, orchestrator, log, workspace }
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.url))
    }

    fn post(&self, path: &str, key: &str, body: Value) -> RequestBuilder {
        self.request(Method::POST, path).bearer_auth(key).json(&body)
    }

    fn say(&self, key: &str) -> RequestBuilder {
        self.post(crate::MESSAGES, key, json!({ "text": "Hello" }))
    }
}

async fn serve_log(bus: &Bus) -> Arc<Mutex<Log>> {
    fn with<T>(log: &Mutex<Log>, act: impl FnOnce(&mut Log) -> T) -> std::future::Ready<Result<T, Fault>> {
        let mut log = log.lock().unwrap();
        std::future::ready(if log.broken { Err(Fault::Stalled("the disk is full".into())) } else { Ok(act(&mut log)) })
    }
    let log = Arc::new(Mutex::new(Log::default()));
    let (writes, reads) = (log.clone(), log.clone());
    let say = move |_, said: Authenticated<Say>| {
        with(&writes, |log| {
            log.denied.clone().map_or(Ok(()), Err)?;
            log.said.push(said);
            Ok(())
        })
    };
    bus.serve(say).await.unwrap();
    let read = move |_, Authenticated { alias, request: ReadChat { after }, .. }| {
        with(&reads, |log| {
            let mut transcript = log.transcripts.get(&alias).cloned().unwrap_or_default();
            let known = after.filter(|(id, _)| Some(id) == transcript.conversation.as_ref());
            transcript.items.retain(|item| known.as_ref().is_none_or(|(_, last)| item.index > *last));
            log.denied.clone().map_or(Ok(transcript), Err)
        })
    };
    bus.serve(read).await.unwrap();
    log
}

fn workspace(origin: &str) -> Arc<Workspace> {
    let manifest = format!(
        "workspace: shop\nbusiness: {{name: 'A \"Shop\"'}}\nagent: {{instructions: Help.}}\n\
         auth: {{jwks_url: 'https://id.example/keys', sign_in_url: 'https://id.example/sign-in'}}\n\
         widget: {{allowed_origins: ['{origin}']}}\n"
    );
    Arc::new(Workspace::load(Source { files: [("prusik.yml".into(), manifest.into())].into() }).unwrap())
}

/// The status and the JSON body, which for a refusal must give a reason.
async fn answer(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    let (status, body) = (response.status().as_u16(), response.json::<Value>().await.unwrap_or_default());
    assert!(status < 400 || body["error"].is_string(), "{status} came with {body}");
    (status, body)
}

async fn status(request: RequestBuilder) -> u16 {
    answer(request).await.0
}
