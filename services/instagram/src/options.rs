//! The `PRUSIK_INSTAGRAM_*` settings.

use std::path::Path;

use prusik_conversation::Channel;
use prusik_meta_adapter::{Account, Product, Settings};

use crate::token::TokenFile;

pub const CHANNEL: Channel = Channel::new("instagram");

pub(crate) static INSTAGRAM: Product = Product {
    channel: CHANNEL,
    prefix: "PRUSIK_INSTAGRAM",
    id_name: "ACCOUNT_ID",
    object: "instagram",
    api_url: "https://graph.instagram.com/v26.0",
    sends_per_second: 100,
    where_app_secret: "Copy the Instagram app secret from Instagram > API setup in Meta's app dashboard",
    where_token: "Generate one under Instagram > API setup in Meta's app dashboard",
    where_id: "It is `user_id` (not `id`) in the answer to GET /me?fields=user_id",
};

#[derive(Debug, Clone)]
pub struct Options {
    pub(crate) settings: Settings,
}

impl Options {
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Gives `None` when the channel has no settings at all.
    pub fn from_settings(get: &dyn Fn(&str) -> Option<String>) -> Result<Option<Self>, String> {
        let Some(settings) = Settings::read(&INSTAGRAM, get)? else { return Ok(None) };
        let options = Self { settings };
        let tokens = INSTAGRAM.value(get, "TOKEN").unwrap_or_default();
        // A Page's token alone says whose message it is, so every account's replies would leave from one Page.
        if !options.uses_instagram_login() && options.settings.accounts.len() > 1 && !tokens.contains(',') {
            return Err("with Facebook Login, PRUSIK_INSTAGRAM_TOKEN needs a Page token for each account. List them in the same order".into());
        }
        Ok(Some(options))
    }

    /// For `diagnose`, which would otherwise try a configured token that refreshing has long replaced.
    /// `start` reads the folder itself, and needs the options as they were.
    pub fn with_refreshed_token(&self, data: &Path) -> Self {
        let mut settings = self.settings.clone();
        for account in &mut settings.accounts {
            if let Some((token, _)) = TokenFile::new(data, account).read() {
                account.token = token;
            }
        }
        Self { settings }
    }

    /// The other kind of login uses a Facebook Page's token, which is not refreshed.
    pub(crate) fn uses_instagram_login(&self) -> bool {
        self.settings.api_url.domain() != Some("graph.facebook.com")
    }

    /// With Facebook Login calls go to the Page, whose id is no setting; `me` stands for it.
    pub(crate) fn node<'a>(&self, account: &'a Account) -> &'a str {
        if self.uses_instagram_login() { &account.id } else { "me" }
    }
}
