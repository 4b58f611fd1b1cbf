//! A tool's `request` and `parameters`, as they are gathered from an operation.

use prusik_workspace::field_names::words;
use prusik_workspace::placeholder;
use serde_json::{Map, Value, json};

use crate::Document;
use crate::credentials::names_a_person;
use crate::draft::{Draft, set};
use crate::names::Names;
use crate::schema::{Reader, Schema, settle};

pub(super) struct Request<'d> {
    pub document: &'d Document,
    pub reader: Reader<'d>,
    pub method: &'static str,
    /// Absent where the manifest's is used.
    pub base_url: Option<String>,
    /// It goes to the manifest's backend, and so gets its headers and token.
    pub inherits: bool,
    pub path: String,
    pub query: Map<String, Value>,
    pub headers: Map<String, Value>,
    pub cookies: Vec<String>,
    pub oauth: Value,
    pub body: Option<Value>,
    pub join: Map<String, Value>,
    pub names: Names,
    properties: Map<String, Value>,
    required: Vec<String>,
    pub people: Vec<String>,
    /// Optional parameters that cannot be sent.
    pub left_out: Vec<String>,
    /// Required headers and cookies, which the model may not fill.
    pub from_secrets: Vec<String>,
}

impl<'d> Request<'d> {
    pub fn new(document: &'d Document, method: &'static str) -> Self {
        Self {
            document,
            reader: Reader::new(document),
            method,
            base_url: None,
            inherits: true,
            path: String::new(),
            query: Map::new(),
            headers: Map::new(),
            cookies: Vec::new(),
            oauth: Value::Null,
            body: None,
            join: Map::new(),
            names: Names::default(),
            properties: Map::new(),
            required: Vec::new(),
            people: Vec::new(),
            left_out: Vec::new(),
            from_secrets: Vec::new(),
        }
    }

    /// Declares an argument, and gives its name. `place` tells it from an earlier one of the same name.
    pub fn argument(&mut self, wanted: &str, place: &str, mut schema: Schema, required: bool) -> String {
        let name = if self.names.has(wanted) {
            self.names.take(&format!("{place}_{wanted}"))
        } else {
            self.names.take(wanted)
        };
        settle(&mut schema);
        let schema = Value::from(schema);
        self.people.extend(names_a_person(wanted).then(|| name.clone()));
        self.people.extend(people_within(&schema).into_iter().map(|inner| format!("{name}.{inner}")));
        self.properties.insert(name.clone(), schema);
        self.required.extend(required.then(|| name.clone()));
        name
    }

    /// Only if no placeholder could be read into the value.
    pub fn header(&mut self, name: &str, value: &str) -> bool {
        let is_text = placeholder::scan(value).is_empty() && !value.contains(char::is_control);
        self.headers.extend(is_text.then(|| (name.into(), value.into())));
        is_text
    }

    /// A placeholder for a secret of this API. The fixed start keeps a file from naming one of the business's others.
    pub fn secret(&self, purpose: &str) -> String {
        let title = words(self.document.root["info"]["title"].as_str().unwrap_or_default());
        let title = title.into_iter().filter(|word| word != "api").take(2);
        let name = Vec::from_iter(["api".into()].into_iter().chain(title).chain(words(purpose))).join("_");
        format!("$env.{:.60}", name.to_uppercase())
    }

    pub fn finish(mut self, draft: &mut Draft) {
        self.people.sort();
        self.people.dedup();
        draft.note_people(&self.people, "the request");
        draft
            .note("The optional parameter {} is left out, since a tool cannot take it from the model.", &self.left_out);
        draft.note(
            "The required header or cookie {} is read from a secret, which is masked in answers. If it is no secret, write its value there.",
            &self.from_secrets,
        );
        draft
            .note("The pattern {} cannot be enforced here, and is left to the backend.", &self.reader.dropped_patterns);
        if !self.properties.is_empty() {
            let mut parameters = Map::from_iter([("type".into(), json!("object"))]);
            set(&mut parameters, "properties", self.properties);
            set(&mut parameters, "required", self.required);
            draft.set("parameters", parameters);
        }
        set(&mut self.headers, "Cookie", self.cookies.join("; "));
        let mut request = Map::new();
        set(&mut request, "method", self.method.to_uppercase());
        set(&mut request, "base_url", self.base_url);
        set(&mut request, "inherit", (!self.inherits).then_some(false));
        set(&mut request, "path", self.path);
        set(&mut request, "query", self.query);
        set(&mut request, "headers", self.headers);
        set(&mut request, "oauth", self.oauth);
        set(
            &mut request,
            "no_body",
            (self.body.is_none() && ["post", "put", "patch"].contains(&self.method)).then_some(true),
        );
        request.extend(self.body.map(|body| ("body".into(), body)));
        set(&mut request, "join", self.join);
        draft.set("request", request);
    }
}

/// What takes `argument` under `key` in a query or a body.
pub(super) fn binding(key: &str, argument: &str) -> Value {
    if key == argument { Value::Null } else { format!("{{{argument}}}").into() }
}

fn people_within(schema: &Value) -> Vec<String> {
    let branches = ["oneOf", "anyOf", "allOf"].into_iter().flat_map(|key| crate::schema::list(&schema[key]));
    let mut found = Vec::from_iter(branches.chain(schema.get("items")).flat_map(people_within));
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        found.extend(prusik_workspace::picks_a_person(name).then(|| name.clone()));
        found.extend(people_within(field).into_iter().map(|inner| format!("{name}.{inner}")));
    }
    found
}
