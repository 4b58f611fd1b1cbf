//! The manifest, tool files and knowledge: parsing, validation and diagnostics.

mod arguments;
mod cache;
mod calendar;
mod cases;
mod ceilings;
mod description;
mod diagnostic;
pub mod field_names;
mod folder;
mod front_matter;
mod hours;
mod http;
mod json;
mod layout;
pub mod limits;
mod lines;
mod listing;
mod load;
mod meaning;
mod merge;
pub mod numbers;
pub mod placeholder;
mod policy;
mod pool;
mod source;
mod starter;
mod syntax;
#[cfg(test)]
mod tests;
mod text;
mod tool;
mod workspace;

pub use cache::VersionCache;
pub use cases::{CASES_FOLDER, Objection, case_name, check_case_totals, parse_yaml, read_cases};
pub use diagnostic::{Diagnostic, Severity};
pub use folder::{Seen, find};
pub use front_matter::{FrontMatter, IMPORTED, SOURCE};
pub use hours::Hours;
pub use http::{Http, McpTool, OAuth, Request, Respond, Selection};
pub use layout::{document_base, tool_name};
pub use lines::Line;
pub use load::{is_name, picks_a_person};
pub use meaning::NotAWorkspace;
pub use merge::merge;
pub use phonenumber::country::Id as Country;
pub use policy::{Access, Approval, Approver, Effect, Limit, Policy, TerminalApprovals};
pub use pool::Pool;
pub use source::Source;
pub use starter::{slug_for, starter};
pub use syntax::{manifest_schema, tool_schema};
pub use text::Text;
pub use tool::{CoreTool, FORGET, HANDOFF, KNOWLEDGE_LOOKUP, OFFER_CHOICES, REMEMBER, Run, TERMINAL, Tool};
pub use workspace::{
    Account, Agent, AllowedUrl, Auth, AuthKeys, Backend, Business, Document, FollowUp, Guardrail, Handoff, Link,
    OnFailure, ReopenTemplate, Widget, Workspace,
};
