//! Tool files from an OpenAPI file or an MCP server's list. It reads and writes nothing itself.
//!
//! What comes from outside is data. Its prose goes only where no placeholder is expanded, and every file passes the
//! workspace's own checks before it is offered.

mod answers;
mod credentials;
mod document;
mod draft;
pub mod mcp;
mod names;
pub mod openapi;
mod plan;
mod schema;
#[cfg(test)]
mod tests;

pub use document::{BYTES_MAX, Document, NotOpenApi};
pub use draft::{Offer, ToolFile, Unfit};
pub use plan::{BASELINES, Edits, Plan};
