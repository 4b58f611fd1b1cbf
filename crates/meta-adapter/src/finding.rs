//! One line of `prusik doctor`.

use serde::Serialize;

use crate::{Account, Settings};

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub check: String,
    pub ok: bool,
    /// What was found and, when it is not ok, the remedy.
    pub detail: String,
}

impl Finding {
    pub fn new(check: &str, found: Result<String, String>) -> Self {
        Self { check: check.into(), ok: found.is_ok(), detail: found.unwrap_or_else(|remedy| remedy) }
    }

    /// Where there are several accounts, says which one it is about.
    pub fn about(self, account: &Account, settings: &Settings) -> Self {
        match settings.accounts.len() {
            1 => self,
            _ => Self { check: format!("{} {}", self.check, account.id), ..self },
        }
    }
}
