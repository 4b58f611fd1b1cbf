//! The WhatsApp adapter: Cloud API webhooks become inputs, and parcels become Cloud API calls.

mod cloud;
mod codes;
mod doctor;
mod endpoint;
mod options;
mod outgoing;
#[cfg(test)]
mod tests;
mod webhook;

pub use doctor::diagnose;
pub use endpoint::{FILE_LIMITS, endpoint};
pub use options::{CHANNEL, Options};
pub use webhook::read_webhook;

/// Serves `Transmit`, `Limits`, `Typing` and `Fetch` on the bus, and gives the routes of `/webhooks/whatsapp`.
pub async fn start(options: Options, bus: prusik_bus::Bus) -> Result<axum::Router, String> {
    let settings = options.settings.clone();
    prusik_meta_adapter::serve(cloud::CloudApi::new(options)?, settings, bus).await.map_err(|error| error.to_string())
}
