//! One copy of a value for as long as anyone holds it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

/// Entries whose values are gone are swept out when this many have been added.
const SWEEP_EVERY: usize = 4096;

pub struct Pool<K, V>(Mutex<Entries<K, V>>);

struct Entries<K, V> {
    values: BTreeMap<K, Weak<V>>,
    sweep_at: usize,
}

impl<K: Ord, V> Pool<K, V> {
    pub const fn empty() -> Self {
        Self(Mutex::new(Entries { values: BTreeMap::new(), sweep_at: SWEEP_EVERY }))
    }

    pub fn get(&self, key: &K) -> Option<Arc<V>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).values.get(key)?.upgrade()
    }

    /// `make` runs with no lock held, so two threads may both run it. They get the same value all the same.
    pub fn get_or_make(&self, key: K, make: impl FnOnce() -> V) -> Arc<V> {
        if let Some(held) = self.get(&key) {
            return held;
        }
        let made = Arc::new(make());
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(held) = entries.values.get(&key).and_then(Weak::upgrade) {
            return held;
        }
        if entries.values.len() >= entries.sweep_at {
            entries.values.retain(|_, value| value.strong_count() > 0);
            entries.sweep_at = entries.values.len() + SWEEP_EVERY;
        }
        entries.values.insert(key, Arc::downgrade(&made));
        made
    }
}
