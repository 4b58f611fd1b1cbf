//! What Instagram can do.

use prusik_conversation::{
    Capabilities, Endpoint, FileLimit, Length, Markup, Millis, ReplyWindow, Surface, TapLimits, Taps, Wording,
};
use prusik_meta_adapter::{WINDOW_MS, WINDOW_REMEDY};

use crate::options::CHANNEL;

/// For a message with the `HUMAN_AGENT` tag.
const STAFF_WINDOW_MS: Millis = 7 * 24 * 60 * 60 * 1000;

pub const FILE_LIMITS: &[FileLimit] = &[
    FileLimit { kind: "image", mimes: &[("image/jpeg", "JPEG"), ("image/png", "PNG")], bytes_max: 8_000_000 },
    FileLimit {
        kind: "video",
        mimes: &[("video/mp4", "MP4"), ("video/quicktime", "MOV"), ("video/webm", "WebM")],
        bytes_max: 25_000_000,
    },
    FileLimit {
        kind: "audio",
        mimes: &[("audio/mp4", "M4A"), ("audio/aac", "AAC"), ("audio/wav", "WAV")],
        bytes_max: 25_000_000,
    },
    FileLimit { kind: "file", mimes: &[("application/pdf", "PDF")], bytes_max: 25_000_000 },
];

/// It needs no secret, so a process that does not run this adapter can ask too.
pub fn endpoint() -> Endpoint {
    let capabilities = Capabilities {
        push: true,
        window: Some(ReplyWindow { open_ms: WINDOW_MS, staff_ms: Some(STAFF_WINDOW_MS), reopens_by_template: false }),
        echoes_sends: true,
        statuses: true,
        bursts: true,
        buttons: true,
        taps: Taps {
            buttons: TapLimits { options_max: 13, label_max: 20, description_max: 0 },
            list: TapLimits::default(),
            link_text_max: Some(Length::Utf16Units(640)),
        },
        surface: Surface {
            markup: Markup::Plain,
            text_max: Some(Length::Bytes(1000)),
            text_with_buttons_max: None,
            mentions: true,
        },
        wording: Wording {
            instructions: Some("The visitor is on Instagram, so keep it short.".into()),
            no_templates: Some("only WhatsApp has templates".into()),
            window_remedy: Some(WINDOW_REMEDY.into()),
        },
        ..Capabilities::default()
    };
    Endpoint { channel: CHANNEL, account: None, capabilities }
}
