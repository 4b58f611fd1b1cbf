//! Bounds on what the model can cost: tokens a day, for one contact and for all. Days are those of UTC.

use prusik_conversation::Millis;
use prusik_store::Store;

pub(crate) struct Caps {
    contact: Option<u64>,
    daily: Option<u64>,
}

impl Caps {
    pub fn from_settings(get: &dyn Fn(&str) -> Option<String>) -> Result<Self, String> {
        let tokens = |name: &str| {
            get(name)
                .map(|text| text.parse().map_err(|_| format!("{name} must be a whole number of tokens")))
                .transpose()
        };
        Ok(Self { contact: tokens("PRUSIK_CAP_CONTACT_TOKENS")?, daily: tokens("PRUSIK_CAP_DAILY_TOKENS")? })
    }

    pub fn is_set(&self) -> bool {
        self.contact.or(self.daily).is_some()
    }

    /// Why the model may not be called for this contact, if that is so.
    pub fn refusal(&self, store: &Store, contact: &str, at: Millis) -> Option<String> {
        let setting = if self.contact.is_some_and(|cap| store.tokens_spent_by(contact, at).unwrap_or(0) >= cap) {
            "PRUSIK_CAP_CONTACT_TOKENS"
        } else if self.daily.is_some_and(|cap| store.tokens_spent(at).unwrap_or(0) >= cap) {
            "PRUSIK_CAP_DAILY_TOKENS"
        } else {
            return None;
        };
        Some(format!("a spending cap was reached. It lifts at midnight UTC, or raise {setting}"))
    }
}
