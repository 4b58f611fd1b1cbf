//! The WhatsApp adapter: Cloud API webhooks become inputs, and parcels become Cloud API calls.

mod cloud;
mod codes;
mod doctor;
mod endpoint;
mod options;
mod outgoing;
mod templates;
#[cfg(test)]
mod tests;
mod webhook;

pub use doctor::diagnose;
pub use endpoint::{FILE_LIMITS, endpoint};
pub use options::{CHANNEL, Options};
pub use webhook::read_webhook;

/// Answers an adapter's requests on the bus, and gives the routes of `/webhooks/whatsapp`.
pub async fn start(options: Options, bus: prusik_bus::Bus) -> Result<axum::Router, String> {
    let settings = options.settings.clone();
    prusik_meta_adapter::serve(|account| cloud::CloudApi::new(&options, account), settings, bus).await
}
