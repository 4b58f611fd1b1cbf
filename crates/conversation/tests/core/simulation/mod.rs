//! The production partitions, core, reply checks and delivery decisions, under a fake clock, bus and disk.
//!
//! One seed picks the visitors, staff, a hostile model, the channels and the faults. Once the script is over the
//! faults stop, and every conversation must settle. `PRUSIK_SIMULATION_SEEDS=10000` runs more seeds than the quick
//! set, and `PRUSIK_SIMULATION_SEED=7` runs one and prints each decision.

mod backend;
mod channel;
mod disk;
mod engine;
mod people;
mod routes;
mod rules;
mod standing;
mod witness;
mod world;

use std::collections::BTreeSet;
use std::panic::catch_unwind;
use std::sync::{Arc, Mutex};

use prusik_conversation::Record;
use prusik_workspace::Workspace;

const QUICK_SEEDS: u64 = 100;
/// Seeds past the quick set that have found a bug.
const KEPT_SEEDS: [u64; 3] = [147, 461, 617];
const FAILURES_MAX: usize = 20;

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|value| value.parse().unwrap_or_else(|_| panic!("{name} must be a whole number")))
}

/// The conversations of one seed's world, each with its workspace.
pub fn conversations(seed: u64) -> Vec<(Arc<Workspace>, Vec<Record>)> {
    let (engine::Engine { workspace, disk, .. }, _) = world::World::new(seed, false).run();
    let openings = disk.records.iter().filter(|(_, record)| record.seq == 1);
    openings.map(|(id, _)| (workspace.clone(), disk.records_of(id))).collect()
}

#[test]
fn the_promises_hold_under_faults() {
    let only = setting("PRUSIK_SIMULATION_SEED");
    let seeds = only.map_or(0..setting("PRUSIK_SIMULATION_SEEDS").unwrap_or(QUICK_SEEDS), |seed| seed..seed + 1);
    let kept = KEPT_SEEDS.into_iter().filter(|seed| only.is_none() && !seeds.contains(seed));
    let (queue, results) = (Mutex::new(seeds.clone().chain(kept)), Mutex::new((BTreeSet::new(), Vec::new())));
    let next = || queue.lock().unwrap().next().filter(|_| results.lock().unwrap().1.len() < FAILURES_MAX);
    let work = || {
        while let Some(seed) = next() {
            match catch_unwind(|| world::World::new(seed, only.is_some()).run().1) {
                Ok(marks) => results.lock().unwrap().0.extend(marks),
                Err(_) => results.lock().unwrap().1.push(seed),
            }
        }
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
    let (reached, failed) = results.into_inner().unwrap();
    assert!(failed.is_empty(), "seeds {failed:?} failed. Run one alone with PRUSIK_SIMULATION_SEED={}", failed[0]);
    // A simulation that never gets to the hard cases proves nothing.
    let missed: Vec<_> = witness::HARD_CASES.iter().filter(|case| !reached.contains(*case)).collect();
    assert!(missed.is_empty() || seeds.end - seeds.start < QUICK_SEEDS, "no seed reached {missed:?}");
}
