//! Calls to a business's tools, over HTTP and MCP.
//!
//! A call is built (`request`, from `values`), signed (`signing`) and sent (`caller`, with a token from `oauth`), then
//! read (`answer` and `reason`, through `mask`).

mod answer;
mod callback;
mod caller;
mod encodings;
mod mask;
mod mcp;
mod oauth;
mod posted;
mod probe;
mod reason;
mod request;
mod sending;
mod shown;
mod signing;
#[cfg(test)]
mod tests;
mod values;

use std::collections::BTreeMap;

pub use answer::{ANSWER_BYTES_MAX, RESULT_BYTES_MAX};
pub use callback::Callback;
pub use caller::Caller;
pub use posted::NotAResult;
pub use probe::Probe;
use secrecy::SecretString;
use serde_json::Value;

/// One call of a tool. Only `arguments` comes from the model.
#[derive(Clone, Copy)]
pub struct Invocation<'a> {
    pub slug: &'a str,
    pub conversation: &'a str,
    pub call_id: &'a str,
    /// Already valid under the tool's schema.
    pub arguments: &'a Value,
    pub subject: Option<&'a str>,
    pub token: Option<&'a SecretString>,
    /// Digits, with no `+`.
    pub phone: Option<&'a str>,
    /// The name of the business's account that the visitor wrote to.
    pub account: Option<&'a str>,
    /// Every secret of the workspace: those that this tool does not use are masked too.
    pub secrets: &'a BTreeMap<String, SecretString>,
    /// Where the result of a slow tool is to be posted.
    pub callback: Option<Callback<'a>>,
    pub now_s: i64,
}
