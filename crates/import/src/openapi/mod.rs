//! A tool file for each operation of an OpenAPI 3.0 or 3.1 file.

mod address;
mod body;
mod parameters;
mod request;
mod security;

use prusik_workspace::Backend;
use prusik_workspace::field_names::words;
use serde_json::{Map, Value, json};

use self::request::Request;
use crate::draft::Draft;
use crate::names::{Names, prose};
use crate::{Document, Offer, ToolFile, Unfit, answers};

const METHODS: [&str; 8] = ["get", "post", "put", "patch", "delete", "head", "options", "trace"];
/// The longest that OpenAI's API has taken.
const DESCRIPTION_CHARS_MAX: usize = 1_000;
const SUMMARY_CHARS_MAX: usize = 70;

pub struct Options<'a> {
    /// The manifest's. Calls go there, unless `base_url` is given.
    pub backend: &'a Backend,
    pub base_url: Option<&'a str>,
}

pub struct Operation<'d> {
    pub offer: Offer,
    document: &'d Document,
    method: &'static str,
    path: &'d str,
    /// The path's entry, and the operation within it.
    parts: Result<(&'d Value, &'d Value), Unfit>,
}

pub fn operations<'d>(document: &'d Document, prefix: &str) -> Vec<Operation<'d>> {
    let (mut names, mut operations) = (Names::of_tools(), Vec::new());
    let paths = document.root["paths"].as_object().into_iter().flatten();
    for (path, entry) in paths.filter(|(path, _)| !path.starts_with("x-")) {
        let found = match document.follow(entry) {
            Ok(entry) => {
                let of = |method| Some((method, document.follow(entry.get(method)?).map(|it| (entry, it))));
                Vec::from_iter(METHODS.into_iter().filter_map(of))
            }
            Err(unfit) => vec![("any", Err(unfit))],
        };
        for (method, parts) in found {
            let written = parts.as_ref().map_or(&Value::Null, |(_, operation)| operation);
            let id = written["operationId"].as_str().filter(|id| !id.trim().is_empty());
            let summary = written["summary"].as_str().or(written["description"].as_str()).unwrap_or_default();
            let offer = Offer {
                name: names.take(&format!("{prefix}{}", name(id, method, path))),
                id: id.map(String::from),
                route: Some(format!("{} {path}", method.to_uppercase())),
                summary: prose(summary, SUMMARY_CHARS_MAX),
                is_write: method != "get",
            };
            operations.push(Operation { offer, document, method, path, parts });
        }
    }
    operations
}

/// FastAPI adds the path and the method to a function's name, and they are taken off again.
fn name(id: Option<&str>, method: &str, path: &str) -> String {
    let Some(id) = id else { return words(&format!("{method} {path}")).join("_") };
    let added = format!("{}_{method}", path.replace(|c: char| !c.is_alphanumeric(), "_"));
    id.strip_suffix(&added).filter(|name| !name.is_empty()).unwrap_or(id).into()
}

impl<'d> Operation<'d> {
    pub fn tool_file(&self, options: &Options<'_>) -> Result<ToolFile, Unfit> {
        let (entry, operation) = self.parts.clone()?;
        if ["head", "options", "trace"].contains(&self.method) {
            return Err(Unfit::Method(self.method.to_uppercase()));
        }
        let title = prose(self.document.root["info"]["title"].as_str().unwrap_or("with no title"), 80);
        let mut draft = Draft { origin: format!("the OpenAPI file {title}"), ..Draft::default() };
        draft.set("description", self.description(operation));
        draft.set("effect", if self.offer.is_write { "write" } else { "read" });
        if operation["responses"].get("202").is_some() {
            let note = "It may answer 202, which counts as done. If the work ends later, add `async: true`, and have the \
                backend post the result to the URL in Prusik-Callback.";
            draft.notes.push(note.into());
        }
        if operation["deprecated"] == true {
            draft.notes.push("The file marks this operation as deprecated.".into());
        }

        let mut request = Request::new(self.document, self.method);
        request.take_address([operation, entry], options, &mut draft);
        request.take_security(operation, options, &mut draft)?;
        request.take_parameters(self.path, [entry, operation], options)?;
        request.take_body(operation)?;
        let answer = self.answer(operation)?;
        if let Some((kind, _)) = answer.as_ref().filter(|(kind, _)| kind.contains("+json") && !kind.contains('*')) {
            request.header("Accept", kind);
        }
        request.finish(&mut draft);
        match answer {
            Some((_, schema)) => answers::respond(self.document, &schema, &mut draft),
            None if self.offer.is_write => {}
            None => draft.set("respond", json!({"message": "The backend answered with success, and no data."})),
        }
        draft.finish()
    }

    fn description(&self, operation: &Value) -> String {
        let [summary, more] = ["summary", "description"]
            .map(|key| prose(operation[key].as_str().unwrap_or_default(), DESCRIPTION_CHARS_MAX));
        let text = match (summary.trim_end_matches('.'), &*more) {
            ("", "") => self.offer.route.clone().unwrap_or_default(),
            (_, "") => summary,
            (summary, more) if more.to_lowercase().starts_with(&summary.to_lowercase()) => more.into(),
            (summary, more) => format!("{summary}. {more}"),
        };
        prose(&text, DESCRIPTION_CHARS_MAX)
    }

    /// The media type and schema of its first answer of success that has a JSON body, or may have.
    fn answer(&self, operation: &'d Value) -> Result<Option<(&'d str, Value)>, Unfit> {
        let all = Vec::from_iter(operation["responses"].as_object().into_iter().flatten());
        let mut successes = Vec::from_iter(all.iter().filter(|(status, _)| status.starts_with('2')));
        successes.sort_by_key(|(status, _)| *status);
        let mut other = None;
        for (_, response) in &successes {
            let Some(content) = self.document.follow(response)?["content"].as_object() else { continue };
            if let Some((kind, media)) = json_among(content) {
                let examples = media["examples"].as_object().into_iter().flat_map(Map::values);
                let examples = examples.filter_map(|example| self.document.follow(example).ok()?.get("value"));
                let examples = Vec::from_iter(examples.chain(media.get("example")).map(answers::schema_of));
                let schema = media.get("schema").filter(|schema| **schema != json!({})).cloned();
                return Ok(Some((kind, schema.unwrap_or(json!({"anyOf": examples})))));
            }
            other = other.or(content.keys().next());
        }
        let is_empty = !successes.is_empty() && successes.iter().all(|(status, _)| *status == "204");
        match other {
            // A write is of use whatever it answers.
            _ if self.offer.is_write || is_empty => Ok(None),
            Some(kind) => Err(Unfit::AnswerType(kind.clone())),
            None => Ok(Some(("", Value::Null))),
        }
    }
}

/// A media type without its parameters.
fn essence(kind: &str) -> String {
    kind.split(';').next().unwrap_or_default().trim().to_lowercase()
}

fn json_among(content: &Map<String, Value>) -> Option<(&str, &Value)> {
    let rank = |kind: &str| match &*essence(kind) {
        "application/json" => Some(0),
        kind if kind.ends_with("+json") || kind.ends_with("/json") => Some(1),
        "*/*" | "application/*" => Some(2),
        _ => None,
    };
    let ranked = content.iter().filter_map(|(kind, media)| Some((rank(kind)?, (&**kind, media))));
    ranked.min_by_key(|(rank, _)| *rank).map(|(_, found)| found)
}
