//! A tool's parameters, each with the kind of value that its schema and name suggest.

use prusik_conversation::prompt::ToolSpec;
use serde_json::Value;

use super::words::words;

const PARAMETERS_MAX: usize = 64;
const SEARCHES: [&str; 9] = ["query", "q", "search", "term", "keyword", "keywords", "product", "item", "topic"];
const PROSE: [&str; 14] = [
    "name",
    "reason",
    "note",
    "notes",
    "message",
    "comment",
    "description",
    "details",
    "problem",
    "address",
    "text",
    "title",
    "city",
    "command",
];

/// In the order in which they take their values: the more particular first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Choice,
    Email,
    DateTime,
    Date,
    Time,
    /// An order number, a reference, or any other short string.
    Code,
    Integer,
    Number,
    Boolean,
    Object,
    Prose,
    Search,
}

pub(super) struct Parameter<'a> {
    pub name: &'a str,
    pub required: bool,
    pub kind: Kind,
    pub schema: &'a Value,
}

impl<'a> Parameter<'a> {
    pub fn choices(&self) -> &'a [Value] {
        single(self.schema)["enum"].as_array().map_or(&[], Vec::as_slice)
    }

    /// The letters that the schema's pattern starts with, such as `INV-` of `^INV-[0-9]+$`.
    pub fn prefix(&self) -> &'a str {
        let pattern = single(self.schema)["pattern"].as_str().and_then(|pattern| pattern.strip_prefix('^'));
        let pattern = pattern.filter(|pattern| !pattern.contains(['|', '?', '*'])).unwrap_or_default();
        pattern.split(|c: char| !c.is_ascii_alphabetic() && c != '-' && c != '_').next().unwrap_or_default()
    }

    pub fn label(&self) -> String {
        self.schema["title"].as_str().map_or_else(|| words(self.name).join(" "), str::to_lowercase)
    }

    /// A list gets the one value that was found.
    pub fn shaped(&self, value: Value) -> Value {
        if self.schema["type"] == "array" && !value.is_array() { Value::Array(vec![value]) } else { value }
    }
}

pub(super) fn parameters(tool: &ToolSpec) -> Vec<Parameter<'_>> {
    let required = tool.parameters["required"].as_array().map_or(&[][..], Vec::as_slice);
    let properties = tool.parameters["properties"].as_object().into_iter().flatten().take(PARAMETERS_MAX);
    let parameters = properties.map(|(name, schema)| Parameter {
        name,
        required: required.iter().any(|required| required == name),
        kind: kind(name, single(schema)),
        schema,
    });
    parameters.collect()
}

fn single(schema: &Value) -> &Value {
    if schema["type"] == "array" { &schema["items"] } else { schema }
}

fn kind(name: &str, schema: &Value) -> Kind {
    let last_word = words(name).pop().unwrap_or_default();
    let declared = schema["type"].as_str().or(schema["type"][0].as_str()).unwrap_or_default();
    match (declared, schema["format"].as_str().unwrap_or(&last_word)) {
        _ if schema["enum"].is_array() => Kind::Choice,
        ("integer", _) => Kind::Integer,
        ("number", _) => Kind::Number,
        ("boolean", _) => Kind::Boolean,
        ("object", _) => Kind::Object,
        (_, hint) if hint == "email" || name.to_lowercase().contains("email") => Kind::Email,
        (_, "date-time") => Kind::DateTime,
        (_, "date" | "day") => Kind::Date,
        (_, "time") => Kind::Time,
        (_, hint) if SEARCHES.contains(&hint) => Kind::Search,
        (_, hint) if PROSE.contains(&hint) => Kind::Prose,
        _ => Kind::Code,
    }
}
