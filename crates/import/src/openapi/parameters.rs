//! An operation's path, query, header and cookie parameters.

use serde_json::{Map, Value, json};

use super::Options;
use super::address::literal;
use super::request::{Request, binding};
use crate::Unfit;
use crate::credentials::{lists_people, names_a_person};
use crate::names::prose;
use crate::schema::{DESCRIPTION_CHARS_MAX, Schema, fields, has_choices, has_type, list};

/// OpenAPI ignores the first three as parameters, and the engine sets the rest.
const SET_ELSEWHERE: &str = "accept content-type authorization idempotency-key prusik-signature prusik-callback host \
    content-length transfer-encoding";
const PARAMETERS_MAX: usize = 1_000;

/// How a list or an object is written into a URL or a form.
pub(super) struct Style<'d> {
    name: &'d str,
    explodes: bool,
    /// The value is sent as JSON.
    is_json: bool,
}

impl<'d> Style<'d> {
    /// From a parameter, or from a form field's encoding.
    pub fn of(written: &'d Value, usual: &'d str) -> Self {
        let name = written["style"].as_str().unwrap_or(usual);
        let is_json =
            written.get("content").is_some() || written["contentType"].as_str().is_some_and(|it| it.contains("json"));
        Self { name, explodes: written["explode"].as_bool().unwrap_or(name == "form"), is_json }
    }
}

impl<'d> Request<'d> {
    /// `lists` are the path's entry and the operation, whose parameters replace those of the same name.
    pub fn take_parameters(&mut self, path: &str, lists: [&'d Value; 2], options: &Options<'_>) -> Result<(), Unfit> {
        let mut all: Vec<&Value> = Vec::new();
        for parameter in lists.into_iter().flat_map(|part| list(&part["parameters"])) {
            let parameter = self.document.follow(parameter)?;
            all.retain(|earlier| (&earlier["name"], &earlier["in"]) != (&parameter["name"], &parameter["in"]));
            all.push(parameter);
            if all.len() > PARAMETERS_MAX {
                return Err(Unfit::TooLarge);
            }
        }
        self.take_path(path, &all)?;
        for parameter in all {
            let (name, required) = (parameter["name"].as_str().unwrap_or_default(), parameter["required"] == true);
            match parameter["in"].as_str() {
                Some("query") if !self.query.contains_key(name) => {
                    let schema = self.schema_of(parameter)?;
                    let bound = self.bind(name, "query", schema, required, &Style::of(parameter, "form"))?;
                    self.query.extend(bound);
                }
                Some("header") if SET_ELSEWHERE.split_whitespace().any(|set| set.eq_ignore_ascii_case(name)) => {}
                Some("header") if self.has_from_manifest(name, options) => {}
                Some("header") if self.headers.keys().any(|set| set.eq_ignore_ascii_case(name)) => {}
                Some("header" | "cookie") if !required => self.left_out.push(name.into()),
                Some(place @ ("header" | "cookie")) => self.take_fixed(name, place == "header", parameter)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn schema_of(&mut self, parameter: &'d Value) -> Result<Schema, Unfit> {
        let media = parameter["content"].as_object().and_then(|content| content.values().next());
        let mut schema = self.reader.read(&media.unwrap_or(parameter)["schema"])?;
        if let Some(text) = parameter["description"].as_str().filter(|text| !text.trim().is_empty()) {
            schema.insert("description".into(), prose(text, DESCRIPTION_CHARS_MAX).into());
        }
        if !schema.contains_key("type") && !schema.contains_key("enum") && !has_choices(&schema) {
            schema.shift_insert(0, "type".into(), "string".into());
        }
        Ok(without_null(schema))
    }

    fn take_path(&mut self, path: &str, all: &[&'d Value]) -> Result<(), Unfit> {
        // Some files tell two operations on one path apart with a fragment.
        let (mut rest, mut named) = (path.split('#').next().unwrap_or_default(), Map::new());
        while let Some((before, (name, after))) =
            rest.split_once('{').and_then(|(before, it)| Some((before, it.split_once('}')?)))
        {
            let parameter =
                all.iter().find(|it| it["in"] == "path" && it["name"] == name).copied().unwrap_or(&Value::Null);
            let (style, schema) = (Style::of(parameter, "simple"), self.schema_of(parameter)?);
            if !named.contains_key(name) {
                let follows_people = before.trim_end_matches('/').rsplit('/').next().is_some_and(lists_people);
                self.people.extend(follows_people.then(|| name.into()));
                named.insert(name.into(), self.in_path(name, schema, &style)?.into());
            }
            self.path += &(literal(before) + named[name].as_str().unwrap_or_default());
            rest = after;
        }
        self.path += &literal(rest);
        Ok(())
    }

    /// What stands for a parameter in the path.
    fn in_path(&mut self, name: &str, schema: Schema, style: &Style<'_>) -> Result<String, Unfit> {
        let is_list = has_type(&schema, "array") && !style.is_json;
        let is_object = has_type(&schema, "object") && !style.is_json;
        let (start, separator) = match (style.name, style.explodes) {
            ("matrix", true) if is_list => return Err(Unfit::Parameter(name.into(), "a list in matrix style")),
            ("matrix", true) if is_object => (";".into(), ";"),
            ("matrix", _) => (format!(";{}=", literal(name)), ","),
            ("label", explodes) => (".".into(), if explodes { "." } else { "," }),
            _ => (String::new(), ","),
        };
        if !is_object {
            let argument = self.argument(name, "path", schema, true);
            self.join.extend(is_list.then(|| (argument.clone(), separator.into())));
            return Ok(format!("{start}{{{argument}}}"));
        }
        let between = if style.explodes { '=' } else { ',' };
        let pair = |(key, field, _): (&String, _, _)| {
            format!("{}{between}{{{}}}", literal(key), self.argument(key, name, field, true))
        };
        match Vec::from_iter(fields(&schema).map(pair)).join(separator) {
            pairs if pairs.is_empty() => Err(Unfit::Parameter(name.into(), "an object whose fields are not listed")),
            pairs => Ok(start + &pairs),
        }
    }

    /// The entries of a query or a form that carry one parameter.
    pub fn bind(
        &mut self,
        key: &str,
        place: &str,
        schema: Schema,
        required: bool,
        style: &Style<'_>,
    ) -> Result<Map<String, Value>, Unfit> {
        let (is_list, is_object, mut bound) = (has_type(&schema, "array"), has_type(&schema, "object"), Map::new());
        let lists_objects = schema.get("items").and_then(Value::as_object).is_some_and(|it| has_type(it, "object"));
        let (is_deep, has_fields) = (style.name == "deepObject", fields(&schema).next().is_some());
        let problem = match () {
            _ if style.is_json => is_list.then_some("a list written as JSON"),
            _ if is_object && !has_fields => Some("an object whose fields are not listed"),
            _ if is_object => {
                (!is_deep && (style.name != "form" || !style.explodes)).then_some("an object written as one text")
            }
            _ => (is_deep && lists_objects).then_some("a list of objects in deepObject style"),
        };
        match problem {
            Some(problem) if required => return Err(Unfit::Parameter(key.into(), problem)),
            Some(_) => self.left_out.push(key.into()),
            None if is_object && !style.is_json => {
                for (name, field, is_required) in
                    fields(&schema).filter(|(_, field, _)| !field.contains_key("readOnly"))
                {
                    let inner = if is_deep { format!("{key}[{name}]") } else { name.clone() };
                    bound.extend(self.bind(&inner, place, without_null(field), required && is_required, style)?);
                }
            }
            None => {
                let argument = self.argument(key, place, schema, required);
                let separator = match style.name {
                    "spaceDelimited" => " ",
                    "pipeDelimited" => "|",
                    _ => ",",
                };
                self.join
                    .extend((is_list && !style.explodes && !is_deep).then(|| (argument.clone(), separator.into())));
                let key = if is_deep && is_list { format!("{key}[]") } else { key.into() };
                bound.insert(key.clone(), binding(&key, &argument));
            }
        }
        Ok(bound)
    }

    /// Backends trust headers and cookies to say who calls, so the model fills none.
    fn take_fixed(&mut self, name: &str, is_header: bool, parameter: &'d Value) -> Result<(), Unfit> {
        let schema = Value::from(self.schema_of(parameter)?);
        let only = schema["enum"].as_array().filter(|values| values.len() == 1).map(|values| &values[0]);
        let fixed =
            schema.get("const").or(only).or(schema.get("default")).filter(|it| !it.is_array() && !it.is_object());
        let fixed = fixed.map(|value| value.as_str().map_or_else(|| value.to_string(), String::from));
        if is_header && fixed.is_some_and(|value| self.header(name, &value)) {
            return Ok(());
        }
        let secret = self.secret(name);
        self.from_secrets.push(name.into());
        self.people.extend(names_a_person(name).then(|| name.into()));
        match is_header {
            true => drop(self.headers.insert(name.into(), secret.into())),
            false => self.cookie(name, &secret),
        }
        Ok(())
    }
}

/// A URL or a form has no null.
pub(super) fn without_null(mut schema: Schema) -> Schema {
    if let Some(Value::Array(kinds)) = schema.get_mut("type") {
        kinds.retain(|kind| kind != "null");
        if let [only] = &kinds[..] {
            let only = only.clone();
            schema.insert("type".into(), only);
        }
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum").filter(|values| **values != json!([null])) {
        values.retain(|value| !value.is_null());
    }
    schema
}
