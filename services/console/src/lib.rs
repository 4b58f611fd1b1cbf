//! The staff API and inbox.
//!
//! The console stores nothing: conversations, accounts and sessions are all read from the orchestrator over the bus.
//! Every route is a line in [`routes::table`], which gives both the router and the OpenAPI document.

mod access;
mod api;
mod endpoint;
mod error;
mod inbox;
mod intake;
mod openapi;
mod recordings;
mod route;
mod routes;
mod staff;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use axum::Router;
use prusik_bus::Bus;
use prusik_conversation::Endpoints;
use prusik_workspace::Workspace;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::sync::watch;

pub use crate::endpoint::endpoint;
pub use crate::openapi::openapi;

pub struct Options {
    pub admin_token: SecretString,
    pub workspace: watch::Receiver<Arc<Workspace>>,
    pub endpoints: Endpoints,
    /// OpenAPI paths that other services answer, for `/openapi.json` to describe too.
    pub other_paths: Value,
}

pub(crate) struct Console {
    bus: Bus,
    workspace: watch::Receiver<Arc<Workspace>>,
    endpoints: Endpoints,
    admin_token_hash: String,
    openapi: Value,
    versions: recordings::Versions,
    gate: staff::Gate,
}

/// Serve the router with `ConnectInfo<SocketAddr>`.
pub async fn start(options: Options, bus: Bus) -> Result<Router, String> {
    let admin_token = options.admin_token.expose_secret().trim();
    if admin_token.is_empty() {
        return Err("PRUSIK_ADMIN_TOKEN is empty. Set it to a long random text, or unset it to have one made".into());
    }
    let console = Arc::new(Console {
        bus,
        workspace: options.workspace,
        endpoints: options.endpoints,
        admin_token_hash: access::hash(admin_token),
        openapi: openapi(options.other_paths),
        versions: recordings::Versions::default(),
        gate: staff::Gate::default(),
    });
    route::router(routes::table(), &console)
}
