//! An outside schema as a tool's `parameters` take it: JSON Schema 2020-12, with no `$ref` and nothing that only
//! documentation tools read.

use prusik_workspace::limits::SUBSCHEMAS_MAX;
use serde_json::{Map, Value, json};

use crate::names::prose;
use crate::{Document, Unfit};

pub(crate) type Schema = Map<String, Value>;

/// Each `$ref` and each branch counts as one.
const LEVELS_MAX: usize = 40;
pub(crate) const DESCRIPTION_CHARS_MAX: usize = 500;
const TYPES: [&str; 7] = ["string", "number", "integer", "boolean", "array", "object", "null"];
/// Those that the engine enforces, and that mean the same everywhere.
const FORMATS: [&str; 10] =
    ["date", "date-time", "time", "duration", "email", "hostname", "ipv4", "ipv6", "uri", "uuid"];
const LOWER_BOUNDS: [&str; 5] = ["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"];
const UPPER_BOUNDS: [&str; 5] = ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"];

/// Reads the schemas of one tool, within one budget.
pub(crate) struct Reader<'d> {
    document: &'d Document,
    /// The `$ref`s that are being followed.
    open: Vec<&'d str>,
    count: usize,
    /// Those that the engine cannot enforce.
    pub dropped_patterns: Vec<String>,
    /// One of them describes a file.
    pub met_file: bool,
}

impl<'d> Reader<'d> {
    pub fn new(document: &'d Document) -> Self {
        Self { document, open: Vec::new(), count: 0, dropped_patterns: Vec::new(), met_file: false }
    }

    pub fn read(&mut self, written: &'d Value) -> Result<Schema, Unfit> {
        self.at_level(written, 0, true)
    }

    fn at_level(&mut self, written: &'d Value, level: usize, with_choices: bool) -> Result<Schema, Unfit> {
        self.count += 1;
        if level > LEVELS_MAX || self.count > 2 * SUBSCHEMAS_MAX {
            return Err(Unfit::TooLarge);
        }
        let mut schema = self.plain_keywords(written);
        self.read_parts(written, &mut schema, level + 1)?;
        if let Some(reference) = written["$ref"].as_str() {
            let target = self.document.target(reference)?;
            // A subtype names its parent again, for the fields that all the subtypes share.
            let is_parent = !with_choices && target.get("discriminator").is_some();
            if self.open.contains(&reference) && !is_parent {
                return Err(Unfit::Recursive(reference.rsplit('/').next().unwrap_or_default().into()));
            }
            self.open.push(reference);
            let referred = self.at_level(target, level + 1, !is_parent);
            self.open.pop();
            merge(&mut schema, referred?);
        }
        for part in list(&written["allOf"]) {
            merge(&mut schema, self.at_level(part, level + 1, false)?);
        }
        let is_discriminated = written.get("discriminator").is_some();
        for keyword in ["oneOf", "anyOf"].into_iter().filter(|_| with_choices || !is_discriminated) {
            let choices = list(&written[keyword]).iter().map(|choice| self.choice(written, choice, level + 1));
            let choices = choices.collect::<Result<Vec<_>, _>>()?;
            merge(&mut schema, one_of(if is_discriminated { "anyOf" } else { keyword }, choices));
        }
        if written["nullable"] == true {
            allow_null(&mut schema);
        }
        Ok(schema)
    }

    /// A discriminator says which value of a field names this choice. The model could not guess it.
    fn choice(&mut self, among: &'d Value, written: &'d Value, level: usize) -> Result<Schema, Unfit> {
        let mut schema = self.at_level(written, level, true)?;
        let Some(reference) = written["$ref"].as_str().filter(|_| has_type(&schema, "object")) else {
            return Ok(schema);
        };
        let parents = list(&self.document.follow(written)?["allOf"]).iter();
        let parents = parents.filter_map(|parent| self.document.follow(parent).ok());
        let discriminator = [among].into_iter().chain(parents).find_map(|holder| holder.get("discriminator"));
        let Some((field, mapping)) = discriminator.and_then(|it| Some((it["propertyName"].as_str()?, &it["mapping"])))
        else {
            return Ok(schema);
        };
        let name = reference.rsplit('/').next().unwrap_or_default();
        let mapped = mapping.as_object().into_iter().flatten().filter(|(_, to)| *to == reference || *to == name);
        let mut values = Vec::from_iter(mapped.map(|(value, _)| value.as_str()));
        let own = schema.get("properties").map_or(&Value::Null, |properties| &properties[field]);
        if values.is_empty() {
            // Some files give the real value only as the field's default.
            values.extend([name].into_iter().chain(own["default"].as_str().filter(|usual| *usual != name)));
        }
        // A mapping's keys are always text, so a field of another type keeps its own values, as does a fixed one.
        let is_text =
            own.get("type").is_none_or(|kind| kind == "string") && list(&own["enum"]).iter().all(Value::is_string);
        if is_text && own.get("const").is_none() {
            let properties = json!({field: {"type": "string", "enum": values}});
            merge(
                &mut schema,
                Schema::from_iter([("properties".into(), properties), ("required".into(), json!([field]))]),
            );
        }
        Ok(schema)
    }

    /// Files often hold a keyword with a value of the wrong kind, which is then left out.
    fn plain_keywords(&mut self, written: &Value) -> Schema {
        let mut schema = Schema::new();
        self.met_file |= written["type"] == "file"
            || matches!(written["format"].as_str(), Some("binary" | "byte" | "base64"))
            || written.get("contentMediaType").is_some();
        let kinds = written["type"].as_array().map_or(std::slice::from_ref(&written["type"]), Vec::as_slice);
        match Vec::from_iter(TYPES.into_iter().filter(|kind| kinds.iter().any(|written| written == kind)))[..] {
            [] if written["properties"].is_object() => drop(schema.insert("type".into(), "object".into())),
            [] => {}
            [kind] => drop(schema.insert("type".into(), kind.into())),
            ref several => drop(schema.insert("type".into(), several.into())),
        }
        for (key, value) in written.as_object().into_iter().flatten() {
            let is_bound = LOWER_BOUNDS.iter().chain(&UPPER_BOUNDS).any(|bound| bound == key);
            let (key, value) = match (&**key, value) {
                ("description", Value::String(text)) if !text.trim().is_empty() => {
                    (&**key, prose(text, DESCRIPTION_CHARS_MAX).into())
                }
                ("minimum", Value::Number(_)) if written["exclusiveMinimum"] == true => {
                    ("exclusiveMinimum", value.clone())
                }
                ("maximum", Value::Number(_)) if written["exclusiveMaximum"] == true => {
                    ("exclusiveMaximum", value.clone())
                }
                ("format", Value::String(format)) if format == "byte" => ("contentEncoding", "base64".into()),
                ("format", Value::String(format)) if format == "url" => (&**key, "uri".into()),
                ("format", Value::String(format)) if FORMATS.contains(&&**format) => (&**key, value.clone()),
                ("pattern", Value::String(pattern))
                    if jsonschema::validator_for(&json!({"pattern": pattern})).is_err() =>
                {
                    self.dropped_patterns.push(pattern.clone());
                    continue;
                }
                ("enum", Value::Array(values)) if !values.is_empty() => (&**key, value.clone()),
                ("default", value) if !value.is_null() => (&**key, value.clone()),
                ("pattern", Value::String(_))
                | ("multipleOf", Value::Number(_))
                | ("uniqueItems" | "readOnly", Value::Bool(true))
                | ("additionalProperties", Value::Bool(_))
                | ("const", _) => (&**key, value.clone()),
                (_, Value::Number(_)) if is_bound => (&**key, value.clone()),
                _ => continue,
            };
            schema.insert(key.into(), value);
        }
        schema
    }

    fn read_parts(&mut self, written: &'d Value, schema: &mut Schema, level: usize) -> Result<(), Unfit> {
        if let Some(written) = written["properties"].as_object() {
            let mut properties = Schema::new();
            for (name, property) in written.iter().filter(|(_, property)| **property != false) {
                // Only the backend fills it, and what it holds may well be recursive.
                let is_read_only = property["readOnly"] == true || self.document.follow(property)?["readOnly"] == true;
                let property =
                    if is_read_only { json!({"readOnly": true}) } else { self.at_level(property, level, true)?.into() };
                properties.insert(name.clone(), property);
            }
            schema.insert("properties".into(), properties.into());
        }
        let mut required = Vec::new();
        list(&written["required"])
            .iter()
            .filter(|name| name.is_string())
            .for_each(|name| add_once(&mut required, name));
        schema.extend((!required.is_empty()).then(|| ("required".into(), required.into())));
        for keyword in ["items", "additionalProperties"].into_iter().filter(|keyword| written[keyword].is_object()) {
            schema.insert(keyword.into(), self.at_level(&written[keyword], level, true)?.into());
        }
        // Before 2020-12, a tuple was a list under `items`.
        if let Some(tuple) =
            written["prefixItems"].as_array().or(written["items"].as_array()).filter(|it| !it.is_empty())
        {
            let items = tuple.iter().map(|item| self.at_level(item, level, true));
            schema.insert("prefixItems".into(), items.collect::<Result<Vec<_>, _>>()?.into());
        }
        // The engine refuses any name that a schema does not allow, and these allow some.
        if written["patternProperties"].is_object() {
            schema.insert("additionalProperties".into(), true.into());
        }
        Ok(())
    }
}

pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn add_once(values: &mut Vec<Value>, value: &Value) {
    values.extend((!values.contains(value)).then(|| value.clone()));
}

/// "This or null", which is how most generators write an optional field, becomes one schema.
fn one_of(keyword: &str, mut choices: Vec<Schema>) -> Schema {
    let is_null = |choice: &Schema| choice.get("type").is_some_and(|kind| kind == "null");
    let others = Vec::from_iter(choices.iter().filter(|choice| !is_null(choice)));
    match others[..] {
        _ if choices.len() <= 1 => choices.pop().unwrap_or_default(),
        [only] if only.contains_key("type") && !only.contains_key("const") => {
            let mut only = only.clone();
            allow_null(&mut only);
            only
        }
        _ => Schema::from_iter([(keyword.to_owned(), choices.into())]),
    }
}

fn allow_null(schema: &mut Schema) {
    match schema.get_mut("type") {
        Some(Value::Array(kinds)) => add_once(kinds, &"null".into()),
        Some(kind) if kind != "null" => *kind = json!([kind, "null"]),
        _ => {}
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        add_once(values, &Value::Null);
    }
}

/// Adds what `other` asks. Where the two cannot be joined, `schema` wins, and the backend judges the rest.
fn merge(schema: &mut Schema, other: Schema) {
    for (key, theirs) in other {
        let Some(ours) = schema.get_mut(&key) else {
            schema.insert(key, theirs);
            continue;
        };
        match (&*key, ours, theirs) {
            ("properties", Value::Object(ours), Value::Object(theirs)) => {
                for (name, property) in theirs {
                    if let (Value::Object(ours), Value::Object(theirs)) =
                        (ours.entry(name).or_insert(json!({})), property)
                    {
                        merge(ours, theirs);
                    }
                }
            }
            ("items", Value::Object(ours), Value::Object(theirs)) => merge(ours, theirs),
            ("required", Value::Array(ours), Value::Array(theirs)) => {
                theirs.iter().for_each(|name| add_once(ours, name))
            }
            ("enum", Value::Array(ours), Value::Array(theirs)) if ours.iter().any(|value| theirs.contains(value)) => {
                ours.retain(|value| theirs.contains(value));
            }
            ("oneOf" | "anyOf", _, theirs) => {
                let all = schema.entry("allOf").or_insert(json!([])).as_array_mut();
                all.into_iter().for_each(|all| all.push(json!({&key: theirs})));
            }
            (bound, ours, theirs) if LOWER_BOUNDS.contains(&bound) && theirs.as_f64() > ours.as_f64() => *ours = theirs,
            (bound, ours, theirs) if UPPER_BOUNDS.contains(&bound) && theirs.as_f64() < ours.as_f64() => *ours = theirs,
            _ => {}
        }
    }
}

pub(crate) fn has_type(schema: &Schema, kind: &str) -> bool {
    schema.get("type").is_some_and(|kinds| kinds == kind || list(kinds).iter().any(|one| one == kind))
}

pub(crate) fn has_choices(schema: &Schema) -> bool {
    ["oneOf", "anyOf", "allOf"].iter().any(|keyword| schema.contains_key(*keyword))
}

/// Each field with its schema, and whether it is required.
pub(crate) fn fields(schema: &Schema) -> impl Iterator<Item = (&String, Schema, bool)> {
    let is_required = |name: &String| schema.get("required").is_some_and(|all| list(all).iter().any(|one| one == name));
    let properties = schema.get("properties").and_then(Value::as_object).into_iter().flatten();
    properties.map(move |(name, field)| (name, field.as_object().cloned().unwrap_or_default(), is_required(name)))
}

/// The last step, once all of a schema's parts are joined: it drops what only the backend fills, and mends what would
/// make a model's API refuse the schema, or the engine refuse every value.
pub(crate) fn settle(schema: &mut Schema) {
    schema.shift_remove("readOnly");
    if has_type(schema, "array") {
        schema.entry("items").or_insert(json!({}));
    }
    let (mut required, is_whole) =
        (schema.get("required").map(list).unwrap_or_default().to_vec(), !has_choices(schema));
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        required
            .retain(|name| name.as_str().and_then(|name| properties.get(name)).is_none_or(|it| it["readOnly"] != true));
        properties.retain(|_, property| property["readOnly"] != true);
        for name in required.iter().filter_map(Value::as_str).filter(|_| is_whole) {
            properties.entry(name).or_insert(json!({}));
        }
    }
    match required.is_empty() {
        true => schema.shift_remove("required"),
        false => schema.insert("required".into(), required.into()),
    };
    for (key, value) in schema {
        let inner = match (&**key, value) {
            ("properties", Value::Object(named)) => Vec::from_iter(named.values_mut()),
            ("oneOf" | "anyOf" | "allOf" | "prefixItems", Value::Array(several)) => Vec::from_iter(several),
            ("items" | "additionalProperties", one) => vec![one],
            _ => continue,
        };
        inner.into_iter().filter_map(Value::as_object_mut).for_each(settle);
    }
}
