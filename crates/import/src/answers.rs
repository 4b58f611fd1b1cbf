//! A `respond` from the schema of an answer. It maps nothing that looks like a credential.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Map, Value, json};

use crate::Document;
use crate::credentials::is_credential;
use crate::draft::{Draft, set};
use crate::schema::list;

/// A value with no more fields than this, at all its levels, is mapped whole.
const WHOLE_FIELDS_MAX: usize = 40;
/// Below a field of `data`.
const LEVELS_MAX: usize = 3;
/// Schemas that are looked at for one tool.
const VISITS_MAX: usize = 100_000;

/// What some schemas say together, through their `$ref`s, branches and lists.
#[derive(Default)]
struct Outline<'d> {
    fields: Vec<(&'d str, Vec<&'d Value>)>,
    /// The values of a map whose keys are not listed.
    others: Vec<&'d Value>,
    is_list: bool,
    /// It is named like `ApiKey`, so its `key` or `value` is the credential.
    is_of_credential: bool,
    /// A part of it could not be read, and may hold anything.
    is_partial: bool,
    has_type: bool,
    /// It may hold fields that it does not list.
    is_open: bool,
}

struct Mapper<'d> {
    document: &'d Document,
    visits: usize,
    credentials: BTreeSet<String>,
    left_out: Vec<String>,
    /// A part of the answer is not described.
    met_open: bool,
}

/// `Value::Null` stands for an answer that is not described.
pub(crate) fn respond(document: &Document, schema: &Value, draft: &mut Draft) {
    let mut mapper =
        Mapper { document, visits: 0, credentials: BTreeSet::new(), left_out: Vec::new(), met_open: false };
    let (mut data, mut only, outline) = (Map::new(), Map::new(), mapper.outline(&[schema]));
    let mut map = |mapper: &mut Mapper<'_>, name: &str, path: String, kept: Option<Vec<String>>| match kept {
        Some(kept) if kept.is_empty() => mapper.left_out.push(name.into()),
        kept => {
            data.insert(name.into(), path.into());
            only.extend(kept.map(|kept| (name.into(), kept.into())));
        }
    };
    if outline.is_list || outline.fields.is_empty() {
        let name = if outline.is_list { "items" } else { "result" };
        let kept = mapper.kept(&[schema], if outline.is_list { "items." } else { "" }, 0);
        map(&mut mapper, name, "$".into(), kept);
    } else {
        for (name, schemas) in &outline.fields {
            if !mapper.hides(&outline, "", name, schemas) {
                let kept = mapper.kept(schemas, &format!("{name}."), 0);
                map(&mut mapper, name, json_path(name), kept);
            }
        }
    }
    if outline.fields.is_empty() && !outline.has_type && !data.is_empty() {
        let note = "The answer's fields are not described, so the model sees all of it, with credentials masked by name. Map only what it needs.";
        draft.notes.push(note.into());
    }
    draft.note("In the answer, {} looks like a credential, and is not mapped.", &Vec::from_iter(mapper.credentials));
    draft.note("In the answer, {} is not mapped, since it is large or may hold a credential.", &mapper.left_out);
    let mut respond = Map::new();
    set(&mut respond, "only", only);
    set(&mut respond, "mask_credentials", mapper.met_open.then_some(true));
    respond.shift_insert(0, "data".into(), data.into());
    draft.set("respond", respond);
}

fn json_path(name: &str) -> String {
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_plain { format!("$.{name}") } else { format!("$[{}]", json!(name)) }
}

/// For an answer that has an example and no schema.
pub(crate) fn schema_of(example: &Value) -> Value {
    match example {
        Value::Object(fields) => {
            json!({"properties": Map::from_iter(fields.iter().map(|(name, value)| (name.clone(), schema_of(value))))})
        }
        Value::Array(items) => {
            json!({"type": "array", "items": {"anyOf": Vec::from_iter(items.iter().map(schema_of))}})
        }
        Value::Bool(_) => json!({"type": "boolean"}),
        _ => json!({}),
    }
}

impl<'d> Mapper<'d> {
    fn outline(&mut self, schemas: &[&'d Value]) -> Outline<'d> {
        let (mut outline, mut seen) = (Outline::default(), HashSet::new());
        let mut pending = Vec::from_iter(schemas.iter().rev().copied());
        while let Some(schema) = pending.pop() {
            if !seen.insert(std::ptr::from_ref(schema)) {
                continue;
            }
            let properties = schema["properties"].as_object();
            self.visits += 1 + properties.map_or(0, Map::len);
            if self.visits > VISITS_MAX || outline.fields.len() > 25 * WHOLE_FIELDS_MAX {
                outline.is_partial = true;
                break;
            }
            let (reference, title) = (schema["$ref"].as_str(), schema["title"].as_str());
            let mut names = reference.and_then(|it| it.rsplit('/').next()).into_iter().chain(title);
            outline.is_of_credential |= names.any(|name| is_credential(name, &Value::Null));
            match reference.map(|reference| self.document.target(reference)) {
                Some(Err(_)) => outline.is_partial = true,
                target => pending.extend(target.and_then(Result::ok)),
            }
            for (name, field) in properties.into_iter().flatten().take(25 * WHOLE_FIELDS_MAX) {
                match outline.fields.iter_mut().find(|(known, _)| known == name) {
                    Some((_, schemas)) => schemas.push(field),
                    None => outline.fields.push((name, vec![field])),
                }
            }
            let patterned = schema["patternProperties"].as_object().into_iter().flat_map(Map::values);
            outline.others.extend(patterned.chain(schema.get("additionalProperties")).filter(|it| it.is_object()));
            outline.is_list |= schema["type"] == "array" || schema.get("items").is_some();
            let kind = schema["type"].as_str().or(schema["type"][0].as_str());
            outline.has_type |= matches!(kind, Some("string" | "number" | "integer" | "boolean"));
            outline.is_open |= schema["additionalProperties"] == true;
            let branches = ["allOf", "anyOf", "oneOf", "prefixItems"].into_iter().flat_map(|key| list(&schema[key]));
            pending.extend(Vec::from_iter(branches.chain(schema.get("items"))).into_iter().rev());
        }
        self.met_open |= !schemas.is_empty() && (outline.is_open || (outline.fields.is_empty() && !outline.has_type));
        outline
    }

    fn is_credential(&self, within: &Outline<'_>, name: &str, schemas: &[&Value]) -> bool {
        let followed = schemas.iter().map(|schema| self.document.follow(schema).unwrap_or(schema));
        (within.is_of_credential && ["key", "value"].contains(&name))
            || followed.into_iter().any(|schema| is_credential(name, schema))
    }

    fn hides(&mut self, within: &Outline<'_>, prefix: &str, name: &str, schemas: &[&Value]) -> bool {
        let hides = self.is_credential(within, name, schemas);
        self.credentials.extend(hides.then(|| format!("{prefix}{name}")));
        hides
    }

    /// Whether it is small, and has no credential at any level.
    fn is_plain(&mut self, schemas: &[&'d Value]) -> bool {
        let (mut pending, mut seen) = (vec![schemas.to_vec()], HashSet::new());
        while let Some(schemas) = pending.pop() {
            let outline = self.outline(&schemas);
            let has_credential =
                outline.fields.iter().any(|(name, schemas)| self.is_credential(&outline, name, schemas));
            if has_credential || outline.is_partial {
                return false;
            }
            for mut schemas in outline.fields.into_iter().map(|(_, schemas)| schemas).chain([outline.others]) {
                schemas.retain(|schema| seen.insert(std::ptr::from_ref(*schema)));
                pending.extend((!schemas.is_empty()).then_some(schemas));
            }
            if seen.len() > WHOLE_FIELDS_MAX {
                return false;
            }
        }
        true
    }

    /// The names within it that the model may see, or `None` for all of it.
    fn kept(&mut self, schemas: &[&'d Value], prefix: &str, level: usize) -> Option<Vec<String>> {
        if self.is_plain(schemas) {
            return None;
        }
        let (outline, mut kept) = (self.outline(schemas), Vec::new());
        if level > 0 && (level >= LEVELS_MAX || outline.fields.len() > WHOLE_FIELDS_MAX) {
            return Some(kept);
        }
        for (name, schemas) in &outline.fields {
            if self.hides(&outline, prefix, name, schemas) {
                continue;
            }
            match self.kept(schemas, &format!("{prefix}{name}."), level + 1) {
                None => kept.push((*name).into()),
                Some(within) if within.is_empty() => self.left_out.push(format!("{prefix}{name}")),
                Some(within) => kept.extend(within.iter().map(|inner| format!("{name}.{inner}"))),
            }
        }
        Some(kept)
    }
}
