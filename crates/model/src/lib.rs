//! Clients for chat models, question checkers and transcription.
