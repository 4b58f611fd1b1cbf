//! The first release recorded only a channel's name. These are the capabilities that its four channels had, and they
//! stay as they are when a channel's service changes.

use prusik_conversation::{Capabilities, Channel, Endpoint, Length, Markup, Millis, ReplyWindow, Surface, Wording};

const DAY_MS: Millis = 24 * 60 * 60 * 1000;

pub fn first_release_endpoint(channel: Channel) -> Endpoint {
    let wording = |instructions: &str, has_window: bool, has_templates: bool| Wording {
        instructions: Some(instructions.into()),
        no_templates: (!has_templates).then(|| "only WhatsApp has templates".into()),
        window_remedy: has_window.then(|| {
            "On WhatsApp, send a template or set whatsapp.reopen_template; on Instagram they must write first".into()
        }),
    };
    let messenger = Capabilities { push: true, statuses: true, bursts: true, buttons: true, ..Capabilities::default() };
    let chat = Capabilities {
        wording: wording("The visitor's chat shows Markdown.", false, false),
        ..Capabilities::default()
    };
    let capabilities = match channel.name() {
        "whatsapp" => Capabilities {
            window: Some(ReplyWindow { open_ms: DAY_MS, staff_ms: None, reopens_by_template: true }),
            templates: true,
            phone_numbers: true,
            surface: Surface {
                markup: Markup::SingleMarks,
                text_max: Some(Length::Utf16Units(4096)),
                text_with_buttons_max: Some(Length::Utf16Units(1024)),
                mentions: false,
            },
            wording: wording("The visitor is on WhatsApp, so keep it short.", true, true),
            ..messenger
        },
        "instagram" => Capabilities {
            window: Some(ReplyWindow { open_ms: DAY_MS, staff_ms: Some(7 * DAY_MS), reopens_by_template: false }),
            echoes_sends: true,
            surface: Surface {
                markup: Markup::Plain,
                text_max: Some(Length::Bytes(1000)),
                text_with_buttons_max: None,
                mentions: true,
            },
            wording: wording("The visitor is on Instagram, so keep it short.", true, false),
            ..messenger
        },
        "web" => Capabilities { bound_to_subject: true, ..chat },
        "terminal" => Capabilities { for_testing: true, ..chat },
        _ => Capabilities::default(),
    };
    Endpoint { channel, account: None, capabilities }
}
