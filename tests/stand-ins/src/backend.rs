//! A business's backend that records every call and answers from a script.

use std::io::Read;
use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::HeaderMap;
use axum::http::header::{CONTENT_ENCODING, CONTENT_TYPE, HOST};
use axum::response::Response;
use flate2::Compression;
use flate2::read::{GzDecoder, GzEncoder, ZlibEncoder};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::gate::Gate;

const BODY_BYTES_MAX: usize = 16 * 1024 * 1024;

/// Stops listening when dropped.
pub struct BackendStandIn {
    url: String,
    calls: watch::Sender<Vec<Received>>,
    server: JoinHandle<()>,
}

impl BackendStandIn {
    pub async fn start(script: impl Fn(&Received) -> Respond + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free loopback port");
        let url = format!("http://{}", listener.local_addr().expect("the bound address"));
        let calls = watch::Sender::new(Vec::new());
        let (recorded, script) = (calls.clone(), Arc::new(script));
        let router = Router::new().fallback(async move |request: Request| {
            let received = Received::read(request).await;
            recorded.send_modify(|calls| calls.push(received.clone()));
            script(&received).into_response().await
        });
        let server = tokio::spawn(async { axum::serve(listener, router).await.expect("the stand-in serves") });
        Self { url, calls, server }
    }

    /// With no slash at the end.
    pub fn url(&self) -> String {
        self.url.clone()
    }

    /// In order of arrival, those still behind a gate included.
    pub fn calls(&self) -> Vec<Received> {
        self.calls.borrow().clone()
    }

    /// Returns once at least `count` calls have arrived.
    pub async fn wait_for_calls(&self, count: usize) -> Vec<Received> {
        // The wait cannot fail, because `self` holds a sender.
        let _ = self.calls.subscribe().wait_for(|calls| calls.len() >= count).await;
        self.calls()
    }
}

impl Drop for BackendStandIn {
    fn drop(&mut self) {
        self.server.abort();
    }
}

#[derive(Debug, Clone)]
pub struct Received {
    pub method: String,
    /// In full, as the signature binds it.
    pub url: String,
    /// Still percent-encoded.
    pub path: String,
    /// Decoded, in order.
    pub query: Vec<(String, String)>,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Received {
    /// `Null` when the body is not JSON. One that is declared as gzip must be.
    pub fn json(&self) -> Value {
        if self.header(CONTENT_ENCODING.as_str()) == Some("gzip") {
            return serde_json::from_reader(GzDecoder::new(&self.body[..])).unwrap_or_default();
        }
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The first value of this name in the query.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.query.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    async fn read(request: Request) -> Self {
        let (head, body) = request.into_parts();
        let host = head.headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
        let url = format!("http://{host}{}", head.uri);
        Self {
            method: head.method.to_string(),
            path: head.uri.path().to_owned(),
            query: reqwest::Url::parse(&url).map(|url| url.query_pairs().into_owned().collect()).unwrap_or_default(),
            body: axum::body::to_bytes(body, BODY_BYTES_MAX).await.unwrap_or_default().to_vec(),
            headers: head.headers,
            url,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Respond {
    status: u16,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
    gate: Option<Gate>,
}

impl Respond {
    pub fn json(status: u16, value: Value) -> Self {
        Self::raw(status, value.to_string()).header(CONTENT_TYPE.as_str(), "application/json")
    }

    pub fn raw(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into(), gate: None }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn gzipped(self) -> Self {
        self.encoded("gzip", GzEncoder::new(&self.body[..], Compression::fast()))
    }

    pub fn deflated(self) -> Self {
        self.encoded("deflate", ZlibEncoder::new(&self.body[..], Compression::fast()))
    }

    fn encoded(&self, coding: &str, mut encoder: impl Read) -> Self {
        let mut body = Vec::new();
        encoder.read_to_end(&mut body).expect("compressing in memory");
        Self { body, ..self.clone() }.header(CONTENT_ENCODING.as_str(), coding)
    }

    /// Holds the answer until the gate opens.
    pub fn after(mut self, gate: Gate) -> Self {
        self.gate = Some(gate);
        self
    }

    async fn into_response(self) -> Response {
        if let Some(gate) = &self.gate {
            gate.wait().await;
        }
        let mut response = Response::builder().status(self.status);
        for (name, value) in self.headers {
            response = response.header(name, value);
        }
        response.body(self.body.into()).expect("the script gives a valid status and headers")
    }
}
