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
use prusik_meta_adapter::{Account, Graph};
pub use webhook::read_webhook;

/// Answers an adapter's requests on the bus, and gives the routes of `/webhooks/instagram`.
/// Each token is refreshed in the background, and kept in the folder `data`.
pub async fn start(options: Options, bus: prusik_bus::Bus, data: PathBuf) -> Result<axum::Router, String> {
    let mut keepers = Vec::new();
    let adapter_for = |account: &Account| {
        let graph = Graph::new(&options.settings, account)?;
        keepers.extend(options.uses_instagram_login().then(|| token::Keeper::resume(graph.clone(), account, &data)));
        messaging::Messaging::new(graph, &options, account)
    };
    let router = prusik_meta_adapter::serve(adapter_for, options.settings.clone(), bus).await?;
    for keeper in keepers {
        prusik_bus::vital::spawn("renewing Instagram's token", keeper.run());
    }
    Ok(router)
}
