//! Free disk space that visitors' files may not use, so that text, and erasing, go on when they have taken the rest.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

const RESERVE_BYTES_DEFAULT: u64 = 1 << 30;
/// A small disk keeps one part in this many instead.
const SMALL_DISK_PARTS: u64 = 5;

pub(crate) struct Reserve {
    bytes: Option<u64>,
    /// Claimed by files that may not be on the disk yet.
    coming_bytes: AtomicU64,
}

/// Keep it until the file is written.
pub(crate) struct Claim<'a>(&'a Reserve, u64);

impl Reserve {
    pub fn from_settings(get: &dyn Fn(&str) -> Option<String>) -> Result<Self, String> {
        let mebibytes = get("PRUSIK_DISK_RESERVE_MB").map(|text| text.parse::<u32>()).transpose();
        let mebibytes = mebibytes.map_err(|_| "PRUSIK_DISK_RESERVE_MB must be a whole number of MiB, such as 1024")?;
        Ok(Self { bytes: mebibytes.map(|count| u64::from(count) << 20), coming_bytes: AtomicU64::new(0) })
    }

    /// Gives nothing if a file of this size in `folder` would eat into the reserve.
    pub fn claim(&self, folder: &Path, bytes: usize) -> Option<Claim<'_>> {
        let claim = Claim(self, bytes as u64);
        let coming = self.coming_bytes.fetch_add(claim.1, Ordering::Relaxed) + claim.1;
        // Some file systems cannot say, or give a size of nothing.
        let Some(disk) = rustix::fs::statvfs(folder).ok().filter(|disk| disk.f_blocks > 0) else { return Some(claim) };
        let [free, size] = [disk.f_bavail, disk.f_blocks].map(|blocks| blocks.saturating_mul(disk.f_frsize));
        let reserve = self.bytes.unwrap_or(RESERVE_BYTES_DEFAULT.min(size / SMALL_DISK_PARTS));
        if free < reserve + coming {
            tracing::warn!(
                free_mb = free >> 20,
                "a file was refused, as the disk is down to PRUSIK_DISK_RESERVE_MB. Free some space, or add more"
            );
            return None;
        }
        Some(claim)
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.0.coming_bytes.fetch_sub(self.1, Ordering::Relaxed);
    }
}
