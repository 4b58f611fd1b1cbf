//! Typed values on the orchestrator's shelf.

use prusik_bus::messages::{ReadKept, SwapKept};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::Console;
use crate::error::{Error, Result};

/// A value as it was read, so that it is replaced only if nobody has changed it since.
pub(super) struct Kept<T> {
    pub value: T,
    name: String,
    raw: Value,
}

impl<T: DeserializeOwned> Kept<T> {
    pub async fn all(console: &Console, prefix: &str) -> Result<Vec<Self>> {
        let entries = console.bus.request(&ReadKept { prefix: prefix.into() }).await?;
        let read = |(name, raw): (String, Value)| {
            Ok(Self { value: T::deserialize(&raw).map_err(Error::internal)?, name, raw })
        };
        entries.into_iter().map(read).collect()
    }

    pub async fn get(console: &Console, name: &str) -> Result<Option<Self>> {
        Ok(Self::all(console, name).await?.into_iter().find(|kept| kept.name == name))
    }
}

impl<T> Kept<T> {
    /// Of several callers at once, exactly one gets `true`.
    pub async fn remove(&self, console: &Console) -> Result<bool> {
        let swap = SwapKept { name: self.name.clone(), expected: Some(self.raw.clone()), value: None };
        Ok(console.bus.request(&swap).await?)
    }
}

pub(super) async fn put<T: Serialize>(
    console: &Console,
    name: String,
    before: Option<Kept<T>>,
    value: &T,
) -> Result<()> {
    let swap = SwapKept { name, expected: before.map(|kept| kept.raw), value: Some(json!(value)) };
    let swapped = console.bus.request(&swap).await?;
    swapped.then_some(()).ok_or_else(|| Error::refused("someone else changed this at the same moment. Try again"))
}
