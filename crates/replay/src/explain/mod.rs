//! From a complaint to the decisions behind it.
//!
//! An exchange is what the visitor wrote and all that came of it, so text that matches a question or its reply brings
//! up the decisions in between.

mod walk;

use std::fmt;

use prusik_conversation::{Channel, Conversation, ConversationId, Event, Millis};
use prusik_describe::moments::{moments, without_unsent};
use prusik_describe::ruling::Ruling;
use prusik_describe::terminal::{Clock, block};
use prusik_describe::text::Needle;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::walk::{Candidate, Reach};
use crate::{Replay, Safeguard, printable};

/// How far on each side of a reported time `explain` looks.
pub const AROUND_MS: Millis = 10 * 60 * 1000;

/// With neither field, every place where something was stopped, failed or went unanswered. With both, both must match.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Query {
    pub around: Option<Millis>,
    /// Some text, a URL, a rule's name, or the id of an approval, a call or a trace.
    pub text: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub conversation: ConversationId,
    pub seq: u64,
    pub at: Millis,
    /// The business's, by its IANA name.
    pub timezone: String,
    pub safeguard: Safeguard,
    pub rule: String,
    pub reason: String,
    /// Exactly what was judged.
    pub text: Option<String>,
    /// The guardrail's categories.
    pub category: Option<String>,
    pub workspace: String,
    /// What to change.
    pub remedy: String,
    /// It went as it should.
    pub routine: bool,
    pub channel: Channel,
    pub contact: String,
    /// The visitor's name or phone number, if the channel gave one.
    pub visitor: Option<String>,
}

impl Replay {
    pub fn explain(&self, query: &Query) -> Vec<Finding> {
        let (records, needle) = (without_unsent(self.records()), query.text.as_deref().and_then(Needle::new));
        let (candidates, mentioned, last) = walk::candidates(self, &records, needle.as_ref());

        let by_text = |candidate: &Candidate<'_>| match &needle {
            Some(needle) => {
                candidate.holds(needle) || (candidate.reach != Reach::Named && mentioned.contains(&candidate.exchange))
            }
            None => candidate.reach == Reach::Any || (candidate.reach == Reach::Asked && query.around.is_some()),
        };
        let by_time = |candidate: &Candidate<'_>| query.around.is_none_or(|around| candidate.is_near(around));
        candidates
            .into_iter()
            .filter(|found| by_time(found) && by_text(found))
            .map(|found| self.finding(found, &last))
            .collect()
    }

    fn finding(&self, Candidate { moment, ruling, reach, .. }: Candidate<'_>, last: &Conversation) -> Finding {
        let Ruling { safeguard, rule, mut reason, mut remedy, text, category, .. } = ruling;
        if let Event::ApprovalRequested(asked) = moment.event {
            let settled = moments(self.records()).find_map(|later| match later.event {
                Event::ApprovalSettled { approval, settlement, by } if *approval == asked.id => Some(format!(
                    " It was {} by {by} at event {}.",
                    format!("{settlement:?}").to_lowercase(),
                    later.seq
                )),
                _ => None,
            });
            reason += settled.as_deref().unwrap_or(" It is still pending.");
        }
        if let Event::CallFinished { call, tool, .. } = moment.event
            && tool != prusik_conversation::TERMINAL
        {
            remedy += &format!(" The call's Idempotency-Key was {}.", self.id().call_id(*call));
        }
        let (conversation, timezone, workspace) = (self.id().clone(), self.timezone(), moment.record.workspace.clone());
        let (seq, at) = (moment.seq, moment.record.at);
        let (routine, channel, contact) = (reach != Reach::Any, last.channel, last.contact.clone());
        let visitor = last.name.clone().or_else(|| Some(format!("+{}", last.address.phone.as_ref()?)));
        Finding {
            conversation,
            seq,
            at,
            timezone,
            safeguard,
            rule,
            reason,
            text,
            category,
            workspace,
            remedy,
            routine,
            channel,
            contact,
            visitor,
        }
    }
}

impl Candidate<'_> {
    fn holds(&self, needle: &Needle) -> bool {
        let mut texts = self.ruling.text.iter().chain(&self.ruling.category);
        // Whole ids only, since one call's id starts another's.
        texts.any(|text| needle.is_in(text)) || self.ids.iter().chain(self.ruling.own_rule()).any(|id| needle.is(id))
    }

    fn is_near(&self, around: Millis) -> bool {
        let since = around.saturating_sub(self.moment.record.at);
        since >= -AROUND_MS && (self.lasts || since <= AROUND_MS)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (time, id) = (Clock::new(&self.timezone).full(self.at), printable(self.conversation.as_str()));
        writeln!(f, "{time}  {id}, event {}  {}: {}", self.seq, self.safeguard, printable(&self.rule))?;
        writeln!(f, "  why        {}", printable(&self.reason))?;
        if let Some(text) = self.text.as_ref().filter(|text| !text.is_empty()) {
            let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
            writeln!(f, "  text       │ {}", printable(first))?;
            block(f, 13, rest)?;
        }
        self.category.iter().try_for_each(|category| writeln!(f, "  category   {}", printable(category)))?;
        writeln!(f, "  workspace  {}", printable(&self.workspace))?;
        writeln!(f, "  to change  {}", printable(&self.remedy))
    }
}
