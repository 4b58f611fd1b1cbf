//! A child that serves, and what Linux says it has used.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

/// The unit of the times in `/proc`, which does not depend on the kernel's own tick.
const TICKS_PER_SECOND: f64 = 100.0;
const START_MAX: Duration = Duration::from_secs(600);
const LOG_LINES_SHOWN_MAX: usize = 10;
pub const POLL: Duration = Duration::from_millis(5);

pub struct Process {
    child: Child,
    log: PathBuf,
}

impl Process {
    pub fn spawn(command: &mut Command, log: PathBuf) -> Result<Self> {
        let file = File::create(&log)?;
        let child = command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file).spawn();
        let child = child.with_context(|| format!("{:?} cannot start. Install it", command.get_program()))?;
        Ok(Self { child, log })
    }

    /// Waits for a line that holds `marker`, and gives the rest of it.
    pub async fn announced(&mut self, marker: &str) -> Result<String> {
        let began = Instant::now();
        loop {
            let log = fs::read_to_string(&self.log)?;
            if let Some((rest, _)) = log.split_once(marker).and_then(|(_, rest)| rest.split_once('\n')) {
                return Ok(rest.trim().into());
            }
            let hopeful = self.child.try_wait()?.is_none() && began.elapsed() < START_MAX;
            ensure!(hopeful, "a process did not start:\n{}", self.last_lines());
            tokio::time::sleep(POLL).await;
        }
    }

    pub fn last_lines(&self) -> String {
        let log = fs::read_to_string(&self.log).unwrap_or_default();
        let earlier = log.lines().count().saturating_sub(LOG_LINES_SHOWN_MAX);
        log.split_inclusive('\n').skip(earlier).collect()
    }

    /// User and system time, of all threads.
    pub fn cpu_seconds(&self) -> Result<f64> {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.child.id()))?;
        let (_, after_name) = stat.rsplit_once(')').context("/proc is not as on Linux")?;
        let ticks = after_name.split_whitespace().skip(11).take(2).map(str::parse::<f64>);
        Ok(ticks.sum::<Result<f64, _>>()? / TICKS_PER_SECOND)
    }

    /// A field of its status, such as `VmRSS:`.
    pub fn mib(&self, field: &str) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let kib = status.split_once(field).and_then(|(_, rest)| rest.split_whitespace().next());
        Ok(kib.context("/proc gives no such memory")?.parse::<f64>()? / 1024.0)
    }
}

/// Dropping is `kill -9`.
impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}
