//! What one command may use.

use std::time::Duration;

const MIB: u64 = 1024 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// From the command's start, not counting its wait for a turn.
    pub time: Duration,
    /// For each process, and for all of them together.
    pub memory_bytes: u64,
    /// Processes and threads at once.
    pub processes: u64,
    /// The work and output folders together. A file, folder or link counts as 4 KiB at least.
    pub disk_bytes: u64,
    /// For each of `/tmp` and `/dev/shm`, which live in memory.
    pub temporary_bytes: u64,
    /// How much of the output is returned.
    pub output_kept_bytes: usize,
    /// A command that prints more is stopped.
    pub output_bytes: u64,
    /// Across all owners. Further commands wait.
    pub commands_at_once: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            time: Duration::from_secs(60),
            memory_bytes: 512 * MIB,
            processes: 64,
            disk_bytes: 256 * MIB,
            temporary_bytes: 64 * MIB,
            output_kept_bytes: 16 * 1024,
            output_bytes: 8 * MIB,
            commands_at_once: 4,
        }
    }
}
