//! What a sandbox's processes hold, read from the host's `/proc`.
//!
//! A process may end between any two reads, so one that cannot be read counts for nothing.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::folder;

#[derive(Default)]
pub(crate) struct Held {
    pub tasks: u64,
    pub memory_bytes: u64,
    /// Deleted files that are still open take up disk, and no folder shows them.
    pub deleted_bytes: u64,
}

/// Sums over everything below `first`, the sandbox's process 1, which adopts every orphan.
pub(crate) fn held(first: u32, disk_device: u64) -> Held {
    let mut held = Held::default();
    let mut deleted = BTreeMap::new();
    let mut waiting = children(first);
    while let Some(process) = waiting.pop() {
        let tasks: Vec<_> = entries(format!("/proc/{process}/task")).collect();
        held.tasks += tasks.len() as u64;
        // Threads share memory and files, but one that has ended shows neither.
        if let Some((task, bytes)) = tasks.iter().find_map(|task| Some((task, memory_bytes(task)?))) {
            held.memory_bytes += bytes;
            let files = entries(task.join("fd")).filter_map(|file| fs::metadata(file).ok());
            let files = files.filter(|file| file.nlink() == 0 && file.dev() == disk_device);
            deleted.extend(files.map(|file| (file.ino(), folder::charge(file.len(), file.blocks()))));
        }
        waiting.extend(children(process));
    }
    held.deleted_bytes = deleted.values().sum();
    held
}

pub(crate) fn children(process: u32) -> Vec<u32> {
    let lists =
        entries(format!("/proc/{process}/task")).filter_map(|task| fs::read_to_string(task.join("children")).ok());
    lists.collect::<String>().split_whitespace().filter_map(|child| child.parse().ok()).collect()
}

/// Process 1 of a namespace becomes a zombie only when all the others are gone.
pub(crate) fn is_alive(process: u32) -> bool {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).unwrap_or_default();
    stat.rsplit_once(") ").is_some_and(|(_, rest)| !rest.starts_with(['Z', 'X']))
}

fn memory_bytes(task: &Path) -> Option<u64> {
    // A process chooses its own name, which need not be UTF-8.
    let status = String::from_utf8_lossy(&fs::read(task.join("status")).ok()?).into_owned();
    let kibibytes = |field| {
        let value = status.lines().find_map(|line| line.strip_prefix(field))?;
        value.split_whitespace().next()?.parse::<u64>().ok()
    };
    ["RssAnon:", "RssShmem:", "VmSwap:", "VmPTE:"].into_iter().map(|field| Some(kibibytes(field)? * 1024)).sum()
}

fn entries(folder: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
