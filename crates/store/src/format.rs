//! The names and first bytes that several parts of a data folder share.

/// Of a data folder, a backup and a journal.
pub const FORMAT: u8 = 2;
/// The first byte of every sealed value. Records are never rewritten, so it does not follow the format.
pub(crate) const SEALED: u8 = 1;
/// The second byte says whether the value is in sled or in `large`.
pub(crate) const INLINE: u8 = 0;
pub(crate) const LARGE: u8 = 1;

/// The write-ahead log, in `log/`.
pub(crate) const WAL_FILE: &str = "wal";
/// Says what was found while serving, which the quick look of a start could miss.
pub(crate) const DAMAGE_FILE: &str = "damage";
/// Where the damaged files go.
pub(crate) const SET_ASIDE: &str = "damaged";

/// The offset and length in `large`, if the value was set aside.
pub(crate) fn large_extent(stored: &[u8]) -> Option<(u64, u64)> {
    match stored.strip_prefix(&[SEALED, LARGE])?.as_chunks().0 {
        [offset, length] => Some((u64::from_be_bytes(*offset), u64::from_be_bytes(*length))),
        _ => None,
    }
}
