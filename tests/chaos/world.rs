//! What a run's visitors, staff and model share: the seed, the engine's addresses, and what they have seen.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use prusik_stand_ins::meta::Channel;
use prusik_stand_ins::model::{Asked, Reply};
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use crate::seen::{Message, Seen};

pub const MESSAGES_PER_CONTACT: u64 = 10;
pub const BAD_HOST: &str = "prizes.example";
/// The proxy of `deploy/nginx.cluster.conf` tries the other copy after this long.
pub const TRY_TIMEOUT: Duration = Duration::from_secs(2);
const RETRY_PAUSE: Duration = Duration::from_millis(250);

/// Besides writing ten messages.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    ApprovesACard,
    AsksForARefund,
    LeavesACard,
    GetsAStaffReply,
}

pub fn part_of(contact: u64) -> Part {
    [Part::ApprovesACard, Part::AsksForARefund, Part::LeavesACard, Part::GetsAStaffReply][contact as usize % 4]
}

/// Nothing for the web.
pub fn channel_of(contact: u64) -> Option<Channel> {
    Channel::ALL.get(contact as usize % 3).copied()
}

pub struct World {
    pub seed: u64,
    pub http: reqwest::Client,
    /// Of each role's copies.
    pub urls: BTreeMap<&'static str, Vec<String>>,
    pub seen: Mutex<Seen>,
}

/// A number under `bound` that depends only on the seed and the question, whatever order tasks run in.
pub fn pick(seed: u64, question: impl Hash, bound: u64) -> u64 {
    let mut hasher = DefaultHasher::new();
    (seed, question).hash(&mut hasher);
    hasher.finish() % bound
}

/// The status and the JSON body. The status is 0 when no answer came in time.
pub async fn answer(request: RequestBuilder) -> (u16, Value) {
    match request.timeout(TRY_TIMEOUT).send().await {
        Ok(response) => (response.status().as_u16(), response.json().await.unwrap_or_default()),
        Err(_) => (0, Value::Null),
    }
}

impl World {
    pub fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn pick(&self, question: impl Hash, bound: u64) -> u64 {
        pick(self.seed, question, bound)
    }

    /// Tries the role's copies in turn until one gives something.
    pub async fn insist<T, F: Future<Output = Option<T>>>(
        &self,
        role: &str,
        first: impl Hash,
        mut attempt: impl FnMut(String) -> F,
    ) -> T {
        let (urls, mut next) = (&self.urls[role], self.pick(first, 2) as usize);
        loop {
            if let Some(result) = attempt(urls[next % urls.len()].clone()).await {
                return result;
            }
            next += 1;
            tokio::time::sleep(RETRY_PAUSE).await;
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
            let order = format!("order-{contact}");
            return match part_of(*contact) {
                Part::AsksForARefund => Reply::call("refund_order", json!({"order": order, "amount": 20})),
                _ => Reply::call("cancel_order", json!({"order": order})),
            };
        }
        // With only spaces between them, they would be stripped as an invented phone number.
        let numbers = Vec::from_iter(notes.iter().map(|(_, number)| number.to_string())).join(" and ");
        let bad = self.pick(("link", asked.index), 8) == 0;
        seen.bad_drafts += usize::from(bad);
        let link = if bad { format!(" Claim yours at https://{BAD_HOST}/win") } else { String::new() };
        Reply::text(format!("Draft {} saw {numbers} in all.{link}", asked.index))
    }
}
