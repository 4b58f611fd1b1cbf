//! The parts without which a process is useless. When one fails the process ends, so that it is started again.

use std::panic::AssertUnwindSafe;
use std::sync::LazyLock;

use futures::FutureExt;
use tokio::sync::watch;

static FAILURE: LazyLock<watch::Sender<Option<String>>> = LazyLock::new(watch::Sender::default);

/// The first reason stands.
pub fn fail(reason: String) {
    FAILURE.send_if_modified(|failure| failure.is_none() && failure.replace(reason).is_none());
}

/// Waits for the reason why the process must end.
pub async fn failure() -> String {
    let mut failures = FAILURE.subscribe();
    failures.wait_for(Option::is_some).await.ok().and_then(|failure| failure.clone()).unwrap_or_default()
}

/// A panic in `work` is a failure. Its end is not.
pub async fn guard(what: &'static str, work: impl Future<Output = ()>) {
    if AssertUnwindSafe(work).catch_unwind().await.is_err() {
        fail(format!("{what} has crashed. Start Prusik again, and report the panic in its log"));
    }
}

pub fn spawn(what: &'static str, work: impl Future<Output = ()> + Send + 'static) {
    tokio::spawn(guard(what, work));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panic_is_a_failure_and_an_end_is_not() {
        guard("the first", async {}).await;
        spawn("the second", async { panic!("scripted") });
        assert!(failure().await.starts_with("the second has crashed"));
    }
}
