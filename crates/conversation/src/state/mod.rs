//! A conversation's state: the fold of its events.

mod apply;
mod attention;
mod changes;
mod earlier;
mod evidence;
mod failures;
mod history;
mod instructions;
mod judging;
mod links;
mod loops;
mod memory;
mod outbox;
mod quiet;
mod slow;
mod summary;
mod tasks;
mod terminal;
mod transitions;
mod waiting;

use std::collections::{BTreeMap, VecDeque};

pub(crate) use history::History;
pub use instructions::tool_specs;
pub use judging::Grounds;
pub use links::AllowedUrl;
pub(crate) use links::Links;
pub(crate) use loops::Looping;
pub(crate) use outbox::{Outbox, Outgoing, Stage, Tried};
use prusik_workspace::{Line, Workspace};
pub use summary::{Marks, PendingApproval, Snapshot, UnknownWrite, WaitingFor};
pub use tasks::{Task, TaskKey};
pub use terminal::WorkFile;
pub(crate) use waiting::Waiting;

use crate::transcript::{Item, Presence};
use crate::{
    Address, Approval, Call, Capabilities, Carried, Channel, Choices, CloseReason, Consent, ConversationId, Endpoint,
    Env, ErredWrite, Handoff, HeldWrite, Identity, Input, Millis, Opening, Record, Said, Settings, Terms, Window,
};

pub(crate) const HOUR_MS: Millis = 60 * 60 * 1000;
pub(crate) const DAY_MS: Millis = 24 * HOUR_MS;
/// How long messages wait for the visitor to answer the reopen template.
const WINDOW_WAIT_MS: Millis = 7 * DAY_MS;

#[derive(Debug, Clone, PartialEq)]
pub struct Conversation {
    pub id: ConversationId,
    pub contact: String,
    pub channel: Channel,
    pub account: Option<String>,
    pub capabilities: Capabilities,
    pub env: Env,
    pub settings: Settings,
    pub opened_at: Millis,
    /// When a visitor, staff or the business last wrote.
    pub active_at: Millis,
    /// How many events it holds.
    pub seq: u64,
    pub closed: Option<CloseReason>,
    pub address: Address,
    pub name: Option<String>,
    /// How many items its visitor can see.
    pub shown: u32,

    pub(crate) next_number: u32,
    pub(crate) window: Option<Window>,
    /// Kept after it expires, so that another subject is still told from the same one.
    pub(crate) identity: Option<Identity>,
    pub(crate) signed_out: bool,
    pub(crate) left: bool,
    pub(crate) sign_in: Option<SignIn>,
    pub(crate) control: Control,
    pub(crate) waiting: Waiting,
    pub(crate) history: History,
    pub(crate) turn: Option<Turn>,
    /// How many drafts in a row newer input has overtaken.
    pub(crate) overtaken: u32,
    /// A draft was overtaken, and the model has not been asked since.
    pub(crate) owes_reply: bool,
    pub(crate) calls: Vec<OpenCall>,
    pub(crate) slow: slow::Slow,
    pub(crate) evidence: evidence::Evidence,
    pub(crate) changes: changes::Changes,
    /// The terms of the prompts that alone caused the latest turn.
    pub(crate) outreach: Option<Terms>,
    pub(crate) postponed: Option<Postponed>,
    pub(crate) consent: Consent,
    pub(crate) unsettled: Vec<Unsettled>,
    /// Writes whose error may have followed a change. Most were refusals, so only a repeat troubles staff.
    pub(crate) erred: Vec<Unsettled>,
    /// Writes of the contact's other conversations.
    pub(crate) held_elsewhere: Vec<HeldWrite>,
    pub(crate) erred_elsewhere: Vec<ErredWrite>,
    /// How an approved write ended, until the visitor has been told.
    pub(crate) unreported: Option<Line>,
    /// What the engine has said of a write since the visitor last asked something.
    pub(crate) reported: Option<Line>,
    pub(crate) attention: attention::Attention,
    pub(crate) loops: loops::Loops,
    pub(crate) approvals: Approvals,
    pub(crate) links: Links,
    pub(crate) uploads: terminal::Uploads,
    pub(crate) outbox: Outbox,
    /// By message.
    pub(crate) failures: BTreeMap<u32, failures::Failure>,
    /// The latest message that a person wrote from the channel's own app.
    pub(crate) said_elsewhere: Option<Said>,
    pub(crate) tally: summary::Tally,
    pub(crate) memory: memory::Memory,
    pub(crate) quiet: quiet::Quiet,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Control {
    pub handoff: Handoff,
    pub owner: Option<String>,
    /// The request for a person, or staff's last act.
    pub since: Millis,
    /// A person was asked for and none has come, even if the agent answers again.
    pub unanswered: bool,
    pub visitor_messages: u32,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Turn {
    pub version: String,
    pub step: Step,
    pub rounds: u32,
    /// Answers that could not be used: malformed, cut off, or naming no tool of ours.
    pub faults: u32,
    pub faulted_this_answer: bool,
    pub rejections: u32,
    /// A messenger's visitor has had the line about a blocked command.
    pub told_of_block: bool,
    /// The number of its latest request to the model, which holds every message numbered lower.
    pub asked_at: u32,
    /// It is a further try after an apology.
    pub late: bool,
    /// Those of the draft that is being checked.
    pub choices: Option<Choices>,
}

/// An answer that the visitor is owed after an apology.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Postponed {
    pub until: Millis,
    pub deadline: Millis,
    pub failures: u32,
}

/// A write of unknown outcome.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Unsettled {
    pub call: Call,
    pub at: Millis,
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) enum Step {
    /// The model is to be asked, once the round's calls have their results.
    #[default]
    Between,
    Thinking {
        attempt: u32,
    },
    Checking {
        message: u32,
        draft: String,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct OpenCall {
    pub call: Call,
    /// The attempt under way.
    pub attempt: Option<u32>,
    pub reads: Vec<judging::GivenRead>,
}

impl OpenCall {
    fn new(call: Call) -> Self {
        Self { call, attempt: None, reads: Vec::new() }
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Approvals {
    pub pending: Vec<Approval>,
    /// Ids whose card has yet to be queued.
    pub undrawn: Vec<String>,
    /// The latest cards that were queued, settled or not.
    pub drawn: VecDeque<Drawn>,
    /// The agent or staff have written since the latest of them.
    pub moved_on: bool,
    pub wrong_guesses: u32,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Drawn {
    pub approval: String,
    pub code: String,
    pub approved: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct SignIn {
    pub link: String,
    pub expires_at: Millis,
    /// The code to be typed, and who it signs in. Its presence means that the link is spent.
    pub offer: Option<(String, Identity)>,
    pub wrong_codes: u32,
}

impl Conversation {
    /// The state before its first event.
    pub fn new(opening: &Opening) -> Self {
        let Opening { id, contact, endpoint, env, settings, carried } = opening.clone();
        let Endpoint { channel, account, capabilities } = endpoint;
        let mut evidence = evidence::Evidence::default();
        carried.exchange.iter().for_each(|said| evidence.remark(&said.text, None));
        Self {
            id,
            contact,
            channel,
            account,
            capabilities,
            env,
            settings,
            opened_at: 0,
            active_at: 0,
            seq: 0,
            closed: None,
            address: carried.address,
            name: carried.name,
            shown: 0,
            signed_out: false,
            left: false,
            next_number: 1,
            window: carried.window,
            identity: carried.identity,
            sign_in: None,
            control: Control::default(),
            waiting: Waiting::default(),
            history: History::after(carried.exchange),
            turn: None,
            overtaken: 0,
            owes_reply: false,
            calls: Vec::new(),
            slow: slow::Slow::default(),
            evidence,
            changes: changes::Changes::default(),
            outreach: None,
            postponed: None,
            consent: Consent::default(),
            unsettled: Vec::new(),
            erred: Vec::new(),
            held_elsewhere: Vec::new(),
            erred_elsewhere: Vec::new(),
            unreported: None,
            reported: None,
            attention: attention::Attention::default(),
            loops: loops::Loops::new(carried.replied_at),
            approvals: Approvals::default(),
            links: Links::default(),
            uploads: terminal::Uploads::default(),
            outbox: Outbox::default(),
            failures: BTreeMap::new(),
            said_elsewhere: None,
            tally: summary::Tally::default(),
            memory: memory::Memory::default(),
            quiet: quiet::Quiet::default(),
        }
    }

    /// The state before `first`, if that record opens a conversation.
    pub fn before(first: &Record) -> Option<Self> {
        if let Input::Open(opening) = &first.input { Some(Self::new(opening)) } else { None }
    }

    pub fn fold(records: &[Record]) -> Option<Self> {
        Self::fold_showing(records, |_| {})
    }

    /// Folds, and hands over each item that the visitor can see.
    pub fn fold_showing(records: &[Record], mut show: impl FnMut(Item)) -> Option<Self> {
        let mut state = Self::before(records.first()?)?;
        for record in records {
            record.events.iter().filter_map(|event| state.apply(record.at, event)).for_each(&mut show);
        }
        Some(state)
    }

    /// The one that it opened on.
    pub fn endpoint(&self) -> Endpoint {
        Endpoint { channel: self.channel, account: self.account.clone(), capabilities: self.capabilities.clone() }
    }

    /// The manifest's name for its account, or else the channel's id for that.
    pub fn account_name<'a>(&'a self, workspace: &'a Workspace) -> Option<&'a str> {
        Some(workspace.account_name(self.channel.name(), self.account.as_deref()?))
    }

    pub fn handoff(&self) -> Handoff {
        self.control.handoff
    }

    /// Who is signed in, if their token is still valid.
    pub fn subject(&self, now: Millis) -> Option<&str> {
        self.identity.as_ref().filter(|identity| now < identity.expires_at).map(|identity| identity.subject.as_str())
    }

    /// Whose token the visitor must show: whoever signed in, until they sign out. Expiry does not free it.
    pub fn bound_to(&self) -> Option<&str> {
        self.known_subject().filter(|_| self.capabilities.bound_to_subject && !self.signed_out)
    }

    /// The workspace version of the turn under way, which that turn keeps to its end.
    pub fn pinned_version(&self) -> Option<&str> {
        self.turn.as_ref().map(|turn| turn.version.as_str())
    }

    pub fn presence(&self) -> Presence {
        let writing = self.calls.iter().any(|open| open.call.approval.is_some());
        Presence {
            typing: self.turn.as_ref().is_some_and(|turn| !turn.late) || self.waiting.wakes() || writing,
            handoff: self.control.handoff,
            signed_in: self.identity.as_ref().is_some_and(|identity| identity.expires_at > 0),
            closed: self.closed.is_some(),
        }
    }

    /// Its visitor signed out or started over, so their browser no longer shows it.
    pub fn is_left_behind(&self) -> bool {
        self.signed_out || self.left || matches!(self.closed, Some(CloseReason::New | CloseReason::OtherSubject))
    }

    pub(crate) fn agent_answers(&self) -> bool {
        self.control.handoff == Handoff::Agent && self.closed.is_none()
    }

    /// Why this conversation cannot take the contact's next input, which then opens another.
    pub fn ends_before(&self, input: &Input, now: Millis) -> Option<CloseReason> {
        let opens = match input {
            Input::Message(inbound) if self.rating_in(inbound).is_some() && !self.is_left_behind() => false,
            Input::Echo(echo) => !self.may_have_sent(echo),
            other => other.opens_a_conversation() && !other.goes_to_any_conversation(),
        };
        let other_subject = self.identity.as_ref().zip(self.identity_from(input, now));
        let other_subject = other_subject.is_some_and(|(known, new)| known.subject != new.subject);
        match self.closed {
            _ if !opens => None,
            _ if other_subject => Some(CloseReason::OtherSubject),
            Some(reason) => Some(reason),
            None => self.is_idle(now).then_some(CloseReason::Idle),
        }
    }

    /// What the conversation that `input` opens inherits from this one.
    pub fn carry(&self, reason: CloseReason, input: &Input, now: Millis) -> Carried {
        let identity = match reason {
            CloseReason::OtherSubject => self.identity_from(input, now),
            CloseReason::SignedOut => None,
            // `chat --new` starts as nobody.
            CloseReason::New if self.capabilities.for_testing => None,
            CloseReason::New | CloseReason::Staff | CloseReason::Idle => self.identity.as_ref(),
        };
        // An expired one opens no tool, but keeps what the business writes next from whoever holds the browser's key.
        // Likewise it keeps the last exchange from anyone else who signs in.
        let may_go_on = !self.signed_out && (self.subject(now).is_some() || !self.memory.has_held_private);
        let exchange = if reason == CloseReason::Idle && may_go_on { self.last_exchange() } else { Vec::new() };
        let guards = self.bound_to().is_some() || !exchange.is_empty();
        let identity = identity.filter(|identity| now < identity.expires_at || guards).cloned();
        let replied_at = self.loops.replies_within_hour(now).collect();
        Carried {
            address: self.address.clone(),
            name: self.name.clone(),
            window: self.window,
            identity,
            replied_at,
            trusted: self.links.trusted_in(&exchange),
            exchange,
            damaged: false,
        }
    }

    /// Who `input` would sign in.
    pub fn identity_from<'a>(&'a self, input: &'a Input, now: Millis) -> Option<&'a Identity> {
        match input {
            Input::SignedIn(identity) => Some(identity),
            Input::Message(inbound) => {
                let (code, identity) = self.sign_in.as_ref().filter(|link| now < link.expires_at)?.offer.as_ref()?;
                (inbound.text.split_whitespace().collect::<String>() == *code).then_some(identity)
            }
            _ => None,
        }
    }

    /// Whether it has ended by a day of silence. That is recorded only when the contact next writes.
    pub fn is_idle(&self, now: Millis) -> bool {
        let awaited = self.control.handoff != Handoff::Agent || !self.approvals.pending.is_empty();
        !awaited && self.slow.deferred.is_empty() && !self.is_busy() && now - self.active_at >= DAY_MS
    }

    /// Whether a restart must pick something up.
    pub fn is_busy(&self) -> bool {
        let sending = !self.outbox.queue.is_empty();
        sending || self.turn.is_some() || !self.waiting.items.is_empty() || !self.calls.is_empty()
    }

    /// Roughly the memory that it takes.
    pub fn bytes(&self) -> usize {
        let waiting = self.waiting.items.iter().map(|arrival| arrival.text.len());
        let links = self.links.texts();
        let texts = waiting.chain(links.map(|link| link.len() + 2 * size_of::<String>())).sum::<usize>();
        let parts = self.history.bytes() + self.evidence.bytes() + self.outbox.bytes() + self.memory.bytes();
        size_of::<Self>() + texts + parts + self.links.amounts.len() * 64
    }

    /// Whether a write or a send has started, whose outcome a stop would leave unknown.
    pub fn is_in_flight(&self) -> bool {
        self.outbox.is_sending() || self.is_writing()
    }

    pub fn is_writing(&self) -> bool {
        self.calls.iter().any(|open| open.call.write && open.attempt.is_some())
    }
}
