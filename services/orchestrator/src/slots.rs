//! Bounds on concurrency. Waiters are served in order, and a conversation asks the model one thing at a time, so
//! nobody is starved. Each tool has slots of its own, so a slow one holds up no other.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const MODEL_CALLS_DEFAULT: u32 = 10_000;
const BUSY_CONVERSATIONS_DEFAULT: u32 = 30_000;
const CALLS_PER_TOOL_DEFAULT: u32 = 256;

pub(crate) struct Slots {
    model: Arc<Semaphore>,
    per_tool: usize,
    /// With this many conversations waiting on something, new inputs are turned away.
    pub conversations: usize,
    tools: Mutex<HashMap<String, Arc<Semaphore>>>,
}

impl Slots {
    pub fn from_settings(get: &dyn Fn(&str) -> Option<String>) -> Result<Self, String> {
        let count = |name: &str, default: u32| {
            let count = get(name).map_or(Some(default), |text| text.parse().ok()).filter(|count| *count > 0);
            count
                .map(|count| count as usize)
                .ok_or_else(|| format!("{name} must be a whole number above 0, such as {default}"))
        };
        Ok(Self {
            model: Arc::new(Semaphore::new(count("PRUSIK_MODEL_CONCURRENCY", MODEL_CALLS_DEFAULT)?)),
            per_tool: count("PRUSIK_TOOL_CONCURRENCY", CALLS_PER_TOOL_DEFAULT)?,
            conversations: count("PRUSIK_BUSY_MAX", BUSY_CONVERSATIONS_DEFAULT)?,
            tools: Mutex::default(),
        })
    }

    pub async fn model(&self) -> Option<OwnedSemaphorePermit> {
        self.model.clone().acquire_owned().await.ok()
    }

    pub async fn tool(&self, name: &str) -> Option<OwnedSemaphorePermit> {
        let slots = {
            let mut tools = self.tools.lock().unwrap_or_else(PoisonError::into_inner);
            tools.entry(name.into()).or_insert_with(|| Arc::new(Semaphore::new(self.per_tool))).clone()
        };
        slots.acquire_owned().await.ok()
    }
}
