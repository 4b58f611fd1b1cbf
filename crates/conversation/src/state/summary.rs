//! The state, as lists and reports show it.

use prusik_rules::{Finding, Verdict};
use prusik_workspace::{Approver, Workspace};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{AllowedUrl, Conversation, Stage, Step};
use crate::prompt::{Judgement, Usage};
use crate::{
    Card, Channel, CloseReason, ConversationId, Ending, Env, ErrorKey, Event, Handoff, Millis, Need, Nudge, OptOut,
    Progress, Rating, ResultKind,
};

const PREVIEW_CHARS_MAX: usize = 120;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Tally {
    pub messages: u32,
    pub blocks: u32,
    pub errors: u32,
    pub preview: String,
    pub last_external_id: Option<String>,
    pub tokens: Usage,
}

impl Tally {
    pub fn count(&mut self, event: &Event) {
        self.blocks += u32::from(event.is_block());
        self.errors += u32::from(event.is_error());
        if let Event::ModelAnswered { answer, .. } = event {
            self.tokens = self.tokens.plus(answer.usage);
        }
        if let Event::VisitorSaid { inbound, .. } = event {
            self.messages += 1;
            self.preview = inbound.text.chars().take(PREVIEW_CHARS_MAX).collect();
            self.last_external_id.clone_from(&inbound.external_id);
        }
    }
}

impl Event {
    /// A safeguard stopped something.
    pub fn is_block(&self) -> bool {
        match self {
            Self::QuestionJudged { blocked, .. } => *blocked,
            Self::CallRefused { result, .. } => {
                matches!(result.key(), Some(ErrorKey::BadLink | ErrorKey::OverLimit))
                    || result.command_block().is_some()
            }
            Self::RulesJudged { verdicts, .. } => verdicts.iter().any(Verdict::stops),
            other => matches!(other, Self::DraftRejected { .. } | Self::UrlsWithheld { .. }),
        }
    }

    /// Something that an operator may have to fix went wrong.
    pub fn is_error(&self) -> bool {
        match self {
            Self::Restored { dropped, .. } => *dropped,
            Self::CallFinished { answer, .. } => answer.result.result == ResultKind::Error,
            Self::RulesJudged { verdicts, .. } => verdicts.iter().any(|verdict| verdict.result == Finding::Error),
            Self::QuestionJudged { judgement, .. } => matches!(judgement, Judgement::Failed { .. }),
            Self::StatusSeen { progress, .. } => *progress == Progress::Failed,
            other => matches!(other, Self::SendFailed { .. } | Self::TurnEnded { ending: Ending::Fallback { .. } }),
        }
    }
}

/// What lists filter by. It holds no text, so it can be indexed unsealed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Marks {
    pub active_at: Millis,
    pub channel: Channel,
    pub env: Env,
    pub handoff: Handoff,
    pub unanswered: bool,
    pub approvals: bool,
    pub blocked: bool,
    pub error: bool,
    pub closed: bool,
    /// Last, since lists store the marks by position and format 1 had none such.
    #[serde(default)]
    pub needs_person: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Snapshot {
    pub id: ConversationId,
    pub channel: Channel,
    /// The business's account that it is on: its name in the manifest, or else its id.
    pub account: Option<String>,
    /// The channel's id for that account.
    pub account_id: Option<String>,
    pub contact: String,
    pub env: Env,
    pub name: Option<String>,
    pub phone: Option<String>,
    /// The last subject that signed in.
    pub subject: Option<String>,
    pub handoff: Handoff,
    /// Who took it over.
    pub owner: Option<String>,
    /// A person was asked for and none has come.
    pub unanswered: bool,
    /// Why it needs a person, the most urgent first.
    pub needs: Vec<Need>,
    /// Which messages the business may not start.
    pub opted_out: Option<OptOut>,
    pub closed: Option<CloseReason>,
    pub rating: Option<Rating>,
    /// When the agent gets a turn, if the visitor stays quiet.
    pub follow_up_at: Option<Millis>,
    pub opened_at: Millis,
    pub active_at: Millis,
    /// The number of its last event.
    pub seq: u64,
    pub visitor_messages: u32,
    pub blocks: u32,
    pub errors: u32,
    pub tokens: Usage,
    /// After this time the channel takes no reply from staff, until the visitor writes. Absent where there is no limit.
    pub window_closes_at: Option<Millis>,
    /// Its channel sends templates.
    pub templates: bool,
    /// The messages that failed and can be tried again.
    pub retryable: Vec<u32>,
    /// The start of the visitor's last message.
    pub preview: String,
    /// What the engine is waiting for, if anything.
    pub waiting_for: Option<WaitingFor>,
    /// The same, in words.
    pub doing: Option<String>,
    pub approvals: Vec<PendingApproval>,
    pub unknown_writes: Vec<UnknownWrite>,
    pub allowed_urls: Vec<AllowedUrl>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WaitingFor {
    Tool,
    Model,
    /// The reply checks.
    Check,
    Attachment,
    Guardrail,
    /// The visitor may still be writing.
    Burst,
    /// The visitor must write before a message can leave.
    Window,
    /// A status or an echo that shows whether a message left.
    Confirmation,
    /// The time to try a send again.
    Retry,
    Send,
    /// The result of a slow call, while the conversation goes on.
    Callback,
}

/// A write that may have run. The same write is held for this contact until staff settle it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct UnknownWrite {
    /// The backend got it as `Idempotency-Key`.
    pub id: String,
    pub conversation: ConversationId,
    pub contact: String,
    pub tool: String,
    pub arguments: Value,
    pub subject: Option<String>,
    /// When it was given up.
    pub at: Millis,
    pub reason: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PendingApproval {
    pub id: String,
    pub conversation: ConversationId,
    pub tool: String,
    pub arguments: Value,
    pub subject: Option<String>,
    pub by: Approver,
    pub expires_at: Millis,
    pub card: Card,
}

impl Conversation {
    pub fn marks(&self) -> Marks {
        Marks {
            active_at: self.active_at,
            channel: self.channel,
            env: self.env,
            handoff: self.control.handoff,
            unanswered: self.control.unanswered,
            approvals: !self.approvals.pending.is_empty(),
            blocked: self.tally.blocks > 0,
            error: self.tally.errors > 0,
            closed: self.closed.is_some(),
            needs_person: !self.needs().is_empty(),
        }
    }

    pub fn snapshot(&self, workspace: &Workspace) -> Snapshot {
        let account = self.account_name(workspace).map(String::from);
        Snapshot { account, allowed_urls: self.allowed_urls(workspace), ..self.snapshot_without_urls() }
    }

    pub fn snapshot_without_urls(&self) -> Snapshot {
        let approvals = self.approvals.pending.iter().map(|approval| PendingApproval {
            id: approval.id.clone(),
            conversation: self.id.clone(),
            tool: approval.call.tool.clone(),
            arguments: approval.call.arguments.clone(),
            subject: approval.call.subject.clone(),
            by: approval.by,
            expires_at: approval.expires_at,
            card: approval.card.clone(),
        });
        let unknown_writes = self.unsettled.iter().map(|write| UnknownWrite {
            id: self.id.call_id(write.call.number),
            conversation: self.id.clone(),
            contact: self.contact.clone(),
            tool: write.call.tool.clone(),
            arguments: write.call.arguments.clone(),
            subject: write.call.subject.clone(),
            at: write.at,
            reason: write.reason.clone(),
        });
        Snapshot {
            id: self.id.clone(),
            channel: self.channel,
            account: self.account.clone(),
            account_id: self.account.clone(),
            contact: self.contact.clone(),
            env: self.env,
            name: self.name.clone(),
            phone: self.address.phone.as_ref().map(|digits| format!("+{digits}")),
            subject: self.identity.as_ref().map(|identity| identity.subject.clone()),
            handoff: self.control.handoff,
            owner: self.control.owner.clone(),
            unanswered: self.control.unanswered,
            needs: self.needs(),
            opted_out: self.consent.opt_out(),
            closed: self.closed,
            rating: self.quiet.rating,
            follow_up_at: self.quiet.planned.filter(|(nudge, _)| *nudge == Nudge::FollowUp).map(|(_, at)| at),
            opened_at: self.opened_at,
            active_at: self.active_at,
            seq: self.seq,
            visitor_messages: self.tally.messages,
            blocks: self.tally.blocks,
            errors: self.tally.errors,
            tokens: self.tally.tokens,
            window_closes_at: self
                .capabilities
                .window
                .map(|limit| self.window.map_or(0, |window| window.sent_at + limit.staff_ms.unwrap_or(limit.open_ms))),
            templates: self.capabilities.templates,
            retryable: self.failures.keys().copied().filter(|_| self.closed.is_none()).collect(),
            preview: self.tally.preview.clone(),
            waiting_for: self.waiting_for(),
            doing: self.doing(),
            approvals: approvals.collect(),
            unknown_writes: unknown_writes.collect(),
            allowed_urls: Vec::new(),
        }
    }

    pub fn waiting_for(&self) -> Option<WaitingFor> {
        let head = self.outbox.queue.front();
        Some(match (self.turn.as_ref().map(|turn| &turn.step), head.map(|head| (head.stage, head.attempts))) {
            _ if !self.calls.is_empty() => WaitingFor::Tool,
            (Some(Step::Thinking { .. }), _) => WaitingFor::Model,
            (Some(Step::Checking { .. }), _) => WaitingFor::Check,
            _ if self.waiting.items.iter().any(|arrival| arrival.is_unread()) => WaitingFor::Attachment,
            _ if !self.waiting.all_ready() => WaitingFor::Guardrail,
            _ if self.waiting.wakes() => WaitingFor::Burst,
            (_, Some(_)) if self.outbox.head().is_none() => WaitingFor::Window,
            (_, Some((Stage::Unknown { .. }, _))) => WaitingFor::Confirmation,
            (_, Some((Stage::Ready { .. }, 1..))) => WaitingFor::Retry,
            (_, Some(_)) => WaitingFor::Send,
            (_, None) if !self.slow.deferred.is_empty() => WaitingFor::Callback,
            (_, None) => return None,
        })
    }

    fn doing(&self) -> Option<String> {
        Some(match self.waiting_for()? {
            WaitingFor::Tool => {
                format!("waiting for the tool {}", self.calls.iter().find(|open| open.attempt.is_some())?.call.tool)
            }
            WaitingFor::Model => "waiting for the model".into(),
            WaitingFor::Check => "waiting for delivery to check a draft".into(),
            WaitingFor::Attachment => "reading an attachment".into(),
            WaitingFor::Guardrail => "waiting for the guardrail".into(),
            WaitingFor::Burst => "waiting for the visitor to finish writing".into(),
            WaitingFor::Window => format!("waiting for the visitor to reopen the {}", self.capabilities.window?),
            WaitingFor::Confirmation => "waiting to learn whether a message left".into(),
            WaitingFor::Retry => "waiting to try a send again".into(),
            WaitingFor::Send => "sending".into(),
            WaitingFor::Callback => format!("waiting for the result of {}", self.slow.deferred.first()?.call.tool),
        })
    }
}
