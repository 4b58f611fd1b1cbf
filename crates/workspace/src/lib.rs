//! The manifest, tool files and knowledge: parsing, validation and diagnostics.

mod calendar;
mod diagnostic;
mod hours;
mod lines;
pub mod placeholder;
mod source;
mod tool;
mod workspace;

pub use diagnostic::{Diagnostic, Severity};
pub use hours::Hours;
pub use lines::Line;
pub use source::Source;
pub use tool::{Access, Approval, Approver, Effect, Limit, Request, Respond, Tool};
pub use workspace::{
    Agent, AllowedUrl, Auth, AuthKeys, Business, Document, Guardrail, Handoff, Link, OnFailure, ReopenTemplate,
    TerminalApprovals, Widget, Workspace,
};
