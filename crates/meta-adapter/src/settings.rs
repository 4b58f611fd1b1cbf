//! The six settings that both channels have.

use prusik_conversation::{Channel, Millis};
use secrecy::SecretString;
use url::Url;

/// How long after a person's last message Meta lets a business answer.
pub const WINDOW_MS: Millis = 24 * 60 * 60 * 1000;
pub const WINDOW_REMEDY: &str =
    "On WhatsApp, send a template or set whatsapp.reopen_template; on Instagram they must write first";

/// How one channel names its settings, and where an operator finds each value.
#[derive(Debug)]
pub struct Product {
    pub channel: Channel,
    /// Such as `PRUSIK_WHATSAPP`.
    pub prefix: &'static str,
    /// The last part of the name of the setting that lists the accounts' ids.
    pub id_name: &'static str,
    /// The `object` of its webhooks.
    pub object: &'static str,
    pub api_url: &'static str,
    pub sends_per_second: u32,
    pub where_app_secret: &'static str,
    pub where_token: &'static str,
    pub where_id: &'static str,
}

#[derive(Debug, Clone)]
pub struct Settings {
    pub product: &'static Product,
    /// Any of them may sign a webhook, which allows rotation, and Instagram's two candidate secrets.
    pub app_secrets: Vec<SecretString>,
    pub verify_token: SecretString,
    /// At least one.
    pub accounts: Vec<Account>,
    pub api_url: Url,
    /// For each account. Zero turns all pacing off.
    pub sends_per_second: u32,
}

/// A WhatsApp number or an Instagram account.
#[derive(Debug, Clone)]
pub struct Account {
    pub id: String,
    pub token: SecretString,
}

impl Product {
    pub fn setting(&self, name: &str) -> String {
        format!("{}_{name}", self.prefix)
    }

    /// A blank value counts as none, since that is how `.env` templates and Compose files leave one out.
    pub fn value(&self, get: &dyn Fn(&str) -> Option<String>, name: &str) -> Option<String> {
        get(&self.setting(name)).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
    }
}

impl Settings {
    /// Gives `None` when none of the channel's settings is given, and every problem at once otherwise.
    pub fn read(product: &'static Product, get: &dyn Fn(&str) -> Option<String>) -> Result<Option<Self>, String> {
        let value = |name| product.value(get, name);
        let names = ["APP_SECRET", "VERIFY_TOKEN", "TOKEN", product.id_name, "API_URL", "RATE"];
        if names.into_iter().all(|name| value(name).is_none()) {
            return Ok(None);
        }
        let mut problems = Vec::new();
        let mut required = |name, source: &str, valid: fn(char) -> bool| {
            let given = value(name).unwrap_or_default();
            if items(&given).next().is_none() {
                problems.push(format!("{} is not set. {source}", product.setting(name)));
            } else if !items(&given).all(|item| item.chars().all(valid)) {
                problems.push(format!("{} holds a character that cannot be in it. {source}", product.setting(name)));
            }
            given
        };
        let secrets = required("APP_SECRET", product.where_app_secret, |_| true);
        let invent = "Make one up, and enter the same text beside the callback URL in Meta's app dashboard";
        let verify_token = required("VERIFY_TOKEN", invent, |_| true).into();
        let tokens = required("TOKEN", product.where_token, |c| c.is_ascii_graphic());
        let ids = required(product.id_name, product.where_id, |c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let accounts = pair(product, &ids, &tokens).map_err(|problem| problems.push(problem)).unwrap_or_default();

        let api_url = Url::parse(value("API_URL").as_deref().unwrap_or(product.api_url)).ok().filter(is_base_url);
        if api_url.is_none() {
            let (name, example) = (product.setting("API_URL"), product.api_url);
            problems.push(format!("{name} is not a plain http or https URL. Unset it, or write one like {example}"));
        }
        let rate = value("RATE").map_or(Some(product.sends_per_second), |rate| rate.parse().ok());
        if rate.is_none() {
            let name = product.setting("RATE");
            problems.push(format!("{name} is not a whole number. Give sends a second, or 0 for no pacing"));
        }
        let (Some(api_url), Some(sends_per_second), true) = (api_url, rate, problems.is_empty()) else {
            let (channel, problems) = (product.channel, problems.join("\n  "));
            return Err(format!("the {channel} channel is only partly set up (see docs/{channel}.md):\n  {problems}"));
        };
        let app_secrets = items(&secrets).map(Into::into).collect();
        Ok(Some(Self { product, app_secrets, verify_token, accounts, api_url, sends_per_second }))
    }

    pub fn account_ids(&self) -> Vec<String> {
        self.accounts.iter().map(|account| account.id.clone()).collect()
    }
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

fn pair(product: &Product, ids: &str, tokens: &str) -> Result<Vec<Account>, String> {
    let (ids, tokens) = (Vec::from_iter(items(ids)), Vec::from_iter(items(tokens)));
    let setting = product.setting(product.id_name);
    if let Some((_, id)) = ids.iter().enumerate().find(|(index, id)| ids[..*index].contains(id)) {
        return Err(format!("{setting} lists {id} twice. List each account once"));
    }
    if !ids.is_empty() && tokens.len() > 1 && tokens.len() != ids.len() {
        return Err(format!(
            "{} lists {} tokens, and {setting} lists {}. Give one token for all, or one for each in the same order",
            product.setting("TOKEN"),
            tokens.len(),
            ids.len()
        ));
    }
    let pairs = ids.into_iter().zip(tokens.into_iter().cycle());
    Ok(pairs.map(|(id, token)| Account { id: id.into(), token: token.into() }).collect())
}

fn is_base_url(url: &Url) -> bool {
    let bare = url.username().is_empty() && url.password().is_none() && url.query().is_none();
    bare && matches!(url.scheme(), "http" | "https")
}
