//! An operation's security, as secrets.

use serde_json::{Value, json};

use super::Options;
use super::request::Request;
use crate::Unfit;
use crate::draft::{Draft, set};
use crate::schema::list;

impl<'d> Request<'d> {
    pub fn take_security(
        &mut self,
        operation: &'d Value,
        options: &Options<'_>,
        draft: &mut Draft,
    ) -> Result<(), Unfit> {
        let root = &self.document.root;
        let scheme =
            |name: &str| self.document.follow(&root["components"]["securitySchemes"][name]).unwrap_or(&Value::Null);
        let ways = list(operation.get("security").unwrap_or(&root["security"])).iter().filter_map(Value::as_object);
        let ways = ways.map(|way| Vec::from_iter(way.iter().map(|(name, scopes)| (name, scheme(name), scopes))));
        // Any one way will do. The best is the one that leaves the least to set up.
        let cost = |scheme: &Value| match (scheme["type"].as_str(), scheme["scheme"].as_str().map(str::to_lowercase)) {
            _ if self.is_supplied(scheme, options) => 0,
            (Some("oauth2"), _) if scheme["flows"]["clientCredentials"].is_object() => 1,
            (Some("apiKey"), _) => 1,
            (Some("http"), Some(kind)) if kind == "bearer" || kind == "basic" => 1,
            (Some("oauth2" | "openIdConnect") | None, _) => 2,
            _ => 3,
        };
        let costed = ways.map(|way| (way.iter().map(|(_, scheme, _)| cost(scheme)).max().unwrap_or(2), way));
        let Some((cost, way)) = costed.min_by_key(|(cost, _)| *cost) else { return Ok(()) };
        if cost == 3 {
            let names = way.iter().map(|(_, it, _)| it["scheme"].as_str().or(it["type"].as_str()).unwrap_or_default());
            return Err(Unfit::Security(format!("{} authentication", Vec::from_iter(names).join(" and "))));
        }
        for (name, scheme, scopes) in way {
            if !self.is_supplied(scheme, options) {
                self.take_scheme(name, scheme, scopes, options, draft);
            }
        }
        Ok(())
    }

    fn is_supplied(&self, scheme: &Value, options: &Options<'_>) -> bool {
        match (scheme["type"].as_str(), scheme["in"].as_str()) {
            (Some("apiKey"), Some("header")) => {
                self.has_from_manifest(scheme["name"].as_str().unwrap_or_default(), options)
            }
            (Some("http"), _) if !scheme["scheme"].as_str().is_some_and(|kind| kind.eq_ignore_ascii_case("bearer")) => {
                options.backend.oauth.is_none() && self.has_from_manifest("authorization", options)
            }
            (Some("http" | "oauth2" | "openIdConnect"), _) => self.has_from_manifest("authorization", options),
            _ => false,
        }
    }

    pub fn has_from_manifest(&self, header: &str, Options { backend, .. }: &Options<'_>) -> bool {
        let header = header.to_lowercase();
        self.inherits && (backend.headers.contains(&header) || (header == "authorization" && backend.oauth.is_some()))
    }

    fn take_scheme(&mut self, name: &str, scheme: &Value, scopes: &Value, options: &Options<'_>, draft: &mut Draft) {
        let (secret, key) = (self.secret(name), scheme["name"].as_str().unwrap_or_default());
        let is_authorized = self.headers.contains_key("Authorization") || !self.oauth.is_null();
        let token_url = scheme["flows"]["clientCredentials"]["tokenUrl"].as_str();
        match (scheme["type"].as_str(), scheme["in"].as_str(), token_url) {
            (None, ..) => draft
                .note("The file does not define its security scheme {}, so nothing is sent for it.", &[name.into()]),
            (Some("apiKey"), Some("query"), _) => drop(self.query.insert(key.into(), secret.into())),
            (Some("apiKey"), Some("cookie"), _) => self.cookie(key, &secret),
            (Some("apiKey"), ..) => drop(self.headers.insert(key.into(), secret.into())),
            _ if is_authorized => {
                draft.note("The scheme {} would need a second Authorization header, and is left out.", &[name.into()])
            }
            (Some("oauth2"), _, Some(written)) => {
                let mut oauth = serde_json::Map::new();
                set(&mut oauth, "token_url", self.token_url(written, options));
                set(&mut oauth, "client_id", self.secret("client id"));
                set(&mut oauth, "client_secret", self.secret("client secret"));
                let is_text = |scope: &&str| prusik_workspace::placeholder::scan(scope).is_empty();
                let scopes = list(scopes).iter().filter_map(Value::as_str).filter(is_text);
                set(&mut oauth, "scope", Vec::from_iter(scopes).join(" "));
                self.oauth = json!(oauth);
            }
            _ if scheme["scheme"].as_str().is_some_and(|kind| kind.eq_ignore_ascii_case("basic")) => {
                draft.note("Set the secret {} to USER:PASSWORD in base64.", &[secret.replace("$env.", "")]);
                self.headers.insert("Authorization".into(), format!("Basic {secret}").into());
            }
            (kind, ..) => {
                if kind != Some("http") {
                    let sentence = "The scheme {} signs a person in. For the visitor's own token, set `access: private` \
                        and send `$auth.token`.";
                    draft.note(sentence, &[name.into()]);
                }
                self.headers.insert("Authorization".into(), format!("Bearer {secret}").into());
            }
        }
    }

    /// A relative one starts from the server that the calls go to.
    fn token_url(&self, written: &str, options: &Options<'_>) -> String {
        let base = self.base_url.as_ref().or(options.backend.base_url.as_ref());
        let base = base.and_then(|base| url::Url::parse(&format!("{}/", base.trim_end_matches('/'))).ok());
        let joined = url::Url::options().base_url(base.as_ref()).parse(written).ok();
        joined
            .and_then(|url| {
                self.absolute(url.as_str())
                    .map(|text| if url.path().ends_with('/') && url.query().is_none() { text + "/" } else { text })
            })
            .unwrap_or_else(|| self.secret("token url"))
    }

    pub fn cookie(&mut self, name: &str, value: &str) {
        self.cookies.push(format!("{}={value}", super::address::literal(name)));
    }
}
