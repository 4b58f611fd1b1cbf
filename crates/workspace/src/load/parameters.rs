//! A tool's `parameters`: a JSON Schema that is self-contained, finite and names no identity.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use crate::Access;
use crate::arguments::names_an_identity;
use crate::limits::{SUBSCHEMAS_MAX, YAML_LEVELS_MAX};
use crate::meaning::schema::{self, APPLICATORS, SCHEMA_MAPS, Unbounded};
use crate::syntax::At;

const OTHER_KEYWORDS: &str = "type title description default examples enum const format pattern required minimum \
    maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems uniqueItems \
    minContains maxContains minProperties maxProperties dependentRequired deprecated readOnly writeOnly \
    contentEncoding contentMediaType $ref $schema $comment";
const QUOTES_TRIED_MAX: usize = 16;
const PEOPLE: &str = "user customer client account member patient guest buyer subscriber student tenant usuario cliente \
    cuenta conta miembro membro paciente alumno aluno";
const IDENTIFIERS: &str = "id ids uid uuid guid number no num code numero codigo";

pub(super) struct Parameters<'a> {
    at: At<'a>,
    schema: Value,
}

impl<'a> Parameters<'a> {
    pub fn check(at: At<'a>, written: Option<Map<String, Value>>, access: Access) -> Self {
        let written = written.unwrap_or_default();
        let has = |key: &str| written.get(key).is_some_and(|value| !value.is_null());
        let other_type = has("type") && written["type"] != "object";
        let stray_names = written.keys().any(|key| !is_keyword(key));
        if other_type || stray_names && !has("type") && !has("properties") {
            let remedy = "Write `type: object`, and put each parameter under `properties`.";
            at.reject("`parameters` must be the JSON Schema of an object", remedy);
            return Self { at, schema: json!({}) };
        }
        let schema = schema::of_object(Some(written));
        let finite = is_finite(&at, &schema, access);
        if is_valid(&at, &schema)
            && finite
            && let Err(error) = schema::compile(&schema)
        {
            let (at, problem) = (at.pointer(error.instance_path.as_str()), error.masked_with("its value"));
            at.error(format!("`{}` cannot be used: {problem}", at.path), "Correct or remove it.");
        }
        let parameters = Self { at, schema };
        for (index, name) in parameters.required().enumerate() {
            parameters.expect(&parameters.at.key("required").item(index), name);
        }
        parameters
    }

    /// The schema of the parameter that `at` refers to; reports it if there is none.
    pub fn expect(&self, at: &At, name: &str) -> Option<&Value> {
        let found = self.schema["properties"].get(name);
        if found.is_none() && !self.at.rejected() {
            let remedy = at.suggest(name, self.names(), "Declare it under `parameters.properties`, or remove it here.");
            at.error(format!("there is no parameter `{name}`"), remedy);
        }
        found
    }

    pub fn is_required(&self, name: &str) -> bool {
        self.required().any(|required| required == name)
    }

    pub fn is_optional(&self, name: &str) -> bool {
        self.schema["properties"].get(name).is_some() && !self.is_required(name)
    }

    pub fn warn_unsent(&self, sent: &BTreeSet<String>) {
        for name in self.names().filter(|name| !sent.contains(*name)) {
            let remedy =
                format!("Add `{name}: null` to `request.query` or `request.body`, or `{{{name}}}` to the path.");
            self.at.key("properties").key(name).warn(format!("`{name}` never reaches the backend"), remedy);
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.schema["properties"].as_object().into_iter().flat_map(Map::keys).map(String::as_str)
    }

    fn required(&self) -> impl Iterator<Item = &str> {
        self.schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str)
    }
}

fn keywords() -> impl Iterator<Item = &'static str> {
    [OTHER_KEYWORDS, APPLICATORS, SCHEMA_MAPS].into_iter().flat_map(str::split_whitespace)
}

fn is_keyword(key: &str) -> bool {
    key.starts_with("x-") || keywords().any(|keyword| keyword == key)
}

/// Checks the names in each schema as well.
fn is_finite(at: &At, root: &Value, access: Access) -> bool {
    match schema::subschemas(root, YAML_LEVELS_MAX, SUBSCHEMAS_MAX) {
        Ok(pointers) => {
            // A schema that several `$ref`s share is reported once.
            for pointer in BTreeSet::from_iter(pointers) {
                let schema = root.pointer(&pointer).and_then(Value::as_object);
                schema.inspect(|schema| check_names(&at.pointer(&pointer), schema, access));
            }
            return true;
        }
        Err(Unbounded::TooLarge(pointer)) => {
            let limits = format!("{YAML_LEVELS_MAX} levels or {SUBSCHEMAS_MAX} schemas");
            let message = format!("`parameters` refers to itself, or is over the limit of {limits}");
            at.pointer(&pointer).error(message, "Use fewer `$ref`s.");
        }
        Err(Unbounded::Unresolved(pointer, key)) => {
            let remedy = "Keep the schema in this file, and refer to its parts as `$ref: \"#/$defs/NAME\"`.";
            at.pointer(&pointer)
                .key(&key)
                .error(format!("this `{key}` cannot be resolved within `parameters`"), remedy);
        }
    }
    false
}

fn check_names(at: &At, schema: &Map<String, Value>, access: Access) {
    for key in schema.keys().filter(|key| !is_keyword(key)) {
        let remedy = at.suggest(key, keywords(), "It is not enforced as it stands.");
        at.key(key).warn(format!("`{key}` is not a JSON Schema keyword"), remedy);
    }
    let names = schema.get("properties").and_then(Value::as_object).into_iter().flat_map(Map::keys);
    for name in names {
        if access == Access::Private && names_an_identity(name) {
            let message = format!("a private tool cannot take `{name}`: a fooled model could fill in another person's");
            let remedy = "Remove the parameter, and send `$auth.subject`, which comes from the verified token.";
            at.key("properties").key(name).reject(message, remedy);
        } else if access == Access::Public && picks_a_person(name) {
            let message = format!("this public tool takes `{name}`, so any visitor can give another person's");
            let remedy = "Set `access: private`, and send `$auth.subject` in its place. To stay public, take a \
                reference and a second detail that only its owner knows, and have the backend check both.";
            at.key("properties").key(name).warn(message, remedy);
        }
    }
}

/// `customer_id`, `patientNumber`, `id_del_cliente`, `shopify_customer_id`.
pub fn picks_a_person(name: &str) -> bool {
    let letters = name.to_lowercase().replace('á', "a").replace('ó', "o").replace('ú', "u");
    let letters: String = letters.chars().filter(|c| c.is_alphanumeric()).collect();
    let is_listed = |word: &str, list: &str| list.split_whitespace().any(|listed| listed == word);
    IDENTIFIERS.split_whitespace().any(|identifier| {
        let before = letters.strip_suffix(identifier);
        let after = letters.strip_prefix(identifier).into_iter();
        let mut after = after.flat_map(|rest| ["", "de", "del", "do", "da"].map(|of| rest.strip_prefix(of))).flatten();
        before.is_some_and(|before| PEOPLE.split_whitespace().any(|person| before.ends_with(person)))
            || after.any(|rest| is_listed(rest, PEOPLE))
    })
}

fn is_valid(at: &At, schema: &Value) -> bool {
    let mut places = BTreeSet::new();
    for error in jsonschema::draft202012::meta::VALIDATOR.iter_errors(schema) {
        let pointer = error.instance_path.to_string();
        let remedy = match pointer.rsplit('/').next() {
            Some("type") => "Use `string`, `number`, `integer`, `boolean`, `array` or `object`.",
            Some("required") => "List the required names beside `properties`: `required: [a, b]`.",
            _ => "Write it as JSON Schema 2020-12 has it; a parameter looks like `order: {type: string}`.",
        };
        let at = at.pointer(&pointer);
        if !places.insert(pointer.clone()) {
            continue;
        }
        let is_cured_by = |value: Value| {
            let mut cured = schema.clone();
            cured.pointer_mut(&pointer).into_iter().for_each(|place| *place = value.clone());
            let mut errors = jsonschema::draft202012::meta::VALIDATOR.iter_errors(&cured);
            errors.all(|error| error.instance_path.as_str() != pointer)
        };
        // Each try validates the whole schema again.
        let bare = at.node.filter(|_| places.len() <= QUOTES_TRIED_MAX).and_then(|node| node.unquoted());
        if let Some(bare) = bare.filter(|bare| is_cured_by(bare.to_json())) {
            at.reject_quotes(&bare);
        } else {
            at.error(format!("`{}` is not valid JSON Schema: {}", at.path, error.masked_with("its value")), remedy);
        }
    }
    places.is_empty()
}
