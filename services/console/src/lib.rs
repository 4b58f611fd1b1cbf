//! The staff API and inbox.
//!
//! The console stores nothing: conversations, accounts and sessions are all read from the orchestrator over the bus.
//! Every route is a line in [`routes::table`], which gives both the router and the OpenAPI document.

mod access;
mod admission;
mod api;
mod console;
mod endpoint;
mod error;
mod inbox;
mod intake;
mod openapi;
mod recordings;
mod route;
mod router;
mod routes;
mod staff;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use axum::{Extension, Router};
use prusik_bus::Bus;
use prusik_conversation::Endpoints;
pub use prusik_projections::Prices;
use prusik_workspace::Workspace;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::sync::watch;

use crate::console::Console;
pub use crate::console::FileLimits;
pub use crate::endpoint::endpoint;

pub struct Options {
    pub admin_token: SecretString,
    /// The live version. With none, times are in UTC and a phone number needs its country code.
    pub workspace: Option<watch::Receiver<Arc<Workspace>>>,
    pub endpoints: Endpoints,
    pub file_limits: FileLimits,
    pub prices: Option<Prices>,
    /// OpenAPI paths that other services answer, for `/openapi.json` to describe too.
    pub other_paths: Value,
}

/// Serve the router with `ConnectInfo<SocketAddr>`.
pub async fn start(options: Options, bus: Bus) -> Result<Router, String> {
    let admin_token = options.admin_token.expose_secret().trim();
    if admin_token.is_empty() {
        return Err("PRUSIK_ADMIN_TOKEN is empty. Set it to a long random text, or unset it to have one made".into());
    }
    let (router, openapi) = router::assemble(routes::table, options.other_paths);
    let console = Arc::new(Console {
        bus,
        live: options.workspace,
        endpoints: options.endpoints,
        file_limits: options.file_limits,
        prices: options.prices,
        admin_token_hash: access::hash(admin_token),
        openapi,
        versions: Default::default(),
        gate: Default::default(),
    });
    Ok(router.layer(Extension(console)))
}

/// The whole API: the console's routes, and `other_paths` as they are.
pub fn openapi(other_paths: Value) -> Value {
    router::assemble(routes::table, other_paths).1
}
