//! A child that serves, and ends with the test.

use std::fs::File;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};

use super::eventually;

pub struct Process {
    child: Child,
    log: PathBuf,
    /// What earlier runs left in the log.
    earlier_bytes: usize,
}

impl Process {
    /// Its output is appended to `log`.
    pub fn spawn(mut command: Command, log: PathBuf) -> std::io::Result<Self> {
        let file = File::options().create(true).append(true).open(&log)?;
        let earlier_bytes = file.metadata()?.len() as usize;
        let child = command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file).spawn()?;
        Ok(Self { child, log, earlier_bytes })
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).expect("the log")[self.earlier_bytes..]).into_owned()
    }

    /// Waits for a line that holds `marker`, and gives the rest of it. Gives the log if the process ends first.
    pub async fn announced(&mut self, marker: &str) -> Result<String, String> {
        eventually(&format!("{marker:?} in {}", self.log.display()), async || {
            let (ended, log) = (self.status().is_some(), self.log());
            let rest = log.split_once(marker).and_then(|(_, rest)| rest.split_once('\n'));
            rest.map(|(rest, _)| Ok(rest.trim().into())).or_else(|| ended.then(|| Err(log.clone())))
        })
        .await
    }

    /// Sends SIGTERM, and waits for the end.
    pub async fn terminate(mut self) -> ExitStatus {
        let signal = Command::new("sh").args(["-c", "kill -TERM \"$0\"", &self.child.id().to_string()]).status();
        assert!(signal.expect("a shell").success(), "the process had ended:\n{}", self.log());
        eventually("the process to end", async || self.status()).await
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().expect("the child's status")
    }
}

/// Dropping is `kill -9`.
impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
