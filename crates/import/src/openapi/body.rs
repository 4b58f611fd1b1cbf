//! An operation's body: JSON, or a form.

use serde_json::{Map, Value};

use super::parameters::{Style, without_null};
use super::request::{Request, binding};
use super::{essence, json_among};
use crate::Unfit;
use crate::schema::{Schema, fields, has_choices, has_type, settle};

const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data";

impl<'d> Request<'d> {
    pub fn take_body(&mut self, operation: &'d Value) -> Result<(), Unfit> {
        let content = self.document.follow(&operation["requestBody"])?["content"].as_object();
        let Some((content, first)) = content.and_then(|content| Some((content, content.keys().next()?))) else {
            return Ok(());
        };
        let is_file =
            |media: &Value| self.document.follow(&media["schema"]).is_ok_and(|schema| schema["format"] == "binary");
        let of = |wanted| Some((wanted, content.iter().find(|(kind, _)| essence(kind) == wanted)?.1));
        match (json_among(content), of(FORM).or_else(|| of(MULTIPART))) {
            (Some((kind, media)), _) if kind.contains('*') && is_file(media) => Err(Unfit::Upload(kind.into())),
            (Some((kind, media)), _) => {
                if essence(kind) != "application/json" && !kind.contains('*') {
                    self.header("Content-Type", kind);
                }
                self.take_json(media)
            }
            (None, Some((kind, media))) => self.take_form(kind, media),
            (None, None) if first.starts_with("text/") || first.contains("xml") => Err(Unfit::BodyType(first.clone())),
            (None, None) => Err(Unfit::Upload(first.clone())),
        }
    }

    /// An object's fields become arguments. Any other body is one argument.
    fn take_json(&mut self, media: &'d Value) -> Result<(), Unfit> {
        let mut schema = without_null(self.reader.read(&media["schema"])?);
        settle(&mut schema);
        let takes_others = schema.get("additionalProperties").is_some_and(Value::is_object);
        let is_flat =
            has_type(&schema, "object") && schema.contains_key("properties") && !has_choices(&schema) && !takes_others;
        self.body = Some(if is_flat {
            let bound = fields(&schema).map(|(key, field, required)| {
                (key.clone(), binding(key, &self.argument(key, "body", field, required)))
            });
            Map::from_iter(bound).into()
        } else {
            if !["type", "enum", "const"].iter().any(|key| schema.contains_key(*key)) && !has_choices(&schema) {
                schema.insert("type".into(), "object".into());
            }
            binding("", &self.argument("body", "request", schema, true))
        });
        Ok(())
    }

    fn take_form(&mut self, kind: &str, media: &'d Value) -> Result<(), Unfit> {
        self.reader.met_file = false;
        let (mut schema, mut bound) = (self.reader.read(&media["schema"])?, Map::new());
        settle(&mut schema);
        // In 3.1 a file is a field with no type.
        let is_file = |(key, field, _): (&String, Schema, bool)| {
            let items = field.get("items").and_then(Value::as_object).unwrap_or(&field);
            let is_text = media["encoding"][key]["contentType"]
                .as_str()
                .is_none_or(|it| it == "text/plain" || it.contains("json"));
            !is_text || !(items.contains_key("type") || items.contains_key("enum") || has_choices(items))
        };
        if kind == MULTIPART
            && (self.reader.met_file || !schema.contains_key("properties") || fields(&schema).any(is_file))
        {
            return Err(Unfit::Upload(kind.into()));
        }
        self.header("Content-Type", kind);
        if has_choices(&schema) || !schema.contains_key("properties") {
            schema.insert("type".into(), "object".into());
            self.body = Some(binding("", &self.argument("body", "request", schema, true)));
            return Ok(());
        }
        for (key, field, required) in fields(&schema) {
            let (encoding, field) = (&media["encoding"][key], without_null(field));
            // With no style, OpenAPI sends an object as JSON.
            if has_type(&field, "object") && encoding.get("style").is_none() && encoding.get("explode").is_none() {
                bound.insert(key.clone(), binding(key, &self.argument(key, "body", field, required)));
            } else {
                bound.extend(self.bind(key, "body", field, required, &Style::of(encoding, "form"))?);
            }
        }
        self.body = Some(bound.into());
        Ok(())
    }
}
