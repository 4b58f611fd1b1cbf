//! Every route of the console.

use crate::access::Role;
use crate::api::{actions, backends, conversations, events, messages, operating, reports, terminal};
use crate::api::{backtest, data, evals, explain, files, knowledge, memory, preview, templates, versions};
use crate::router::Route;
use crate::staff::{accounts, language, links, replies, sessions, tokens};
use crate::{inbox, openapi};

const ANYONE: Option<Role> = None;
const STAFF: Option<Role> = Some(Role::Agent);
const SUPERVISOR: Option<Role> = Some(Role::Supervisor);
const DEVELOPER: Option<Role> = Some(Role::Developer);

#[rustfmt::skip]
pub(crate) fn table() -> Vec<Route> {
    use conversations as read;
    vec![
        Route::new("GET /openapi.json", ANYONE, "This API's description", openapi::serve),
        Route::new("GET /inbox", ANYONE, "The inbox", inbox::page),
        Route::new("GET /inbox/", ANYONE, "The inbox", inbox::page),
        Route::new("GET /inbox/assets/{*file}", ANYONE, "Its scripts and styles", inbox::asset),

        Route::new("POST /api/v1/session", ANYONE, "Sign in with a password or a link", sessions::sign_in),
        Route::new("GET /api/v1/session", STAFF, "Who is signed in", sessions::current),
        Route::new("DELETE /api/v1/session", STAFF, "Sign out", sessions::sign_out),
        Route::new("PUT /api/v1/session/password", STAFF, "Change your password", accounts::change_password),
        Route::new("PUT /api/v1/session/language", STAFF, "Choose your language", language::choose),
        Route::new("GET /api/v1/events", STAFF, "Follow changes, as server-sent events", events::follow),

        Route::new("GET /api/v1/conversations", STAFF, "List and search conversations", read::list),
        Route::new("GET /api/v1/conversations/{id}", STAFF, "A conversation's state", read::snapshot),
        Route::new("GET /api/v1/conversations/{id}/thread", STAFF, "It as people read it", read::thread),
        Route::new("GET /api/v1/conversations/{id}/replay", STAFF, "Its events, and the state after them", read::replay),
        Route::new("GET /api/v1/conversations/{id}/media/{media}", STAFF, "A file of the conversation", files::media),
        // These three are exact, so they hold what a visitor has unsent.
        Route::new("GET /api/v1/conversations/{id}/prompt", DEVELOPER, "What the model was given", read::prompt),
        Route::new("GET /api/v1/conversations/{id}/recording", DEVELOPER, "Its records and versions", read::recording),
        Route::new("GET /api/v1/conversations/{id}/export", DEVELOPER, "Its recording as JSON Lines", read::export),

        Route::new("POST /api/v1/conversations/{id}/takeover", STAFF, "Take over from the agent", actions::takeover),
        Route::new("POST /api/v1/conversations/{id}/reply", STAFF, "Reply, which takes over", actions::reply),
        Route::new("POST /api/v1/conversations/{id}/attachments", STAFF, "Send a file, which takes over", files::send),
        Route::new("GET /api/v1/conversations/{id}/attachments/limits", STAFF, "The files that its channel takes", files::accepted),
        Route::new("POST /api/v1/conversations/{id}/retry", STAFF, "Try a failed message again", actions::retry),
        Route::new("POST /api/v1/conversations/{id}/assign", STAFF, "Hand it to a colleague", actions::assign),
        Route::new("GET /api/v1/conversations/{id}/files", STAFF, "The terminal's output folder", crate::api::output::list),
        Route::new("GET /api/v1/conversations/{id}/download", STAFF, "A file from that folder", crate::api::output::download),
        Route::new("POST /api/v1/conversations/{id}/notes", STAFF, "Add a note for staff", actions::note),
        Route::new("POST /api/v1/conversations/{id}/release", STAFF, "Hand back to the agent", actions::release),
        Route::new("POST /api/v1/conversations/{id}/close", STAFF, "Close the conversation", actions::close),
        Route::new("POST /api/v1/conversations/{id}/dismiss", STAFF, "Say that it needs no person", actions::dismiss),
        Route::new("GET /api/v1/writes", STAFF, "Writes of unknown outcome", actions::writes),
        Route::new("POST /api/v1/writes/{id}/settle", SUPERVISOR, "Say whether one ran, and lift its hold", actions::settle_write),
        Route::new("GET /api/v1/approvals", STAFF, "Writes that wait for approval", actions::approvals),
        Route::new("POST /api/v1/approvals/{id}/approve", SUPERVISOR, "Approve a write", actions::approve),
        Route::new("POST /api/v1/approvals/{id}/deny", SUPERVISOR, "Deny a write", actions::deny),

        Route::new("POST /api/v1/messages", STAFF, "Write first, now or at a time", messages::send),
        Route::new("GET /api/v1/accounts", STAFF, "The business's numbers and accounts", crate::api::accounts::list),
        Route::new("GET /api/v1/templates", STAFF, "An account's approved templates", templates::list),
        Route::new("POST /api/v1/contacts/{contact}/opt-out", STAFF, "Stop writing first to a person", data::opt_out),
        Route::new("POST /api/v1/contacts/{contact}/opt-in", SUPERVISOR, "Undo that", data::opt_in),
        Route::new("GET /api/v1/messages/scheduled", STAFF, "Messages that wait for their time", messages::scheduled),
        Route::new("DELETE /api/v1/messages/scheduled/{id}", SUPERVISOR, "Cancel a scheduled message", messages::cancel),

        Route::new("GET /api/v1/contacts/{contact}/memory", STAFF, "What the agent keeps about a person", memory::read),
        Route::new("PUT /api/v1/contacts/{contact}/memory/{id}", STAFF, "Correct a fact", memory::correct),
        Route::new("DELETE /api/v1/contacts/{contact}/memory/{id}", STAFF, "Delete a fact", memory::delete),

        Route::new("GET /api/v1/explain", STAFF, "From a complaint to the decisions behind it", explain::explain),
        Route::new("GET /api/v1/overview", SUPERVISOR, "Volume, blocks, latency and tokens over time", reports::overview),
        Route::new("GET /api/v1/tools", SUPERVISOR, "Each tool's calls, errors and latency", reports::tools),
        Route::new("GET /api/v1/rules", SUPERVISOR, "Each rule's passes, refusals and errors", reports::rules),
        Route::new("GET /api/v1/skipped", SUPERVISOR, "Webhook items that belong to no conversation", operating::skipped),

        Route::new("GET /api/v1/versions", STAFF, "What is live and preview, and the history", versions::status),
        Route::new("GET /api/v1/versions/{version}/files", DEVELOPER, "The files of live, preview or a version", versions::files),
        Route::new("GET /api/v1/versions/{version}/digests", DEVELOPER, "The SHA-256 of each of those", versions::digests),
        Route::new("GET /api/v1/versions/{version}/backtest", SUPERVISOR, "Try its rules on past calls", backtest::of_version),
        Route::new("POST /api/v1/backtest", DEVELOPER, "The same for files that were not pushed", backtest::of_files),
        Route::new("POST /api/v1/versions/push", DEVELOPER, "Make a workspace the preview", versions::push),
        Route::new("POST /api/v1/versions/publish", DEVELOPER, "Run the gate, and make the preview live", versions::publish),
        Route::new("POST /api/v1/versions/rollback", DEVELOPER, "Restore the version before", versions::rollback),
        Route::new("PUT /api/v1/description", SUPERVISOR, "Edit the business description, through the gate", versions::describe),
        Route::new("POST /api/v1/preview/messages", SUPERVISOR, "Write to the preview version", preview::send),
        Route::new("GET /api/v1/preview/transcript", SUPERVISOR, "Your conversation with it", preview::transcript),
        Route::new("POST /api/v1/preview/new", SUPERVISOR, "Start that conversation over", preview::start_over),

        Route::new("GET /api/v1/knowledge/search", STAFF, "What the agent would find, with scores", knowledge::search),
        Route::new("GET /api/v1/knowledge/gaps", STAFF, "What visitors asked that it could not answer", knowledge::gaps),
        Route::new("DELETE /api/v1/knowledge/gaps/{id}", SUPERVISOR, "Dismiss a gap until it is asked again", knowledge::dismiss),
        Route::new("POST /api/v1/knowledge/answers", SUPERVISOR, "Add an answer, through the gate", knowledge::answer),
        Route::new("POST /api/v1/knowledge/corrections", SUPERVISOR, "Correct a passage, through the gate", knowledge::correct),
        Route::new("GET /api/v1/knowledge/edits", DEVELOPER, "Those edits that no push has taken up", knowledge::edits),

        Route::new("POST /api/v1/conversations/{id}/flags", STAFF, "Flag a reply", evals::add_flag),
        Route::new("GET /api/v1/flags", STAFF, "Flagged replies", evals::flags),
        Route::new("DELETE /api/v1/flags/{id}", SUPERVISOR, "Remove a flag", evals::remove_flag),
        Route::new("GET /api/v1/flags/{id}/case", DEVELOPER, "A flag as a file for evals/", evals::export_flag),
        Route::new("GET /api/v1/cases", STAFF, "Cases and flags, with their latest results", evals::cases),
        Route::new("POST /api/v1/cases/run", SUPERVISOR, "Run one case once", evals::run),

        Route::new("GET /api/v1/backup", DEVELOPER, "The whole store as one sealed file", data::backup),
        Route::new("GET /api/v1/contacts/{contact}", DEVELOPER, "What is held about a contact", data::contact_data),
        Route::new("DELETE /api/v1/contacts/{contact}", DEVELOPER, "Erase a contact", data::erase),

        Route::new("GET /api/v1/secrets", DEVELOPER, "The names of the tools' secrets", operating::secrets),
        Route::new("PUT /api/v1/secrets/{name}", DEVELOPER, "Set a secret", operating::set_secret),
        Route::new("DELETE /api/v1/secrets/{name}", DEVELOPER, "Remove a secret", operating::remove_secret),
        Route::new("GET /api/v1/keys/master", DEVELOPER, "Follow a rotation of the master key", operating::master_key),
        Route::new("POST /api/v1/keys/signing/rotate", DEVELOPER, "Replace the signing key", operating::rotate_signing_key),

        Route::new("GET /api/v1/tokens", DEVELOPER, "API tokens for backends", tokens::list),
        Route::new("POST /api/v1/tokens", DEVELOPER, "Make one", tokens::add),
        Route::new("DELETE /api/v1/tokens/{name}", DEVELOPER, "Revoke one", tokens::remove),
        Route::new("POST /api/v1/backends/reach", DEVELOPER, "Reach each backend and token endpoint", backends::reach),
        Route::new("POST /api/v1/backends/mcp-tools", DEVELOPER, "An MCP server's tools", backends::mcp_tools),
        // Its URL is the secret.
        Route::new("POST /api/v1/callbacks/{token}", ANYONE, "Give a slow tool's result", backends::call_back),

        Route::new("POST /api/v1/terminal/{visitor}/messages", DEVELOPER, "Write as a visitor", terminal::send),
        Route::new("GET /api/v1/terminal/{visitor}/transcript", DEVELOPER, "Read as a visitor", terminal::transcript),
        Route::new("PUT /api/v1/terminal/{visitor}/identity", DEVELOPER, "Sign a visitor in or out", terminal::identify),
        Route::new("POST /api/v1/terminal/{visitor}/new", DEVELOPER, "Start a visitor over", terminal::start_over),

        Route::new("GET /api/v1/staff", DEVELOPER, "Staff accounts", accounts::list),
        Route::new("POST /api/v1/staff", DEVELOPER, "Create or replace an account", accounts::put),
        Route::new("DELETE /api/v1/staff/{name}", DEVELOPER, "Remove an account", accounts::remove),
        Route::new("POST /api/v1/staff/links", DEVELOPER, "Make a link that signs in once", links::make),
        Route::new("GET /api/v1/staff/links", DEVELOPER, "Open links, and the sessions that links gave", links::list),
        Route::new("DELETE /api/v1/staff/links/{id}", DEVELOPER, "End one", links::end),
        Route::new("GET /api/v1/colleagues", STAFF, "Whom a conversation can be handed to", accounts::list),

        Route::new("GET /api/v1/replies", STAFF, "Saved replies", replies::list),
        Route::new("POST /api/v1/replies", SUPERVISOR, "Save a reply, or change one", replies::put),
        Route::new("DELETE /api/v1/replies/{id}", SUPERVISOR, "Remove a saved reply", replies::remove),
    ]
}
