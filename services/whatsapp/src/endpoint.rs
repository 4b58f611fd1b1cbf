//! What WhatsApp can do.

use prusik_conversation::{Capabilities, Endpoint, Length, Markup, ReplyWindow, Surface, Wording};
use prusik_meta_adapter::{WINDOW_MS, WINDOW_REMEDY};

use crate::options::{CHANNEL, WHATSAPP};

/// It needs no secret, so a process that does not run this adapter can ask too.
pub fn endpoint(get: &dyn Fn(&str) -> Option<String>) -> Endpoint {
    let capabilities = Capabilities {
        push: true,
        window: Some(ReplyWindow { open_ms: WINDOW_MS, staff_ms: None, reopens_by_template: true }),
        templates: true,
        statuses: true,
        bursts: true,
        buttons: true,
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
    Endpoint { channel: CHANNEL, account: WHATSAPP.value(get, WHATSAPP.id_name), capabilities }
}
