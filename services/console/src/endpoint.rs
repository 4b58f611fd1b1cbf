//! What the channel of `prusik chat` and the inbox's preview can do.

use prusik_conversation::{Capabilities, Endpoint, Wording};
use prusik_messages::TERMINAL_CHANNEL;

pub fn endpoint() -> Endpoint {
    let wording = Wording {
        instructions: Some("The visitor's chat shows Markdown.".into()),
        no_templates: Some("only WhatsApp has templates".into()),
        window_remedy: None,
    };
    let capabilities = Capabilities { for_testing: true, wording, ..Capabilities::default() };
    Endpoint { channel: TERMINAL_CHANNEL, account: None, capabilities }
}
