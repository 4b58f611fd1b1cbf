//! An owner stores its commits before it reads the entries that precede them in the journal. Two partitions can write
//! one shared place, such as an alias, and every orchestrator must end up with the journal's last word on it.

use std::collections::HashMap;

use prusik_conversation::SHARED_PARTITION;
use prusik_store::Change;

/// The shared places that entries past the read position have written, each with the latest such entry.
#[derive(Default)]
pub(crate) struct Ahead(HashMap<Vec<u8>, u64>);

impl Ahead {
    /// Drops those changes of an entry that a later one has overwritten, and notes the others.
    pub fn sift(&mut self, seq: u64, changes: &mut Vec<Change>) {
        changes.retain(|change| match change {
            Change::Put(place, _) | Change::Delete(place) if change.partition() == SHARED_PARTITION => {
                let latest = self.0.entry(place.to_vec()).or_default();
                *latest = seq.max(*latest);
                *latest == seq
            }
            _ => true,
        });
    }

    pub fn forget_up_to(&mut self, read: u64) {
        self.0.retain(|_, seq| *seq > read);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_that_is_stored_late_does_not_overwrite_a_later_one() {
        let put = |place: &str| Change::Put(place.as_bytes().to_vec().into(), Default::default());
        let (mut ahead, mut ours, mut theirs) = (Ahead::default(), vec![put("a1")], vec![put("a1"), put("a2")]);
        ahead.sift(8, &mut ours);
        ahead.forget_up_to(6);
        ahead.sift(7, &mut theirs);
        assert_eq!((&ours[..], &theirs[..]), (&[put("a1")][..], &[put("a2")][..]));
        ahead.sift(9, &mut ours);
        assert_eq!(ours, [put("a1")]);
    }
}
