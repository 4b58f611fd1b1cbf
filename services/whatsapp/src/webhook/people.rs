//! Who an item is from or about. Either id may be on the item, in the change's `contacts`, or missing.

use std::collections::HashMap;

use prusik_conversation::Address;
use prusik_meta_adapter::json::{self, Node};
use serde_json::Value;
use serde_json::value::RawValue;

/// A business-scoped id has at most 135. The bound matters because one contact is copied into many items.
const ID_BYTES_MAX: usize = 256;

#[derive(Clone, Default)]
pub(super) struct Person {
    pub address: Address,
    pub name: Option<String>,
}

#[derive(Default)]
pub(super) struct People {
    all: Vec<Person>,
    by_id: HashMap<String, usize>,
}

impl People {
    pub fn of(contacts: &[&RawValue]) -> Self {
        let mut people = Self::default();
        for contact in contacts.iter().map(|raw| Node::of(raw)) {
            let address = address(&contact.value("user_id"), &contact.value("wa_id"));
            let profile = contact.node("profile");
            let name = json::phrase(&profile.value("name")).or_else(|| json::phrase(&profile.value("username")));
            for id in address.user_id.iter().chain(&address.phone) {
                people.by_id.insert(id.clone(), people.all.len());
            }
            people.all.push(Person { address, name });
        }
        people
    }

    /// The item's own ids, completed from its contact. An item with none belongs to the only contact, if there is one.
    pub fn find(&self, user_id: &Value, phone: &Value) -> Result<Person, String> {
        let own = address(user_id, phone);
        let contact = match self.all.as_slice() {
            [only] if own == Address::default() => Some(only),
            all => own.user_id.iter().chain(&own.phone).find_map(|id| all.get(*self.by_id.get(id)?)),
        };
        let Person { address: known, name } = contact.cloned().unwrap_or_default();
        let address = Address { user_id: own.user_id.or(known.user_id), phone: own.phone.or(known.phone) };
        if address == Address::default() {
            return Err("an item that names no phone number and no user id".into());
        }
        Ok(Person { address, name })
    }
}

/// A business-scoped id, which has a dot, is not taken for a phone when it stands in the place of one.
pub(super) fn address(user_id: &Value, phone: &Value) -> Address {
    let [user_id, phone] = [user_id, phone].map(|id| json::id(id).filter(|id| id.len() <= ID_BYTES_MAX));
    match phone {
        Some(id) if !id.trim_start_matches('+').bytes().all(|byte| byte.is_ascii_digit()) => {
            Address { user_id: user_id.or(id.contains('.').then_some(id)), phone: None }
        }
        phone => Address { user_id, phone },
    }
}
