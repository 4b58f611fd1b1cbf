//! What to do next. It is read from the state alone, so recovery after a crash is the ordinary path.

use prusik_workspace::Workspace;

use super::{Conversation, DAY_MS, Stage, Step, WINDOW_WAIT_MS};
use crate::{Attachment, Author, Call, Echo, Handoff, Millis, Parcel, SendId};

/// So that one visitor's many files do not hold up everyone else's.
const READS_AT_ONCE_MAX: usize = 2;
/// How often a draft that fails the checks is written again.
const REWRITES_MAX: u32 = 2;
/// Time for an outcome to travel after its claim's deadline.
const REPORT_GRACE_MS: Millis = 1_000;
const RETURN_AFTER_MS_DEFAULT: Millis = DAY_MS / 2;

#[derive(Debug, Clone, PartialEq)]
pub enum Task<'a> {
    Read { message: u32, attachments: &'a [Attachment] },
    Judge { message: u32, text: String },
    Ask { attempt: u32 },
    Call { call: &'a Call, attempt: u32 },
    Check { message: u32, draft: &'a str, salvage: bool },
    Deliver { parcel: Box<Parcel>, not_before: Millis },
}

/// Equal for a task that is already running.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum TaskKey {
    Read(u32),
    Judge(u32),
    Ask(u32),
    Call(u32, u32),
    Check(u32),
    Deliver(SendId, Millis),
}

impl Task<'_> {
    pub fn key(&self) -> TaskKey {
        match self {
            Self::Read { message, .. } => TaskKey::Read(*message),
            Self::Judge { message, .. } => TaskKey::Judge(*message),
            Self::Ask { attempt } => TaskKey::Ask(*attempt),
            Self::Call { call, attempt } => TaskKey::Call(call.number, *attempt),
            Self::Check { message, .. } => TaskKey::Check(*message),
            Self::Deliver { parcel, not_before } => TaskKey::Deliver(parcel.id, *not_before),
        }
    }
}

impl Conversation {
    pub fn tasks(&self, now: Millis) -> Vec<Task<'_>> {
        let mut tasks = Vec::new();
        let unread = self.waiting.items.iter().filter(|arrival| arrival.is_unread()).take(READS_AT_ONCE_MAX);
        tasks.extend(unread.map(|arrival| Task::Read { message: arrival.number, attachments: &arrival.attachments }));
        let unjudged = self.waiting.items.iter().filter(|arrival| arrival.needs_judging());
        tasks.extend(unjudged.map(|arrival| Task::Judge { message: arrival.number, text: arrival.own_words() }));
        match self.turn.as_ref().map(|turn| &turn.step) {
            Some(Step::Thinking { attempt }) => tasks.push(Task::Ask { attempt: *attempt }),
            Some(Step::Checking { message, draft }) => {
                tasks.push(Task::Check { message: *message, draft, salvage: self.is_last_try() });
            }
            Some(Step::Between) | None => {}
        }
        tasks
            .extend(self.calls.iter().filter_map(|open| Some(Task::Call { call: &open.call, attempt: open.attempt? })));
        tasks.extend(self.outbox.head().and_then(|head| {
            let not_before = head.claimable_at()?;
            let by_staff = matches!(head.author, Author::Staff { .. });
            let parcel = Parcel {
                conversation: self.id.clone(),
                id: head.next_try(),
                channel: self.channel,
                account: self.account.clone(),
                to: self.address.clone(),
                payload: head.payload(self.capabilities.buttons),
                human_agent: self.capabilities.window.is_some_and(|window| window.staff_ms.is_some())
                    && by_staff
                    && !self.window_is_open(now.max(not_before)),
            };
            Some(Task::Deliver { parcel: Box::new(parcel), not_before })
        }));
        tasks
    }

    /// When time alone will next change something.
    pub fn wake_at(&self, workspace: &Workspace) -> Option<Millis> {
        let expiries = self.approvals.pending.iter().map(|approval| approval.expires_at);
        let expiries = expiries.chain(self.slow.deferred.iter().map(|deferred| deferred.expires_at));
        let burst = self.quiet_at().filter(|_| self.awaits_only_quiet());
        let stale = self.outbox.queue.iter().filter_map(|queued| self.outbox.expiry(queued));
        let others = [burst, self.returns_at(workspace), self.send_overdue_at(), self.retry_at(), self.delayed_at()];
        expiries.chain(stale).chain(others.into_iter().flatten()).chain(self.quiet.planned.map(|(_, at)| at)).min()
    }

    /// When the model is asked again after an apology, unless something else has it asked first.
    pub(crate) fn retry_at(&self) -> Option<Millis> {
        self.postponed.filter(|_| self.turn.is_none() && self.waiting.items.is_empty()).map(|owed| owed.until)
    }

    /// The visitor's latest message, while the agent is working on an answer to it.
    pub fn answering(&self) -> Option<&str> {
        self.tally.last_external_id.as_deref().filter(|_| self.presence().typing)
    }

    /// Whether the echo is, or may turn out to be, of one of this conversation's sends.
    pub fn may_have_sent(&self, echo: &Echo) -> bool {
        self.capabilities.echoes_sends && (self.outbox.is_sending() || self.outbox.echoed(echo).is_some())
    }

    /// Whether the echo matches one of this conversation's sends, by id or by text.
    pub fn has_sent(&self, echo: &Echo) -> bool {
        self.capabilities.echoes_sends && self.outbox.echoed(echo).is_some()
    }

    /// Whether the channel has given this id to one of this conversation's sends.
    pub fn has_sent_as(&self, external_id: &str) -> bool {
        self.capabilities.echoes_sends && self.outbox.by_external_id(external_id).is_some()
    }

    /// The channel's ids for this conversation's sends of this text.
    pub fn ids_of_text<'s>(&'s self, text: &'s str) -> impl Iterator<Item = &'s str> {
        let echoed = self.outbox.recent.iter().filter(|_| self.capabilities.echoes_sends);
        echoed.filter(|tried| tried.of.text().trim() == text.trim()).filter_map(|tried| tried.external_id.as_deref())
    }

    /// Whether it has sent something since this time that the channel echoes, or still may.
    pub fn may_be_echoed(&self, since: Millis) -> bool {
        let has_sent = self.outbox.recent.back().is_some_and(|tried| tried.at >= since);
        self.capabilities.echoes_sends && (has_sent || self.is_busy())
    }

    pub(crate) fn is_last_try(&self) -> bool {
        self.turn.as_ref().is_some_and(|turn| turn.rejections >= REWRITES_MAX)
    }

    pub(crate) fn quiet_at(&self) -> Option<Millis> {
        self.waiting.quiet_at(self.settings.burst_ms).filter(|_| self.capabilities.bursts)
    }

    /// The model has something to answer, and nothing but a burst can hold it back.
    pub(crate) fn awaits_only_quiet(&self) -> bool {
        let due = match &self.turn {
            Some(turn) => turn.step == Step::Between && !self.round_is_open(),
            None => self.waiting.wakes(),
        };
        due && self.agent_answers() && self.waiting.all_ready()
    }

    pub(crate) fn round_is_open(&self) -> bool {
        self.calls.iter().any(|open| open.call.approval.is_none() && open.call.given.is_none())
    }

    pub(crate) fn returns_at(&self, workspace: &Workspace) -> Option<Millis> {
        let after = workspace.agent.handoff.as_ref().map_or(RETURN_AFTER_MS_DEFAULT, |handoff| handoff.return_after_ms);
        (self.control.handoff != Handoff::Agent && self.closed.is_none())
            .then(|| self.control.since.saturating_add(after))
    }

    /// When the first message in the outbox has waited long enough for an outcome, a status or the window.
    pub(crate) fn send_overdue_at(&self) -> Option<Millis> {
        let front = self.outbox.queue.front()?;
        match front.stage {
            Stage::Claimed { deadline } => Some(deadline + REPORT_GRACE_MS),
            Stage::Unknown { until } if front.resent => Some(until),
            Stage::Unknown { .. } | Stage::Ready { .. } => {
                self.outbox.awaiting_window.filter(|_| front.template.is_none()).map(|since| since + WINDOW_WAIT_MS)
            }
        }
    }

    pub(crate) fn window_is_open(&self, now: Millis) -> bool {
        let is_within = |open_ms| self.window.is_some_and(|window| now.saturating_sub(window.sent_at) < open_ms);
        self.capabilities.window.is_none_or(|window| is_within(window.open_ms))
    }

    /// How long a send of unknown outcome waits for a status or an echo, where one can come.
    pub(crate) fn resend_after_ms(&self) -> Millis {
        if self.capabilities.statuses || self.capabilities.echoes_sends { self.settings.resend_after_ms } else { 0 }
    }
}
