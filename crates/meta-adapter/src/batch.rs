//! The items of one webhook body, gathered as envelopes.

use prusik_conversation::{Envelope, Input, Millis};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::json::{self, Node};
use crate::{Product, fingerprint};

/// Meta's largest batch. A skipped item can be two bytes long, so without a bound a body could yield a million records.
const SKIPPED_ITEMS_MAX: usize = 1000;

/// An item that was understood.
pub struct Arrival {
    pub aliases: Vec<String>,
    /// Equal when Meta delivers the item again. The batch scopes it to the account.
    pub key: String,
    pub input: Input,
}

pub struct Batch<'a> {
    product: &'static Product,
    accounts: &'a [String],
    /// The one that the items being read are for.
    account: Option<&'a str>,
    items: Vec<(Millis, Envelope)>,
    skipped: usize,
}

impl<'a> Batch<'a> {
    /// Hands each entry to `read_entry`, and gives the envelopes oldest first. Fails only on a body that is not JSON.
    pub fn read(
        product: &'static Product,
        accounts: &'a [String],
        body: &[u8],
        read_entry: fn(&mut Self, &RawValue),
    ) -> Result<Vec<Envelope>, String> {
        let raw: &RawValue = serde_json::from_slice(body)
            .map_err(|error| format!("the body is not JSON ({error}). Pass on Meta's bytes unchanged"))?;
        let mut batch = Self { product, accounts, account: None, items: Vec::new(), skipped: 0 };
        let root = Node::of(raw);
        let object = root.value("object");
        if object == product.object {
            root.list("entry").into_iter().for_each(|entry| read_entry(&mut batch, entry));
        } else {
            let (object, ours) = (json::label(&object), product.object);
            batch.skip(raw, format!("a webhook about `{object}`, not `{ours}`. Check the callback URL in Meta's app"));
        }
        if batch.items.is_empty() {
            batch.skip(raw, "a webhook with no items".into());
        }
        if batch.skipped > SKIPPED_ITEMS_MAX {
            batch.record_skip(raw, format!("{} more items of one webhook", batch.skipped - SKIPPED_ITEMS_MAX));
        }
        batch.items.sort_by_key(|(at, _)| *at);
        Ok(batch.items.into_iter().map(|(_, envelope)| envelope).collect())
    }

    /// Says whose the next items are. If that account is not configured, `raw` is skipped.
    pub fn enter(&mut self, raw: &RawValue, account: &Value) -> Option<&'a str> {
        let id = json::id(account);
        self.account = self.accounts.iter().map(String::as_str).find(|ours| Some(*ours) == id.as_deref());
        if self.account.is_none() {
            self.skip_other_account(raw, account);
        }
        self.account
    }

    /// Parses and translates one item. The `Err` of `translate` is the reason to skip it.
    pub fn add(&mut self, raw: &RawValue, translate: impl FnOnce(&Value) -> Result<Arrival, String>) {
        let Ok(item) = serde_json::from_str::<Value>(raw.get()) else {
            return self.skip(raw, "an item that is nested too deeply or holds broken text".into());
        };
        match translate(&item) {
            Ok(arrival) => self.push(json::time(&item["timestamp"]), self.account, arrival),
            Err(reason) => self.skip(raw, reason),
        }
    }

    pub fn skip(&mut self, raw: &RawValue, reason: String) {
        self.skipped += 1;
        if self.skipped <= SKIPPED_ITEMS_MAX {
            self.record_skip(raw, reason);
        }
    }

    /// Logged as well, because a wrong id in the settings otherwise looks like silence.
    fn skip_other_account(&mut self, raw: &RawValue, theirs: &Value) {
        let (theirs, ours, setting) =
            (json::label(theirs), self.accounts.join(","), self.product.setting(self.product.id_name));
        let reason = format!(
            "an event for account {theirs}, but {setting} is {ours}. If {theirs} is yours, add it to the setting"
        );
        if self.skipped < SKIPPED_ITEMS_MAX {
            tracing::warn!(channel = %self.product.channel, "skipped {reason}");
        }
        self.skip(raw, reason);
    }

    /// It names no sender, so that what is skipped never opens a conversation.
    fn record_skip(&mut self, raw: &RawValue, reason: String) {
        let key = format!("skipped:{}", fingerprint(raw.get().as_bytes()));
        self.push(None, None, Arrival { aliases: Vec::new(), key, input: Input::Skipped { reason } });
    }

    /// An item with no time keeps its place behind the one before it.
    fn push(&mut self, at: Option<Millis>, account: Option<&str>, Arrival { aliases, key, input }: Arrival) {
        let at = at.or(self.items.last().map(|(at, _)| *at)).unwrap_or_default();
        let scope = account.or(self.accounts.first().map(String::as_str)).unwrap_or_default();
        let (account, dedup_key) = (account.map(Into::into), Some(format!("{scope}:{key}")));
        self.items.push((at, Envelope { channel: self.product.channel, account, aliases, dedup_key, input }));
    }
}
