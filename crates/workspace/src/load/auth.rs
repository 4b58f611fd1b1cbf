//! The `auth` section: where the keys that verify visitor tokens come from.

use jsonwebtoken::DecodingKey;
use url::Host;

use super::contents::Contents;
use super::values::web_url;
use crate::layout;
use crate::meaning::settings::{self, ALGORITHMS};
use crate::meaning::values::text;
use crate::syntax::{At, manifest};

const KEY_SOURCES: [&str; 3] = ["public_key", "jwks_url", "supabase"];

pub(super) fn check(at: &At, written: manifest::Auth, contents: &mut Contents) {
    let algorithm = text(written.algorithm).and_then(|name| algorithm(&at.key("algorithm"), &name));
    if let Some(url) = text(written.sign_in_url) {
        web_url(&at.key("sign_in_url"), &url);
    }
    match (text(written.public_key), text(written.jwks_url), text(written.supabase)) {
        (Some(path), None, None) => check_pem(at, &path, algorithm.unwrap_or(ALGORITHMS[0]), contents),
        (None, Some(url), None) => check_key_url(&at.key("jwks_url"), &url),
        (None, None, Some(project)) => check_key_url(&at.key("supabase"), &project),
        _ if KEY_SOURCES.iter().any(|key| at.key(key).rejected()) => {}
        _ => {
            let remedy = "Keep or add one of them. `prusik auth --new-key` makes a key pair.";
            at.error("`auth` needs exactly one of `public_key`, `jwks_url` and `supabase`", remedy);
        }
    }
}

fn algorithm(at: &At, name: &str) -> Option<&'static str> {
    let known = settings::algorithm(name);
    if known.is_none() {
        let remedy = format!("Sign tokens with a private key, using one of {}.", ALGORITHMS.join(", "));
        at.reject(format!("`{name}` is not a supported public-key algorithm"), remedy);
    }
    known
}

fn check_key_url(at: &At, written: &str) {
    let Some(url) = web_url(at, written) else { return };
    let local = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    };
    if url.scheme() == "http" && !local {
        at.warn("anyone on the network can replace keys fetched over http", "Use an https URL.");
    }
}

fn check_pem(auth: &At, written: &str, algorithm: &str, contents: &mut Contents) {
    let at = auth.key("public_key");
    let Some(path) = layout::key_path(written).filter(|_| !written.contains("-----")) else {
        at.error("`auth.public_key` must name a file in the workspace", "Save the key there, as `identity.pub`.");
        return;
    };
    let Some(pem) = contents.source.files.get(&path) else {
        if !contents.unread.contains(&path) {
            at.error(format!("there is no file {path}"), "Put the public key there, or run `prusik auth --new-key`.");
        }
        return;
    };
    if let Err(problem) = layout::refuse_private_key(&path, pem) {
        return contents.problems.push(problem);
    }
    let key = match algorithm {
        "EdDSA" => DecodingKey::from_ed_pem(pem.as_bytes()),
        "ES256" | "ES384" => DecodingKey::from_ec_pem(pem.as_bytes()),
        _ => DecodingKey::from_rsa_pem(pem.as_bytes()),
    };
    if (key.is_err() || !pem.contains("PUBLIC KEY-----")) && !auth.key("algorithm").rejected() {
        let remedy = "Use a file that starts with `-----BEGIN PUBLIC KEY-----`, and set `auth.algorithm` to match it.";
        at.error(format!("{path} is not a PEM public key for {algorithm}"), remedy);
    }
}
