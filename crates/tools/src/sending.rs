//! Sends one request, and says how it ended.

use std::time::Instant;

use prusik_http::{Unread, read_text, root_cause};
use reqwest::{Client, Response};

use crate::answer::{ANSWER_BYTES_MAX, Outcome, Unusable};
use crate::request::Prepared;

pub(crate) async fn send(client: &Client, request: &Prepared, deadline: Instant) -> Outcome {
    match open(client, request, deadline).await {
        Ok(response) => answered(response).await,
        Err(outcome) => outcome,
    }
}

/// The answer, with its body still to be read.
pub(crate) async fn open(client: &Client, request: &Prepared, deadline: Instant) -> Result<Response, Outcome> {
    let mut builder = client
        .request(request.method.clone(), request.url.clone())
        .headers(request.headers.clone())
        .timeout(deadline.saturating_duration_since(Instant::now()));
    if let Some(body) = &request.body {
        builder = builder.body(body.clone());
    }
    builder.send().await.map_err(unanswered)
}

pub(crate) fn unanswered(error: reqwest::Error) -> Outcome {
    match () {
        _ if error.is_connect() || error.is_builder() => Outcome::NotConnected { cause: root_cause(error) },
        _ if error.is_timeout() => Outcome::TimedOut,
        _ => Outcome::Cut { cause: root_cause(error) },
    }
}

pub(crate) async fn answered(mut response: Response) -> Outcome {
    let body = read_text(&mut response, ANSWER_BYTES_MAX).await.map_err(|unread| match unread {
        Unread::TooLarge => Unusable::AnswerTooLarge,
        Unread::Cut(_) => Unusable::Cut,
    });
    Outcome::Answered { status: response.status(), body }
}
