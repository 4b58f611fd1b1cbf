//! Timelines, verification and explanations from recorded conversations.
