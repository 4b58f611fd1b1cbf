//! An OpenAPI file with the files beside it that it refers to.

use std::collections::{BTreeMap, BTreeSet};

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use crate::Unfit;

/// Of all its files together.
pub const BYTES_MAX: usize = 100 * 1024 * 1024;
const REFS_IN_A_ROW_MAX: usize = 32;

#[derive(Debug, thiserror::Error, PartialEq)]
pub enum NotOpenApi {
    #[error("it is a web page. Give the description itself, which is often at /openapi.json")]
    Page,
    #[error("it is not JSON or YAML that can be read: {0}. Correct that, or export it again")]
    Unreadable(String),
    #[error("it is Swagger 2.0. Convert it to OpenAPI 3 first, for example with `npx swagger2openapi`")]
    Swagger,
    #[error("it is OpenAPI {0:.20}, and only 3.0 and 3.1 are read. Export it as one of those")]
    Version(String),
    #[error("it has no `openapi` key, so it is no OpenAPI file. Export your API's description as OpenAPI 3")]
    Other,
}

pub struct Document {
    pub(crate) root: Value,
    pub(crate) url: Option<Url>,
    /// In these, each `$ref` has been made absolute.
    others: BTreeMap<Url, Result<Value, String>>,
    wanted: BTreeSet<Url>,
}

impl Document {
    /// `url` is where it came from, which may be a `file:` URL.
    pub fn parse(text: &str, url: Url) -> Result<Self, NotOpenApi> {
        if text.trim_start().starts_with('<') {
            return Err(NotOpenApi::Page);
        }
        let mut root = parse(text).map_err(NotOpenApi::Unreadable)?;
        let version = root.get("openapi").map(|version| version.as_str().map_or(version.to_string(), String::from));
        match version {
            None if root.get("swagger").is_some() => return Err(NotOpenApi::Swagger),
            None => return Err(NotOpenApi::Other),
            Some(it) if it != "3" && !it.starts_with("3.0") && !it.starts_with("3.1") => {
                return Err(NotOpenApi::Version(it));
            }
            Some(_) => {}
        }
        let mut document = Self { url: Some(url.clone()), ..Self::of(Value::Null) };
        document.note_refs(&mut root, &url, true);
        Ok(Self { root, ..document })
    }

    /// One that refers only to its own parts.
    pub(crate) fn of(root: Value) -> Self {
        Self { root, url: None, others: BTreeMap::new(), wanted: BTreeSet::new() }
    }

    /// The first server's URL, as it is written.
    pub fn server(&self) -> Option<&str> {
        self.root["servers"][0]["url"].as_str()
    }

    /// A file that it refers to, and that has yet to be given with [`Self::add`].
    pub fn next_wanted(&mut self) -> Option<Url> {
        self.wanted.pop_first()
    }

    pub fn add(&mut self, url: Url, text: Result<String, String>) {
        let mut parsed = text.and_then(|text| parse(&text));
        self.others.insert(url.clone(), Ok(Value::Null));
        parsed.iter_mut().for_each(|value| self.note_refs(value, &url, false));
        self.others.insert(url, parsed);
    }

    fn note_refs(&mut self, value: &mut Value, base: &Url, is_root: bool) {
        let mut pending = vec![value];
        while let Some(value) = pending.pop() {
            if let Some(Value::String(written)) = value.get_mut("$ref")
                && !(is_root && written.starts_with('#'))
                && let Ok(mut target) = base.join(written)
            {
                *written = target.to_string();
                target.set_fragment(None);
                if self.is_beside(&target) && self.url.as_ref() != Some(&target) && !self.others.contains_key(&target) {
                    self.wanted.insert(target);
                }
            }
            match value {
                Value::Object(fields) => pending.extend(fields.values_mut()),
                Value::Array(items) => pending.extend(items),
                _ => {}
            }
        }
    }

    /// On the same server, or in the same folder or below it.
    fn is_beside(&self, other: &Url) -> bool {
        self.url.as_ref().is_some_and(|url| match url.scheme() {
            "file" => url.join(".").is_ok_and(|folder| other.as_str().starts_with(folder.as_str())),
            _ => other.origin() == url.origin(),
        })
    }

    /// What a `$ref` names.
    pub(crate) fn target(&self, reference: &str) -> Result<&Value, Unfit> {
        let (file, pointer) = reference.split_once('#').unwrap_or((reference, ""));
        let url = Url::parse(file).ok();
        let within = match url.as_ref().and_then(|url| self.others.get(url)) {
            _ if file.is_empty() || (url.is_some() && url == self.url) => &self.root,
            Some(Ok(value)) => value,
            Some(Err(cause)) => return Err(Unfit::UnreadRef(file.into(), cause.clone())),
            None => return Err(Unfit::ForeignRef(reference.into())),
        };
        within.pointer(&percent_decode_str(pointer).decode_utf8_lossy()).ok_or_else(|| Unfit::DeadRef(reference.into()))
    }

    /// The value itself, or the end of its chain of `$ref`s.
    pub(crate) fn follow<'d>(&'d self, mut value: &'d Value) -> Result<&'d Value, Unfit> {
        for _ in 0..REFS_IN_A_ROW_MAX {
            let Some(reference) = value["$ref"].as_str() else { return Ok(value) };
            value = self.target(reference)?;
        }
        Err(Unfit::Recursive(value["$ref"].as_str().unwrap_or_default().into()))
    }
}

fn parse(text: &str) -> Result<Value, String> {
    let as_json = match serde_json::from_str(text) {
        Ok(value) => return Ok(value),
        Err(error) => error.to_string(),
    };
    // YAML 1.2, as OpenAPI asks: `no` and `on` are words.
    let options = serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
        non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::PassThrough,
        budget: serde_saphyr::budget! { max_events: 10_000_000, max_nodes: 5_000_000, max_depth: 100 },
    };
    let as_yaml = serde_saphyr::from_str_with_options(text, options);
    as_yaml.map_err(|error| if text.trim_start().starts_with('{') { as_json } else { error.to_string() })
}
