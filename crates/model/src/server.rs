//! Decides which server a client talks to, and which key may go there.

use std::net::IpAddr;

use reqwest::Url;
use secrecy::SecretString;

use crate::settings::Settings;

pub(crate) const MODEL: &str = "PRUSIK_MODEL";

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Api {
    /// Chat Completions.
    OpenAi,
    Responses,
    Anthropic,
}

impl Api {
    const ALL: [Self; 3] = [Self::OpenAi, Self::Responses, Self::Anthropic];
    /// What each provider is asked in by default.
    const OWN: [Self; 2] = [Self::Responses, Self::Anthropic];

    pub fn name(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::Responses => "responses",
            Self::Anthropic => "anthropic",
        }
    }

    fn host(self) -> &'static str {
        match self {
            Self::OpenAi | Self::Responses => "api.openai.com",
            Self::Anthropic => "api.anthropic.com",
        }
    }

    /// The provider's own variable, which is often set for other programs.
    fn ambient_key(self) -> &'static str {
        match self {
            Self::OpenAi | Self::Responses => "OPENAI_API_KEY",
            Self::Anthropic => "ANTHROPIC_API_KEY",
        }
    }

    fn is_at(self, url: &Url) -> bool {
        url.scheme() == "https" && url.host_str() == Some(self.host()) && url.port().is_none()
    }
}

#[derive(Clone)]
pub(crate) struct Server {
    pub api: Api,
    pub base: Url,
    pub key: Option<SecretString>,
    /// For an Anthropic key that spans several.
    pub workspace: Option<String>,
    /// What the names of this client's settings start with.
    pub prefix: &'static str,
}

impl Server {
    /// The agent's model server, if any setting asks for one.
    pub fn for_model(settings: Settings) -> Result<Option<Self>, String> {
        let chosen = settings.choice("PRUSIK_MODEL_API", &Api::ALL.map(|api| (api.name(), api)))?;
        let key = key(settings, "PRUSIK_MODEL_KEY")?;
        match (url(settings, MODEL)?, chosen.or_else(|| implied_api(settings))) {
            (Some(base), _) => Self::at(settings, MODEL, chosen.unwrap_or(api_at(&base)), base, key).map(Some),
            (None, Some(api)) => Self::provider(settings, MODEL, api, key).map(Some),
            (None, None) if settings.text(MODEL).is_some() => Err("PRUSIK_MODEL is set, but no server is. Set \
                PRUSIK_MODEL_URL (such as http://localhost:11434/v1), OPENAI_API_KEY or ANTHROPIC_API_KEY."
                .into()),
            (None, None) => Ok(None),
        }
    }

    /// The server in `{prefix}_URL`, or else `model`. The model's key goes along only to the model's own URL.
    pub fn beside(settings: Settings, prefix: &'static str, model: Option<&Self>) -> Result<Option<Self>, String> {
        let key = key(settings, &format!("{prefix}_KEY"))?;
        match (url(settings, prefix)?, model) {
            (Some(base), model) if model.is_none_or(|model| model.base != base) => {
                Self::at(settings, prefix, api_at(&base), base, key).map(Some)
            }
            (_, model) => {
                let own = workspace(settings, &format!("{prefix}_WORKSPACE_ID"))?;
                Ok(model.cloned().map(|model| Self {
                    key: key.or(model.key),
                    workspace: own.or(model.workspace),
                    prefix,
                    ..model
                }))
            }
        }
    }

    pub fn openai(settings: Settings, prefix: &'static str) -> Result<Self, String> {
        Self::provider(settings, prefix, Api::OpenAi, key(settings, &format!("{prefix}_KEY"))?)
    }

    /// Whether this is OpenAI itself, and not a compatible server.
    pub fn is_openai(&self) -> bool {
        is_openai(&self.base)
    }

    pub fn is_loopback(&self) -> bool {
        let host = self.base.host_str().unwrap_or_default().trim_matches(['[', ']']);
        host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
    }

    /// Without the query, which some gateways use for a token.
    pub fn address(&self) -> String {
        format!("{}{}", self.base.origin().ascii_serialization(), self.base.path().trim_end_matches('/'))
    }

    pub fn default_model(&self) -> &'static str {
        match self.api {
            Api::Anthropic => "claude-sonnet-4-6",
            _ if self.is_openai() => "gpt-5.4-mini",
            // A server with one model loaded takes any name, and the others answer with a clear 404.
            Api::OpenAi | Api::Responses => "default",
        }
    }

    fn provider(settings: Settings, prefix: &'static str, api: Api, key: Option<SecretString>) -> Result<Self, String> {
        let base = Url::parse(&format!("https://{}/v1", api.host())).map_err(|error| error.to_string())?;
        Self::at(settings, prefix, api, base, key)
    }

    fn at(
        settings: Settings,
        prefix: &'static str,
        api: Api,
        base: Url,
        own: Option<SecretString>,
    ) -> Result<Self, String> {
        let owner = Api::OWN.into_iter().find(|owner| owner.is_at(&base));
        let key = match (own, owner) {
            (None, Some(owner)) => Some(key(settings, owner.ambient_key())?.ok_or_else(|| {
                let (host, ambient) = (owner.host(), owner.ambient_key());
                format!("{host} needs a key. Set {prefix}_KEY or {ambient}, or set {prefix}_URL to another server.")
            })?),
            (own, _) => own,
        };
        let workspace = match workspace(settings, &format!("{prefix}_WORKSPACE_ID"))? {
            None if api == Api::Anthropic => workspace(settings, "ANTHROPIC_WORKSPACE_ID")?,
            own => own,
        };
        Ok(Self { api, base, key, workspace, prefix })
    }
}

/// The provider that the keys point to when neither an API nor a URL is named.
fn implied_api(settings: Settings) -> Option<Api> {
    if let Some(key) = settings.text("PRUSIK_MODEL_KEY") {
        return Some(if key.starts_with("sk-ant-") { Api::Anthropic } else { Api::Responses });
    }
    let names_claude = settings.text(MODEL).is_some_and(|name| name.starts_with("claude"));
    let order = if names_claude { [Api::Anthropic, Api::Responses] } else { Api::OWN };
    order.into_iter().find(|api| settings.text(api.ambient_key()).is_some())
}

fn api_at(url: &Url) -> Api {
    match url {
        _ if Api::Anthropic.is_at(url) => Api::Anthropic,
        _ if is_openai(url) => Api::Responses,
        _ => Api::OpenAi,
    }
}

/// Its regions have hosts such as `eu.api.openai.com`.
fn is_openai(url: &Url) -> bool {
    Api::OpenAi.is_at(url) || url.host_str().is_some_and(|host| host.ends_with(".api.openai.com"))
}

fn workspace(settings: Settings, name: &str) -> Result<Option<String>, String> {
    match settings.text(name) {
        Some(id) if !id.bytes().all(|byte| byte.is_ascii_graphic()) => {
            Err(format!("{name} is not an id. Copy it from Anthropic's console; it starts with wrkspc_."))
        }
        id => Ok(id),
    }
}

fn url(settings: Settings, prefix: &str) -> Result<Option<Url>, String> {
    let Some(text) = settings.text(&format!("{prefix}_URL")) else { return Ok(None) };
    let url = Url::parse(text.trim_end_matches('/')).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url =
        url.ok_or_else(|| format!("{prefix}_URL is not an HTTP URL. Write it like http://localhost:11434/v1."))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(format!("{prefix}_URL holds a user name or password. Remove it, and put the key in {prefix}_KEY."));
    }
    Ok(Some(url))
}

fn key(settings: Settings, name: &str) -> Result<Option<SecretString>, String> {
    match settings.text(name) {
        Some(key) if !key.bytes().all(|byte| byte.is_ascii_graphic()) => {
            Err(format!("{name} holds a space or a character that no key has. Copy the key again, by itself."))
        }
        key => Ok(key.map(SecretString::from)),
    }
}
