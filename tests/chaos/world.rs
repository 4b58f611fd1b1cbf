//! Everything outside the engine: visitors, Meta's webhooks and the model. It notes what each of them sees.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use prusik_stand_ins::meta::{self, Channel, MetaStandIn, Person, Sent};
use prusik_stand_ins::model::{Asked, Reply};
use serde_json::{Value, json};

pub const MESSAGES_PER_CONTACT: u64 = 10;
pub const BAD_HOST: &str = "prizes.example";
const FIRST_PHONE: u64 = 447_000_000_000;
/// Meta gives up on a try after this long.
const WEBHOOK_TIMEOUT: Duration = Duration::from_secs(5);
const RETRY_PAUSE: Duration = Duration::from_millis(250);
const GAP_MS_MAX: u64 = 800;

/// A contact, and the number of one of its messages.
pub type Message = (u64, u64);

#[derive(Default)]
pub struct Seen {
    /// When each was first posted.
    pub posted: BTreeMap<Message, Instant>,
    pub acknowledged: BTreeSet<Message>,
    /// When each first reached the model.
    pub read: BTreeMap<Message, Instant>,
    pub bad_drafts: usize,
    pub sent: Vec<(Sent, Instant)>,
    /// When the engine acknowledged a send's status, by the send's id.
    pub confirmed: BTreeMap<String, Instant>,
    pub approved: BTreeSet<u64>,
}

pub struct World {
    pub seed: u64,
    pub adapters: Mutex<Vec<String>>,
    pub seen: Mutex<Seen>,
}

pub fn contact_of(sent: &Sent) -> u64 {
    sent.to.parse::<u64>().expect("a phone") - FIRST_PHONE
}

fn person(contact: u64) -> Person {
    Person::new(Channel::Whatsapp, &(FIRST_PHONE + contact).to_string())
}

impl World {
    pub fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A number under `bound` that depends only on the seed and the question, whatever order tasks run in.
    pub fn pick(&self, question: impl Hash, bound: u64) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.seed, question).hash(&mut hasher);
        hasher.finish() % bound
    }

    /// Repeats the same body until a copy of the adapter answers 200.
    async fn post(&self, body: &Value) {
        let adapters = self.adapters.lock().expect("the lock").clone();
        for url in adapters.iter().cycle().skip(self.pick(body.to_string(), 2) as usize) {
            if tokio::time::timeout(WEBHOOK_TIMEOUT, meta::post(url, Channel::Whatsapp, body)).await == Ok(200) {
                return;
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }

    /// Writes each message once the one before is acknowledged, without waiting for replies. Some come twice.
    pub async fn visit(self: Arc<Self>, contact: u64) {
        for number in 0..MESSAGES_PER_CONTACT {
            let message = (contact, number);
            tokio::time::sleep(Duration::from_millis(self.pick(("gap", message), GAP_MS_MAX))).await;
            let wish = if number == 2 && contact.is_multiple_of(2) { " Kindly undo it." } else { "" };
            let body = person(contact).text(&format!("note/{contact}/{number}/{wish}"));
            self.seen().posted.insert(message, Instant::now());
            self.post(&body).await;
            self.seen().acknowledged.insert(message);
            if self.pick(("repeat", message), 20) == 0 {
                self.post(&body).await;
            }
        }
    }

    /// Each reply names its draft and every visitor message in its prompt, so the sends show what the engine kept.
    pub fn model(&self, asked: &Asked) -> Reply {
        let prompt = asked.text();
        let notes = prompt.split("note/").skip(1).filter_map(|rest| {
            let mut numbers = rest.split('/').map(str::parse);
            Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
        });
        let (notes, mut seen) = (Vec::<Message>::from_iter(notes), self.seen());
        for note in &notes {
            seen.read.entry(*note).or_insert_with(Instant::now);
        }
        if let Some((contact, _)) =
            notes.first().filter(|_| prompt.contains("Kindly undo") && !prompt.contains("order-"))
        {
            return Reply::call("cancel_order", json!({"order": format!("order-{contact}")}));
        }
        let numbers = Vec::from_iter(notes.iter().map(|(_, number)| number.to_string())).join(" ");
        let bad = self.pick(("link", asked.index), 8) == 0;
        seen.bad_drafts += usize::from(bad);
        let link = if bad { format!(" Claim yours at https://{BAD_HOST}/win") } else { String::new() };
        Reply::text(format!("Draft {} saw {numbers} in all.{link}", asked.index))
    }

    /// Posts a status for every send. Half of those who get a card approve it, twice over, and the rest leave it.
    pub async fn answer_sends(self: Arc<Self>, meta: Arc<MetaStandIn>) {
        loop {
            let (looked, known) = (Instant::now(), self.seen().sent.len());
            for sent in meta.sent().into_iter().skip(known) {
                self.seen().sent.push((sent.clone(), looked));
                tokio::spawn(self.clone().answer(sent));
            }
            // A look costs more as the list grows.
            tokio::time::sleep(Duration::from_millis(100).max(looked.elapsed() * 8)).await;
        }
    }

    async fn answer(self: Arc<Self>, sent: Sent) {
        self.post(&sent.status("delivered")).await;
        self.seen().confirmed.insert(sent.id.clone(), Instant::now());
        let contact = contact_of(&sent);
        let approval = sent.buttons.iter().find(|(_, id)| id.starts_with("approve:"));
        if let Some((title, id)) = approval.filter(|_| contact.is_multiple_of(4)) {
            self.seen().approved.insert(contact);
            for _ in 0..2 {
                self.post(&person(contact).tap(title, id)).await;
            }
        }
    }
}
