//! The `accounts` section.

use std::collections::BTreeMap;

use super::links::check_prose;
use super::values::is_name;
use crate::meaning::values::text;
use crate::syntax::{At, manifest};

pub(super) fn check(at: &At, written: BTreeMap<String, manifest::Account>) {
    let mut names = BTreeMap::new();
    for (name, account) in written {
        let at = at.key(&name);
        if !is_name(&name) {
            at.error(format!("`{name}` cannot name an account"), "Use a-z, 0-9, `-` and `_`, such as `centro`.");
        }
        if !at.key("whatsapp").is_written() && !at.key("instagram").is_written() {
            at.error(format!("`{name}` has no id"), "Add `whatsapp:` with its phone number id, or `instagram:`.");
        }
        for (channel, id) in [("whatsapp", account.whatsapp), ("instagram", account.instagram)] {
            let Some(id) = text(id) else { continue };
            if !is_name(&id) {
                let remedy =
                    format!("Copy the id from the {channel} settings. It is not the phone number or user name.");
                at.key(channel).error(format!("`{id}` is not an account's id"), remedy);
            } else if let Some(other) = names.insert((channel, id), name.clone()) {
                at.key(channel).error(format!("`{other}` has this id too"), "Give each id one name.");
            }
        }
        check_prose(&at.key("instructions"), account.instructions.as_deref());
    }
}
