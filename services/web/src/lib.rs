//! The web channel: chat API, page and widget.
