//! The facts of many conversations, added up. Latencies stay as samples, so that the figures of two sets of
//! conversations can be joined with no loss.

use std::collections::BTreeMap;

use prusik_conversation::prompt::Usage;
use prusik_conversation::{Millis, Rating};
use prusik_describe::ruling::Safeguard;
use prusik_describe::terminal::duration;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::facts::{Fact, Facts};

/// Every zone's hours and days start on a quarter of an hour, so these slots add up to either in any zone.
pub(super) const SLOT_MS: Millis = 15 * 60 * 1000;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Figures {
    pub(super) slots: BTreeMap<Millis, Slot>,
    pub(super) tools: BTreeMap<String, Samples>,
    pub(super) blocks: BTreeMap<Safeguard, BTreeMap<String, u64>>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(super) struct Slot {
    pub tally: Tally,
    pub waits_ms: Vec<Millis>,
    pub human_waits_ms: Vec<Millis>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(super) struct Samples {
    pub errors: BTreeMap<String, u64>,
    pub refusals: BTreeMap<String, u64>,
    pub approvals: u64,
    /// By rule, and then by the word for the verdict.
    pub verdicts: BTreeMap<String, BTreeMap<String, u64>>,
    pub elapsed_ms: Vec<Millis>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tally {
    /// Each counts once, in the first period in which it is active.
    pub conversations: u64,
    pub visitor_messages: u64,
    /// The agent's replies that left.
    pub replies: u64,
    pub handoffs: u64,
    pub blocks: u64,
    pub tool_errors: u64,
    pub tokens: Usage,
    /// From a visitor's first unanswered message until the agent's reply left.
    pub reply_latency: Option<Latency>,
    /// The conversations in which the visitor asked something.
    pub asked: u64,
    /// Those of them that the agent answered, and in which no person was ever asked for, needed or involved.
    pub resolved_alone: u64,
    /// From a request for a person until staff first replied.
    pub human_reply_latency: Option<Latency>,
    /// Requests that the model did not answer, after their retries.
    pub model_failures: u64,
    /// Of the tokens, if prices are set.
    pub cost: Option<f64>,
    pub ratings: Ratings,
}

/// In conversations. Each counts in the same period as its conversation.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Ratings {
    pub asked: u64,
    pub good: u64,
    pub okay: u64,
    pub bad: u64,
}

impl Ratings {
    fn of(facts: &Facts) -> Self {
        let [good, okay, bad] = Rating::ALL.map(|rating| u64::from(facts.rating == Some(rating)));
        Self { asked: facts.rating_asked.into(), good, okay, bad }
    }

    fn join(&mut self, Self { asked, good, okay, bad }: Self) {
        *self = Self { asked: self.asked + asked, good: self.good + good, okay: self.okay + okay, bad: self.bad + bad };
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Latency {
    pub p50_ms: Millis,
    pub p95_ms: Millis,
}

impl Latency {
    /// By nearest rank, so each figure is a time that was measured.
    pub(super) fn of(mut samples: Vec<Millis>) -> Option<Self> {
        let count = samples.len();
        let mut rank = |percent: usize| *samples.select_nth_unstable((count * percent).div_ceil(100) - 1).1;
        (count > 0).then(|| Self { p50_ms: rank(50), p95_ms: rank(95) })
    }

    pub(super) fn cells(latency: Option<Self>) -> [String; 2] {
        latency.map_or_else(|| ["-".into(), "-".into()], |latency| [latency.p50_ms, latency.p95_ms].map(duration))
    }
}

impl Tally {
    /// Leaves the latencies and the cost alone, which are worked out last.
    pub(super) fn join(&mut self, other: &Self) {
        self.conversations += other.conversations;
        self.visitor_messages += other.visitor_messages;
        self.replies += other.replies;
        self.handoffs += other.handoffs;
        self.blocks += other.blocks;
        self.tool_errors += other.tool_errors;
        self.asked += other.asked;
        self.resolved_alone += other.resolved_alone;
        self.model_failures += other.model_failures;
        self.ratings.join(other.ratings);
        self.tokens = self.tokens.plus(other.tokens);
    }
}

impl Figures {
    /// Has the periods go on to this time, if anything happened before it.
    pub fn reach(&mut self, until: Millis) {
        if self.slots.first_key_value().is_some_and(|(first, _)| *first < until.div_euclid(SLOT_MS)) {
            self.slots.entry(until.div_euclid(SLOT_MS)).or_default();
        }
    }

    /// Adds the figures of other conversations.
    pub fn join(&mut self, other: Self) {
        let join_counts = |ours: &mut BTreeMap<String, u64>, theirs: BTreeMap<String, u64>| {
            theirs.into_iter().for_each(|(name, count)| *ours.entry(name).or_default() += count);
        };
        for (number, Slot { tally, waits_ms, human_waits_ms }) in other.slots {
            let slot = self.slots.entry(number).or_default();
            slot.tally.join(&tally);
            slot.waits_ms.extend(waits_ms);
            slot.human_waits_ms.extend(human_waits_ms);
        }
        for (name, Samples { errors, refusals, approvals, verdicts, elapsed_ms }) in other.tools {
            let tool = self.tools.entry(name).or_default();
            join_counts(&mut tool.errors, errors);
            join_counts(&mut tool.refusals, refusals);
            tool.approvals += approvals;
            verdicts.into_iter().for_each(|(rule, counts)| join_counts(tool.verdicts.entry(rule).or_default(), counts));
            tool.elapsed_ms.extend(elapsed_ms);
        }
        for (safeguard, rules) in other.blocks {
            join_counts(self.blocks.entry(safeguard).or_default(), rules);
        }
    }

    /// Adds one conversation's facts from `since` on. It counts as a conversation if someone has written since then.
    pub fn add(&mut self, facts: &Facts, active_at: Millis, since: Millis) {
        if facts.latest_at() < since {
            return;
        }
        let (mut uncounted, Self { slots, tools, blocks }) = (active_at >= since, self);
        let mut rest = facts.iter().filter(|(at, _)| *at >= since).peekable();
        while let Some(number) = rest.peek().map(|(at, _)| at.div_euclid(SLOT_MS)) {
            let Slot { tally, waits_ms, human_waits_ms } = slots.entry(number).or_default();
            if std::mem::take(&mut uncounted) {
                tally.conversations += 1;
                tally.ratings.join(Ratings::of(facts));
                tally.asked += u64::from(facts.asked);
                tally.resolved_alone += u64::from(facts.asked && facts.agent_replied && !facts.took_a_person);
            }
            while let Some((_, fact)) = rest.next_if(|(at, _)| at.div_euclid(SLOT_MS) == number) {
                let name = |place| facts.name(place);
                match fact {
                    Fact::Active => {}
                    Fact::Message => tally.visitor_messages += 1,
                    Fact::Reply { wait_ms } => {
                        tally.replies += 1;
                        waits_ms.extend(wait_ms);
                    }
                    Fact::Handoff => tally.handoffs += 1,
                    Fact::HumanReply { wait_ms } => human_waits_ms.push(wait_ms),
                    Fact::ModelFailure => tally.model_failures += 1,
                    Fact::Block => tally.blocks += 1,
                    Fact::Rule(place) => {
                        if let Some((safeguard, rule)) = facts.rule(place) {
                            update(blocks.entry(*safeguard).or_default(), rule, |count| *count += 1);
                        }
                    }
                    Fact::Tokens(usage) => tally.tokens = tally.tokens.plus(usage),
                    Fact::Call { tool, elapsed_ms } => {
                        update(tools, name(tool), |tool| tool.elapsed_ms.push(elapsed_ms))
                    }
                    Fact::Error { tool, key } => {
                        tally.tool_errors += 1;
                        update(tools, name(tool), |tool| update(&mut tool.errors, name(key), |count| *count += 1));
                    }
                    Fact::Refusal { tool, key } => {
                        update(tools, name(tool), |tool| update(&mut tool.refusals, name(key), |count| *count += 1));
                    }
                    Fact::Approval { tool } => update(tools, name(tool), |tool| tool.approvals += 1),
                    Fact::Verdict { tool, rule, word } => update(tools, name(tool), |tool| {
                        update(&mut tool.verdicts, name(rule), |counts| {
                            update(counts, name(word), |count| *count += 1)
                        });
                    }),
                }
            }
        }
    }
}

/// As `entry`, which would copy the name for each fact.
fn update<T: Default>(map: &mut BTreeMap<String, T>, name: &str, change: impl FnOnce(&mut T)) {
    match map.get_mut(name) {
        Some(value) => change(value),
        None => change(map.entry(name.into()).or_default()),
    }
}
