use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fastrand::Rng;
use prusik_conversation::{Channel, Conversation, ConversationId, Event, Input, Opening, Record};
use prusik_identity::SealingKey;

use crate::change::Staged;
use crate::erase::Deletion;
use crate::segments::SEGMENT_BYTES;
use crate::{Backup, Change, Check, Contact, Error, Listed, Repaired, Store, Table, encode};

/// Each conversation's number of records.
type Lengths = BTreeMap<ConversationId, usize>;

fn master() -> SealingKey {
    SealingKey::from_bytes([7; 32])
}

fn open(folder: &Path) -> Result<Store, Error> {
    Store::open(folder, master())
}

fn repair(folder: &Path) -> Repaired {
    Store::repair(folder, master(), 5000, |_| Ok(Vec::new())).unwrap()
}

fn id(number: u64) -> ConversationId {
    ConversationId::new(&format!("p{number}"), number.wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

fn record(seq: u64, input: Input, event: Event) -> Record {
    Record { seq, at: 1000, seed: 5.into(), workspace: "v".into(), rules: 1, input, events: vec![event], trace: None }
}

/// A commit with a key and indexes, as a first message makes, then `more` of one record each.
fn converse(store: &Store, rng: &mut Rng, number: u64, more: u64) {
    let (id, contact, channel) = (id(number), format!("p{number}"), Channel::new("whatsapp"));
    let (env, settings, carried) = Default::default();
    let opening = Opening {
        id: id.clone(),
        contact: contact.clone(),
        endpoint: prusik_upgrade::first_release_endpoint(channel),
        env,
        settings,
        carried,
    };
    let first = record(1, Input::Open(opening.clone().into()), Event::Opened(opening.into()));
    let mut transaction = store.begin();
    let key = transaction.new_key(&id);
    transaction.append(&key, &first).unwrap();
    transaction.set_alias(channel, &number.to_string(), &contact).unwrap();
    transaction
        .set_contact(&contact, &Contact { latest: id.clone(), previous: None, earlier: Vec::new(), others: Vec::new() })
        .unwrap();
    let marks = Conversation::fold(&[first]).unwrap().marks();
    transaction.relist(&Listed { conversation: id, contact, marks }, None).unwrap();
    transaction.insert(Table::Tokens, &(number % 5).to_string(), &number).unwrap();
    if number % 16 == 3 {
        transaction.put_media(key.seal_media("1-0", &[number as u8; 700]));
    }
    transaction.commit().unwrap();
    for seq in 2..2 + more {
        let length = if rng.u8(..12) == 0 { 9000 } else { rng.usize(..3000) };
        let reason: String = std::iter::repeat_with(|| rng.alphanumeric()).take(length).collect();
        transaction.append(&key, &record(seq, Input::Wake, Event::Skipped { reason })).unwrap();
        transaction.commit().unwrap();
    }
}

fn erase(store: &Store, number: u64) {
    let mut transaction = store.begin();
    transaction.erase_conversation(&store.listed(id(number)).unwrap().unwrap()).unwrap();
    transaction.erase_contact(&format!("p{number}")).unwrap();
    transaction.commit().unwrap();
}

/// As when the write-ahead log is full.
fn checkpoint(store: &Store) {
    let mut writer = store.writer();
    let mark = writer.mark.take().unwrap();
    store.write(&mut writer, Staged::default()).unwrap();
    mark.advance(store.master(), &writer.tally).unwrap();
    writer.mark = Some(mark);
}

/// sled is started again half-way, so that one half lies before its snapshot. Every seventh is erased, and the last
/// few are only in the write-ahead log.
fn fill(folder: &Path, count: u64) {
    let mut rng = Rng::with_seed(count);
    for half in [0..count / 2, count / 2..count] {
        let store = open(folder).unwrap();
        for number in half {
            converse(&store, &mut rng, number, 3);
            if number % 7 == 6 {
                erase(&store, number - 3);
            }
            if number % 2 == 0 && number + 3 < count {
                checkpoint(&store);
            }
        }
    }
    crate::tree::wait_for_unlock(&folder.join("log")).unwrap();
}

fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    fn collect(path: PathBuf) -> Vec<PathBuf> {
        if path.is_dir() {
            crate::files::entries(&path).unwrap().into_iter().flat_map(collect).collect()
        } else {
            vec![path]
        }
    }
    let paths = collect(folder.into()).into_iter().filter(|path| !path.ends_with("reserve"));
    paths.map(|path| (path.strip_prefix(folder).unwrap().into(), fs::read(path).unwrap())).collect()
}

fn write(folder: &Path, files: &BTreeMap<PathBuf, Vec<u8>>) {
    for (name, bytes) in files {
        fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
        fs::write(folder.join(name), bytes).unwrap();
    }
}

fn content(store: &Store) -> BTreeSet<Vec<u8>> {
    let mut all = BTreeSet::new();
    store.dump(|change| encode(&change).map(|bytes| all.extend([bytes]))).unwrap();
    all
}

/// It fails on a conversation that cannot be read, or that its contact does not lead to.
fn lengths(store: &Store) -> Lengths {
    let read = |listed: Listed| {
        let contact =
            store.begin().contact_of(Channel::new("whatsapp"), &listed.contact[1..]).unwrap().unwrap_or(listed.contact);
        assert_eq!(store.begin().contact(&contact).unwrap().unwrap().latest, listed.conversation);
        let length = store.read(&listed.conversation).unwrap().unwrap().1.len();
        (listed.conversation, length)
    };
    store.listing(0, None).map(Result::unwrap).map(read).collect()
}

#[derive(Debug, Clone, Copy)]
enum Harm {
    Delete,
    Cut(usize),
    Flip(usize, u8),
    Zero(usize, usize),
}

impl Harm {
    /// sled fills the rest of its last segment with zeros, where most harm would do nothing.
    fn all(bytes: &[u8], rng: &mut Rng, each: usize) -> Vec<Self> {
        let used = bytes.iter().rposition(|byte| *byte != 0).unwrap_or(0) + 1;
        let mut all = vec![Self::Delete, Self::Cut(0), Self::Flip(0, 1), Self::Flip(used - 1, 0), Self::Cut(used - 1)];
        for start in (0..used).step_by(SEGMENT_BYTES).filter(|_| used > SEGMENT_BYTES) {
            all.extend([Self::Cut(start), Self::Flip(start + 6, 2), Self::Zero(start, 4096)]);
            all.push(Self::Zero(start, SEGMENT_BYTES));
        }
        for _ in 0..each {
            all.extend([Self::Flip(rng.usize(..used), rng.u8(..8)), Self::Cut(rng.usize(..used))]);
            all.push(Self::Zero(rng.usize(..used), 1 << rng.u8(2..15)));
        }
        all
    }

    fn done_to(self, mut bytes: Vec<u8>) -> Option<Vec<u8>> {
        match self {
            Self::Delete => return None,
            Self::Cut(length) => bytes.truncate(length),
            Self::Flip(at, bit) => bytes[at] ^= 1 << bit,
            Self::Zero(at, length) => bytes.iter_mut().skip(at).take(length).for_each(|byte| *byte = 0),
        }
        Some(bytes)
    }
}

/// Harms each file that `rounds` gives a number for, and says how many runs were refused.
fn harm_and_repair(conversations: u64, rounds: impl Fn(&str) -> Option<usize>) -> usize {
    let made = tempfile::tempdir().unwrap();
    fill(made.path(), conversations);
    let sound = files(made.path());
    let (all_content, all_lengths) = open(made.path()).map(|store| (content(&store), lengths(&store))).unwrap();
    let seed = std::env::var("DAMAGE_SEED").map_or(12, |seed| seed.parse().unwrap());
    let (mut rng, mut refusals) = (Rng::with_seed(seed), 0);
    for (path, bytes) in &sound {
        let name = path.to_str().unwrap();
        for harm in rounds(name).map_or(Vec::new(), |each| Harm::all(bytes, &mut rng, each)) {
            let (folder, case) = (tempfile::tempdir().unwrap(), format!("{harm:?} in {name}"));
            let (folder, mut harmed) = (folder.path(), sound.clone());
            harmed.remove(path);
            harmed.extend(harm.done_to(bytes.clone()).map(|bytes| (path.clone(), bytes)));
            write(folder, &harmed);
            let refusal = match open(folder) {
                Ok(store) => {
                    assert!(content(&store) == all_content, "{case} went unnoticed");
                    continue;
                }
                Err(error) => error.to_string(),
            };
            refusals += 1;
            let is_sleds = name.starts_with("log/") && name != "log/wal";
            let named = if is_sleds { "`log/" } else { &format!("`{name}`") };
            assert!(refusal.contains(named) && refusal.contains("prusik repair"), "{case}: {refusal}");
            assert!(open(folder).is_err(), "{case} was refused only once");

            let repaired = repair(folder);
            let store = open(folder).unwrap_or_else(|error| panic!("{case}: {error} after {repaired:?}"));
            let left = lengths(&store);
            let case = format!("{case}: {repaired:?}");
            assert!(store.was_checked() && (!repaired.whole || content(&store) == all_content), "{case}");
            let missing = repaired.missing.unwrap();
            let kept = left.iter().filter(|(id, _)| all_lengths.contains_key(id));
            assert_eq!(kept.clone().count(), left.len(), "{case} brought back someone who was erased");
            assert_eq!(missing.conversations as usize, all_lengths.len() - left.len(), "{case}");
            assert_eq!(
                missing.records as usize,
                all_lengths.values().sum::<usize>() - left.values().sum::<usize>(),
                "{case}"
            );
            if !name.starts_with("log/") {
                let harmed: BTreeSet<_> = all_lengths.keys().filter(|id| left.get(id) != all_lengths.get(id)).collect();
                assert_eq!(harmed, repaired.lost_conversations.iter().chain(&repaired.cut_conversations).collect());
                assert_eq!(repaired.lost_files, Vec::from_iter(name.starts_with("media/").then_some(name)), "{case}");
            } else if let Harm::Flip(..) = harm {
                let harmed = all_lengths.iter().filter(|(id, length)| left.get(id) != Some(length)).count();
                assert!(harmed <= 16, "{case} cost more than a page");
            }
            converse(&store, &mut rng, 9999, 1);
            erase(&store, 9999);
            assert_eq!(lengths(&store), left, "{case}");
        }
    }
    refusals
}

#[test]
fn harm_to_any_file_leaves_the_store_whole_or_is_named_and_repaired() {
    let rounds = |name: &str| match name {
        "log/db" | "log/wal" => Some(12),
        "keys" | "large" => Some(4),
        _ => Some(1),
    };
    assert!(harm_and_repair(24, rounds) > 60);
}

#[test]
fn so_does_harm_to_a_log_of_several_segments() {
    assert!(harm_and_repair(330, |name| (name == "log/db").then_some(2)) > 5);
}

#[test]
fn a_refusal_leaves_the_log_as_it_was_and_one_flipped_bit_costs_one_write() {
    let folder = tempfile::tempdir().unwrap();
    fill(folder.path(), 40);
    let mut harmed = files(folder.path());
    let db = harmed.get_mut(Path::new("log/db")).unwrap();
    // The only copy of a record, from the middle of what sled has no snapshot of.
    let store = open(folder.path()).unwrap();
    let places = (25..35).flat_map(|number| store.db.scan_prefix(crate::records::prefix(&id(number))).values());
    let used = db.iter().rposition(|byte| *byte != 0).unwrap();
    let copies = |value: &[u8]| Vec::from_iter((used / 2..used).filter(|at| db[*at..].starts_with(&value[..18])));
    let at = places.map(|value| copies(&value.unwrap())).find(|copies| copies.len() == 1).unwrap()[0];
    let before = lengths(&store);
    db[at + 5] ^= 1;
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), &harmed);

    assert!(matches!(open(folder.path()), Err(Error::Broken(_))));
    assert!(files(folder.path()) == harmed);
    let aside = repair(folder.path()).set_aside.unwrap();
    assert!(fs::read(aside.join("log/db")).unwrap() == harmed[Path::new("log/db")]);
    let store = open(folder.path()).unwrap();
    let after = lengths(&store);
    assert_eq!(before.iter().filter(|(id, length)| after.get(id) != Some(length)).count(), 1);
    erase(&store, 0);
    assert!(!aside.exists(), "it holds the key of someone who is erased");
}

/// Whatever part of the last commit or checkpoint reaches the disk, and however far behind the mark is.
#[test]
fn a_power_cut_raises_no_alarm() {
    let (made, mut rng) = (tempfile::tempdir().unwrap(), Rng::with_seed(3));
    let store = open(made.path()).unwrap();
    converse(&store, &mut rng, 0, 2);
    let early_mark = fs::read(made.path().join("mark")).unwrap();
    for number in 1..40 {
        let (before, held) = (files(made.path()), content(&store));
        if number % 3 == 0 {
            checkpoint(&store);
        } else if number % 2 == 0 {
            converse(&store, &mut rng, number, 0);
        } else {
            let mut transaction = store.begin();
            transaction.insert(Table::Secrets, &number.to_string(), &SealingKey::generate().to_base64()).unwrap();
            transaction.commit().unwrap();
        }
        let mut torn = files(made.path());
        torn.insert("mark".into(), if rng.bool() { early_mark.clone() } else { before[Path::new("mark")].clone() });
        // A key is overwritten only after its commit.
        let keys = &before[Path::new("keys")];
        torn.get_mut(Path::new("keys")).unwrap()[..keys.len()].copy_from_slice(keys);
        if number % 3 == 0 {
            let db = torn.get_mut(Path::new("log/db")).unwrap();
            let at = rng.usize(before[Path::new("log/db")].len()..db.len());
            let harm = if rng.bool() { Harm::Cut(at) } else { Harm::Zero(at, rng.usize(1..200)) };
            *db = harm.done_to(db.clone()).unwrap();
        } else {
            let sectors = torn.get_mut(Path::new("log/wal")).unwrap().chunks_mut(512);
            let sectors = sectors.zip(before[Path::new("log/wal")].chunks(512)).filter(|_| rng.bool());
            sectors.for_each(|(sector, old)| sector.copy_from_slice(old));
        }

        let folder = tempfile::tempdir().unwrap();
        write(folder.path(), &torn);
        let found = content(&open(folder.path()).unwrap());
        assert!(found == held || found == content(&store));
        converse(&open(folder.path()).unwrap(), &mut rng, 99, 1);
        assert!(open(folder.path()).unwrap().was_checked());
    }
}

#[test]
fn a_gap_in_the_write_ahead_log_is_noticed_even_if_the_mark_lags() {
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), Rng::with_seed(5));
    let store = open(folder.path()).unwrap();
    let early_mark = fs::read(folder.path().join("mark")).unwrap();
    (0..3).for_each(|number| converse(&store, &mut rng, number, 0));
    drop(store);
    let mut wal = fs::read(folder.path().join("log/wal")).unwrap();
    wal[20] ^= 1;
    write(folder.path(), &[("log/wal".into(), wal), ("mark".into(), early_mark)].into());
    assert!(open(folder.path()).err().unwrap().to_string().contains("`log/wal` is cut or altered"));
    assert!(!repair(folder.path()).whole);
    assert_eq!(Vec::from_iter(lengths(&open(folder.path()).unwrap()).into_keys()).len(), 2);
}

#[test]
fn a_repair_does_not_undo_a_checkpoint_with_the_commits_before_it() {
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), Rng::with_seed(5));
    let store = open(folder.path()).unwrap();
    converse(&store, &mut rng, 0, 0);
    store.apply(vec![Change::put(*b"zz", *b"old")]).unwrap();
    let filler = (0..200).map(|number| Change::put([b'z', number], [1; 3000]));
    store.apply(filler.chain([Change::put(*b"zz", *b"new")]).collect()).unwrap();
    let tally = store.writer().tally.to_bytes().unwrap();
    drop(store);
    crate::tree::wait_for_unlock(&folder.path().join("log")).unwrap();
    let mut db = fs::read(folder.path().join("log/db")).unwrap();
    Vec::from_iter((0..db.len()).filter(|at| db[*at..].starts_with(&tally))).into_iter().for_each(|at| db[at] ^= 1);
    write(folder.path(), &[("log/db".into(), db)].into());
    assert!(!repair(folder.path()).whole);
    assert_eq!(open(folder.path()).unwrap().db.get(b"zz").unwrap().unwrap(), b"new");
}

#[test]
fn damage_that_comes_while_it_is_open_fails_a_check_and_a_backup() {
    for name in ["keys".into(), "large".into(), format!("media/{}/1-0", id(19))] {
        let folder = tempfile::tempdir().unwrap();
        fill(folder.path(), 20);
        let store = Arc::new(open(folder.path()).unwrap());
        fs::File::options().write(true).open(folder.path().join(&name)).unwrap().set_len(100).unwrap();
        let refusal = Backup::begin(store.clone(), 1).unwrap().read(usize::MAX).unwrap_err().to_string();
        assert!(refusal.contains(&format!("`{name}`")), "{refusal}");
        let mut check = Check::default();
        assert!(std::iter::repeat_with(|| check.step(&store)).find(|more| !matches!(more, Ok(true))).unwrap().is_err());
    }
}

#[test]
fn an_entry_that_vanishes_is_noticed_while_commits_go_on_and_the_next_start_refuses() {
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), Rng::with_seed(1));
    fill(folder.path(), 100);
    let (store, mut number) = (open(folder.path()).unwrap(), 100);
    let mut check_amid_commits = |store: &Store| {
        let mut check = Check::default();
        while check.step(store)? {
            converse(store, &mut rng, number + 1, 1);
            converse(store, &mut rng, number, 1);
            erase(store, number);
            number += 2;
        }
        Ok::<_, Error>(())
    };
    check_amid_commits(&store).unwrap();
    assert!(store.note_if_broken().is_none());
    store.db.checkpoint(&Staged([(b"cp1".into(), None)].into())).unwrap();
    assert!(matches!(check_amid_commits(&store), Err(Error::Broken(_))));
    assert!(store.note_if_broken().is_some());
    drop(store);
    assert!(matches!(open(folder.path()), Err(Error::Broken(_))));
    repair(folder.path());
    assert!(lengths(&open(folder.path()).unwrap()).contains_key(&id(1)));
}

#[test]
fn erasing_never_overwrites_anothers_key_and_a_crash_does_not_spare_its_own() {
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), Rng::with_seed(1));
    let store = open(folder.path()).unwrap();
    (0..3).for_each(|number| converse(&store, &mut rng, number, 0));
    let entry = |number| crate::keys::place(id(number).as_str());
    let offset = |number| store.db.get(entry(number)).unwrap().unwrap().to_vec();
    store.apply(vec![Change::put(entry(0), offset(1))]).unwrap();
    store.apply(vec![Change::DestroyKey(id(0).to_string())]).unwrap();
    assert!(store.read(&id(1)).is_ok());

    let (mut staged, sealed) = (Staged::default(), store.sealed_key(id(2).as_str()).unwrap().unwrap());
    Deletion::Key(id(2).to_string(), crate::decode(&offset(2)).unwrap()).stage(&mut staged).unwrap();
    staged.delete(entry(2));
    store.write(&mut store.writer(), staged).unwrap();
    drop(store);
    let holds = || fs::read(folder.path().join("keys")).unwrap().windows(sealed.len()).any(|bytes| bytes == sealed);
    assert!(holds());
    open(folder.path()).unwrap();
    assert!(!holds());
}

#[test]
fn a_repair_with_the_wrong_key_or_of_a_sound_store_loses_nothing() {
    let folder = tempfile::tempdir().unwrap();
    fill(folder.path(), 10);
    let before = content(&open(folder.path()).unwrap());
    let repaired = repair(folder.path());
    assert!(repaired.whole && repaired.damage.is_empty() && repaired.set_aside.is_none(), "{repaired:?}");
    for _ in 0..2 {
        let wrong = Store::repair(folder.path(), SealingKey::generate(), 1, |_| Ok(Vec::new()));
        assert!(matches!(wrong, Err(Error::WrongMasterKey)));
        fs::write(folder.path().join("mark"), "").unwrap();
    }
    repair(folder.path());
    assert!(content(&open(folder.path()).unwrap()).is_superset(&before));
}
