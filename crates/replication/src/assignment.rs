//! Who should own which partition. Every orchestrator works it out in the same way, by rendezvous hashing.

use std::collections::BTreeMap;
use std::time::Instant;

use prusik_partition::PartitionSet;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Announcement {
    pub node: u64,
    pub owned: PartitionSet,
    pub leaving: bool,
    pub behind: bool,
}

/// Each node's latest announcement, and when it came.
pub(crate) type Heard = BTreeMap<u64, (Announcement, Instant)>;

#[derive(Debug, PartialEq)]
pub struct Assignment {
    pub ours: PartitionSet,
    /// Still owned by another that is alive, who will hand it over.
    pub occupied: PartitionSet,
}

/// Written out, since every version of the program must agree on it.
fn rendezvous_hash(partition: u8, node: u64) -> u64 {
    let mix = |value: u64| (value ^ (value >> 31)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mix(mix(mix(node) ^ u64::from(partition)))
}

pub(crate) fn assign(node: u64, heard: &Heard) -> Assignment {
    let all = heard.values().map(|(announcement, _)| announcement);
    // One that is behind counts as dead, unless there is nobody better.
    let any_able = all.clone().any(|other| !other.leaving && !other.behind);
    let alive = all.filter(|other| !(other.behind && any_able));
    let staying: Vec<u64> = alive.clone().filter(|other| !other.leaving).map(|other| other.node).collect();
    // Each partition goes to the node with the highest hash among those with room, so that most stay put when one comes or goes.
    let share = PartitionSet::ALL.iter().count().div_ceil(staying.len().max(1));
    let mut room: BTreeMap<u64, usize> = staying.into_iter().map(|node| (node, share)).collect();
    let mut owner = |partition: u8| {
        let open = room.iter_mut().filter(|(_, room)| **room > 0);
        let (owner, room) = open.max_by_key(|(node, _)| rendezvous_hash(partition, **node))?;
        *room -= 1;
        Some(*owner)
    };
    let others = alive.filter(|other| other.node != node);
    Assignment {
        ours: PartitionSet::ALL.iter().filter(|partition| owner(*partition) == Some(node)).collect(),
        occupied: others.flat_map(|other| other.owned.iter()).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn heard(nodes: &[(u64, PartitionSet, bool)]) -> Heard {
        nodes
            .iter()
            .map(|&(node, owned, leaving)| {
                (node, (Announcement { node, owned, leaving, behind: false }, Instant::now()))
            })
            .collect()
    }

    #[test]
    fn every_partition_goes_to_exactly_one_that_stays() {
        let none = PartitionSet::default();
        let all = heard(&[(7, none, false), (3, PartitionSet::ALL, true), (9, none, false)]);
        let (seven, nine) = (assign(7, &all), assign(9, &all));
        assert_eq!(PartitionSet::ALL.without(seven.ours), nine.ours);
        assert!(matches!(seven.ours.iter().count(), 8 | 9));
        assert_eq!(seven.occupied, PartitionSet::ALL);
        assert_eq!(assign(3, &all), Assignment { ours: none, occupied: none });
    }

    #[test]
    fn one_that_is_behind_loses_its_share_unless_all_are() {
        let mut all = heard(&[(1, PartitionSet::ALL, false), (2, PartitionSet::default(), false)]);
        all.entry(1).and_modify(|(first, _)| first.behind = true);
        assert_eq!(assign(2, &all), Assignment { ours: PartitionSet::ALL, occupied: PartitionSet::default() });
        all.entry(2).and_modify(|(second, _)| second.behind = true);
        assert!(!assign(1, &all).ours.is_empty());
    }

    #[test]
    fn the_last_one_to_leave_keeps_nothing() {
        assert_eq!(assign(1, &heard(&[(1, PartitionSet::ALL, true)])).ours, PartitionSet::default());
    }
}
