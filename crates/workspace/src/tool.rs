//! A tool: a description, a schema, a policy and a way to run. Those of `tools/` and the built-in ones are the same type.

use std::sync::Arc;

use serde_json::Value;

use crate::placeholder::Placeholder;
use crate::{Http, Policy};

// The built-in tools, whose names no tool file may take.
pub const KNOWLEDGE_LOOKUP: &str = "knowledge_lookup";
pub const HANDOFF: &str = "handoff";
pub const TERMINAL: &str = "terminal";
// A tool file may take one of these names, and is then called in its place.
pub const OFFER_CHOICES: &str = "offer_choices";
pub const REMEMBER: &str = "remember";
pub const FORGET: &str = "forget";

#[derive(Debug, Clone)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub when_to_use: Option<String>,
    /// Always an object schema with `properties`, in the order written.
    pub parameters: Arc<Value>,
    pub policy: Policy,
    pub run: Run,
    /// False if its stored file holds something that this release cannot apply, such as a newer release's key.
    /// That might be a safeguard, so the tool must not be called.
    pub understood: bool,
    /// Absent only in a tool that is not understood.
    pub(crate) validator: Option<Validator>,
}

#[derive(Debug, Clone)]
pub enum Run {
    Http(Box<Http>),
    /// Searches the workspace's documents.
    Knowledge,
    /// Runs a command in the visitor's sandbox.
    Terminal,
    /// The core does it itself, at once.
    Core(CoreTool),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CoreTool {
    /// Asks for a person.
    Handoff,
    /// Ends the turn with options to tap.
    OfferChoices,
    Remember,
    Forget,
}

#[derive(Debug, Clone)]
pub(crate) enum Validator {
    Schema(Arc<jsonschema::Validator>),
    /// This argument must be a string, and any others are ignored.
    OneString(&'static str),
}

impl Tool {
    pub fn http(&self) -> Option<&Http> {
        if let Run::Http(http) = &self.run { Some(http) } else { None }
    }

    /// Whether the request carries `$auth.token`.
    pub fn uses_token(&self) -> bool {
        self.placeholders().any(|found| found == Placeholder::Token)
    }

    pub fn secret_names(&self) -> impl Iterator<Item = String> {
        self.placeholders().filter_map(|found| match found {
            Placeholder::Env(name) => Some(name.to_owned()),
            _ => None,
        })
    }

    fn placeholders(&self) -> impl Iterator<Item = Placeholder<'_>> {
        self.http().into_iter().flat_map(|http| http.request.placeholders())
    }
}
