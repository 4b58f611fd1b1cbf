//! Views over a real store, with no thread of their own, so that each test decides how far a rebuild has got.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;
use std::time::{Duration, Instant};

use prusik_conversation::*;
use prusik_identity::SealingKey;
use prusik_messages::{Count, List, ListCandidates, ReadConversation, Rebuilding};
use prusik_projections::{Paging, Tally};
use prusik_store::{ConversationKey, Listed, PartitionSet, Store, Transaction};
use prusik_workspace::{Source, Workspace};

use crate::files::{FOLDER, Files};
use crate::index::purpose;
use crate::rows::Folded;
use crate::{Gathered, Views};

const START: Millis = 1_798_117_320_000;
const HOUR: Duration = Duration::from_secs(60 * 60);

struct Desk {
    store: Arc<Store>,
    workspace: Workspace,
    chats: BTreeMap<usize, (Conversation, ConversationKey)>,
    now: Millis,
    folder: tempfile::TempDir,
}

fn id(number: usize) -> ConversationId {
    ConversationId::new(&format!("p{number}"), (number as u64) << 8)
}

fn says(text: &str) -> Input {
    Input::Message(Inbound { external_id: Some(text.into()), text: text.into(), ..Inbound::default() })
}

fn staff(action: StaffAction) -> Input {
    Input::Staff { by: Actor { name: "Bo".into(), via: "inbox".into() }, action }
}

impl Desk {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let store = Arc::new(Store::open(folder.path(), SealingKey::from_bytes([3; 32])).unwrap());
        let files = [("prusik.yml".into(), "workspace: kiln\nagent: {instructions: Help.}".into())].into();
        Self {
            store,
            workspace: Workspace::load(Source { files }).unwrap(),
            chats: BTreeMap::new(),
            now: START,
            folder,
        }
    }

    /// Conversation `n` says `kiln number-n.`
    fn with(count: usize) -> Self {
        let mut desk = Self::new();
        desk.commit((0..count).map(|number| (number, says(&format!("kiln number-{number}.")))));
        desk
    }

    /// Each input comes a second after the last.
    fn commit(&mut self, inputs: impl IntoIterator<Item = (usize, Input)>) {
        let store = self.store.clone();
        let mut transaction = store.begin();
        for (number, input) in inputs {
            self.now += 1000;
            if let Entry::Vacant(chat) = self.chats.entry(number) {
                let settings = Settings { guardrail: false, burst_ms: 0, resend_after_ms: 0, replies_per_hour: 0 };
                let (id, contact, carried) = (id(number), format!("p{number}"), Carried::default());
                let endpoint = prusik_upgrade::first_release_endpoint(Channel::new("whatsapp"));
                let opening = Opening { id, contact, endpoint, env: Env::Live, settings, carried };
                chat.insert((Conversation::new(&opening), transaction.new_key(&opening.id)));
                self.decide(&mut transaction, number, Input::Open(opening.into()));
            }
            self.decide(&mut transaction, number, input);
        }
        transaction.commit().unwrap();
    }

    fn decide(&mut self, transaction: &mut Transaction<'_>, number: usize, input: Input) {
        let (state, key) = self.chats.get_mut(&number).unwrap();
        let (seq, at, seed, before) = (state.seq + 1, self.now, Seed::from(1), (state.seq > 0).then(|| state.marks()));
        let (events, workspace) =
            (state.decide(&self.workspace, &input, at, &seed).events, self.workspace.version.clone());
        assert!(!events.is_empty(), "{input:?} changed nothing");
        let record = Record { seq, at, seed, workspace, rules: RULES_VERSION, input, events, trace: None };
        transaction.append(key, &record).unwrap();
        let listed = Listed { conversation: id(number), contact: state.contact.clone(), marks: state.marks() };
        transaction.relist(&listed, before).unwrap();
    }

    /// As after a restart.
    fn views(&self) -> Views {
        Views::new(self.store.clone())
    }

    fn files(&self) -> Vec<std::path::PathBuf> {
        std::fs::read_dir(self.folder.path().join(FOLDER)).unwrap().map(|entry| entry.unwrap().path()).collect()
    }
}

fn searching(text: &str) -> List {
    List { text: Some(text.into()), limit: 50, ..List::default() }
}

/// From every page.
fn listed(views: &Views, mut list: List) -> Vec<Snapshot> {
    let mut all = Vec::new();
    loop {
        let page = views.list(&list, PartitionSet::ALL).unwrap();
        all.extend(page.conversations);
        list.after = page.next;
        if list.after.is_none() {
            return all;
        }
    }
}

fn found(views: &Views, text: &str) -> Vec<ConversationId> {
    listed(views, searching(text)).into_iter().map(|snapshot| snapshot.id).collect()
}

fn totals(views: &Views, since: Millis) -> Tally {
    let counts = views.count(&Count { env: Env::Live, since, accounts: Vec::new() }, PartitionSet::ALL).unwrap();
    assert_eq!((counts.rebuilding, counts.whole_since), (None, None));
    counts.figures.overview(&jiff::tz::TimeZone::UTC).totals
}

/// Does all that the thread would have done an hour from now.
fn settle(views: &Views) {
    while views.tend(Instant::now() + HOUR).unwrap() {}
}

#[test]
fn a_search_finds_words_in_any_order_parts_of_them_names_and_the_ends_of_numbers() {
    let mut desk = Desk::with(2);
    let (name, address) = (Some("Zoë Ñandú".into()), Address { phone: Some("447700900123".into()), user_id: None });
    let text = "My TEAPOT, order #A-1042, está roto: https://shop.example/o?id=7 急須が壊れました".into();
    desk.commit([
        (2, Input::Message(Inbound { name, address, text, ..Inbound::default() })),
        (2, says("A refund please")),
    ]);
    let views = desk.views();
    let words =
        ["refund teapot", "ESTA, roto!", "eapo", "a-1042", "https://shop.example/o?id=7", "壊れ", "ｔｅａｐｏｔ"];
    let people = ["nandu zoe", "zoe refund", "0123", "900-123", "+44 7700 900123", "(07700) 900123", "teapot 0123"];
    for text in words.into_iter().chain(people) {
        assert_eq!(found(&views, text), [id(2)], "{text}");
    }
    for text in ["teapot kiln", "teapot kettle", "7700", "123", "potorder"] {
        assert_eq!(found(&views, text), [], "{text}");
    }
    let preview = |text| listed(&views, searching(text)).remove(0).preview;
    assert!(preview("roto teapot").starts_with("My TEAPOT"));
    assert_eq!([preview("teapot refund"), preview("zoe")], ["A refund please"; 2]);
}

#[test]
fn an_unsent_message_leaves_the_search_and_the_preview() {
    let mut desk = Desk::with(1);
    let (views, target) = (desk.views(), String::from("quince"));
    desk.commit([(0, says("quince"))]);
    assert_eq!(found(&views, "quince"), [id(0)]);
    desk.commit([(0, Input::Activity { activity: Activity::Unsent { target: target.clone() } })]);
    assert_eq!(found(&views, "quince"), []);
    desk.commit([(0, Input::Activity { activity: Activity::Edited { target, text: "quince jam".into() } })]);
    assert_eq!((found(&views, "quince"), found(&desk.views(), "quince")), (vec![], vec![]));
    assert_eq!(listed(&views, List { limit: 1, ..List::default() })[0].preview, "");
}

#[test]
fn reports_search_and_explanations_reach_every_conversation_of_a_large_store() {
    let count = 20_100;
    let desk = Desk::with(count);
    let views = desk.views();
    settle(&views);
    let all = totals(&views, 0);
    assert_eq!([all.conversations, all.visitor_messages], [count as u64; 2]);
    assert_eq!([totals(&views, desk.now - 9000).conversations, totals(&views, desk.now - 8999).conversations], [10, 9]);
    let page = views.list(&searching("number-0."), PartitionSet::ALL).unwrap();
    assert_eq!((page.conversations[0].id.clone(), page.next), (id(0), None));
    let candidates =
        views.candidates(&ListCandidates { list: searching("number-0."), troubled: false }, PartitionSet::ALL).unwrap();
    assert_eq!(candidates.conversations, [(page.conversations[0].active_at, id(0))]);
}

#[test]
fn the_parts_of_a_list_and_a_count_add_up_to_the_whole() {
    let desk = Desk::with(120);
    let (views, parts) = (desk.views(), || PartitionSet::ALL.iter().map(PartitionSet::only));
    assert!(parts().filter(|part| (0..120).any(|number| part.contains(id(number).partition()))).count() > 8);
    for limit in [1, 7, 50, 500] {
        let (mut list, mut joined) = (List { limit, ..List::default() }, Vec::new());
        let whole = listed(&views, list.clone());
        while joined.is_empty() || list.after.is_some() {
            let page = list.join(parts().map(|part| views.list(&list, part).unwrap()).collect(), Vec::new());
            assert!(page.conversations.len() <= limit);
            joined.extend(page.conversations);
            list.after = page.next;
        }
        assert_eq!(joined, whole);
    }
    let count = Count { env: Env::Live, since: 0, accounts: Vec::new() };
    let joined = count.join(parts().map(|part| views.count(&count, part).unwrap()).collect(), Vec::new());
    assert_eq!(joined.figures.overview(&jiff::tz::TimeZone::UTC).totals, totals(&views, 0));
}

#[test]
fn a_rebuild_says_so_and_hides_nobody_who_waits() {
    let mut desk = Desk::new();
    desk.commit([(5000, staff(StaffAction::Takeover)), (5000, says("Anyone there?"))]);
    desk.commit((0..1200).map(|number| (number, says("kiln"))));
    let views = desk.views();

    let waiting = views.list(&List { needs_person: true, limit: 50, ..List::default() }, PartitionSet::ALL).unwrap();
    assert_eq!((waiting.conversations[0].id.clone(), waiting.next), (id(5000), None));
    assert_eq!(waiting.rebuilding, Some(Rebuilding { done: 1, total: 1201 }));

    let counts = views.count(&Count { env: Env::Live, since: 0, accounts: Vec::new() }, PartitionSet::ALL).unwrap();
    assert_eq!(counts.rebuilding, Some(Rebuilding { done: 501, total: 1201 }));
    assert_eq!(counts.whole_since, Some(desk.now - 500 * 1000 + 1));

    let first = views.list(&searching("anyone"), PartitionSet::ALL).unwrap();
    assert!(first.conversations.is_empty() && first.next.is_some() && first.rebuilding.is_some());
    assert_eq!(found(&views, "anyone"), [id(5000)]);
    assert_eq!(totals(&views, 0).visitor_messages, 1201);
}

#[test]
fn views_that_fall_far_behind_say_so_and_catch_up() {
    let mut desk = Desk::with(1);
    let views = desk.views();
    assert_eq!(totals(&views, 0).visitor_messages, 1);
    desk.commit((0..2100).map(|number| (number, says("glaze"))));
    assert_eq!(
        views.list(&searching("glaze"), PartitionSet::ALL).unwrap().rebuilding,
        Some(Rebuilding { done: 50, total: 2100 })
    );
    settle(&views);
    assert_eq!(totals(&views, 0).visitor_messages, 2101);
}

#[test]
fn a_restart_uses_saved_summaries_and_folds_only_what_has_changed_or_is_damaged() {
    let mut desk = Desk::with(60);
    let saved = |desk: &Desk| desk.files().iter().map(|path| std::fs::read(path).unwrap()).collect::<Vec<_>>();
    let everything = |desk: &Desk| {
        let views = desk.views();
        (listed(&views, searching("kiln")), totals(&views, 0))
    };
    let (first, files) = (everything(&desk), saved(&desk));
    assert_eq!((everything(&desk), saved(&desk)), (first, files));

    desk.commit([(7, says("later"))]);
    assert_eq!(found(&desk.views(), "later"), [id(7)]);
    let expected = everything(&desk);
    let harms: [fn(&mut Vec<u8>); 4] = [
        |bytes| bytes.truncate(bytes.len() - 5),
        |bytes| bytes[40] ^= 1,
        |bytes| bytes[2] ^= 1,
        |bytes| bytes.iter_mut().for_each(|byte| *byte = !*byte),
    ];
    for harm in harms {
        for (path, mut bytes) in desk.files().into_iter().zip(saved(&desk)) {
            harm(&mut bytes);
            std::fs::write(path, bytes).unwrap();
        }
        assert_eq!(everything(&desk), expected);
        let mended = saved(&desk);
        assert_eq!((everything(&desk), saved(&desk)), (expected.clone(), mended));
    }
}

#[test]
fn erasure_reaches_the_rows_and_every_copy_of_a_saved_summary() {
    let desk = Desk::with(1);
    let (views, thread) = (desk.views(), ReadConversation { conversation: id(0), thread: Some(Paging::default()) });
    assert!(found(&views, "kiln") == [id(0)] && views.conversation(&thread).unwrap().is_some());
    let copy = Files::new(desk.folder.path()).read(&id(0)).unwrap();
    let opens = || desk.store.unseal_for::<Folded>(&id(0), &purpose(), &copy).unwrap().is_some();
    assert!(opens() && !copy.windows(4).any(|bytes| bytes == b"kiln"));

    let mut transaction = desk.store.begin();
    transaction.erase_conversation(&desk.store.listed(id(0)).unwrap().unwrap()).unwrap();
    transaction.commit().unwrap();
    assert!(!opens() && views.conversation(&thread).unwrap().is_none());
    assert_eq!((found(&views, "kiln"), totals(&views, 0)), (vec![], Tally::default()));
    settle(&views);
    assert_eq!(std::fs::read(&desk.files()[0]).unwrap(), b"");
}

#[test]
fn a_page_of_a_thread_is_bounded_in_bytes_and_carries_what_it_quotes() {
    let mut desk = Desk::new();
    desk.commit([(0, says("first"))]);
    desk.commit((0..100).map(|_| (0, staff(StaffAction::Note { text: "n".repeat(7000) }))));
    let quoting = Inbound { quoted: Some("first".into()), text: "That one".into(), ..Inbound::default() };
    desk.commit([(0, Input::Message(quoting))]);
    let thread = Some(Paging { before: None, limit: Some(500) });
    let page =
        desk.views().conversation(&ReadConversation { conversation: id(0), thread }).unwrap().unwrap().thread.unwrap();
    assert!((256_000..280_000).contains(&serde_json::to_vec(&page).unwrap().len()));
    assert_eq!((page.earlier, page.quoted), (Some(page.entries[0].seq), [(2, "first".into())].into()));
}
