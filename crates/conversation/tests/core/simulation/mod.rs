//! The production core and reply checks under a fake clock, bus and disk.
//!
//! One seed picks the visitors, staff, a hostile model, the channels and the faults. Once the script is over the
//! faults stop, and every conversation must settle. `PRUSIK_SIMULATION_SEEDS=10000` runs more seeds than the quick
//! set, and `PRUSIK_SIMULATION_SEED=7` runs one and prints each decision.

mod backend;
mod channel;
mod engine;
mod people;
mod standing;
mod witness;
mod world;

use std::collections::BTreeSet;
use std::panic::catch_unwind;

const QUICK_SEEDS: u64 = 100;
/// Seeds past the quick set that have found a bug.
const KEPT_SEEDS: [u64; 7] = [189, 550, 1031, 2373, 4948, 7680, 8572];
const FAILURES_MAX: usize = 10;

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|value| value.parse().unwrap_or_else(|_| panic!("{name} must be a whole number")))
}

/// The conversations of one seed's world, each with its workspace.
pub fn conversations(seed: u64) -> Vec<(&'static prusik_workspace::Workspace, Vec<prusik_conversation::Record>)> {
    let (engine, _) = world::World::new(seed, false).run();
    (0..engine.live.len()).map(|index| (engine.workspace, engine.records(index))).collect()
}

#[test]
fn the_promises_hold_under_faults() {
    let only = setting("PRUSIK_SIMULATION_SEED");
    let seeds = only.map_or(0..setting("PRUSIK_SIMULATION_SEEDS").unwrap_or(QUICK_SEEDS), |seed| seed..seed + 1);
    let (mut reached, mut failed) = (BTreeSet::new(), Vec::new());
    for seed in seeds.clone().chain(KEPT_SEEDS.into_iter().filter(|seed| only.is_none() && !seeds.contains(seed))) {
        match catch_unwind(|| world::World::new(seed, only.is_some()).run().1) {
            Ok(marks) => reached.extend(marks),
            Err(_) => failed.push(seed),
        }
        if failed.len() == FAILURES_MAX {
            break;
        }
    }
    assert!(failed.is_empty(), "seeds {failed:?} failed. Run one alone with PRUSIK_SIMULATION_SEED={}", failed[0]);
    // A simulation that never gets to the hard cases proves nothing.
    let missed: Vec<_> = witness::HARD_CASES.iter().filter(|case| !reached.contains(*case)).collect();
    assert!(missed.is_empty() || seeds.end - seeds.start < QUICK_SEEDS, "no seed reached {missed:?}");
}
