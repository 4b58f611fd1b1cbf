use prusik_conversation::{Channel, ConversationId};
use prusik_identity::SealingKey;

use crate::{Error, MasterKey, Store, Table};

/// More than one step of the resealing takes.
const KEYS: u64 = 2100;

fn whatsapp() -> Channel {
    Channel::parse("whatsapp").unwrap()
}

fn id(number: u64) -> ConversationId {
    ConversationId::new("p0000000000000001", number)
}

fn fill(store: &Store) -> Vec<u8> {
    let (mut transaction, large) =
        (store.begin(), Vec::from_iter((0..300).flat_map(|_| prusik_identity::random::<32>())));
    (0..KEYS).for_each(|number| drop(transaction.new_key(&id(number))));
    transaction.set_alias(whatsapp(), "447700900123", "p0000000000000001").unwrap();
    transaction.insert(Table::Secrets, "large", &large).unwrap();
    transaction.insert(Table::Tokens, "erasable", &"a token").unwrap();
    transaction.commit().unwrap();
    large
}

fn assert_whole(store: &Store, large: &[u8]) {
    let transaction = store.begin();
    assert!((0..KEYS).all(|number| transaction.conversation_key(&id(number)).unwrap().is_some()));
    assert_eq!(transaction.contact_of(whatsapp(), "447700900123").unwrap().unwrap(), "p0000000000000001");
    assert_eq!(transaction.value::<Vec<u8>>(Table::Secrets, "large").unwrap().unwrap(), large);
    assert_eq!(transaction.value::<String>(Table::Tokens, "erasable").unwrap().unwrap(), "a token");
}

#[test]
fn after_each_rotation_only_the_new_key_opens_the_folder_and_its_keys() {
    let (folder, mut key) = (tempfile::tempdir().unwrap(), SealingKey::generate());
    let large = fill(&Store::open(folder.path(), key.clone()).unwrap());
    for _ in 0..2 {
        let both = MasterKey::from(key.clone()).renewed();
        assert!(matches!(Store::open(folder.path(), both.current().clone()), Err(Error::WrongMasterKey)));
        drop(Store::open(folder.path(), both.clone()).unwrap());

        assert!(matches!(Store::open(folder.path(), key.clone()), Err(Error::WrongMasterKey)));
        let file = std::fs::read(folder.path().join("keys")).unwrap();
        assert!(file.chunks(60).all(|sealed| key.open(id(7).as_str().as_bytes(), sealed).is_none()));
        key = both.current().clone();
        assert_whole(&Store::open(folder.path(), key.clone()).unwrap(), &large);
    }
}

#[test]
fn what_a_former_key_sealed_is_resealed_as_it_is_stored() {
    let ([from, to], old) = ([(); 2].map(|()| tempfile::tempdir().unwrap()), SealingKey::generate());
    let (source, both) = (Store::open(from.path(), old.clone()).unwrap(), MasterKey::from(old).renewed());
    let (large, mut changes) = (fill(&source), Vec::new());
    let keep = |change| {
        changes.push(change);
        Ok::<_, Error>(())
    };
    source.dump(keep).unwrap();

    let copy = Store::open(to.path(), both.clone()).unwrap();
    copy.adopt_hashing_key(source.hashing_key()).and_then(|()| copy.apply(changes)).unwrap();
    drop(copy);
    assert_whole(&Store::open(to.path(), both.current().clone()).unwrap(), &large);
}
