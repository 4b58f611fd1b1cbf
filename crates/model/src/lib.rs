//! Clients for chat models, question checkers, embeddings and transcription.
//!
//! Each is built from settings, makes its own bounded retries, and fails with a cause and a remedy that hold no key.

mod anthropic;
mod built_in;
mod chat;
mod embedder;
mod endpoint;
mod guardrail;
mod model;
mod openai;
mod options;
mod reasoning;
mod refusal;
mod responses;
mod retries;
mod schema;
mod server;
mod settings;
#[cfg(test)]
mod tests;
mod transcriber;
mod view;

pub use chat::Posted;
pub use embedder::{Embedder, Embedding};
pub use guardrail::Guardrail;
pub use model::{Failure, Model, posted_body};
pub use transcriber::Transcriber;
