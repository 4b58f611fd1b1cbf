//! Versions, evals, secrets, accounts, backup, erasure and retention. Each is a client of the store and the commit loop.

mod admin;
mod backends;
mod backup;
mod cases;
mod changing;
mod documents;
mod erasure;
mod flags;
mod former_accounts;
mod gate;
mod knowledge;
mod reading;
mod releases;
mod retention;
mod scrub;
mod serving;
mod tidying;
mod tries;
mod upgrade;
mod values;
mod versions;
mod world;

pub use admin::{Admin, Evaluator};
pub use former_accounts::find_former_accounts;
pub use retention::retention_from_settings;
pub use serving::{serve, start_upkeep};
pub use tries::serve_tries;
pub use upgrade::upgrade;
