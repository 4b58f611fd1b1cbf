//! Builds the HTTP request of a call. No refusal quotes a URL or a header, since either may hold a secret.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use prusik_workspace::placeholder::Placeholder;
use prusik_workspace::{Request, Tool};
use reqwest::Method;
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use serde_json::{Map, Value};
use url::{Url, form_urlencoded};

use crate::Invocation;
use crate::values::{Refusal, Values, as_text, with_numbers};

const URL_BYTES_MAX: usize = 16 * 1024;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Clone)]
pub(crate) struct Prepared {
    pub method: Method,
    /// Exactly what the backend sees: no credentials and no fragment.
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Option<Vec<u8>>,
}

/// Without a tool, no body is encoded.
pub(crate) fn prepare(tool: Option<&Tool>, request: &Request, call: &Invocation<'_>) -> Result<Prepared, Refusal> {
    let joined = Invocation { arguments: &joined(call.arguments, &request.join), ..*call };
    let values = Values::new(request, &joined)?;
    let method = Method::from_bytes(request.method.as_bytes())
        .map_err(|_| Refusal::NotConfigured("request.method is not an HTTP method; run `prusik check`".into()))?;
    let mut url = url(request, &values)?;
    let mut headers = headers(request, &values)?;
    let query = form(&values.fields(&request.query)?);
    let body = match &request.body {
        Some(template) => values.json(template)?,
        // Many servers refuse these methods with no body at all.
        None => [Method::POST, Method::PUT, Method::PATCH].contains(&method).then(|| Map::new().into()),
    };
    append_query(&mut url, &query);
    move_credentials(&mut url, &mut headers)?;
    if url.as_str().len() > URL_BYTES_MAX {
        return Err(Refusal::InvalidArguments(format!("the URL would be over {URL_BYTES_MAX} bytes; send less")));
    }
    headers.entry(ACCEPT).or_insert(HeaderValue::from_static("application/json"));
    let body = match (tool, body) {
        (Some(_), Some(_)) if request.no_body => {
            headers.insert(CONTENT_LENGTH, 0.into());
            Some(Vec::new())
        }
        (Some(tool), Some(body)) => {
            // The same body from arguments whose long numbers are floats shows which of its strings are numbers.
            let [arguments, _] = &tool.bounding_arguments(call.arguments);
            let shape =
                Values::from(&Invocation { arguments, ..*call }).json(request.body.as_ref().unwrap_or(&Value::Null))?;
            Some(encode(&body, &shape.unwrap_or_default(), &mut headers))
        }
        _ => None,
    };
    Ok(Prepared { method, url, headers, body })
}

fn joined(arguments: &Value, separators: &BTreeMap<String, String>) -> Value {
    let mut arguments = arguments.clone();
    for (name, separator) in separators {
        if let Some(Value::Array(items)) = arguments.get(name) {
            arguments[name] = Vec::from_iter(items.iter().filter_map(as_text)).join(separator).into();
        }
    }
    arguments
}

fn url(request: &Request, values: &Values<'_>) -> Result<Url, Refusal> {
    let mut url = values.address(&request.base_url, "request.base_url")?;
    let path = values.text(&request.path, segment)?.unwrap_or_default();
    if !path.is_empty() {
        url.set_path(&format!("{}{path}", url.path().trim_end_matches('/')));
    }
    url.set_fragment(None);
    Ok(url)
}

fn segment(found: Placeholder<'_>, value: Option<String>) -> Result<Option<String>, Refusal> {
    let value = value.ok_or_else(|| Refusal::missing(found))?;
    // No escape protects a dot segment, and some proxies decode `%2F` before they resolve one.
    if value.is_empty() || value.split(['/', '\\']).any(|part| matches!(part, "." | "..")) {
        return Err(Refusal::InvalidArguments(format!("{} cannot be empty or a relative path", name(found))));
    }
    Ok(Some(utf8_percent_encode(&value, RESERVED).to_string()))
}

fn headers(request: &Request, values: &Values<'_>) -> Result<HeaderMap, Refusal> {
    let mut headers = HeaderMap::new();
    for (header, template) in &request.headers {
        let value = values.text(template, |found, value| match value {
            Some(text) if text.contains(char::is_control) => {
                Err(Refusal::InvalidArguments(format!("{} must be one line of plain text", name(found))))
            }
            value => Ok(value),
        })?;
        if let Some(value) = value {
            set_header(&mut headers, header, &value)?;
        }
    }
    Ok(headers)
}

pub(crate) fn set_header(headers: &mut HeaderMap, name: &str, value: &str) -> Result<(), Refusal> {
    let (Ok(header), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(value.trim())) else {
        return Err(Refusal::NotConfigured(format!(
            "the header {name} cannot be sent; check its name, and that its value or secret is one line"
        )));
    };
    value.set_sensitive(true);
    headers.insert(header, value);
    Ok(())
}

fn name(found: Placeholder<'_>) -> &str {
    if let Placeholder::Argument(name) = found { name } else { "the visitor's id" }
}

fn append_query(url: &mut Url, more: &str) {
    let parts: Vec<&str> = url.query().into_iter().chain([more]).filter(|part| !part.is_empty()).collect();
    let query = parts.join("&");
    url.set_query((!query.is_empty()).then_some(&query));
}

/// A list repeats its key.
fn pairs(fields: &Map<String, Value>) -> impl Iterator<Item = (&String, String)> {
    fields.iter().flat_map(|(name, value)| {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        items.iter().filter_map(as_text).map(move |text| (name, text))
    })
}

fn form(fields: &Map<String, Value>) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs(fields)).finish()
}

fn encode(body: &Value, shape: &Value, headers: &mut HeaderMap) -> Vec<u8> {
    let kind = headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
    match body {
        Value::Object(fields) if kind.as_bytes().starts_with(b"application/x-www-form-urlencoded") => form(fields),
        Value::Object(fields) if kind == "multipart/form-data" => multipart(fields, kind),
        _ => with_numbers(body, shape),
    }
    .into_bytes()
}

/// The HTTP client's own is a stream, and a body must be whole to be signed.
fn multipart(fields: &Map<String, Value>, kind: &mut HeaderValue) -> String {
    let boundary = hex::encode(prusik_identity::random::<16>());
    *kind = HeaderValue::try_from(format!("multipart/form-data; boundary={boundary}")).unwrap_or(kind.clone());
    let part = |(name, text): (&String, String)| {
        let name = name.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A");
        format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{text}\r\n")
    };
    pairs(fields).map(part).chain([format!("--{boundary}--\r\n")]).collect()
}

/// The HTTP client would do this too, but after the URL was signed.
fn move_credentials(url: &mut Url, headers: &mut HeaderMap) -> Result<(), Refusal> {
    let Some(credentials) = basic_credentials(url) else { return Ok(()) };
    // These fail only for a URL with no host.
    let _ = (url.set_username(""), url.set_password(None));
    if headers.contains_key(AUTHORIZATION) {
        return Ok(());
    }
    set_header(headers, AUTHORIZATION.as_str(), &format!("Basic {credentials}"))
}

pub(crate) fn basic_credentials(url: &Url) -> Option<String> {
    let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    (pair != ":").then(|| BASE64_STANDARD.encode(percent_decode_str(&pair).collect::<Vec<u8>>()))
}
