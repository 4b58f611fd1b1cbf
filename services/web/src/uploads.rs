//! How much a visitor and an address may upload: at once, which costs memory, and in a day, which costs disk.

use std::hash::Hash;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use lru::LruCache;
use prusik_http::{Code, Share, Shares, Spent};

use crate::Options;
use crate::chat::UPLOAD_BODY_BYTES_MAX;
use crate::error::Error;
use crate::limiter::KEYS_MAX;

/// In files of the largest size. A smaller one takes less of the room.
const VISITOR_AT_ONCE_MAX: usize = 2;
const ADDRESS_AT_ONCE_MAX: usize = 4;
const AT_ONCE_MAX: usize = 16;
const ROOM_BYTES_MIN: usize = 1024 * 1024;
const CROWDED_WAIT: Duration = Duration::from_secs(2);
/// A file takes a block of the disk, however small it is.
const CHARGED_BYTES_MIN: u64 = 4096;
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

pub(crate) struct Uploads {
    visitor_room: Arc<Shares<String>>,
    address_room: Arc<Shares<IpAddr>>,
    visitor_quota: Quota<String>,
    address_quota: Quota<IpAddr>,
}

impl Uploads {
    pub fn new(options: &Options) -> Self {
        let address_files = if options.by_address { ADDRESS_AT_ONCE_MAX } else { AT_ONCE_MAX };
        Self {
            visitor_room: Shares::new(VISITOR_AT_ONCE_MAX * UPLOAD_BODY_BYTES_MAX, usize::MAX),
            address_room: Shares::new(address_files * UPLOAD_BODY_BYTES_MAX, AT_ONCE_MAX * UPLOAD_BODY_BYTES_MAX),
            visitor_quota: Quota::new(options.visitor_upload_mb),
            address_quota: Quota::new(options.address_upload_mb),
        }
    }

    /// Room in memory for a file on its way, in either direction.
    pub fn room(&self, alias: &str, address: IpAddr, bytes: usize) -> Result<(Share<String>, Share<IpAddr>), Error> {
        let refusal = |who: &str, spent| match spent {
            Spent::Share => {
                Error::too_many(format!("This {who} has too many files on their way. Wait for one."), CROWDED_WAIT)
            }
            Spent::All => Error::unavailable("Too many files are on their way."),
        };
        let bytes = bytes.clamp(ROOM_BYTES_MIN, UPLOAD_BODY_BYTES_MAX);
        let visitors = self.visitor_room.take(alias.into(), bytes).map_err(|spent| refusal("visitor", spent))?;
        Ok((visitors, self.address_room.take(address, bytes).map_err(|spent| refusal("address", spent))?))
    }

    pub fn charge(&self, alias: &str, address: IpAddr, bytes: usize) -> Result<(), Error> {
        let refusal = |who: &str, max: u64, wait| {
            let error = format!("One {who} may upload {} MiB a day. Send text, or send the file later.", max >> 20);
            Error::too_many(error, wait).coded(Code::UploadQuota)
        };
        let (visitors, addresses, now) = (&self.visitor_quota, &self.address_quota, Instant::now());
        visitors.charge(alias.into(), bytes, now).map_err(|wait| refusal("visitor", visitors.bytes_max, wait))?;
        addresses.charge(address, bytes, now).map_err(|wait| {
            visitors.refund(&alias.into(), bytes);
            refusal("address", addresses.bytes_max, wait)
        })
    }

    /// For a file that was certainly not kept.
    pub fn refund(&self, alias: &str, address: IpAddr, bytes: usize) {
        self.visitor_quota.refund(&alias.into(), bytes);
        self.address_quota.refund(&address, bytes);
    }
}

struct Quota<K> {
    /// 0 allows everything.
    bytes_max: u64,
    /// The bytes so far, and when they stop counting.
    used: Mutex<LruCache<K, (u64, Instant)>>,
}

impl<K: Hash + Eq> Quota<K> {
    fn new(mebibytes: u32) -> Self {
        Self { bytes_max: u64::from(mebibytes) << 20, used: Mutex::new(LruCache::new(KEYS_MAX)) }
    }

    /// The error is how long to wait.
    fn charge(&self, key: K, bytes: usize, now: Instant) -> Result<(), Duration> {
        let mut all = self.used();
        let (used, until) = all.get_or_insert_mut(key, || (0, now));
        if *until <= now {
            (*used, *until) = (0, now + DAY);
        }
        let after = *used + CHARGED_BYTES_MIN.max(bytes as u64);
        if self.bytes_max > 0 && after > self.bytes_max {
            return Err(*until - now);
        }
        *used = after;
        Ok(())
    }

    fn refund(&self, key: &K, bytes: usize) {
        if let Some((used, _)) = self.used().get_mut(key) {
            *used = used.saturating_sub(CHARGED_BYTES_MIN.max(bytes as u64));
        }
    }

    fn used(&self) -> MutexGuard<'_, LruCache<K, (u64, Instant)>> {
        self.used.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quota_returns_a_day_after_its_first_file() {
        let (quota, start) = (Quota::new(1), Instant::now());
        assert_eq!(quota.charge("ana", 1 << 20, start), Ok(()));
        assert_eq!(quota.charge("ana", 1, start + DAY / 4), Err(DAY / 4 * 3));
        assert_eq!(quota.charge("ana", 1 << 20, start + DAY), Ok(()));
    }
}
