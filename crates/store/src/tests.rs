use std::os::unix::fs::MetadataExt;
use std::path::Path;

use prusik_conversation::{Channel, ConversationId, Event, Input, Marks, Record};
use prusik_identity::SealingKey;

use crate::change::Staged;
use crate::open::FORMAT_KEY;
use crate::{Error, FORMAT, Listed, Store, Table};

const DAY_MS: i64 = 24 * 60 * 60 * 1000;

fn master() -> SealingKey {
    SealingKey::from_bytes([7; 32])
}

fn record(seq: u64, text: &str) -> Record {
    let (input, events) = (Input::Skipped { reason: text.into() }, vec![Event::Skipped { reason: text.into() }]);
    Record { seq, at: 1, seed: 5.into(), workspace: "v".into(), rules: 1, input, events, trace: None }
}

fn write(store: &Store, records: &[Record]) -> ConversationId {
    let id = ConversationId::new("contact", 1 << 40);
    let mut transaction = store.begin();
    let key = transaction.new_key(&id);
    for record in records {
        transaction.append(&key, record).unwrap();
        transaction.commit().unwrap();
    }
    id
}

fn incompressible(bytes: usize) -> String {
    (0..bytes / 44).map(|_| SealingKey::generate().to_base64()).collect()
}

fn every_byte(folder: &Path) -> Vec<u8> {
    let read = |path: std::path::PathBuf| if path.is_dir() { every_byte(&path) } else { std::fs::read(path).unwrap() };
    std::fs::read_dir(folder).unwrap().flat_map(|entry| read(entry.unwrap().path())).collect()
}

/// sled lets go of its lock from a background thread.
fn reopen(folder: &Path, key: SealingKey) -> Result<Store, Error> {
    while std::fs::File::open(folder.join("log/db")).unwrap().try_lock().is_err() {
        std::thread::yield_now();
    }
    Store::open(folder, key)
}

#[test]
fn records_of_any_size_come_back_after_reopening_and_never_reach_sleds_unsynced_blobs() {
    let folder = tempfile::tempdir().unwrap();
    let sizes = [100, 3_900, 300_000].into_iter().cycle();
    let records: Vec<_> = (1..=60).zip(sizes).map(|(seq, size)| record(seq, &incompressible(size))).collect();
    let id = write(&Store::open(folder.path(), master()).unwrap(), &records);

    assert_eq!(reopen(folder.path(), master()).unwrap().read(&id).unwrap().unwrap().1, records);
    assert_eq!(std::fs::read_dir(folder.path().join("log/blobs")).unwrap().count(), 0);
}

#[test]
fn an_erasure_gives_back_the_space_of_keys_and_large_values_and_harms_no_neighbour() {
    let folder = tempfile::tempdir().unwrap();
    let (store, records) = (Store::open(folder.path(), master()).unwrap(), [record(1, &incompressible(6000))]);
    let ids = Vec::from_iter((0..1000).map(|number| ConversationId::new("contact", number << 4)));
    let mut transaction = store.begin();
    for id in &ids {
        let key = transaction.new_key(id);
        transaction.append(&key, &records[0]).unwrap();
    }
    transaction.commit().unwrap();
    let blocks = || ["keys", "large"].map(|name| folder.path().join(name).metadata().unwrap().blocks());
    let before = blocks();
    for (_, id) in ids.iter().enumerate().filter(|(number, _)| number % 400 != 1) {
        transaction.destroy_records(id).unwrap();
    }
    transaction.commit().unwrap();

    assert!(blocks()[0] * 3 < before[0] && blocks()[1] * 50 < before[1], "{before:?}, then {:?}", blocks());
    drop(transaction);
    drop(store);
    let store = reopen(folder.path(), master()).unwrap();
    [1, 401, 801].iter().for_each(|number| assert_eq!(store.read(&ids[*number]).unwrap().unwrap().1, records));
}

#[test]
fn nothing_on_disk_is_readable() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path(), master()).unwrap();
    let id = write(&store, &[record(1, "marmalade")]);
    let mut transaction = store.begin();
    transaction.put_media(store.read(&id).unwrap().unwrap().0.seal_media("1-0", b"marmalade"));
    transaction.insert(Table::Tokens, "p1/x", &"marmalade").unwrap();
    transaction.insert(Table::Secrets, "KEY", &"marmalade").unwrap();
    transaction.set_alias(Channel::new("whatsapp"), "marmalade", "p1").unwrap();
    transaction.note_seen(Channel::new("whatsapp"), "marmalade", 20 * DAY_MS);
    transaction.commit().unwrap();

    assert!(!every_byte(folder.path()).windows(9).any(|window| window == b"marmalade"));
}

#[test]
fn a_text_that_input_and_event_share_is_stored_once() {
    let folder = tempfile::tempdir().unwrap();
    write(&Store::open(folder.path(), master()).unwrap(), &[record(1, &incompressible(20_000))]);
    assert!((15_000..21_000).contains(&folder.path().join("large").metadata().unwrap().len()));
}

#[test]
fn a_missing_record_is_reported_by_number() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path(), master()).unwrap();
    let id = write(&store, &[record(1, "a"), record(3, "c")]);
    assert!(store.read(&id).err().unwrap().to_string().contains("event 2 of conversation"));
}

#[test]
fn a_second_process_a_wrong_key_and_a_newer_format_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path(), master()).unwrap();
    assert!(matches!(Store::open(folder.path(), master()), Err(Error::Locked(_))));
    drop(store);
    assert!(matches!(reopen(folder.path(), SealingKey::generate()), Err(Error::WrongMasterKey)));

    let store = reopen(folder.path(), master()).unwrap();
    store.db.checkpoint(&Staged([(FORMAT_KEY.into(), Some(vec![FORMAT + 1]))].into())).unwrap();
    drop(store);
    assert!(matches!(reopen(folder.path(), master()), Err(Error::Newer(3))));
}

#[test]
fn a_record_of_a_later_release_is_not_called_damaged() {
    #[derive(serde::Serialize)]
    struct Later {
        seq: u64,
        kind: &'static str,
    }
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path(), master()).unwrap();
    let id = write(&store, &[record(1, "first")]);
    let (key, _) = store.read(&id).unwrap().unwrap();
    let (mut transaction, place) = (store.begin(), [crate::records::prefix(&id), 2_u64.to_be_bytes().into()].concat());
    let packed = crate::transaction::pack(&key.key, &place, &Later { seq: 2, kind: "unheard_of" }).unwrap();
    transaction.put(place, packed);
    transaction.commit().unwrap();
    assert!(matches!(store.read(&id), Err(Error::NewerRecord(_))));
}

#[test]
fn a_duplicate_is_known_for_eight_days_and_forgotten_later() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path(), master()).unwrap();
    let (mut transaction, start) = (store.begin(), 80 * DAY_MS - 1);
    assert!(!transaction.has_seen(Channel::new("whatsapp"), "m", start).unwrap());
    transaction.note_seen(Channel::new("whatsapp"), "m", start);
    assert!(transaction.has_seen(Channel::new("whatsapp"), "m", start).unwrap());
    transaction.commit().unwrap();

    assert_eq!(transaction.forget_old_duplicates(start + 8 * DAY_MS, 10).unwrap(), 0);
    assert!(transaction.has_seen(Channel::new("whatsapp"), "m", start + 8 * DAY_MS).unwrap());
    assert_eq!(transaction.forget_old_duplicates(start + 16 * DAY_MS, 10).unwrap(), 1);
}

#[test]
fn a_conversation_is_listed_once_with_its_marks_until_it_is_erased() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path(), master()).unwrap();
    let listed = |active_at: i64, channel, blocked| {
        let (env, handoff, unanswered, approvals, error, closed, needs_person) = Default::default();
        let marks =
            Marks { active_at, channel, env, handoff, unanswered, approvals, blocked, error, closed, needs_person };
        Listed { conversation: ConversationId::new("p1", (active_at as u64) << 8), contact: "p1".into(), marks }
    };
    let all = [
        listed(3, Channel::new("web"), true),
        listed(2, Channel::new("whatsapp"), false),
        listed(1, Channel::new("web"), true),
    ];
    let mut transaction = store.begin();
    all.iter().for_each(|listed| transaction.relist(listed, None).unwrap());
    transaction.commit().unwrap();

    assert_eq!(store.listing(0, None).map(Result::unwrap).collect::<Vec<_>>(), all);
    assert_eq!(store.listing(2, Some(all[0].rank())).map(Result::unwrap).collect::<Vec<_>>(), all[1..2]);

    let later = Listed { marks: Marks { active_at: 9, blocked: false, ..all[2].marks }, ..all[2].clone() };
    transaction.relist(&later, Some(all[2].marks)).unwrap();
    // As it was listed before its block.
    transaction.erase_conversation(&listed(3, Channel::new("web"), false)).unwrap();
    transaction.commit().unwrap();
    assert_eq!(store.listing(0, None).map(Result::unwrap).collect::<Vec<_>>(), [later, all[1].clone()]);
    assert_eq!(store.db.scan_prefix(b"l").count(), 2);
}
