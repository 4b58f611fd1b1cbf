//! Sees one command through: starts it, collects its output, measures it, and stops it with all that it started.

use std::io::{self, ErrorKind, PipeReader, Read};
use std::os::unix::fs::MetadataExt;
use std::process::Child;
use std::time::{Duration, Instant};
use std::{fs, thread};

use crate::folder::{FOLDER_DEPTH_MAX, Folders, Usage};
use crate::transcript::Transcript;
use crate::{Limits, Ran, files, launch, processes};

const START_TIME_MAX: Duration = Duration::from_secs(20);
const STOP_TIME_MAX: Duration = Duration::from_secs(20);
const READ_PAUSE: Duration = Duration::from_millis(4);
const MEASURE_PAUSE: Duration = Duration::from_millis(50);
const PIPE_BYTES: usize = 64 * 1024;
/// What a shell exits with when its child wrote past the limit on a file's size.
const FILE_TOO_LARGE: i32 = 128 + libc::SIGXFSZ;

pub(crate) fn run(
    folders: &Folders,
    command: &str,
    limits: &Limits,
    cancelled: &dyn Fn() -> bool,
) -> Result<Ran, String> {
    if cancelled() {
        return Err("The command was cancelled before it started. Send it again if it is still wanted.".into());
    }
    let (before, device) = prepare(folders)
        .map_err(|error| format!("The work folder cannot be used: {error}. Check the data folder's disk and owner."))?;
    // Folders that are over a limit must still be open to a command that tidies them, but no file may grow.
    let file_bytes = if before.bytes > limits.disk_bytes || before.too_deep { 0 } else { limits.disk_bytes };
    let (child, pipe) = launch::start(folders, command, limits, file_bytes)
        .map_err(|error| launch::cannot_start(&error.to_string()))?;
    let mut running = Running { child, first: None };
    let mut watch =
        Watch { folders, limits, before, device, pipe, transcript: Transcript::new(limits.output_kept_bytes) };
    watch.until_ready().map_err(|error| launch::cannot_start(&error.to_string()))?;
    running.first = processes::children(running.child.id()).first().copied();

    let ending = watch.until_end(&mut running, cancelled);
    drop(running);
    let (status, stopped) = match ending {
        Ok(Ending::Exited(Some(FILE_TOO_LARGE))) => (Some(FILE_TOO_LARGE), Some(watch.disk_limit())),
        Ok(Ending::Exited(status)) => (status, watch.past_disk(0).unwrap_or_else(|error| Some(unmeasured(&error)))),
        Ok(Ending::Stopped(limit)) => (None, Some(limit)),
        Err(error) => (None, Some(unmeasured(&error))),
    };
    while matches!(watch.read(), Ok(1..)) {}
    // The command has run, so a folder that cannot be listed must not turn its result into an error.
    let files = files::list_output(folders).unwrap_or_default().into_iter().map(|(path, _)| path).collect();
    Ok(Ran { status, output: watch.transcript.into_text(), stopped, files })
}

fn prepare(folders: &Folders) -> io::Result<(Usage, u64)> {
    folders.create()?;
    Ok((folders.usage(u64::MAX)?, fs::metadata(&folders.work)?.dev()))
}

fn unmeasured(error: &io::Error) -> String {
    format!("The command's use of the machine could not be measured: {error}. Leave folders readable, and try again.")
}

enum Ending {
    Exited(Option<i32>),
    Stopped(String),
}

/// Dropping it ends the sandbox, and waits until nothing in it runs.
struct Running {
    child: Child,
    first: Option<u32>,
}

impl Drop for Running {
    fn drop(&mut self) {
        // Bubblewrap ends by itself only after process 1. Killing it kills process 1, a moment later.
        if matches!(self.child.try_wait(), Ok(Some(_))) || self.child.kill().and_then(|()| self.child.wait()).is_err() {
            return;
        }
        let since = Instant::now();
        while self.first.is_some_and(processes::is_alive) && since.elapsed() < STOP_TIME_MAX {
            thread::sleep(READ_PAUSE);
        }
    }
}

struct Watch<'a> {
    folders: &'a Folders,
    limits: &'a Limits,
    before: Usage,
    device: u64,
    pipe: PipeReader,
    transcript: Transcript,
}

impl Watch<'_> {
    /// Cancelling waits for this: killed any earlier, bubblewrap could leave its child behind.
    fn until_ready(&mut self) -> io::Result<()> {
        fs::metadata("/proc/thread-self/children")
            .map_err(|_| io::Error::other("/proc lists no process's children"))?;
        let since = Instant::now();
        let (mut complaint, mut byte) = (Vec::new(), [0]);
        while since.elapsed() < START_TIME_MAX && complaint.len() < PIPE_BYTES {
            match self.pipe.read(&mut byte) {
                Ok(0) => return Err(io::Error::other(String::from_utf8_lossy(&complaint))),
                Ok(_) if byte == [launch::READY] => return Ok(()),
                Ok(_) => complaint.extend(byte),
                Err(error) if error.kind() == ErrorKind::WouldBlock => thread::sleep(READ_PAUSE),
                Err(error) => return Err(error),
            }
        }
        Err(io::Error::other("bubblewrap did not answer"))
    }

    fn until_end(&mut self, running: &mut Running, cancelled: &dyn Fn() -> bool) -> io::Result<Ending> {
        let (since, mut measured) = (Instant::now(), Instant::now());
        let Limits { time, output_bytes, .. } = *self.limits;
        loop {
            let read = self.read()?;
            let limit = if let Some(status) = running.child.try_wait()? {
                return Ok(Ending::Exited(status.code()));
            } else if cancelled() {
                Some("The command was cancelled. Send it again if it is still wanted.".into())
            } else if since.elapsed() > time {
                Some(format!("The command passed the time limit of {time:?}. Do the work in smaller steps."))
            } else if self.transcript.total_bytes > output_bytes {
                Some(format!("The command passed the output limit of {}. Print less.", size(output_bytes)))
            } else if measured.elapsed() > MEASURE_PAUSE {
                let limit = self.measure(running.first)?;
                measured = Instant::now();
                limit
            } else {
                None
            };
            if let Some(limit) = limit {
                return Ok(Ending::Stopped(limit));
            }
            if read == 0 {
                thread::sleep(READ_PAUSE);
            }
        }
    }

    fn read(&mut self) -> io::Result<usize> {
        let mut buffer = [0; PIPE_BYTES];
        let read = match self.pipe.read(&mut buffer) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => 0,
            read => read?,
        };
        self.transcript.push(&buffer[..read]);
        Ok(read)
    }

    fn measure(&self, first: Option<u32>) -> io::Result<Option<String>> {
        let held = first.map(|first| processes::held(first, self.device)).unwrap_or_default();
        let Limits { processes, memory_bytes, .. } = *self.limits;
        if held.tasks > processes {
            return Ok(Some(format!("The command passed the limit of {processes} processes. Start fewer at once.")));
        }
        if held.memory_bytes > memory_bytes {
            let limit = size(memory_bytes);
            return Ok(Some(format!("The command passed the memory limit of {limit}. Work on smaller pieces.")));
        }
        self.past_disk(held.deleted_bytes)
    }

    fn past_disk(&self, deleted_bytes: u64) -> io::Result<Option<String>> {
        let ceiling = self.limits.disk_bytes.max(self.before.bytes);
        let usage = self.folders.usage(ceiling)?;
        if usage.too_deep && !self.before.too_deep {
            return Ok(Some(format!(
                "The command passed the limit of {FOLDER_DEPTH_MAX} nested folders. Delete them."
            )));
        }
        Ok((usage.bytes.saturating_add(deleted_bytes) > ceiling).then(|| self.disk_limit()))
    }

    fn disk_limit(&self) -> String {
        format!("The command passed the disk limit of {}. Delete some files first.", size(self.limits.disk_bytes))
    }
}

fn size(bytes: u64) -> String {
    format!("{} MiB", bytes as f64 / (1024.0 * 1024.0))
}
