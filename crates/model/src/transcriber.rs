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
        let agent = Server::for_model(settings)?.filter(|agent| agent.api != Api::Anthropic);
        let server = match Server::beside(settings, PREFIX, agent.as_ref())? {
            Some(server) => server,
            None if model.is_some() || settings.text("PRUSIK_TRANSCRIBE_KEY").is_some() => {
                Server::openai(settings, PREFIX)?
            }
            // An OpenAI key that happens to be set is no reason to send voices to a second company.
            None => return Ok(None),
        };
        let timeout = settings.timeout("PRUSIK_TRANSCRIBE_TIMEOUT_MS", TIMEOUT_MS_DEFAULT)?;
        // Compatible servers know the older name, which OpenAI itself is retiring.
        let model = model.unwrap_or_else(|| if server.is_openai() { "gpt-transcribe" } else { "whisper-1" }.into());
        let endpoint = Endpoint::new(server, "audio/transcriptions", timeout, Retries::from_settings(settings)?)?;
        Ok(Some(Self { endpoint, model }))
    }

    pub fn describe(&self) -> String {
        format!("{} at {}", self.model, self.endpoint.server.address())
    }

    /// No language is named, since visitors need not speak the business's. A transcript is never empty.
    pub async fn transcribe(&self, bytes: Vec<u8>, mime: &str) -> Result<String, String> {
        let text = Some(self.hear(bytes, mime).await?).filter(|text| !text.is_empty());
        text.ok_or_else(|| "No speech was heard in the recording. Ask the visitor to say it again or type it.".into())
    }

    /// Whether the server takes a recording. It is of silence, so any transcript will do.
    pub async fn probe(&self) -> Result<(), String> {
        self.hear(silence(), "audio/wav").await.map(drop)
    }

    async fn hear(&self, bytes: Vec<u8>, mime: &str) -> Result<String, String> {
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
        let bytes = Bytes::from(bytes);
        let form = || {
            let file = Part::stream(bytes.clone()).file_name(format!("voice.{ending}")).headers(headers.clone());
            Form::new().text("model", self.model.clone()).text("response_format", "json").part("file", file)
        };
        let answer = self.endpoint.post(|request| request.multipart(form()), |_| false).await;
        let text = answer.and_then(|answer| Ok(answer.json["text"].as_str().ok_or(Fault::Unreadable)?.trim().into()));
        text.map_err(|fault| self.endpoint.explain(&fault))
    }
}

/// One second as a WAV file: uncompressed, one channel, 16 bits.
fn silence() -> Vec<u8> {
    const SAMPLES_PER_SECOND: u32 = 16_000;
    const BYTES: u32 = SAMPLES_PER_SECOND * 2;
    let [rate, size, rest] = [SAMPLES_PER_SECOND, BYTES, BYTES + 36].map(u32::to_le_bytes);
    let format: [&[u8]; 4] = [&[16, 0, 0, 0, 1, 0, 1, 0], &rate, &size, &[2, 0, 16, 0]];
    [&b"RIFF"[..], &rest, b"WAVEfmt ", &format.concat(), b"data", &size, &vec![0; BYTES as usize]].concat()
}
