use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound;

use fastrand::Rng;
use prusik_identity::SealingKey;

use crate::entries::Entries;
use crate::{Change, Store, Table};

type Model = BTreeMap<Vec<u8>, Vec<u8>>;

fn place(rng: &mut Rng) -> Vec<u8> {
    [b'z'].into_iter().chain((0..rng.usize(..4)).map(|_| [0, 1, 2, 255][rng.usize(..4)])).collect()
}

/// Takes from either end at random.
fn assert_gives(mut entries: Entries, model: &Model, is_within: impl Fn(&Vec<u8>) -> bool, rng: &mut Rng) {
    let mut expected = VecDeque::from_iter(model.iter().filter(|(place, _)| is_within(place)));
    loop {
        let (found, wanted) = if rng.bool() {
            (entries.next(), expected.pop_front())
        } else {
            (entries.next_back(), expected.pop_back())
        };
        let found = found.map(Result::unwrap).map(|(place, value)| (place.to_vec(), value.to_vec()));
        assert!(found.as_ref().map(|(place, value)| (place, value)) == wanted);
        if wanted.is_none() {
            return;
        }
    }
}

#[test]
fn reads_give_the_latest_writes_across_checkpoints_and_restarts() {
    let (folder, mut rng, mut model) = (tempfile::tempdir().unwrap(), Rng::with_seed(4), Model::new());
    let open = || Store::open(folder.path(), SealingKey::from_bytes([7; 32])).unwrap();
    let mut store = open();
    for round in 0..1200 {
        let mut changes = Vec::new();
        for _ in 0..rng.usize(1..5) {
            let (place, value) = (place(&mut rng), vec![rng.u8(..); rng.usize(..4000)]);
            if rng.bool() {
                changes.push(Change::put(place.clone(), value.clone()));
                model.insert(place, value);
            } else {
                model.remove(&place);
                changes.push(Change::Delete(place.into()));
            }
        }
        if round % 97 == 0 {
            // More than the write-ahead log holds.
            changes.extend((0..200).map(|number| Change::put([b'y', number], [number; 3000])));
        }
        store.apply(changes).unwrap();
        if round % 290 == 289 {
            drop(store);
            store = open();
        }
        let (one, other) = (place(&mut rng), place(&mut rng));
        assert_eq!(store.db.get(&one).unwrap().as_deref(), model.get(&one).map(Vec::as_slice));
        assert_gives(store.db.scan_prefix(&one), &model, |place| place.starts_with(&one), &mut rng);
        let (low, high) = ((&one).min(&other), (&one).max(&other));
        assert_gives(store.db.range::<&Vec<u8>>(low..=high), &model, |place| (low..=high).contains(&place), &mut rng);
        let after = store.db.range::<&Vec<u8>>((Bound::Excluded(low), Bound::Unbounded));
        assert_gives(after, &model, |place| place > low, &mut rng);
    }
}

#[test]
fn the_write_ahead_log_keeps_its_size_and_most_commits_leave_sled_alone() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path(), SealingKey::from_bytes([7; 32])).unwrap();
    let before = store.writer().tally.checkpoint;
    (0..1000_u32).for_each(|number| store.apply(vec![Change::put(format!("z{number}"), [1; 1000])]).unwrap());
    assert_eq!(store.writer().tally.checkpoint - before, 2);
    assert_eq!(folder.path().join("log/wal").metadata().unwrap().len(), 512 * 1024);
}

#[test]
fn a_reader_never_sees_half_of_the_commit_that_makes_a_checkpoint() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path(), SealingKey::from_bytes([7; 32])).unwrap();
    let place = |number: u64| [&b"z"[..], &number.to_be_bytes()].concat();
    store.apply(vec![Change::put(place(0), [])]).unwrap();
    std::thread::scope(|scope| {
        let writing = scope.spawn(|| {
            for number in 1..=20 {
                let mut changes = vec![Change::Delete(place(number - 1).into()), Change::put(place(number), [])];
                changes.extend((0..number % 2 * 200).map(|other| Change::put([b'y', other as u8], [0; 3000])));
                store.apply(changes).unwrap();
            }
        });
        while !writing.is_finished() {
            for number in 0..20 {
                let [new, old] = [number + 1, number].map(|number| store.db.get(place(number)).unwrap().is_some());
                assert!(!(new && old), "entry {number} outlived the commit that deleted it");
            }
        }
    });
}

#[test]
fn a_value_that_is_replaced_during_a_scan_is_not_called_damaged() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path(), SealingKey::from_bytes([7; 32])).unwrap();
    let mut transaction = store.begin();
    ["a", "b"].into_iter().for_each(|name| transaction.insert(Table::Flags, name, &1).unwrap());
    transaction.commit().unwrap();
    let scan = store.table::<u8>(Table::Flags, "");
    transaction.remove(Table::Flags, "a");
    transaction.insert(Table::Flags, "b", &2).unwrap();
    transaction.commit().unwrap();
    assert_eq!(Vec::from_iter(scan.map(Result::unwrap)), [("b".into(), 2)]);
}
