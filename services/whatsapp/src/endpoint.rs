//! What WhatsApp can do.

use prusik_conversation::{
    Capabilities, Endpoint, FileLimit, Length, Markup, ReplyWindow, Surface, TapLimits, Taps, Wording,
};
use prusik_meta_adapter::{WINDOW_MS, WINDOW_REMEDY};

use crate::options::CHANNEL;

pub const FILE_LIMITS: &[FileLimit] = &[
    FileLimit { kind: "image", mimes: &[("image/jpeg", "JPEG"), ("image/png", "PNG")], bytes_max: 5_000_000 },
    FileLimit { kind: "video", mimes: &[("video/mp4", "MP4")], bytes_max: 16_000_000 },
    FileLimit {
        kind: "audio",
        mimes: &[
            ("audio/mpeg", "MP3"),
            ("audio/mp4", "M4A"),
            ("audio/aac", "AAC"),
            ("audio/amr", "AMR"),
            ("audio/ogg", "Opus"),
        ],
        bytes_max: 16_000_000,
    },
    FileLimit {
        kind: "document",
        mimes: &[
            ("application/pdf", "PDF"),
            ("text/plain", "TXT"),
            ("application/msword", "DOC"),
            ("application/vnd.ms-excel", "XLS"),
            ("application/vnd.ms-powerpoint", "PPT"),
            ("application/vnd.openxmlformats-officedocument.wordprocessingml.document", "DOCX"),
            ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "XLSX"),
            ("application/vnd.openxmlformats-officedocument.presentationml.presentation", "PPTX"),
        ],
        bytes_max: 100_000_000,
    },
];

/// It needs no secret, so a process that does not run this adapter can ask too.
pub fn endpoint() -> Endpoint {
    let capabilities = Capabilities {
        push: true,
        window: Some(ReplyWindow { open_ms: WINDOW_MS, staff_ms: None, reopens_by_template: true }),
        templates: true,
        statuses: true,
        bursts: true,
        buttons: true,
        taps: Taps {
            buttons: TapLimits { options_max: 3, label_max: 20, description_max: 0 },
            list: TapLimits { options_max: 10, label_max: 24, description_max: 72 },
            link_text_max: Some(Length::Utf16Units(1024)),
        },
        phone_numbers: true,
        surface: Surface {
            markup: Markup::SingleMarks,
            text_max: Some(Length::Utf16Units(4096)),
            text_with_buttons_max: Some(Length::Utf16Units(1024)),
            mentions: false,
        },
        wording: Wording {
            instructions: Some("The visitor is on WhatsApp, so keep it short.".into()),
            no_templates: None,
            window_remedy: Some(WINDOW_REMEDY.into()),
        },
        ..Capabilities::default()
    };
    Endpoint { channel: CHANNEL, account: None, capabilities }
}
