//! Typed values that the orchestrator stores.

use prusik_messages::{CompareAndSwap, ReadValues};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::Console;
use crate::error::{Error, Result};

/// A value as it was read, so that it is replaced only if nobody has changed it since.
pub(super) struct Stored<T> {
    pub value: T,
    pub name: String,
    raw: Value,
}

impl<T: DeserializeOwned> Stored<T> {
    pub async fn all(console: &Console, prefix: &str) -> Result<Vec<Self>> {
        let entries = console.bus.request(&ReadValues { prefix: prefix.into() }).await?;
        let read = |(name, raw): (String, Value)| {
            Ok(Self { value: T::deserialize(&raw).map_err(Error::internal)?, name, raw })
        };
        entries.into_iter().map(read).collect()
    }

    pub async fn get(console: &Console, name: &str) -> Result<Option<Self>> {
        Ok(Self::all(console, name).await?.into_iter().find(|stored| stored.name == name))
    }
}

impl<T> Stored<T> {
    /// Of several callers at once, exactly one gets `true`.
    pub async fn remove(&self, console: &Console) -> Result<bool> {
        let swap = CompareAndSwap { name: self.name.clone(), expected: Some(self.raw.clone()), value: None };
        Ok(console.bus.request(&swap).await?)
    }
}

pub(super) async fn put<T: Serialize>(
    console: &Console,
    name: String,
    before: Option<Stored<T>>,
    value: &T,
) -> Result<()> {
    let swap = CompareAndSwap { name, expected: before.map(|stored| stored.raw), value: Some(json!(value)) };
    let swapped = console.bus.request(&swap).await?;
    swapped.then_some(()).ok_or_else(|| Error::refused("someone else changed this at the same moment. Try again"))
}
