//! Who should own and who should store which partition. Every orchestrator works it out in the same way, by rendezvous
//! hashing, so that most partitions stay put when one comes or goes.

use std::collections::BTreeMap;

use prusik_conversation::{Millis, PARTITIONS, SHARED_PARTITION};
use prusik_partition::PartitionSet;
use serde::{Deserialize, Serialize};

/// Its owner and one that stands by.
const COPIES: usize = 2;

/// What an orchestrator tells the others of itself.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Presence {
    pub node: u64,
    pub started: Millis,
    pub owned: PartitionSet,
    pub held: PartitionSet,
    pub read: u64,
    pub leaving: bool,
    /// Its disk is full or hangs, or it is behind the journal.
    pub unable: bool,
    /// Tells the master key that it seals with from others.
    pub key: [u8; 8],
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Assignment {
    /// What this orchestrator owned when the assignment was made.
    pub owned: PartitionSet,
    /// What it should own. It stores all of these.
    pub ours: PartitionSet,
    /// Still owned by another that is alive, who will hand it over.
    pub occupied: PartitionSet,
    /// What it should store.
    pub wanted: PartitionSet,
    /// What it need not store, since those who should have it.
    pub spare: PartitionSet,
    /// What nobody who could own it stores.
    pub orphaned: PartitionSet,
    /// Every orchestrator that is alive has read the journal up to here.
    pub read_by_all: u64,
}

/// Written out, since every version of the program must agree on it.
fn rendezvous_hash(partition: u8, node: u64) -> u64 {
    let mix = |value: u64| (value ^ (value >> 31)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mix(mix(mix(node) ^ u64::from(partition)))
}

/// For each partition, its owner and then its standby. Each node gets a fair share of both.
fn targets(nodes: &[u64]) -> Vec<Vec<u64>> {
    let (mut targets, mut counts) = (vec![Vec::new(); PARTITIONS.into()], BTreeMap::<u64, usize>::new());
    let mut shared = Vec::new();
    for copy in 1..=COPIES.min(nodes.len()) {
        let share = (copy * usize::from(PARTITIONS)).div_ceil(nodes.len());
        for (partition, chosen) in (0..).zip(&mut targets) {
            let excess = |node: &u64| (counts.get(node).unwrap_or(&0) + 1).saturating_sub(share);
            let others = nodes.iter().filter(|node| !chosen.contains(*node));
            let best = others.min_by_key(|node| (excess(node), !rendezvous_hash(partition, **node))).copied();
            chosen.extend(best);
            best.into_iter().for_each(|node| *counts.entry(node).or_default() += 1);
        }
        if copy == 1 {
            let load = |node: &&u64| (counts.get(*node).copied(), rendezvous_hash(SHARED_PARTITION, **node));
            shared.extend(nodes.iter().min_by_key(load));
        }
    }
    targets.push(shared);
    targets
}

pub(crate) fn assign(us: &Presence, others: &[Presence]) -> Assignment {
    let all = || others.iter().chain([us]);
    // One that is unable counts as dead, unless there is nobody better.
    let any_able = all().any(|one| !one.leaving && !one.unable);
    let alive = || all().filter(move |one| !(one.unable && any_able));
    let staying = Vec::from_iter(alive().filter(|one| !one.leaving));
    let mut assignment = Assignment {
        owned: us.owned,
        occupied: alive().filter(|one| one.node != us.node).flat_map(|other| other.owned.iter()).collect(),
        read_by_all: alive().map(|one| one.read).min().unwrap_or(0),
        ..Assignment::default()
    };
    for (partition, targets) in (0..).zip(targets(&Vec::from_iter(staying.iter().map(|one| one.node)))) {
        let holders = || staying.iter().filter(move |one| one.held.contains(partition));
        // Until the one that should own it has loaded it, it stays where it is, or goes to whoever stores it.
        let fitness = |one: &&&Presence| {
            (targets.first() == Some(&one.node), one.owned.contains(partition), rendezvous_hash(partition, one.node))
        };
        let is_covered = !targets.is_empty() && targets.iter().all(|node| holders().any(|one| one.node == *node));
        match holders().max_by_key(fitness) {
            Some(owner) if owner.node == us.node => assignment.ours.insert(partition),
            Some(_) => {}
            None => assignment.orphaned.insert(partition),
        }
        match targets.contains(&us.node) {
            _ if partition == SHARED_PARTITION => {}
            true => assignment.wanted.insert(partition),
            // One that is leaving or unable is likely to come back, and to need it then.
            false if is_covered && staying.iter().any(|one| one.node == us.node) => assignment.spare.insert(partition),
            false => {}
        }
    }
    assignment
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cluster(seed: u64, size: u64) -> Vec<Presence> {
        let node = |index| Presence {
            node: rendezvous_hash(index as u8, seed),
            held: PartitionSet::SHARED,
            ..Default::default()
        };
        settle((0..size).map(node).collect())
    }

    fn assignments(nodes: &[Presence]) -> Vec<Assignment> {
        let others = |us: &Presence| Vec::from_iter(nodes.iter().copied().filter(|other| other.node != us.node));
        nodes.iter().map(|us| assign(us, &others(us))).collect()
    }

    fn settle(mut nodes: Vec<Presence>) -> Vec<Presence> {
        for _ in 0..4 {
            for (assignment, node) in assignments(&nodes).into_iter().zip(&mut nodes) {
                node.owned = assignment.ours.without(assignment.occupied);
                node.held = node.held.and(assignment.wanted).without(assignment.spare.without(node.owned));
            }
        }
        nodes
    }

    fn assert_one_owner_each(assignments: &[Assignment]) {
        let mut owned = Vec::from_iter(assignments.iter().flat_map(|assignment| assignment.ours.iter()));
        owned.sort();
        assert_eq!(owned, Vec::from_iter(PartitionSet::ALL.iter()));
    }

    #[test]
    fn each_partition_has_one_owner_and_a_standby_and_shares_are_fair() {
        for (seed, size) in (0..200).flat_map(|seed| (1..=6).map(move |size| (seed, size))) {
            let nodes = cluster(seed, size);
            assert_one_owner_each(&assignments(&nodes));
            for partition in 0..PARTITIONS {
                assert_eq!(nodes.iter().filter(|it| it.held.contains(partition)).count(), COPIES.min(size as usize));
            }
            for node in &nodes {
                assert!(node.owned.iter().count() <= 17_usize.div_ceil(size as usize), "seed {seed}, {size} nodes");
                assert!(
                    size < 4 || node.held.without(PartitionSet::SHARED).iter().count() <= 9,
                    "seed {seed}, {size} nodes"
                );
            }
        }
    }

    #[test]
    fn the_standbys_take_over_from_one_that_dies_leaves_or_is_unable() {
        for seed in 0..200 {
            let mut nodes = cluster(seed, 4);
            assert_one_owner_each(&assignments(&nodes[1..]));
            for (leaving, unable) in [(true, false), (false, true)] {
                (nodes[0].leaving, nodes[0].unable) = (leaving, unable);
                let assigned = assignments(&nodes);
                assert_one_owner_each(&assigned[1..]);
                assert!(assigned[0].ours.is_empty() && assigned[0].spare.is_empty());
                assert_eq!(assigned[1].occupied.within(nodes[0].owned).is_empty(), unable);
            }
        }
    }

    #[test]
    fn a_newcomer_owns_nothing_before_it_has_loaded_it_and_nothing_is_dropped_too_soon() {
        let mut nodes = cluster(1, 3);
        nodes.push(Presence { node: 7, held: PartitionSet::SHARED, ..Presence::default() });
        let assigned = assignments(&nodes);
        assert_one_owner_each(&assigned);
        assert!(assigned[3].ours.without(PartitionSet::SHARED).is_empty() && !assigned[3].wanted.is_empty());
        assert!(assigned.iter().all(|one| one.spare.within(assigned[3].wanted).is_empty()));
    }

    #[test]
    fn the_last_one_keeps_its_partitions_while_it_is_unable_and_none_when_it_leaves() {
        let alone = cluster(1, 1)[0];
        assert_eq!(assign(&Presence { unable: true, ..alone }, &[]).ours, PartitionSet::ALL);
        assert!(assign(&Presence { leaving: true, ..alone }, &[]).ours.is_empty());
    }
}
