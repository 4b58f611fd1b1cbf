use std::collections::BTreeSet;
use std::sync::Arc;

use prusik_conversation::{ConversationId, Input, Record};
use prusik_identity::SealingKey;

use crate::{Alert, Backup, Change, Error, Store, Table, encode};

fn master() -> SealingKey {
    SealingKey::from_bytes([7; 32])
}

fn id(number: u64) -> ConversationId {
    ConversationId::new(&number.to_string(), number << 4)
}

/// One commit that adds a conversation with a file, replaces a value, and may erase an earlier conversation.
fn churn(store: &Store, number: u64) {
    let mut transaction = store.begin();
    let key = transaction.new_key(&id(number));
    let reason = (0..(number % 5) * 60).map(|_| SealingKey::generate().to_base64()).collect();
    let (input, events) = (Input::Skipped { reason }, Vec::new());
    let record = Record { seq: 1, at: 1, seed: 5.into(), workspace: "v".into(), rules: 1, input, events, trace: None };
    transaction.append(&key, &record).unwrap();
    transaction.put_media(key.seal_media("m1", &[number as u8; 3000]));
    transaction.insert(Table::Tokens, &(number % 7).to_string(), &number).unwrap();
    if number % 3 == 2 {
        transaction.destroy_records(&id(number / 2)).unwrap();
    }
    transaction.commit().unwrap();
}

fn content(store: &Store) -> BTreeSet<Vec<u8>> {
    let mut all = BTreeSet::new();
    let dumped = store.dump(|change| {
        if !matches!(&change, Change::Put(place, _) if place.ends_with(b"restored-at")) {
            all.insert(encode(&change)?);
        }
        Ok::<_, Error>(())
    });
    dumped.map(|()| all).unwrap()
}

#[test]
fn a_backup_made_between_commits_is_the_store_as_of_its_end() {
    let folder = tempfile::tempdir().unwrap();
    let store = Arc::new(Store::open(&folder.path().join("old"), master()).unwrap());
    (0..150).for_each(|number| churn(&store, number));
    let (mut backup, mut file, mut number) = (Backup::begin(store.clone(), 9).unwrap(), Vec::new(), 150);
    while !backup.is_made() {
        churn(&store, number);
        number += 1;
        file.extend(backup.read(40_000).unwrap());
    }
    let expected = content(&store);
    churn(&store, number);
    file.extend(backup.read(usize::MAX).unwrap());
    assert!(number > 160, "too few commits fell inside the backup");

    let (path, new) = (folder.path().join("backup"), folder.path().join("new"));
    std::fs::write(&path, file).unwrap();
    assert_eq!(Store::restore(&path, &new, master(), 10).unwrap().backed_up_at, 9);
    assert!(content(&Store::open(&new, master()).unwrap()) == expected);
}

#[test]
fn a_restore_drops_owed_webhooks_and_one_that_was_cut_off_is_not_served() {
    let folder = tempfile::tempdir().unwrap();
    let store = Arc::new(Store::open(&folder.path().join("old"), master()).unwrap());
    let mut transaction = store.begin();
    let alert = Alert { at: 1, conversation: id(1), seq: 1, kind: "model.down".into(), after_restore: false };
    transaction.queue_alert(&alert).unwrap();
    transaction.commit().unwrap();
    let (path, new) = (folder.path().join("backup"), folder.path().join("new"));
    std::fs::write(&path, Backup::begin(store.clone(), 9).unwrap().read(usize::MAX).unwrap()).unwrap();
    assert_eq!(Store::restore(&path, &new, master(), 10).unwrap().dropped_webhooks, 1);
    assert_eq!(Store::open(&new, master()).unwrap().alerts().count(), 0);

    std::fs::write(new.join(crate::restore::UNDER_WAY), "").unwrap();
    assert!(matches!(Store::open(&new, master()), Err(Error::HalfRestored(_))));
}
