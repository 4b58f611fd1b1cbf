//! Orders the steps of a test without sleeping.

use tokio::sync::watch;

/// Closed until opened, and then open for good. Clones are the same gate.
#[derive(Debug, Clone, Default)]
pub struct Gate(watch::Sender<bool>);

impl Gate {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn open(&self) {
        self.0.send_replace(true);
    }

    pub async fn wait(&self) {
        // The wait cannot fail, because `self` holds a sender.
        let _ = self.0.subscribe().wait_for(|open| *open).await;
    }
}
