//! Names that look like a credential, or like the choice of a person.

use prusik_workspace::picks_a_person;
use serde_json::Value;

use crate::names::words;

const SECRETS: &str = "token tokens secret secrets password passwords passwd pwd passphrase passcode credential \
    credentials apikey apikeys jwt otp totp cvv cvc pin salt cookie bearer authorization mnemonic senha contrasena";
/// Each is a credential with `key` or `keys` after it.
const KEYS: &str = "api access private signing encryption auth master session client license admin app service webhook";
const PAIRS: [[&str; 2]; 6] = [
    ["session", "id"],
    ["recovery", "codes"],
    ["backup", "codes"],
    ["reset", "code"],
    ["card", "number"],
    ["connection", "string"],
];
/// A token beside one of these only says where a list goes on.
const PAGING: &str = "page next previous prev continuation cursor pagination sync";
/// As a last word, these say something about a credential.
const ABOUT: &str = "type at count expires expiry name enabled required";
const PEOPLE: &str = "user username login customer client member patient guest buyer subscriber student email \
    phone usuario cliente paciente cpf";

fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

pub(crate) fn is_credential(name: &str, schema: &Value) -> bool {
    let words = words(name);
    let has = |list: &str| words.iter().any(|word| is_among(word, list));
    let has_pair = words.windows(2).any(|pair| {
        (is_among(&pair[0], KEYS) && is_among(&pair[1], "key keys")) || PAIRS.iter().any(|known| pair == known)
    });
    let is_paging = has(PAGING) && words.last().is_some_and(|word| word == "token");
    let is_about = schema["type"] == "boolean" || words.last().is_some_and(|word| is_among(word, ABOUT));
    schema["format"] == "password"
        || schema["writeOnly"] == true
        || ((has(SECRETS) || has_pair) && !is_paging && !is_about)
}

/// `customer_id`, `username` or `customerEmail`.
pub(crate) fn names_a_person(name: &str) -> bool {
    let words = words(name);
    let is_personal = |word: &String| is_among(word, PEOPLE) || is_among(word, "name number address");
    picks_a_person(name) || (words.first().is_some_and(|word| is_among(word, PEOPLE)) && words.iter().all(is_personal))
}

/// As in `/customers/{id}`.
pub(crate) fn lists_people(segment: &str) -> bool {
    words(segment).last().is_some_and(|word| picks_a_person(&format!("{}_id", word.trim_end_matches('s'))))
}
