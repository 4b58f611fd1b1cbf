//! The `auth` section: where the keys that verify visitor tokens come from.

use jsonwebtoken::DecodingKey;
use url::Host;

use super::contents::Contents;
use super::values::{text, web_url};
use crate::syntax::{At, manifest};
use crate::{Auth, AuthKeys, layout};

/// A shared secret (HS256) is absent: whoever can verify with one can also sign.
const ALGORITHMS: [&str; 9] = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "EdDSA"];
const KEY_SOURCES: [&str; 3] = ["public_key", "jwks_url", "supabase"];

pub(super) fn auth(at: &At, written: manifest::Auth, slug: &str, contents: &mut Contents) -> Option<Auth> {
    let named = text(written.algorithm).and_then(|name| algorithm(&at.key("algorithm"), &name));
    let algorithm = named.unwrap_or(ALGORITHMS[0]).to_owned();
    let sign_in_url = text(written.sign_in_url).filter(|url| web_url(&at.key("sign_in_url"), url).is_some());
    let (mut issuer, mut audience) = (text(written.issuer), text(written.audience));
    let keys = match (text(written.public_key), text(written.jwks_url), text(written.supabase)) {
        (Some(path), None, None) => AuthKeys::Pem { pem: pem(at, &path, &algorithm, contents)?, algorithm },
        (None, Some(url), None) => {
            check_key_url(&at.key("jwks_url"), &url);
            AuthKeys::Jwks { url, algorithm: Some(algorithm) }
        }
        (None, None, Some(project)) => {
            check_key_url(&at.key("supabase"), &project);
            let service = format!("{}/auth/v1", project.trim_end_matches('/').trim_end_matches("/auth/v1"));
            let url = format!("{service}/.well-known/jwks.json");
            issuer.get_or_insert(service);
            audience.get_or_insert_with(|| "authenticated".to_owned());
            AuthKeys::Jwks { url, algorithm: named.map(str::to_owned) }
        }
        _ if KEY_SOURCES.iter().any(|key| at.key(key).rejected()) => return None,
        _ => {
            let remedy = "Keep or add one of them. `prusik auth --new-key` makes a key pair.";
            at.error("`auth` needs exactly one of `public_key`, `jwks_url` and `supabase`", remedy);
            return None;
        }
    };
    Some(Auth { keys, issuer, audience: audience.unwrap_or_else(|| slug.to_owned()), sign_in_url })
}

fn algorithm(at: &At, name: &str) -> Option<&'static str> {
    let known = ALGORITHMS.into_iter().find(|known| known.eq_ignore_ascii_case(name));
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

fn pem(auth: &At, written: &str, algorithm: &str, contents: &mut Contents) -> Option<String> {
    let at = auth.key("public_key");
    let Some(path) = layout::key_path(written).filter(|_| !written.contains("-----")) else {
        at.error("`auth.public_key` must name a file in the workspace", "Save the key there, as `identity.pub`.");
        return None;
    };
    let Some(pem) = contents.source.files.get(&path) else {
        if !contents.unread.contains(&path) {
            at.error(format!("there is no file {path}"), "Put the public key there, or run `prusik auth --new-key`.");
        }
        return None;
    };
    layout::refuse_private_key(&path, pem).map_err(|problem| contents.problems.push(problem)).ok()?;
    let key = match algorithm {
        "EdDSA" => DecodingKey::from_ed_pem(pem.as_bytes()),
        "ES256" | "ES384" => DecodingKey::from_ec_pem(pem.as_bytes()),
        _ => DecodingKey::from_rsa_pem(pem.as_bytes()),
    };
    if (key.is_err() || !pem.contains("PUBLIC KEY-----")) && !auth.key("algorithm").rejected() {
        let remedy = "Use a file that starts with `-----BEGIN PUBLIC KEY-----`, and set `auth.algorithm` to match it.";
        at.error(format!("{path} is not a PEM public key for {algorithm}"), remedy);
    }
    Some(pem.clone())
}
