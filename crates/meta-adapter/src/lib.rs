//! What WhatsApp and Instagram share: settings, signed webhooks, the Graph API and media downloads.
//!
//! An adapter translates and remembers nothing. Duplicates, contacts, the 24-hour window and retries are the core's,
//! and pacing is delivery's.

mod adapter;
mod aliases;
mod batch;
mod client;
mod failure;
mod finding;
mod graph;
pub mod json;
mod media;
mod settings;
mod webhook;

pub use adapter::{Adapter, serve};
pub use aliases::whatsapp_aliases;
pub use batch::{Arrival, Batch};
pub use failure::{Action, Advice, Failure, Refusal};
pub use finding::Finding;
pub use graph::{Graph, Upload};
pub use media::{Downloader, Unavailable, check_hash};
pub use prusik_bus::now;
pub use settings::{Account, Product, Settings, WINDOW_MS, WINDOW_REMEDY};
pub use webhook::BODY_BYTES_MAX;

/// SHA-256, in hex.
pub fn fingerprint(bytes: &[u8]) -> String {
    hex::encode(ring::digest::digest(&ring::digest::SHA256, bytes))
}
