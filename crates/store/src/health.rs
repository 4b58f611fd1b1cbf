//! Turning sled's panics into errors, and remembering that it has failed or lost something.

use std::cell::Cell;
use std::io::ErrorKind;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Once, OnceLock};

use crate::Error;

#[derive(Default)]
pub(crate) struct Health {
    /// After one failed write, sled fails until it is reopened.
    pub failed: AtomicBool,
    pub damage: OnceLock<String>,
}

thread_local!(static IN_SLED: Cell<bool> = const { Cell::new(false) });

impl Health {
    pub fn watch<T>(&self, work: impl FnOnce() -> sled::Result<T>) -> Result<T, Error> {
        IN_SLED.set(true);
        let result = panic::catch_unwind(AssertUnwindSafe(work));
        IN_SLED.set(false);
        let cause = match result {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(sled::Error::Io(error))) if error.kind() != ErrorKind::UnexpectedEof => {
                self.failed.store(true, Ordering::Relaxed);
                return Err(error.into());
            }
            Ok(Err(error)) => error.to_string(),
            Err(panic) => {
                let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
                text.unwrap_or("sled gave up").chars().take(120).collect()
            }
        };
        Err(Error::Broken(self.damage.get_or_init(|| format!("a part of `log/db` cannot be read ({cause})")).clone()))
    }
}

/// A panic of sled's is reported as damage, and not printed as a crash too.
pub(crate) fn keep_sled_quiet() {
    static HOOKED: Once = Once::new();
    HOOKED.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IN_SLED.get() {
                usual(panic);
            }
        }));
    });
}
