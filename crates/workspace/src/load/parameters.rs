//! A tool's `parameters`: a JSON Schema that is self-contained, finite and names no identity.

use std::collections::BTreeSet;
use std::sync::Arc;

use jsonschema::{Draft, Validator};
use serde_json::{Map, Value, json};

use crate::Access;
use crate::limits::{SUBSCHEMAS_MAX, YAML_LEVELS_MAX};
use crate::syntax::At;

const IDENTITIES: [&str; 6] = ["userid", "customerid", "accountid", "memberid", "patientid", "subject"];
/// Keywords whose value is a schema or a list of them.
const APPLICATORS: &str = "items prefixItems contains additionalProperties unevaluatedProperties unevaluatedItems \
    propertyNames allOf anyOf oneOf not if then else";
/// Keywords whose value holds schemas by name.
const SCHEMA_MAPS: &str = "properties patternProperties dependentSchemas dependencies $defs definitions";
const OTHER_KEYWORDS: &str = "type title description default examples enum const format pattern required minimum \
    maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems uniqueItems \
    minContains maxContains minProperties maxProperties dependentRequired deprecated readOnly writeOnly \
    contentEncoding contentMediaType $ref $schema $comment";

/// Whether a model could choose whose data it reads by filling a field of this name.
pub(crate) fn names_an_identity(name: &str) -> bool {
    let letters: String = name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect();
    IDENTITIES.contains(&letters.as_str())
}

pub(super) struct Parameters<'a> {
    at: At<'a>,
    pub schema: Value,
    /// `None` when the schema has an error.
    pub validator: Option<Arc<Validator>>,
}

impl<'a> Parameters<'a> {
    pub fn new(at: At<'a>, written: Option<Map<String, Value>>, access: Access) -> Self {
        let mut schema = Value::Object(written.unwrap_or_default());
        let other_type = !schema["type"].is_null() && schema["type"] != "object";
        let stray_names = schema.as_object().is_some_and(|keys| keys.keys().any(|key| !is_keyword(key)));
        if other_type || stray_names && schema["type"].is_null() && schema["properties"].is_null() {
            let remedy = "Write `type: object`, and put each parameter under `properties`.";
            at.reject("`parameters` must be the JSON Schema of an object", remedy);
            return Self { at, schema: json!({}), validator: None };
        }
        schema["type"] = json!("object");
        if schema["properties"].is_null() {
            schema["properties"] = json!({});
        }
        let mut walk = Walk { root: &schema, root_at: &at, access, visited: 0, reported: BTreeSet::new() };
        let finite = walk.schema("", 0).is_some();
        let validator = if is_valid(&at, &schema) && finite { compile(&at, &schema) } else { None };
        let parameters = Self { at, schema, validator };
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

    fn names(&self) -> impl Iterator<Item = &str> {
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

/// Visits each schema as a validator would, following `$ref`.
struct Walk<'a> {
    root: &'a Value,
    root_at: &'a At<'a>,
    access: Access,
    visited: usize,
    /// A schema that several `$ref`s share is reported once.
    reported: BTreeSet<String>,
}

impl Walk<'_> {
    /// `None` when the schema must not be compiled.
    fn schema(&mut self, pointer: &str, level: usize) -> Option<()> {
        let at = self.root_at.pointer(pointer);
        self.visited += 1;
        if level > YAML_LEVELS_MAX || self.visited > SUBSCHEMAS_MAX {
            let limits = format!("{YAML_LEVELS_MAX} levels or {SUBSCHEMAS_MAX} schemas");
            at.error(format!("`parameters` refers to itself, or is over the limit of {limits}"), "Use fewer `$ref`s.");
            return None;
        }
        let Some(schema) = self.root.pointer(pointer).and_then(Value::as_object) else { return Some(()) };
        if self.reported.insert(pointer.to_owned()) {
            self.check_names(&at, schema);
        }
        for (key, value) in schema {
            let among = |keywords: &str| keywords.split_whitespace().any(|keyword| keyword == key);
            let inner: Vec<String> = match value {
                _ if among("$id $dynamicRef $recursiveRef $ref") => vec![self.target(&at.key(key), key, value)?],
                Value::Object(named) if among(SCHEMA_MAPS) => named
                    .keys()
                    .map(|name| format!("{pointer}/{key}/{}", name.replace('~', "~0").replace('/', "~1")))
                    .collect(),
                Value::Array(list) if among(APPLICATORS) => {
                    (0..list.len()).map(|i| format!("{pointer}/{key}/{i}")).collect()
                }
                _ if among(APPLICATORS) => vec![format!("{pointer}/{key}")],
                _ => Vec::new(),
            };
            inner.iter().try_for_each(|inner| self.schema(inner, level + 1))?;
        }
        Some(())
    }

    fn target(&self, at: &At, key: &str, value: &Value) -> Option<String> {
        let pointer = value.as_str().and_then(|target| target.strip_prefix('#'));
        let pointer =
            pointer.filter(|pointer| key == "$ref" && !pointer.contains('%') && self.root.pointer(pointer).is_some());
        if pointer.is_none() {
            let remedy = "Keep the schema in this file, and refer to its parts as `$ref: \"#/$defs/NAME\"`.";
            at.error(format!("this `{key}` cannot be resolved within `parameters`"), remedy);
        }
        pointer.map(str::to_owned)
    }

    fn check_names(&self, at: &At, schema: &Map<String, Value>) {
        for key in schema.keys().filter(|key| !is_keyword(key)) {
            let remedy = at.suggest(key, keywords(), "It is not enforced as it stands.");
            at.key(key).warn(format!("`{key}` is not a JSON Schema keyword"), remedy);
        }
        let names = schema.get("properties").and_then(Value::as_object).into_iter().flat_map(Map::keys);
        for name in names.filter(|name| self.access == Access::Private && names_an_identity(name)) {
            let message = format!("a private tool cannot take `{name}`: a fooled model could fill in another person's");
            let remedy = "Remove the parameter, and send `$auth.subject`, which comes from the verified token.";
            at.key("properties").key(name).reject(message, remedy);
        }
    }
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
        if places.insert(pointer) {
            at.error(format!("`{}` is not valid JSON Schema: {}", at.path, error.masked_with("its value")), remedy);
        }
    }
    places.is_empty()
}

fn compile(at: &At, schema: &Value) -> Option<Arc<Validator>> {
    let mut closed = schema.clone();
    close(&mut closed, !crate::tool::descendants([schema]).any(|value| value.get("allOf").is_some()));
    closed["additionalProperties"] = json!(false);
    closed.as_object_mut()?.remove("$schema");
    let built = jsonschema::options().with_draft(Draft::Draft202012).should_validate_formats(true).build(&closed);
    let report = |error: jsonschema::ValidationError| {
        let at = at.pointer(error.instance_path.as_str());
        at.error(format!("`{}` cannot be used: {}", at.path, error.masked_with("its value")), "Correct or remove it.");
    };
    built.map(Arc::new).map_err(report).ok()
}

/// Makes each object that lists its fields refuse others, unless it says what to do with them.
/// Definitions stay open where `allOf` may join several into one object.
fn close(schema: &mut Value, definitions: bool) {
    let Some(schema) = schema.as_object_mut() else { return };
    let lists_fields = schema.get("properties").and_then(Value::as_object).is_some_and(|fields| !fields.is_empty());
    let joined = ["allOf", "anyOf", "oneOf", "$ref", "if"].iter().any(|key| schema.contains_key(*key));
    if lists_fields && !schema.contains_key("additionalProperties") && !schema.contains_key("unevaluatedProperties") {
        schema.insert(if joined { "unevaluatedProperties" } else { "additionalProperties" }.to_owned(), json!(false));
    }
    for (key, value) in schema {
        match (key.as_str(), value) {
            ("properties", Value::Object(named)) => named.values_mut().for_each(|inner| close(inner, definitions)),
            ("$defs" | "definitions", Value::Object(named)) if definitions => {
                named.values_mut().for_each(|inner| close(inner, definitions));
            }
            ("anyOf" | "oneOf" | "prefixItems", Value::Array(list)) if !lists_fields => {
                list.iter_mut().for_each(|inner| close(inner, definitions));
            }
            ("items" | "additionalProperties", inner) => close(inner, definitions),
            _ => {}
        }
    }
}
