//! Carries rmcp's messages on our HTTP client: signed, bounded, and noting how each exchange really ended.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use futures::StreamExt;
use futures::stream::BoxStream;
use prusik_http::{Unread, read_text};
use prusik_workspace::numbers::quote_long;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderName, HeaderValue};
use reqwest::{Method, Response, StatusCode};
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::streamable_http_client::{
    SseError, StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse,
};
use serde_json::{Value, json};
use sse_stream::{Sse, SseStream};
use tokio::sync::Notify;

use super::Connection;
use crate::answer::Outcome;
use crate::request::{Prepared, set_header};
use crate::sending::{answered, open, unanswered};
use crate::values::with_numbers;

const SESSION: &str = "mcp-session-id";
const EVENT_STREAM: &str = "text/event-stream";
const GOODBYE_TIMEOUT: Duration = Duration::from_secs(2);

type Headers = HashMap<HeaderName, HeaderValue>;
type Error = StreamableHttpError<Failed>;

/// What rmcp is told. The cause stays in the transport.
#[derive(Debug, thiserror::Error)]
#[error("the exchange failed")]
pub(super) struct Failed;

#[derive(Clone)]
pub(super) struct Transport(Arc<Shared>);

struct Shared {
    connection: Connection,
    /// Present if a tool is called. Long numbers then keep their digits, in both directions.
    shape: Option<Value>,
    bytes_left: AtomicUsize,
    requests_left: AtomicUsize,
    has_called: AtomicBool,
    failure: Mutex<Option<Outcome>>,
    flooded: Notify,
}

impl Transport {
    pub fn new(connection: Connection, shape: Option<Value>, bytes_max: usize, requests_max: usize) -> Self {
        Self(Arc::new(Shared {
            connection,
            shape,
            bytes_left: bytes_max.into(),
            requests_left: requests_max.into(),
            has_called: false.into(),
            failure: Mutex::default(),
            flooded: Notify::new(),
        }))
    }

    /// Ends `work` at the deadline, or as soon as the server has sent too much.
    pub async fn bounding<T>(&self, work: impl Future<Output = Result<T, Outcome>>) -> Result<T, Outcome> {
        tokio::select! {
            biased;
            () = self.0.flooded.notified() => Err(Outcome::Flooded),
            ended = work => ended,
            () = tokio::time::sleep_until(self.0.connection.deadline.into()) => Err(Outcome::TimedOut),
        }
    }

    /// Whether `tools/call` may have reached the server.
    pub fn has_called(&self) -> bool {
        self.0.has_called.load(Ordering::SeqCst)
    }

    pub fn take_failure(&self) -> Option<Outcome> {
        self.0.failure.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    fn note(&self, outcome: Outcome) -> Failed {
        self.0.failure.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(outcome);
        Failed
    }

    fn spend(&self, left: &AtomicUsize, amount: usize) -> Result<(), Failed> {
        let spent = left.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |left| left.checked_sub(amount));
        spent.map(drop).map_err(|_| {
            self.0.flooded.notify_one();
            Failed
        })
    }

    fn request(&self, method: Method, session: Option<&str>, headers: Headers) -> Result<Prepared, Failed> {
        let mut request = Prepared { method, body: None, ..self.0.connection.request.clone() };
        request.headers.extend(headers);
        request.headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        session.iter().try_for_each(|id| set_header(&mut request.headers, SESSION, id)).map_err(|_| Failed)?;
        Ok(request)
    }

    async fn send(&self, mut request: Prepared, is_call: bool, deadline: Instant) -> Result<Response, Outcome> {
        let signed = self.0.connection.signing.iter().try_for_each(|signing| match is_call {
            true => signing.sign(&mut request),
            false => signing.sign_aside(&mut request),
        });
        signed.map_err(|refusal| Outcome::NotConnected { cause: refusal.into_detail() })?;
        self.0.has_called.fetch_or(is_call, Ordering::SeqCst);
        open(&self.0.connection.client, &request, deadline).await
    }

    fn exact<'t>(&self, json: &'t str) -> Cow<'t, str> {
        if self.0.shape.is_some() { quote_long(json) } else { json.into() }
    }

    fn events(&self, response: Response) -> BoxStream<'static, Result<Sse, SseError>> {
        let (counter, reader) = (self.clone(), self.clone());
        let chunks = response.bytes_stream().map(move |chunk| {
            let chunk = chunk.map_err(|error| counter.note(unanswered(error)))?;
            counter.spend(&counter.0.bytes_left, chunk.len()).map(|()| chunk)
        });
        let exact =
            move |event: Sse| Sse { data: event.data.as_deref().map(|data| reader.exact(data).into()), ..event };
        SseStream::from_bytes_stream(chunks).map(move |event| event.map(&exact)).boxed()
    }

    async fn post(
        &self,
        message: ClientJsonRpcMessage,
        session: Option<&str>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, Failed> {
        self.spend(&self.0.requests_left, 1)?;
        let (body, mut request) = (json!(message), self.request(Method::POST, session, headers)?);
        let is_call = body["method"] == "tools/call";
        let shape = self.0.shape.as_ref().filter(|_| is_call).unwrap_or(&Value::Null);
        request.body = Some(with_numbers(&body, shape).into_bytes());
        request.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        // Once the call is out, the failure of another request must not pass for its refusal.
        let is_decisive = is_call || !self.has_called();
        let note = |outcome| if is_decisive { self.note(outcome) } else { Failed };

        let mut response = self.send(request, is_call, self.0.connection.deadline).await.map_err(note)?;
        if !response.status().is_success() {
            return Err(note(answered(response).await));
        }
        if !matches!(message, JsonRpcMessage::Request(_)) {
            return Ok(StreamableHttpPostResponse::Accepted);
        }
        let session = response.headers().get(SESSION).and_then(|id| id.to_str().ok()).map(String::from);
        if is_event_stream(&response) {
            return Ok(StreamableHttpPostResponse::Sse(self.events(response), session));
        }
        let text = match read_text(&mut response, self.0.bytes_left.load(Ordering::SeqCst)).await {
            Ok(text) => text,
            Err(Unread::TooLarge) => return Err(note(Outcome::Flooded)),
            Err(Unread::Cut(error)) => return Err(note(unanswered(error))),
        };
        self.spend(&self.0.bytes_left, text.len())?;
        match serde_json::from_str::<ServerJsonRpcMessage>(&self.exact(&text)) {
            Ok(message) => Ok(StreamableHttpPostResponse::Json(message, session)),
            Err(_) => Err(note(Outcome::Cut { cause: "the answer is no MCP message".into() })),
        }
    }
}

fn is_event_stream(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE).map(|kind| kind.as_bytes().to_ascii_lowercase());
    response.status() == StatusCode::OK && kind.is_some_and(|kind| kind.starts_with(EVENT_STREAM.as_bytes()))
}

impl StreamableHttpClient for Transport {
    type Error = Failed;

    async fn post_message(
        &self,
        _: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, Error> {
        self.post(message, session.as_deref(), headers).await.map_err(Error::Client)
    }

    async fn delete_session(
        &self,
        _: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<(), Error> {
        // A server that does not hear it lets the session lapse.
        let request = self.request(Method::DELETE, Some(&session), headers).map_err(Error::Client)?;
        drop(self.send(request, false, Instant::now() + GOODBYE_TIMEOUT).await);
        Ok(())
    }

    /// Only to resume a stream that was cut. What a server would announce on a stream of its own is not wanted.
    async fn get_stream(
        &self,
        _: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<BoxStream<'static, Result<Sse, SseError>>, Error> {
        let last_event = last_event.ok_or(Error::ServerDoesNotSupportSse)?;
        self.spend(&self.0.requests_left, 1).map_err(Error::Client)?;
        let mut request = self.request(Method::GET, session.as_deref(), headers).map_err(Error::Client)?;
        set_header(&mut request.headers, "Last-Event-ID", &last_event).map_err(|_| Error::Client(Failed))?;
        let response = self.send(request, false, self.0.connection.deadline).await.ok().filter(is_event_stream);
        response.map(|response| self.events(response)).ok_or(Error::Client(Failed))
    }
}
