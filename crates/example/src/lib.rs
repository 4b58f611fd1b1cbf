//! The bundled example: Ochre Lane Pottery's workspace, and a backend such as a business would write for it.

mod routes;
mod signature;
mod studio;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::{fs, io};

use include_dir::{Dir, include_dir};
pub use routes::backend;

/// The secret that holds the backend's base URL.
pub const BACKEND_SECRET: &str = "STUDIO_URL";

/// A customer who has bookings.
pub const SUBJECT: &str = "customer-17";

/// Things to type. Each holds its tool's words and arguments, so that it works with no model.
pub const SUGGESTIONS: &[&str] = &[
    "List the upcoming classes",
    "Is my piece ready to collect? The ticket is K-204",
    "What should I wear?",
    "Cancel booking OL-1042, email maya@example.com",
    "Refund my cracked bowl: booking OL-1017, email maya@example.com, amount 20",
    "Help me choose a class",
    "Remember that I am left-handed",
];

static WORKSPACE: Dir = include_dir!("$CARGO_MANIFEST_DIR/workspace");

/// Writes the workspace into `dir`. It loads once the caller has added a public key as `identity.pub`.
pub fn unpack(dir: &Path) -> io::Result<()> {
    fs::create_dir_all(dir)?;
    WORKSPACE.extract(dir)
}
