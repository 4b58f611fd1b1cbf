//! What a route's handler is given, and the answers that many handlers share.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use aide::{OperationInput, UseApi};
use axum::extract::{ConnectInfo, FromRequestParts, Path};
use axum::http::HeaderMap;
use axum::http::request::Parts;
use axum::{Extension, Json};
use prusik_conversation::{Actor, ConversationId, Snapshot};
use prusik_messages::List;
use schemars::JsonSchema;
use serde::Serialize;

use crate::Console;
use crate::access::{self, Caller};
use crate::error::{Error, Result, require_whole};

/// A request that has passed its route's check of the role.
pub(crate) struct Call {
    pub console: Arc<Console>,
    pub headers: HeaderMap,
    pub peer: Option<IpAddr>,
    caller: Option<Caller>,
    parameters: BTreeMap<String, String>,
}

impl<S: Sync> FromRequestParts<S> for Call {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let Path(parameters) = Path::from_request_parts(parts, &()).await.map_err(|cause| {
            Error::bad_request(format!("the path cannot be read: {cause}. Percent-encode it as UTF-8"))
        })?;
        let Extension(console) = Extension::from_request_parts(parts, &()).await.map_err(Error::internal)?;
        let peer = parts.extensions.get::<ConnectInfo<SocketAddr>>().map(|peer| peer.ip());
        Ok(Self { console, caller: parts.extensions.remove(), parameters, headers: parts.headers.clone(), peer })
    }
}

impl OperationInput for Call {}

impl Call {
    /// The part of the path that the route writes as `{name}`.
    pub fn parameter(&self, name: &str) -> &str {
        self.parameters.get(name).map_or("", String::as_str)
    }

    pub fn conversation(&self) -> Result<ConversationId> {
        conversation_id(self.parameter("id"))
    }

    pub fn caller(&self) -> Result<&Caller> {
        self.caller.as_ref().ok_or_else(access::not_signed_in)
    }

    pub fn actor(&self) -> Result<Actor> {
        Ok(self.caller()?.actor.clone())
    }

    pub async fn ask<R: prusik_messages::Request>(&self, request: R) -> Result<R::Reply> {
        Ok(self.console.bus.request(&request).await?)
    }

    /// It goes on when the caller hangs up.
    pub async fn ask_to_the_end<R: prusik_messages::Request>(&self, request: R) -> Result<R::Reply> {
        let bus = self.console.bus.clone();
        Ok(tokio::spawn(async move { bus.request(&request).await }).await.map_err(Error::internal)??)
    }

    pub async fn list_all(&self, list: List) -> Result<Vec<Snapshot>> {
        let (mut all, mut after) = (Vec::new(), None);
        loop {
            let page = self.ask(List { after, limit: usize::MAX, ..list.clone() }).await?;
            require_whole(&page.lacking)?;
            all.extend(page.conversations);
            after = page.next;
            if after.is_none() {
                return Ok(all);
            }
        }
    }
}

pub(crate) fn conversation_id(text: &str) -> Result<ConversationId> {
    ConversationId::parse(text).ok_or_else(|| Error::no_conversation(text))
}

/// Made with `.into()`. The bare pair would have no schema in the OpenAPI document.
pub(crate) type WithHeaders<T> = UseApi<(HeaderMap, Json<T>), Json<T>>;

/// The answer of an action that has nothing to report.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Done {}
