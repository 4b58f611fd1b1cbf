//! The part of a prompt that one request carries, in pieces that every API serialises without copying.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use base64::display::Base64Display;
use base64::engine::general_purpose::STANDARD;
use prusik_conversation::prompt::{Image, LeftOut, Message, PastCall, Prompt};
use serde::{Serialize, Serializer};
use serde_json::Value;

const ENGINE: &str = "[engine] ";
const UNSEEN_IMAGE: &str = "\n[An image arrived here, which you cannot see.]";
const IMAGE_TYPES: [&str; 4] = ["image/jpeg", "image/png", "image/gif", "image/webp"];
const SHORT_ID_CHARS: usize = 9;
const NAME_CHARS_MAX: usize = 64;

#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub prompt: &'a Prompt,
    pub messages: &'a [Message],
    pub images: bool,
    pub opaque: bool,
}

impl<'a> View<'a> {
    pub fn whole(prompt: &'a Prompt, images: bool) -> Self {
        Self { prompt, messages: &prompt.messages, images, opaque: true }
    }

    pub fn without(prompt: &'a Prompt, left_out: LeftOut) -> Self {
        let messages = prompt.messages.get(left_out.messages..).unwrap_or_default();
        Self { prompt, messages, images: !left_out.images, opaque: !left_out.thinking }
    }

    pub fn left_out(&self) -> LeftOut {
        let whole = Self { images: true, ..*self };
        let messages = self.prompt.messages.len() - self.messages.len();
        LeftOut { messages, images: !self.images && whole.has_images(), thinking: !self.opaque }
    }

    /// A visitor's text, with a line for each image that is not sent, and the images that are.
    pub fn visitor(&self, header: &'a str, text: &'a str, images: &'a [Image]) -> (Text<'a>, Vec<&'a Image>) {
        let shown: Vec<&Image> = images.iter().filter(|image| self.shows(image)).collect();
        let separator = if header.is_empty() { "" } else { "\n" };
        (Text { parts: [header, separator, text], unseen_images: images.len() - shown.len() }, shown)
    }

    pub fn has_images(&self) -> bool {
        let any_shown = |images: &[Image]| images.iter().any(|image| self.shows(image));
        self.messages.iter().any(|message| matches!(message, Message::Visitor { images, .. } if any_shown(images)))
    }

    pub fn has_opaque(&self) -> bool {
        self.opaque && self.messages.iter().any(|message| matches!(message, Message::Agent { opaque: Some(_), .. }))
    }

    /// Drops about the older half. The cut falls where a turn starts, so a call keeps its result. A burst is
    /// parted only when nothing older is left.
    pub fn newer_half(&self) -> Option<Self> {
        let mut answered = false;
        let mut cut = None;
        for (index, message) in self.messages.iter().enumerate() {
            match message {
                Message::Visitor { .. } if answered => {
                    cut = Some(index);
                    answered = false;
                    if index >= self.messages.len() / 2 {
                        break;
                    }
                }
                Message::Agent { .. } => answered = true,
                Message::Visitor { .. } | Message::Note { .. } | Message::Result { .. } => {}
            }
        }
        // A message that could not be answered has no turn to end it, and must not stop those after it.
        let is_visitors = |message: &Message| matches!(message, Message::Visitor { .. });
        let later = || self.messages.iter().enumerate().filter(|(_, message)| is_visitors(message)).skip(1);
        let cut = cut.or_else(|| later().nth(later().count() / 2).map(|(index, _)| index));
        cut.map(|cut| Self { messages: &self.messages[cut..], ..*self })
    }

    /// Of calls that share a provider's id the first keeps it, so a longer prompt never changes an earlier message.
    pub fn call_ids(&self, accepts: fn(&str) -> bool) -> CallIds<'a> {
        let mut ids = HashMap::new();
        if self.calls().any(|call| call.wire_id.is_some()) {
            let mut taken: HashSet<&str> = self.calls().map(|call| call.id.as_str()).collect();
            for call in self.calls() {
                if let Some(wire) =
                    call.wire_id.as_deref().filter(|id| !id.is_empty() && accepts(id) && taken.insert(id))
                {
                    ids.insert(call.id.as_str(), wire);
                }
            }
        }
        CallIds { wire: ids, short: false }
    }

    /// Mistral's older models take only ids of nine letters and digits.
    pub fn short_call_ids(&self) -> CallIds<'a> {
        let is_short = |id: &str| id.len() == SHORT_ID_CHARS && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
        CallIds { short: true, ..self.call_ids(is_short) }
    }

    fn calls(&self) -> impl Iterator<Item = &'a PastCall> {
        self.messages.iter().flat_map(|message| match message {
            Message::Agent { calls, .. } => calls.as_slice(),
            Message::Visitor { .. } | Message::Note { .. } | Message::Result { .. } => &[],
        })
    }

    fn shows(&self, image: &Image) -> bool {
        self.images && !image.bytes.is_empty() && IMAGE_TYPES.contains(&image.mime.as_str())
    }
}

/// From our id of a call to the one that goes on the wire.
pub(crate) struct CallIds<'a> {
    wire: HashMap<&'a str, &'a str>,
    short: bool,
}

impl<'a> CallIds<'a> {
    pub fn of(&self, ours: &'a str) -> Cow<'a, str> {
        match self.wire.get(ours) {
            Some(&wire) => wire.into(),
            None if self.short => {
                let (number, digits) = (ours.trim_start_matches("call_"), SHORT_ID_CHARS - 1);
                format!("c{number:0>digits$}").into()
            }
            None => ours.into(),
        }
    }
}

/// One string, joined as it is written out.
#[derive(Clone, Copy)]
pub(crate) struct Text<'a> {
    parts: [&'a str; 3],
    unseen_images: usize,
}

impl<'a> Text<'a> {
    pub fn plain(text: &'a str) -> Self {
        Self { parts: [text, "", ""], unseen_images: 0 }
    }

    pub fn note(text: &'a str) -> Self {
        Self { parts: [ENGINE, text, ""], unseen_images: 0 }
    }

    pub fn is_blank(&self) -> bool {
        self.unseen_images == 0 && self.parts.iter().all(|part| part.trim().is_empty())
    }
}

impl Serialize for Text<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let [first, second, third] = self.parts;
        serializer.collect_str(&format_args!("{first}{second}{third}{}", UNSEEN_IMAGE.repeat(self.unseen_images)))
    }
}

pub(crate) fn as_base64<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&Base64Display::new(bytes, &STANDARD))
}

pub(crate) fn as_data_url<S: Serializer>(image: &Image, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("data:{};base64,{}", image.mime, Base64Display::new(&image.bytes, &STANDARD)))
}

pub(crate) fn as_json_text<S: Serializer>(value: &Value, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}

pub(crate) fn is_identifier(text: &str) -> bool {
    (1..=NAME_CHARS_MAX).contains(&text.len()) && text.chars().all(is_identifier_char)
}

/// A model can call a name that no API accepts back, which would get every later request refused.
pub(crate) fn tool_name(name: &str) -> Cow<'_, str> {
    match name {
        _ if is_identifier(name) => name.into(),
        "" => "unnamed".into(),
        _ => name.chars().take(NAME_CHARS_MAX).map(|c| if is_identifier_char(c) { c } else { '_' }).collect(),
    }
}

fn is_identifier_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}
