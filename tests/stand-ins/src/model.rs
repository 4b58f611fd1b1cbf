//! A scripted model server that speaks OpenAI's two APIs and Anthropic's, and refuses what they refuse.

mod asked;
mod form;
mod reply;
mod responses;
mod rules;
mod schemas;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use axum::routing::post;
use axum::{Json, Router};
use serde_json::Value;
use tokio::sync::watch;
use tokio::task::JoinHandle;

pub use asked::Asked;
pub use form::Upload;
pub use reply::Reply;
pub use rules::{DEEPSEEK, MISTRAL, SPANNING_KEY};

const BODY_BYTES_MAX: usize = 32 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Api {
    Chat,
    Responses,
    Messages,
    Moderations,
    Transcriptions,
}

type Script<T> = Arc<dyn Fn(&T) -> Reply + Send + Sync>;

struct Shared {
    chat: Script<Asked>,
    moderate: Mutex<Script<str>>,
    transcribe: Mutex<Script<Upload>>,
    seen: watch::Sender<Seen>,
}

#[derive(Default)]
struct Seen {
    requests: Vec<Value>,
    headers: Vec<HeaderMap>,
    refusals: Vec<String>,
    moderations: Vec<Value>,
    uploads: Vec<Upload>,
}

/// Stops listening when dropped.
pub struct ModelStandIn {
    url: String,
    shared: Arc<Shared>,
    server: JoinHandle<()>,
}

impl ModelStandIn {
    /// Until told otherwise, moderation flags nothing and every recording is transcribed as "hello".
    pub async fn start(script: impl Fn(&Asked) -> Reply + Send + Sync + 'static) -> Self {
        let shared = Arc::new(Shared {
            chat: Arc::new(script),
            moderate: Mutex::new(Arc::new(|_| Reply::flagged(&[]))),
            transcribe: Mutex::new(Arc::new(|_| Reply::text("hello"))),
            seen: watch::Sender::default(),
        });
        let router = Router::new()
            .route("/v1/chat/completions", post(|state, headers, body| chat(Api::Chat, state, headers, body)))
            .route("/v1/responses", post(|state, headers, body| chat(Api::Responses, state, headers, body)))
            .route("/v1/messages", post(|state, headers, body| chat(Api::Messages, state, headers, body)))
            .route("/v1/moderations", post(moderations))
            .route("/v1/audio/transcriptions", post(transcriptions))
            .layer(DefaultBodyLimit::max(BODY_BYTES_MAX))
            .with_state(shared.clone());
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.expect("a free loopback port");
        let url = format!("http://{}/v1", listener.local_addr().expect("a bound address"));
        let server = tokio::spawn(async move { axum::serve(listener, router).await.expect("the stand-in serves") });
        Self { url, shared, server }
    }

    /// Ends in `/v1`.
    pub fn url(&self) -> String {
        self.url.clone()
    }

    /// The bodies of the chat requests so far, refused ones included.
    pub fn requests(&self) -> Vec<Value> {
        self.shared.seen.borrow().requests.clone()
    }

    /// The headers of each of [`Self::requests`].
    pub fn headers(&self) -> Vec<HeaderMap> {
        self.shared.seen.borrow().headers.clone()
    }

    /// Why chat requests were refused before they reached the script. A correct client causes none.
    pub fn refusals(&self) -> Vec<String> {
        self.shared.seen.borrow().refusals.clone()
    }

    /// Returns once `count` chat requests have arrived, whether or not they are answered.
    pub async fn wait_for_requests(&self, count: usize) {
        // The wait cannot fail, because `self` holds the sender.
        let _ = self.shared.seen.subscribe().wait_for(|seen| seen.requests.len() >= count).await;
    }

    /// The script gets the text to judge, and usually answers [`Reply::flagged`].
    pub fn on_moderation(&self, script: impl Fn(&str) -> Reply + Send + Sync + 'static) {
        *lock(&self.shared.moderate) = Arc::new(script);
    }

    pub fn moderations(&self) -> Vec<Value> {
        self.shared.seen.borrow().moderations.clone()
    }

    /// The script usually answers [`Reply::text`], which is the transcript.
    pub fn on_transcription(&self, script: impl Fn(&Upload) -> Reply + Send + Sync + 'static) {
        *lock(&self.shared.transcribe) = Arc::new(script);
    }

    pub fn transcriptions(&self) -> Vec<Upload> {
        self.shared.seen.borrow().uploads.clone()
    }
}

impl Drop for ModelStandIn {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn chat(api: Api, State(shared): State<Arc<Shared>>, headers: HeaderMap, Json(body): Json<Value>) -> Response {
    let verdict = match api {
        Api::Messages => rules::anthropic(&headers, &body),
        Api::Responses => responses::check(&body),
        _ => rules::openai(&body),
    };
    let mut index = 0;
    shared.seen.send_modify(|seen| {
        index = seen.requests.len();
        seen.requests.push(body.clone());
        seen.headers.push(headers);
        seen.refusals.extend(verdict.clone().err());
    });
    match verdict {
        Ok(()) => (shared.chat)(&Asked { body, index }).respond(api, index).await,
        Err(why) => reply::error(api, StatusCode::BAD_REQUEST, &why),
    }
}

async fn moderations(State(shared): State<Arc<Shared>>, Json(body): Json<Value>) -> Response {
    shared.seen.send_modify(|seen| seen.moderations.push(body.clone()));
    let Some(text) = body["input"].as_str() else {
        return reply::error(Api::Moderations, StatusCode::BAD_REQUEST, "input is required");
    };
    let script = lock(&shared.moderate).clone();
    script(text).respond(Api::Moderations, 0).await
}

async fn transcriptions(State(shared): State<Arc<Shared>>, headers: HeaderMap, body: Bytes) -> Response {
    let upload = match Upload::parse(&headers, &body) {
        Ok(upload) => upload,
        Err(why) => return reply::error(Api::Transcriptions, StatusCode::BAD_REQUEST, why),
    };
    shared.seen.send_modify(|seen| seen.uploads.push(upload.clone()));
    let script = lock(&shared.transcribe).clone();
    script(&upload).respond(Api::Transcriptions, 0).await
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
