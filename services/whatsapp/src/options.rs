//! The `PRUSIK_WHATSAPP_*` settings.

use prusik_conversation::Channel;
use prusik_meta_adapter::{Account, Product, Settings};

pub const CHANNEL: Channel = Channel::new("whatsapp");

pub(crate) static WHATSAPP: Product = Product {
    channel: CHANNEL,
    prefix: "PRUSIK_WHATSAPP",
    id_name: "PHONE_NUMBER_ID",
    object: "whatsapp_business_account",
    api_url: "https://graph.facebook.com/v26.0",
    sends_per_second: 80,
    where_app_secret: "Copy it from App settings > Basic in Meta's app dashboard",
    where_token: "Generate one under Business settings > System users, with whatsapp_business_messaging",
    where_id: "Copy the Phone number ID (not the number) from WhatsApp > API Setup in Meta's app dashboard",
};

#[derive(Debug, Clone)]
pub struct Options {
    pub(crate) settings: Settings,
    /// One for all numbers, or one for each. Needed only when Meta does not say which account a number is in.
    business_account_ids: Vec<String>,
    /// Sends to 521 and 549 numbers as 52 and 54, which is how a test number's list of recipients holds them.
    pub(crate) drop_mobile_prefix: bool,
}

impl Options {
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Gives `None` when the channel has no settings at all.
    pub fn from_settings(get: &dyn Fn(&str) -> Option<String>) -> Result<Option<Self>, String> {
        let Some(settings) = Settings::read(&WHATSAPP, get)? else { return Ok(None) };
        let drop_mobile_prefix = match WHATSAPP.value(get, "DROP_MOBILE_PREFIX").as_deref() {
            Some("true" | "1") => true,
            Some("false" | "0") | None => false,
            Some(_) => return Err("PRUSIK_WHATSAPP_DROP_MOBILE_PREFIX is not understood. Write true or false".into()),
        };
        let listed = WHATSAPP.value(get, "BUSINESS_ACCOUNT_ID").unwrap_or_default();
        let business_account_ids = Vec::from_iter(listed.split([',', ' ']).filter(|id| !id.is_empty()).map(Into::into));
        if business_account_ids.len() > 1 && business_account_ids.len() != settings.accounts.len() {
            return Err("PRUSIK_WHATSAPP_BUSINESS_ACCOUNT_ID does not match the list of numbers. \
                        Give one id for all, or one for each in the same order"
                .into());
        }
        Ok(Some(Self { settings, business_account_ids, drop_mobile_prefix }))
    }

    pub(crate) fn business_account_of(&self, number: &Account) -> Option<String> {
        let mut pairs = self.settings.accounts.iter().zip(self.business_account_ids.iter().cycle());
        pairs.find(|(account, _)| account.id == number.id).map(|(_, id)| id.clone())
    }
}
