//! The web channel: chat API, page and widget.
//!
//! The service stores nothing. A visitor's key names their conversation, and all that they see is read from the log.

mod access;
mod assets;
mod chat;
mod endpoint;
mod error;
mod events;
mod extract;
mod files;
mod hub;
mod identity;
mod limiter;
mod openapi;
mod options;
#[cfg(test)]
mod tests;
mod uploads;
mod view;

use std::net::IpAddr;
use std::sync::Arc;

use axum::routing::{get, post, put};
use axum::{Router, middleware};
use prusik_bus::Bus;
use prusik_messages::{Authenticated, Denied, Request};
use prusik_workspace::Workspace;

pub use crate::endpoint::endpoint;
use crate::error::Error;
use crate::extract::Caller;
use crate::hub::Hub;
use crate::limiter::Limiter;
pub use crate::openapi::openapi_paths;
pub use crate::options::{Options, limits_addresses};
use crate::uploads::Uploads;

const VISITORS: &str = "/api/v1/chat/visitors";
const SITE: &str = "/api/v1/chat/site";
const MESSAGES: &str = "/api/v1/chat/messages";
const EVENTS: &str = "/api/v1/chat/events";
const UPLOADS: &str = "/api/v1/chat/uploads";
const FILES: &str = "/api/v1/chat/files";
const DOWNLOADS: &str = "/api/v1/chat/downloads";
const IDENTITY: &str = "/api/v1/chat/identity";
const NEW: &str = "/api/v1/chat/new";
const SIGN_IN: &str = "/api/v1/sign-in";

/// The web channel's routes. Serve them with the client's own address as `ConnectInfo<SocketAddr>`.
///
/// Event streams stay open until their client leaves, so a graceful shutdown needs a deadline.
pub async fn start(options: Options, bus: Bus) -> Result<Router, String> {
    let updates = bus.updates().await.map_err(|error| format!("the web service cannot follow updates: {error}"))?;
    let web = Arc::new(Web {
        hub: Hub::start(updates),
        messages: Limiter::new(options.visitor_rate),
        requests: Limiter::new(options.address_rate),
        uploads: Uploads::new(&options),
        options,
        bus,
    });
    let api = Router::new()
        .route(VISITORS, post(identity::new_visitor))
        .route(SITE, get(async || axum::http::StatusCode::NO_CONTENT))
        .route(MESSAGES, post(chat::send).get(chat::read))
        .route(EVENTS, get(events::follow))
        .route(UPLOADS, post(chat::upload))
        .route(FILES, get(files::list))
        .route(DOWNLOADS, post(files::download))
        .route(IDENTITY, put(identity::sign_in).delete(identity::sign_out))
        .route(NEW, post(chat::start_over))
        .route(SIGN_IN, post(identity::hand_back))
        .method_not_allowed_fallback(async || Error::wrong_method())
        .route_layer(middleware::from_fn_with_state(web.clone(), access::limit_address))
        .route_layer(access::cors())
        .route_layer(middleware::from_fn_with_state(web.clone(), access::check_origin));
    Ok(api.route("/widget.js", get(assets::widget)).route("/chat", get(assets::page)).with_state(web))
}

struct Web {
    options: Options,
    bus: Bus,
    hub: Arc<Hub>,
    /// By alias.
    messages: Limiter<String>,
    requests: Limiter<IpAddr>,
    uploads: Uploads,
}

impl Web {
    fn workspace(&self) -> Arc<Workspace> {
        self.options.workspace.borrow().clone()
    }

    async fn ask<R, T>(&self, caller: &Caller, request: R) -> Result<T, Error>
    where
        Authenticated<R>: Request<Reply = Result<T, Denied>>,
    {
        Ok(self.bus.request(&caller.proves(request)).await??)
    }
}
