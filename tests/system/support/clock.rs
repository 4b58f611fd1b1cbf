//! A shifted clock for child processes, through libfaketime.

use std::process::Command;
use std::sync::LazyLock;

const TRIES: usize = 100;

/// A process that is killed leaves libfaketime's semaphore behind, named after its id. The library copes with that,
/// but the `faketime` command fails if it is given the same id, so it is run until it gets another.
static LIBRARY: LazyLock<String> = LazyLock::new(|| {
    let ask = |_| Command::new("faketime").args(["-m", "-f", "+0d", "printenv", "LD_PRELOAD"]).output();
    let mut answers = (0..TRIES).map(ask).map(|answer| answer.expect("faketime on PATH. Run scripts/install-tools"));
    let answer = answers.find(|answer| answer.status.success());
    let answer = answer.expect("faketime to run. Delete the files that it left in /dev/shm");
    String::from_utf8_lossy(&answer.stdout).trim().into()
});

/// The environment of a process whose clock is this many seconds ahead.
pub fn shifted_clock(seconds: i64) -> [(String, String); 3] {
    let shift = format!("{seconds:+}");
    [("LD_PRELOAD", LIBRARY.as_str()), ("FAKETIME", &shift), ("FAKETIME_DONT_FAKE_MONOTONIC", "1")]
        .map(|(name, value)| (name.into(), value.into()))
}
