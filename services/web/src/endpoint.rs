//! What the web chat can do.

use prusik_conversation::{Capabilities, Endpoint, Length, TapLimits, Taps, Wording};
use prusik_messages::WEB_CHANNEL;

pub fn endpoint() -> Endpoint {
    let wording = Wording {
        instructions: Some("The visitor's chat shows Markdown.".into()),
        no_templates: Some("only WhatsApp has templates".into()),
        window_remedy: None,
    };
    // Chips wrap, so whatever the agent may offer fits.
    let buttons = TapLimits { options_max: u32::MAX, label_max: u32::MAX, description_max: u32::MAX };
    let taps = Taps { buttons, list: TapLimits::default(), link_text_max: Some(Length::Utf16Units(u32::MAX)) };
    let capabilities = Capabilities { bound_to_subject: true, taps, wording, ..Capabilities::default() };
    Endpoint { channel: WEB_CHANNEL, account: None, capabilities }
}
