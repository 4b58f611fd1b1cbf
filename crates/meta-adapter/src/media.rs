//! Downloads of what visitors attach.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use prusik_conversation::MEDIA_BYTES_MAX;
use prusik_http::{Unread, read_body};
use reqwest::{Client, Response, redirect};
use ring::digest;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

const GRAPH_HOSTS: [&str; 2] = ["graph.facebook.com", "graph.instagram.com"];
const MEDIA_DOMAINS: [&str; 4] = ["fbsbx.com", "fbcdn.net", "cdninstagram.com", "whatsapp.net"];
const REDIRECTS_MAX: usize = 5;

/// Why there is no file. The agent reads the words.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unavailable {
    TooLarge,
    Foreign,
    Expired,
    Corrupt,
    Interrupted,
    /// Meta refuses the business's token.
    Denied {
        code: i64,
    },
}

impl Unavailable {
    /// An expired link counts, because WhatsApp gives a new one on each try.
    pub(crate) fn may_pass(&self) -> bool {
        matches!(self, Self::Expired | Self::Corrupt | Self::Interrupted)
    }
}

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLarge => write!(f, "the file is larger than {} MB. Ask for a smaller one", MEDIA_BYTES_MAX >> 20),
            Self::Foreign => f.write_str("the file is not on the channel's own servers. Ask for it as an attachment"),
            Self::Expired => f.write_str("the file has expired or was removed. Ask for it again"),
            Self::Corrupt => f.write_str("the file arrived damaged. Ask for it again"),
            Self::Interrupted => f.write_str("the download did not finish. Ask for the file again"),
            Self::Denied { code } => {
                write!(f, "Meta refused the download (error {code}). Staff can run `prusik doctor`")
            }
        }
    }
}

pub struct Downloader {
    client: Client,
    api_url: Url,
}

impl Downloader {
    pub fn new(api_url: &Url) -> Result<Self, String> {
        let api = api_url.clone();
        let redirects = redirect::Policy::custom(move |attempt| {
            if !is_media_host(&api, attempt.url()) {
                attempt.stop()
            } else if attempt.previous().len() > REDIRECTS_MAX {
                attempt.error("too many redirects")
            } else {
                attempt.follow()
            }
        });
        Ok(Self { client: crate::client::client(redirects)?, api_url: api_url.clone() })
    }

    pub async fn download(&self, url: &str, token: Option<&SecretString>) -> Result<Vec<u8>, Unavailable> {
        let url = Url::parse(url).ok().filter(|url| is_media_host(&self.api_url, url)).ok_or(Unavailable::Foreign)?;
        let mut request = self.client.get(url);
        if let Some(token) = token {
            request = request.bearer_auth(token.expose_secret());
        }
        let response = request.send().await.map_err(|_| Unavailable::Interrupted)?;
        match response.status().as_u16() {
            200 => read_up_to(response, MEDIA_BYTES_MAX).await,
            300..=399 => Err(Unavailable::Foreign),
            400..=404 | 410 => Err(Unavailable::Expired),
            _ => Err(Unavailable::Interrupted),
        }
    }
}

/// Meta writes a SHA-256 in hex in some places and in base64 in others.
pub fn check_hash(bytes: &[u8], claimed: &str) -> Result<(), Unavailable> {
    let hash = digest::digest(&digest::SHA256, bytes);
    let equal = claimed.eq_ignore_ascii_case(&hex::encode(hash)) || claimed == BASE64_STANDARD.encode(hash);
    equal.then_some(()).ok_or(Unavailable::Corrupt)
}

pub(crate) async fn read_up_to(mut response: Response, bytes_max: usize) -> Result<Vec<u8>, Unavailable> {
    if response.content_length().is_some_and(|length| length > bytes_max as u64) {
        return Err(Unavailable::TooLarge);
    }
    read_body(&mut response, bytes_max).await.map_err(|unread| match unread {
        Unread::TooLarge => Unavailable::TooLarge,
        Unread::Cut(_) => Unavailable::Interrupted,
    })
}

fn is_media_host(api_url: &Url, url: &Url) -> bool {
    if !api_url.domain().is_some_and(|host| GRAPH_HOSTS.contains(&host)) {
        return url.scheme() == api_url.scheme() && url.origin() == api_url.origin();
    }
    let host = url.domain().unwrap_or_default();
    let within = |domain: &&str| host.strip_suffix(domain).is_some_and(|rest| rest.ends_with('.'));
    url.scheme() == "https" && url.port().is_none() && MEDIA_DOMAINS.iter().any(within)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowed(api_url: &str, url: &str) -> bool {
        is_media_host(&api_url.parse().unwrap(), &url.parse().unwrap())
    }

    #[test]
    fn with_metas_api_only_metas_hosts_serve_media() {
        let api = "https://graph.facebook.com/v26.0";
        assert!(allowed(api, "https://lookaside.fbsbx.com/a?b=c"));
        assert!(allowed(api, "https://scontent-lhr.CDNinstagram.com:443/a"));
        for url in [
            "http://lookaside.fbsbx.com/a",
            "https://lookaside.fbsbx.com:8443/a",
            "https://notfbsbx.com/a",
            "https://lookaside.fbsbx.com.files.example/a",
            "https://lookaside.fbsbx.com@files.example/a",
        ] {
            assert!(!allowed(api, url), "{url}");
        }
    }

    #[test]
    fn with_another_api_only_its_origin_does() {
        let api = "http://graph.test:9000/v26.0";
        assert!(allowed(api, "http://graph.test:9000/files/1"));
        assert!(!allowed(api, "http://graph.test:9001/files/1"));
        assert!(!allowed(api, "https://lookaside.fbsbx.com/a"));
    }

    #[test]
    fn a_hash_is_hex_or_base64() {
        let hex = "BA7816BF8F01CFEA414140DE5DAE2223B00361A396177A9CB410FF61F20015AD";
        assert_eq!(check_hash(b"abc", hex), Ok(()));
        assert_eq!(check_hash(b"abc", "ungWv48Bz+pBQUDeXa4iI7ADYaOWF3qctBD/YfIAFa0="), Ok(()));
        assert_eq!(check_hash(b"abd", hex), Err(Unavailable::Corrupt));
    }
}
