//! Other people's data through the real binary: a published manifest, webhook bodies from public test suites, and
//! recorded conversations. Run it with `cargo test -p prusik --test conformance -- --nocapture`.
#![cfg(test)]

#[path = "../system/support/mod.rs"]
pub mod support;

mod airline;
mod kestrel;
mod retrieval;
mod webhooks;

use std::path::PathBuf;

const DATA_DEFAULT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/data");

/// The data is read where it lies, and none of it is part of this repository.
fn data(name: &str) -> PathBuf {
    let folder = std::env::var_os("PRUSIK_CONFORMANCE_DATA").filter(|folder| !folder.is_empty());
    let path = PathBuf::from(folder.unwrap_or(DATA_DEFAULT.into())).join(name);
    assert!(
        path.exists(),
        "{} is missing. Set PRUSIK_CONFORMANCE_DATA to the absolute path of the folder that holds kestrel-outdoor, \
         meta-payloads, retrieval and tau-airline",
        path.display()
    );
    path
}

fn read(name: &str) -> String {
    std::fs::read_to_string(data(name)).unwrap_or_else(|error| panic!("{name} cannot be read: {error}"))
}
