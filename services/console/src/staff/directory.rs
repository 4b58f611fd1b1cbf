//! Accounts as they are stored.

use serde::{Deserialize, Serialize};

use super::values::Stored;
use super::{Member, folded};
use crate::Console;
use crate::access::hash;
use crate::error::Result;

pub(super) const ACCOUNTS: &str = "account/";

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Account {
    pub member: Member,
    /// Argon2id, as a PHC string.
    pub password_hash: String,
}

pub(super) async fn find(console: &Console, name: &str) -> Result<Option<Stored<Account>>> {
    Stored::get(console, &place(name)).await
}

/// The names of stored values are not sealed.
pub(super) fn place(name: &str) -> String {
    format!("{ACCOUNTS}{}", hash(&folded(name)))
}
