//! Fetching a visitor's files, keeping them, and turning them into something that a model can take.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use prusik_conversation::{Attachment, AttachmentKind, Channel, Content, Input, Media, Reading};
use prusik_messages::{Fetch, Fetched};
use tokio::sync::{Semaphore, SemaphorePermit};

use super::files::{Files, Parser};
use super::images;

const TEXT_CHARS_MAX: usize = 20_000;
/// Long enough for an adapter to restart.
const FETCH_RETRIES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(500))
    .with_max_delay(Duration::from_secs(3))
    .with_max_times(9);

/// Each holds a file in memory.
static READERS: Semaphore = Semaphore::const_new(8);

pub(super) struct Reader {
    pub files: Files,
    pub channel: Channel,
    pub account: Option<String>,
    pub push: bool,
}

impl Reader {
    pub async fn read_all(self, message: u32, attachments: Vec<Attachment>) -> Input {
        let mut readings = Vec::new();
        for (index, attachment) in attachments.iter().enumerate() {
            let room = READERS.acquire().await.ok();
            readings.push(match self.obtain(attachment, format!("{message}-{index}")).await {
                Ok((media, bytes)) => {
                    let content = self.interpret(attachment.kind, &media, bytes, room).await;
                    Reading {
                        media: Some(media),
                        content: content.unwrap_or_else(|reason| Content::Unreadable { reason }),
                    }
                }
                Err(reason) => Reading { media: None, content: Content::Unreadable { reason } },
            });
        }
        Input::Read { message, readings }
    }

    async fn obtain(&self, attachment: &Attachment, id: String) -> Result<(Media, Vec<u8>), String> {
        let source = attachment.source.clone().ok_or("the channel does not pass it on")?;
        let (id, bytes) = if attachment.kind == AttachmentKind::Story {
            return Err("stories may not be copied".into());
        } else if self.push {
            let bytes = self.fetch(source).await?;
            self.files.keep(&id, &bytes).await?;
            (id, bytes)
        } else {
            // An upload was stored when it arrived.
            let bytes = self.files.stored(&source).await.ok_or("the upload is no longer there")?;
            (source, bytes)
        };
        // What the sender claims is not trusted.
        let found = infer::get(&bytes).filter(|kind| kind.matcher_type() != infer::MatcherType::Text);
        let plain = || if str::from_utf8(&bytes).is_ok() { "text/plain" } else { "application/octet-stream" };
        let mime = found.map_or_else(plain, |kind| kind.mime_type()).into();
        Ok((Media { id, mime, bytes: bytes.len() }, bytes))
    }

    async fn fetch(&self, source: String) -> Result<Vec<u8>, String> {
        let request = Fetch { channel: self.channel, account: self.account.clone(), source };
        let fetching = (|| self.files.shell.bus.request(&request)).retry(FETCH_RETRIES).sleep(tokio::time::sleep);
        match fetching.await.map_err(|error| error.to_string())? {
            Fetched::File(file) => Ok(file.bytes),
            Fetched::Unavailable { reason } => Err(reason),
        }
    }

    async fn interpret(
        &self,
        kind: AttachmentKind,
        media: &Media,
        bytes: Vec<u8>,
        room: Option<SemaphorePermit<'_>>,
    ) -> Result<Content, String> {
        let mime = media.mime.as_str();
        // Browsers record sound into video containers.
        let sound = mime.starts_with("audio/") || (kind == AttachmentKind::Audio && mime.starts_with("video/"));
        let text = match mime {
            "image/jpeg" | "image/png" | "image/gif" | "image/webp" => {
                // Parsers have their own queues, so waiting for one holds up no other kind of file.
                drop((bytes, room));
                let shown = images::prepare(&self.files, &media.id).await.then_some(Content::Image);
                return Ok(shown.ok_or("it is damaged or too large. Ask for a smaller copy or a screenshot")?);
            }
            _ if mime.starts_with("image/") => return Err("it is not a JPEG, PNG, GIF or WebP".into()),
            _ if sound => {
                let transcriber = self.files.shell.options.transcriber.as_ref().ok_or("no transcription is set up")?;
                let heard = transcriber.transcribe(bytes, mime).await;
                // The cause names the server and its settings, which the model could repeat to the visitor.
                heard.map_err(|reason| {
                    tracing::warn!(reason, "a voice note could not be transcribed");
                    "no words could be made out. Ask the visitor to say it again or type it"
                })?
            }
            "application/pdf" => {
                drop((bytes, room));
                let text = self.files.parse(&media.id, Parser::Pdf).await;
                String::from_utf8_lossy(&text.ok_or("the PDF is damaged, locked or too complex")?).into_owned()
            }
            "text/plain" if matches!(kind, AttachmentKind::Document | AttachmentKind::Other) => {
                String::from_utf8_lossy(&bytes).into_owned()
            }
            "text/plain" | "application/octet-stream" => {
                return Err("it is damaged, or not what it claims to be".into());
            }
            _ => return Err(format!("files of type {mime} cannot be read")),
        };
        let text = text.trim();
        match text.char_indices().nth(TEXT_CHARS_MAX) {
            _ if text.is_empty() => Err("it holds no text; it may be a scan".into()),
            Some((end, _)) => {
                Ok(Content::Text { text: format!("{}… [The rest of the file is left out.]", &text[..end]) })
            }
            None => Ok(Content::Text { text: text.into() }),
        }
    }
}
