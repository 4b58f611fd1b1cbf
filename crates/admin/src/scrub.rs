//! Reading the whole store in the background, to find damage in what nobody asks for.

use std::sync::Arc;
use std::time::{Duration, Instant};

use prusik_store::{Check, Error, Store};

const PERIOD: Duration = Duration::from_secs(24 * 60 * 60);
const RETRY_PAUSE: Duration = Duration::from_secs(60);
/// It rests this many times as long as it reads.
const REST: u32 = 4;
const WORK_AT_ONCE: Duration = Duration::from_millis(2);

/// Damage to the log itself stops the commit thread. Any other harms only what it belongs to.
pub(crate) async fn scrub(store: Arc<Store>) {
    let mut pause = if store.was_checked() { PERIOD } else { Duration::ZERO };
    loop {
        tokio::time::sleep(pause).await;
        let store = store.clone();
        let reading = tokio::task::spawn_blocking(move || {
            let (mut check, mut rested) = (Check::default(), Instant::now());
            while check.step(&store)? {
                if rested.elapsed() >= WORK_AT_ONCE {
                    std::thread::sleep(rested.elapsed() * REST);
                    rested = Instant::now();
                }
            }
            Ok::<_, Error>(())
        });
        pause = match reading.await {
            Ok(Ok(())) => PERIOD,
            Ok(Err(error)) if error.passes() => RETRY_PAUSE,
            Ok(Err(error)) => {
                tracing::error!(%error, "the check of the data folder failed");
                PERIOD
            }
            Err(error) => return error.try_into_panic().map_or((), |panic| std::panic::resume_unwind(panic)),
        };
    }
}
