//! The Instagram adapter: messaging webhooks become inputs, and parcels become Graph API calls.

mod codes;
mod doctor;
mod endpoint;
mod messaging;
mod options;
mod outgoing;
#[cfg(test)]
mod tests;
mod token;
mod webhook;

use std::path::PathBuf;

pub use doctor::diagnose;
pub use endpoint::{FILE_LIMITS, endpoint};
pub use options::{CHANNEL, Options};
use prusik_meta_adapter::Graph;
pub use webhook::read_webhook;

/// Serves `Transmit`, `Limits`, `Typing` and `Fetch` on the bus, and gives the routes of `/webhooks/instagram`.
/// The token is refreshed in the background, and kept in the folder `data`.
pub async fn start(options: Options, bus: prusik_bus::Bus, data: PathBuf) -> Result<axum::Router, String> {
    let graph = Graph::new(&options.settings)?;
    let keeper = options.uses_instagram_login().then(|| token::Keeper::resume(graph.clone(), &options.settings, &data));
    let messaging = messaging::Messaging::new(graph, &options)?;
    let router =
        prusik_meta_adapter::serve(messaging, options.settings, bus).await.map_err(|error| error.to_string())?;
    if let Some(keeper) = keeper {
        prusik_bus::vital::spawn("renewing Instagram's token", keeper.run());
    }
    Ok(router)
}
