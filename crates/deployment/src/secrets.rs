//! The tools' secrets: sealed at rest, outside every event, and never given back out.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use prusik_conversation::Env;
use prusik_messages::{SecretName, SecretSource, SetSecret};
use prusik_store::{Edit, Error, Store, Table, Transaction};
use prusik_workspace::placeholder::{self, Placeholder};
use prusik_workspace::{Effect, Tool};
use secrecy::SecretString;

type Values = BTreeMap<String, SecretString>;

const LIVE: &str = "live/";
const TESTS: &str = "tests/";

pub struct Secrets {
    store: Arc<Store>,
    environment: Values,
    merged: RwLock<Merged>,
}

#[derive(Default)]
struct Merged {
    stored: BTreeSet<String>,
    with_test_value: BTreeSet<String>,
    live: Arc<Values>,
    preview: Arc<Values>,
}

impl Secrets {
    pub(crate) fn load(store: Arc<Store>, environment: Values) -> Result<Self, Error> {
        let secrets = Self { store, environment, merged: RwLock::default() };
        secrets.reload().map(|()| secrets)
    }

    pub fn reload(&self) -> Result<(), Error> {
        let mut merged = self.merged.write().unwrap_or_else(PoisonError::into_inner);
        let read = |prefix: &str| -> Result<Values, Error> {
            let named = |(name, value): (String, String)| (name[prefix.len()..].to_owned(), value.into());
            self.store.table(Table::Secrets, prefix).map(|entry| entry.map(named)).collect()
        };
        let (stored, tests) = (read(LIVE)?, read(TESTS)?);
        let live: Values = self.environment.clone().into_iter().chain(stored.clone()).collect();
        *merged = Merged {
            stored: stored.into_keys().collect(),
            with_test_value: tests.keys().cloned().collect(),
            preview: Arc::new(live.clone().into_iter().chain(tests).collect()),
            live: Arc::new(live),
        };
        Ok(())
    }

    fn merged(&self) -> RwLockReadGuard<'_, Merged> {
        self.merged.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// The test values, if they keep this tool away from the live backend. If not, what to do about it.
    ///
    /// Either the tool's address comes from secrets, which lead to a sandbox, or it is fixed, and its keys do.
    pub fn sandboxed(&self, tool: &Tool) -> Result<Arc<Values>, String> {
        let in_url = placeholder::scan(tool.http().map_or("", |http| &http.request.base_url)).into_iter().filter_map(
            |(_, found)| match found {
                Placeholder::Env(name) => Some(name.to_owned()),
                _ => None,
            },
        );
        let mut deciding: BTreeSet<String> = in_url.collect();
        let is_fixed = deciding.is_empty();
        if is_fixed {
            deciding.extend(tool.secret_names());
        }
        let merged = self.merged();
        match deciding.difference(&merged.with_test_value).next() {
            Some(name) if is_fixed => Err(format!(
                "Its address is fixed, so a write in preview goes to the live server. If that server has keys that \
                 change nothing real, set one with `prusik secrets set {name} --tests`. If not, take the address from \
                 a secret, and give that a test value"
            )),
            Some(name) => Err(format!("Point it at a sandbox with `prusik secrets set {name} --tests`")),
            None if deciding.is_empty() => {
                Err("Take its base URL from a secret, and give that a value with `prusik secrets set --tests`".into())
            }
            None => Ok(merged.preview.clone()),
        }
    }

    /// The values for a call. Outside live, a write that could reach the live backend is refused, with the remedy.
    pub fn for_call(&self, env: Env, tool: &Tool) -> Result<Arc<Values>, String> {
        match (env, tool.policy.effect) {
            (Env::Live, _) => Ok(self.live()),
            (Env::Preview, Effect::Read) => Ok(self.merged().preview.clone()),
            (Env::Preview, Effect::Write) => self.sandboxed(tool).map_err(|remedy| {
                format!("{} is a write and has no test secrets, so it was refused. {remedy}", tool.name)
            }),
        }
    }

    pub fn live(&self) -> Arc<Values> {
        self.merged().live.clone()
    }

    /// Those of a call that has been made, whatever has become of its test values since.
    pub fn to_mask(&self, env: Env) -> Arc<Values> {
        if env == Env::Live { self.live() } else { self.merged().preview.clone() }
    }

    pub fn has(&self, name: &str) -> bool {
        self.merged().live.contains_key(name)
    }

    pub fn names(&self, used: &BTreeSet<String>) -> Vec<SecretName> {
        let merged = self.merged();
        let names: BTreeSet<&String> = merged.preview.keys().chain(used).collect();
        let describe = |name: &String| SecretName {
            name: name.clone(),
            source: match (merged.stored.contains(name), self.environment.contains_key(name)) {
                (true, _) => SecretSource::Stored,
                (false, true) => SecretSource::Environment,
                (false, false) => SecretSource::Missing,
            },
            tests: merged.with_test_value.contains(name),
            used: used.contains(name),
        };
        names.into_iter().map(describe).collect()
    }
}

/// Says whether it had a value before.
pub struct StoreSecret(pub SetSecret);

impl Edit for StoreSecret {
    type Reply = bool;

    fn apply(self, transaction: &mut Transaction<'_>) -> Result<bool, Error> {
        let Self(SetSecret { name, value, tests }) = self;
        let name = format!("{}{name}", if tests { TESTS } else { LIVE });
        let existed = transaction.value::<String>(Table::Secrets, &name)?.is_some();
        match value {
            Some(value) => transaction.insert(Table::Secrets, &name, &value)?,
            None => transaction.remove(Table::Secrets, &name),
        }
        Ok(existed)
    }
}
