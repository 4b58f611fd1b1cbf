//! The multipart form of a transcription request.

use axum::http::HeaderMap;
use axum::http::header::CONTENT_TYPE;

const FORMATS: [&str; 9] = ["flac", "mp3", "mp4", "mpeg", "mpga", "m4a", "ogg", "wav", "webm"];

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Upload {
    pub model: String,
    pub language: Option<String>,
    pub filename: String,
    pub mime: String,
    pub bytes: Vec<u8>,
}

impl Upload {
    pub(super) fn parse(headers: &HeaderMap, body: &[u8]) -> Result<Self, &'static str> {
        let content_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let (_, boundary) = content_type.split_once("boundary=").ok_or("the body must be multipart/form-data")?;
        let delimiter = format!("\r\n--{boundary}");
        let mut upload = Self::default();
        let mut rest = body;
        while let Some((part, after)) = split(rest, delimiter.as_bytes()) {
            let (head, content) = split(part, b"\r\n\r\n").ok_or("a part has no headers")?;
            let head = format!("{}\r", String::from_utf8_lossy(head).to_lowercase());
            let text = || String::from_utf8_lossy(content).into_owned();
            match between(&head, " name=\"", '"') {
                "model" => upload.model = text(),
                "language" => upload.language = Some(text()),
                "file" => {
                    upload.filename = between(&head, "filename=\"", '"').into();
                    upload.mime = between(&head, "content-type: ", '\r').into();
                    upload.bytes = content.to_vec();
                }
                _ => {}
            }
            rest = after;
        }
        if upload.model.is_empty() || upload.bytes.is_empty() {
            return Err("model and file are required");
        }
        if !upload.filename.rsplit_once('.').is_some_and(|(_, ending)| FORMATS.contains(&ending)) {
            return Err("unsupported file format");
        }
        if upload.language.as_ref().is_some_and(|language| language.len() != 2) {
            return Err("language must be an ISO 639-1 code");
        }
        if upload.language.is_some() && upload.model == "gpt-transcribe" {
            return Err("this model takes `languages`, not `language`");
        }
        Ok(upload)
    }
}

fn split<'a>(bytes: &'a [u8], delimiter: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    let at = bytes.windows(delimiter.len()).position(|window| window == delimiter)?;
    Some((&bytes[..at], &bytes[at + delimiter.len()..]))
}

fn between<'a>(text: &'a str, start: &str, end: char) -> &'a str {
    text.split_once(start).and_then(|(_, rest)| rest.split_once(end)).map_or("", |(inside, _)| inside)
}
