//! Turns a voice note into text through the OpenAI transcription API.

use bytes::Bytes;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::multipart::{Form, Part};

use crate::endpoint::{Endpoint, Fault};
use crate::retries::Retries;
use crate::server::{Api, Server};
use crate::settings::Settings;

const PREFIX: &str = "PRUSIK_TRANSCRIBE";
const AUDIO_BYTES_MAX: usize = 25_000_000;
const TIMEOUT_MS_DEFAULT: u32 = 60_000;

/// Servers go by the file's ending. OpenAI refuses the last two, which servers built on ffmpeg take.
const FORMATS: [(&str, &[&str]); 9] = [
    ("ogg", &["audio/ogg", "audio/opus", "application/ogg"]),
    ("mp3", &["audio/mpeg", "audio/mp3"]),
    ("m4a", &["audio/mp4", "audio/m4a", "audio/x-m4a"]),
    ("mp4", &["video/mp4"]),
    ("wav", &["audio/wav", "audio/x-wav", "audio/wave"]),
    ("webm", &["audio/webm", "video/webm"]),
    ("flac", &["audio/flac", "audio/x-flac"]),
    ("aac", &["audio/aac"]),
    ("amr", &["audio/amr"]),
];

pub struct Transcriber {
    endpoint: Endpoint,
    model: String,
}

impl Transcriber {
    /// `None` when there is no server to ask, or `PRUSIK_TRANSCRIBE_URL` is `off`.
    pub fn from_settings(get: &dyn Fn(&str) -> Option<String>) -> Result<Option<Transcriber>, String> {
        let settings = Settings(get);
        if settings.text("PRUSIK_TRANSCRIBE_URL").is_some_and(|url| url == "off") {
            return Ok(None);
        }
        let model = settings.text("PRUSIK_TRANSCRIBE_MODEL");
        let agent = Server::for_model(settings)?.filter(|agent| agent.api == Api::OpenAi);
        let server = match Server::beside(settings, PREFIX, agent.as_ref())? {
            Some(server) => server,
            None if model.is_some() || settings.text("PRUSIK_TRANSCRIBE_KEY").is_some() => {
                Server::openai(settings, PREFIX)?
            }
            // An OpenAI key that happens to be set is no reason to send voices to a second company.
            None => return Ok(None),
        };
        let timeout = settings.timeout("PRUSIK_TRANSCRIBE_TIMEOUT_MS", TIMEOUT_MS_DEFAULT)?;
        let endpoint = Endpoint::new(server, "audio/transcriptions", timeout, Retries::from_settings(settings)?)?;
        Ok(Some(Self { endpoint, model: model.unwrap_or_else(|| "whisper-1".into()) }))
    }

    pub fn describe(&self) -> String {
        format!("{} at {}", self.model, self.endpoint.server.address())
    }

    /// `language` is a tag such as `pt-BR`, or empty to let the server detect it. A transcript is never empty.
    pub async fn transcribe(&self, bytes: Vec<u8>, mime: &str, language: &str) -> Result<String, String> {
        let length = bytes.len();
        if !(1..=AUDIO_BYTES_MAX).contains(&length) {
            return Err(format!(
                "The recording has {length} bytes, and 1 to {AUDIO_BYTES_MAX} are taken. Ask for another."
            ));
        }
        let mime = mime.split(';').next().unwrap_or_default().trim();
        let (ending, mimes) = FORMATS
            .into_iter()
            .find(|(_, mimes)| mimes.iter().any(|known| known.eq_ignore_ascii_case(mime)))
            .ok_or("The recording's format cannot be transcribed. Ask for Ogg, MP3, M4A, WAV, WebM or FLAC.")?;
        let headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static(mimes[0]))]);
        let language = language.split(['-', '_']).next().filter(|code| code.len() == 2).map(str::to_ascii_lowercase);
        let bytes = Bytes::from(bytes);
        let form = || {
            let file = Part::stream(bytes.clone()).file_name(format!("voice.{ending}")).headers(headers.clone());
            let form = Form::new().text("model", self.model.clone()).text("response_format", "json");
            language.iter().fold(form, |form, code| form.text("language", code.clone())).part("file", file)
        };
        let answer = self.endpoint.post(|request| request.multipart(form())).await;
        let answer = answer.map_err(|fault| self.endpoint.explain(&fault))?;
        match answer["text"].as_str().map(str::trim) {
            Some("") => Err("No speech was heard in the recording. Ask the visitor to say it again or type it.".into()),
            Some(text) => Ok(text.into()),
            None => Err(self.endpoint.explain(&Fault::Unreadable)),
        }
    }
}
