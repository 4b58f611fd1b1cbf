//! The journal's entries, and appending them.

use futures::{StreamExt, TryStreamExt, stream};
use prusik_bus::{Appended, Journal, NewEntry};
use prusik_messages::Fault;
use prusik_store::{Change, Error, MasterKey, Store, decode, encode};
use serde::{Deserialize, Serialize};

pub(crate) const PURPOSE: &str = "journal";
/// Requests about keys that are under way together.
pub(crate) const KEYS_AT_ONCE_MAX: usize = 64;

/// The body of a journal entry, sealed under the master key so that NATS can neither read nor forge one.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    Begun {
        journal: String,
        format: u8,
        /// Format 1 derived it from the master key.
        #[serde(default)]
        hashing: Option<[u8; 32]>,
    },
    Seeded,
    /// A new owner's first entry, which fences the former one. It names the format of what follows, and a release of
    /// format 1 stops at it, as at any entry that it does not know.
    Owned {
        format: u8,
    },
    /// The same in format 1.
    Epoch,
    /// One message, since NATS 2.10 cannot write several as one, and a record must not part from its contact's opt-out
    /// or its scheduled message. A new key is only named.
    Commit(Vec<Change>),
}

pub(crate) fn open_entry(store: &Store, body: &[u8]) -> Result<Entry, Error> {
    decode(&store.unseal(PURPOSE, body).ok_or(Error::WrongMasterKey)?)
}

pub(crate) fn random_id() -> String {
    format!("{:032x}", u128::from_ne_bytes(prusik_identity::random()))
}

/// Takes the keys out of the changes, and leaves their names.
pub(crate) fn take_keys(changes: &mut [Change]) -> Vec<(String, Vec<u8>)> {
    let take = |change: &mut Change| match change {
        Change::Key(name, sealed) => Some((name.clone(), std::mem::take(sealed).into_vec())),
        _ => None,
    };
    changes.iter_mut().filter_map(take).collect()
}

pub(crate) fn destroyed_keys(changes: &[Change]) -> impl Iterator<Item = &String> {
    changes.iter().filter_map(|change| if let Change::DestroyKey(name) = change { Some(name) } else { None })
}

pub(crate) async fn lacking_keys(
    journal: &Journal,
    keys: Vec<(String, Vec<u8>)>,
) -> Result<Vec<(String, Vec<u8>)>, Fault> {
    let look = |key: (String, Vec<u8>)| async move { journal.has_key(&key.0).await.map(|has| (!has).then_some(key)) };
    let found: Vec<_> = stream::iter(keys).map(look).buffer_unordered(KEYS_AT_ONCE_MAX).try_collect().await?;
    Ok(found.into_iter().flatten().collect())
}

pub(crate) async fn put_keys(journal: &Journal, keys: Vec<(String, Vec<u8>)>) -> Result<(), Fault> {
    let put = |(name, sealed): (String, Vec<u8>)| async move { Ok(journal.put_key(&name, sealed.into()).await?) };
    stream::iter(keys).map(Ok).try_for_each_concurrent(KEYS_AT_ONCE_MAX, put).await
}

/// Replaces those copies in NATS that a former master key has sealed.
pub(crate) async fn reseal_keys(
    journal: &Journal,
    master: &MasterKey,
    keys: &[(String, Vec<u8>)],
) -> Result<(), Fault> {
    let reseal = |name: String| async move {
        Ok(journal.replace_key(&name, |sealed| master.reseal(name.as_bytes(), sealed)).await?)
    };
    let names = Vec::from_iter(keys.iter().map(|(name, _)| name.clone()));
    stream::iter(names).map(Ok).try_for_each_concurrent(KEYS_AT_ONCE_MAX, reseal).await
}

pub(crate) async fn destroy_keys(journal: &Journal, names: Vec<String>) -> Result<(), Fault> {
    let destroy = |name: String| async move { Ok(journal.destroy_key(&name).await?) };
    stream::iter(names).map(Ok).try_for_each_concurrent(KEYS_AT_ONCE_MAX, destroy).await
}

/// Gives the entry's position, or nothing if another owner has appended since `after`.
pub(crate) async fn append(
    journal: &Journal,
    store: &Store,
    (partition, after, id): (u8, u64, String),
    mut entry: Entry,
) -> Result<Option<u64>, Fault> {
    let (keys, destroyed) = match &mut entry {
        Entry::Commit(changes) => (take_keys(changes), Vec::from_iter(destroyed_keys(changes).cloned())),
        _ => Default::default(),
    };
    put_keys(journal, keys).await?;
    let (body, erases) = (store.seal(PURPOSE, &encode(&entry)?).into(), !destroyed.is_empty());
    let Appended::At(seq) = journal.append(NewEntry { partition, after, id, erases, body }).await? else {
        return Ok(None);
    };
    // Only after the fence has let the commit through: a former owner must not destroy a key that is in use. If this
    // fails, whoever reads the entry does it, however long NATS is away.
    let _ = destroy_keys(journal, destroyed).await;
    Ok(Some(seq))
}
