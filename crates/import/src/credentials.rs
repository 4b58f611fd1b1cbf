//! Names that look like a credential, or like the choice of a person.

use prusik_workspace::field_names::{self, is_among, words};
use prusik_workspace::picks_a_person;
use serde_json::Value;

const PEOPLE: &str = "user username login customer client member patient guest buyer subscriber student email \
    phone usuario cliente paciente cpf";

pub(crate) fn is_credential(name: &str, schema: &Value) -> bool {
    let is_marked = schema["format"] == "password" || schema["writeOnly"] == true;
    is_marked || (schema["type"] != "boolean" && field_names::is_credential(name))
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
