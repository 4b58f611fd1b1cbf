//! The partitions on a real transaction.

use std::cell::Cell;
use std::sync::Arc;

use prusik_conversation::{Channel, Conversation, Envelope, Event, Inbound, Input, Millis, Settings};
use prusik_identity::SealingKey;
use prusik_messages::Fault;
use prusik_partition::commands::{EraseContact, Ingest};
use prusik_partition::{Config, Decision, Host, Notice, PartitionSet, Partitions};
use prusik_workspace::Workspace;

use crate::{Edit, Error, Store, Table, Transaction};

const CHANNEL: Channel = Channel::new("whatsapp");

struct FailingHost {
    workspace: Arc<Workspace>,
    /// The workspace is given this many more times.
    answers: Cell<usize>,
}

impl Host for FailingHost {
    fn now(&self) -> Millis {
        1_772_445_600_000
    }

    fn random(&mut self) -> u128 {
        u128::from_ne_bytes(prusik_identity::random())
    }

    fn workspace(&self, _: &Conversation) -> Result<Arc<Workspace>, Fault> {
        self.answers.set(self.answers.get().checked_sub(1).ok_or(Fault::NoWorkspace)?);
        Ok(self.workspace.clone())
    }

    fn observe(&mut self, _: &Decision<'_>) -> Option<String> {
        None
    }

    fn notice(&mut self, _: Notice<'_>) {}
}

fn begin(folder: &tempfile::TempDir) -> (Store, Partitions, FailingHost) {
    let (endpoints, settings) =
        ([prusik_upgrade::first_release_endpoint(CHANNEL)].into_iter().collect(), Settings::default());
    let mut partitions =
        Partitions::new(Config { settings, endpoints, busy_max: 9, alerts: true, counts_tokens: true });
    partitions.own(PartitionSet::ALL);
    let workspace = Arc::new(Workspace::load(prusik_workspace::starter("shop")).unwrap());
    let store = Store::open(folder.path(), SealingKey::generate()).unwrap();
    (store, partitions, FailingHost { workspace, answers: usize::MAX.into() })
}

fn message(alias: &str, text: &str) -> Ingest {
    let input = Input::Message(Inbound { text: text.into(), ..Inbound::default() });
    Ingest(Envelope {
        channel: CHANNEL,
        aliases: vec![alias.into()],
        dedup_key: Some(text.into()),
        input,
        account: None,
    })
}

/// Each conversation's messages.
fn said(store: &Store) -> Vec<Vec<String>> {
    let text = |event| if let Event::VisitorSaid { inbound, .. } = event { Some(inbound.text) } else { None };
    let records = store.listing(0, None).map(|listed| store.read(&listed.unwrap().conversation).unwrap().unwrap().1);
    let mut all: Vec<Vec<_>> =
        records.map(|all| all.into_iter().flat_map(|it| it.events).filter_map(text).collect()).collect();
    all.sort();
    all
}

#[test]
fn a_command_that_fails_half_way_leaves_nothing_in_its_group() {
    for (alias, answers) in [("ines", 0), ("ines", 1), ("omar", 0), ("omar", 1), ("omar", 2), ("omar", 3)] {
        let folder = tempfile::tempdir().unwrap();
        let (store, mut partitions, mut host) = begin(&folder);
        let mut transaction = store.begin();
        partitions.execute(&mut transaction, &mut host, message("ines", "Before")).unwrap();
        host.answers.set(answers);
        assert_eq!(partitions.execute(&mut transaction, &mut host, message(alias, "STOP")), Err(Fault::NoWorkspace));
        host.answers.set(usize::MAX);
        partitions.execute(&mut transaction, &mut host, message("ines", "After")).unwrap();
        transaction.commit().unwrap();

        assert_eq!(said(&store), [["Before", "After"]]);
        assert_eq!(transaction.contact_of(CHANNEL, "omar").unwrap(), None);
        assert_eq!(transaction.names(Table::Standings, "").unwrap(), [""; 0]);
        // Nor is it taken for a duplicate when it comes again.
        partitions.execute(&mut transaction, &mut host, message(alias, "STOP")).unwrap();
        transaction.commit().unwrap();
        assert_eq!(said(&store).concat(), ["Before", "After", "STOP"]);
    }
}

#[test]
fn an_erasure_takes_what_the_search_before_it_could_not_find() {
    let folder = tempfile::tempdir().unwrap();
    let (store, mut partitions, mut host) = begin(&folder);
    let mut transaction = store.begin();
    for alias in ["ines", "omar"] {
        partitions.execute(&mut transaction, &mut host, message(alias, alias)).unwrap();
    }
    let contact = transaction.contact_of(CHANNEL, "ines").unwrap().unwrap();
    let erase = EraseContact {
        contact,
        conversations: Vec::new(),
        outbound: Vec::new(),
        parked: Vec::new(),
        owners: Vec::new(),
    };
    assert_eq!(partitions.execute(&mut transaction, &mut host, erase).unwrap().0, 1);
    transaction.commit().unwrap();
    assert_eq!((said(&store), transaction.contact_of(CHANNEL, "ines").unwrap()), (vec![vec!["omar".into()]], None));
}

#[test]
fn an_edit_that_fails_half_way_leaves_nothing_in_its_group() {
    struct Overwrite;

    impl Edit for Overwrite {
        type Reply = ();

        fn apply(self, transaction: &mut Transaction<'_>) -> Result<(), Error> {
            transaction.insert(Table::Flags, "first", &"overwritten")?;
            transaction.insert(Table::Flags, "second", &"new")?;
            Err(Error::Damaged("a third".into()))
        }
    }

    let folder = tempfile::tempdir().unwrap();
    let (store, ..) = begin(&folder);
    let mut transaction = store.begin();
    transaction.insert(Table::Flags, "first", &"kept").unwrap();
    assert!(transaction.edit(Overwrite).is_err());
    transaction.commit().unwrap();
    let stored: Vec<(String, String)> = store.table(Table::Flags, "").map(Result::unwrap).collect();
    assert_eq!(stored, [("first".into(), "kept".into())]);
}
