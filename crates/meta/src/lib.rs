//! What WhatsApp and Instagram share: webhooks and the Graph API.
