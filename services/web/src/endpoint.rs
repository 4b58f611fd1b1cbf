//! What the web chat can do.

use prusik_conversation::{Capabilities, Endpoint, Wording};
use prusik_messages::WEB_CHANNEL;

pub fn endpoint() -> Endpoint {
    let wording = Wording {
        instructions: Some("The visitor's chat shows Markdown.".into()),
        no_templates: Some("only WhatsApp has templates".into()),
        window_remedy: None,
    };
    let capabilities = Capabilities { bound_to_subject: true, wording, ..Capabilities::default() };
    Endpoint { channel: WEB_CHANNEL, account: None, capabilities }
}
