//! The facts from which all state is folded.

use prusik_checks::{Amount, Violation};
use prusik_workspace::Line;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::prompt::{Answer, Judgement};
use crate::{
    Activity, Actor, Approval, Author, Body, Call, CloseReason, Echo, Identity, Inbound, Millis, Opening, Progress,
    Reading, SendId, SendOutcome, Settings, Settlement, ToolAnswer, ToolResult,
};

/// Messages in both directions, model attempts and calls share one rising count of numbers in a conversation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    Opened(Opening),
    Configured(Settings),
    /// The log came from a backup. Nothing that came before calls for an answer any more.
    Restored {
        next_number: u32,
        /// Something was unfinished, and has been given up.
        #[serde(default, skip_serializing_if = "crate::is_default")]
        dropped: bool,
    },
    Closed {
        reason: CloseReason,
    },

    VisitorSaid {
        message: u32,
        inbound: Inbound,
        /// The engine dealt with it, as with an approval's code, so no model sees it.
        #[serde(default, skip_serializing_if = "crate::is_default")]
        handled: bool,
    },
    VisitorActed {
        activity: Activity,
    },
    Skipped {
        reason: String,
    },
    AttachmentsRead {
        message: u32,
        readings: Vec<Reading>,
    },
    /// Fingerprints of links that came from the visitor or the model, which no tool can then allow.
    LinksMarked {
        marks: Vec<String>,
    },
    /// The guardrail's verdict on exactly this text.
    QuestionJudged {
        message: u32,
        text: String,
        judgement: Judgement,
        #[serde(default, skip_serializing_if = "crate::is_default")]
        blocked: bool,
        #[serde(default, skip_serializing_if = "crate::is_default")]
        elapsed_ms: Millis,
    },

    SignedIn(Identity),
    TokenRejected {
        reason: String,
    },
    SignedOut,
    SignInLinkIssued {
        link: String,
        expires_at: Millis,
    },
    SignInCodeIssued {
        code: String,
        identity: Identity,
    },
    SignInCodeWrong,

    /// The engine's word to the model. One that `wakes` calls for an answer.
    ModelTold {
        text: String,
        #[serde(default, skip_serializing_if = "crate::is_default")]
        wakes: bool,
    },
    /// The business's instruction to write to the visitor. It is judged like a visitor's message.
    Prompted {
        message: u32,
        by: Actor,
        text: String,
    },
    /// The business's message could not be sent.
    OutreachRefused {
        by: Actor,
        reason: String,
    },
    TurnStarted {
        version: String,
    },
    /// Whatever was waiting joins the history, and the model is asked.
    ModelAsked {
        attempt: u32,
    },
    /// Its calls are numbered from `number`; without calls, that is the number of its draft.
    ModelAnswered {
        number: u32,
        answer: Answer,
    },
    ModelFailed {
        reason: String,
    },
    TurnEnded {
        ending: Ending,
    },

    CallAccepted(Call),
    /// The backend was not called.
    CallRefused {
        call: u32,
        tool: String,
        result: ToolResult,
    },
    CallStarted {
        call: u32,
        #[serde(default, skip_serializing_if = "crate::is_default")]
        attempt: u32,
    },
    CallFinished {
        call: u32,
        tool: String,
        answer: ToolAnswer,
    },
    UrlsAllowed {
        call: u32,
        tool: String,
        urls: Vec<String>,
    },
    /// A tool repeated these after the visitor or the model, so they stay forbidden.
    UrlsWithheld {
        call: u32,
        tool: String,
        urls: Vec<String>,
    },
    AmountsAllowed {
        amounts: Vec<Amount>,
    },

    ApprovalRequested(Box<Approval>),
    ApprovalSettled {
        approval: String,
        settlement: Settlement,
        by: Actor,
    },
    /// A confirm that ran nothing.
    ConfirmRefused {
        reason: String,
        /// It counts towards the limit on guessing codes.
        #[serde(default, skip_serializing_if = "crate::is_default")]
        guess: bool,
    },

    /// The draft joins the outbox, as these parts or, if there are none, as it is.
    DraftPassed {
        message: u32,
        #[serde(default, skip_serializing_if = "crate::is_default")]
        parts: Vec<String>,
        /// Links or media were removed to make it pass.
        #[serde(default, skip_serializing_if = "crate::is_default")]
        stripped: bool,
    },
    DraftRejected {
        message: u32,
        text: String,
        violations: Vec<Violation>,
    },
    /// A message, or what was left of it, will not be sent.
    Discarded {
        message: u32,
        reason: DiscardReason,
    },
    Queued {
        message: u32,
        author: Author,
        body: Body,
        /// The fixed line that this is, if it is one.
        #[serde(default, skip_serializing_if = "crate::is_default")]
        line: Option<Line>,
    },
    /// The outbox waits for the visitor to write; this template asks them to.
    WindowReopening {
        message: u32,
        template: crate::Template,
    },
    Claimed {
        id: SendId,
        deadline: Millis,
    },
    SendEnded {
        id: SendId,
        outcome: SendOutcome,
    },
    /// After a restart, statuses that queued meanwhile get time to arrive.
    ResendPostponed {
        until: Millis,
    },
    /// The part is given up, and with it the rest of its message.
    SendFailed {
        message: u32,
        part: u32,
        reason: String,
    },
    StatusSeen {
        message: u32,
        #[serde(default, skip_serializing_if = "crate::is_default")]
        part: u32,
        external_id: String,
        progress: Progress,
        #[serde(default, skip_serializing_if = "crate::is_default")]
        error: Option<String>,
    },
    /// A status or an echo that matches no send yet. It waits until the send under way has settled.
    StatusHeld(crate::Status),
    EchoHeld(Echo),
    HeldReleased,

    HandoffRequested {
        trigger: Trigger,
    },
    TakenOver {
        by: Actor,
    },
    Released {
        by: Actor,
    },
    /// A person wrote this from the channel's own app, so it has been sent already.
    StaffSaidElsewhere {
        message: u32,
        echo: Echo,
    },
    StaffNoted {
        by: Actor,
        text: String,
    },
}

/// Who answers the visitor.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Handoff {
    #[default]
    Agent,
    /// A person was asked for, and has not come yet.
    Waiting,
    Human,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Trigger {
    VisitorAsked,
    AfterTurns { turns: u32 },
    Model { reason: String },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Ending {
    Replied,
    /// The visitor gets a fixed line in place of the agent's words.
    Fallback {
        reason: String,
    },
    /// A handoff, a takeover or closing.
    Interrupted,
    /// The visitor wrote again before its draft could leave.
    Overtaken,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DiscardReason {
    /// The visitor wrote again first.
    Overtaken,
    Takeover,
    Closed,
    CutOff,
    /// It failed the reply checks.
    Rejected,
    /// A card whose request was settled before it left.
    Settled,
}
