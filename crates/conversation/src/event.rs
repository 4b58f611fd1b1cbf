//! The facts from which all state is folded.

use prusik_checks::{Amount, Violation};
use prusik_rules::Verdict;
use prusik_workspace::Line;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::prompt::{Answer, Asked, Judgement, NotePurpose};
use crate::{
    Activity, Actor, Approval, Author, Body, Call, Choices, CloseReason, Consent, ConsentChange, Echo, Extra, Fact,
    Framing, Identity, Inbound, Millis, ModelFailure, Opening, Progress, Rating, Reading, SendId, SendOutcome,
    Settings, Settlement, ShownCommand, Standing, Terms, ToolAnswer, ToolResult,
};

/// Messages in both directions, model attempts and calls share one rising count of numbers in a conversation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    Opened(Box<Opening>),
    Configured(Settings),
    Informed(Standing),
    Placed {
        account: String,
    },
    /// The visitor wrote to another of the business's accounts, so they have not gone quiet.
    HeardElsewhere,
    /// All that is kept about the visitor, the oldest first.
    Recalled {
        facts: Vec<Fact>,
    },
    Remembered(Fact),
    Forgot(Fact),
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
    /// The visitor started over after it had closed.
    Left,

    VisitorSaid {
        message: u32,
        inbound: Inbound,
        /// The engine dealt with it, as with an approval's code, so no model sees it.
        #[serde(default, skip_serializing_if = "crate::is_default")]
        handled: bool,
        /// It looks like part of a loop, so nothing answers it.
        #[serde(default, skip_serializing_if = "crate::is_default")]
        muted: bool,
        #[serde(default, skip_serializing_if = "crate::is_default")]
        framing: Option<Box<Framing>>,
    },
    VisitorActed {
        activity: Activity,
    },
    ConsentChanged {
        by: Actor,
        change: ConsentChange,
        /// As it now stands.
        consent: Consent,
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
        /// Those that a call's arguments took to a backend.
        #[serde(default, skip_serializing_if = "crate::is_default")]
        carried: Vec<String>,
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
        #[serde(default, skip_serializing_if = "crate::is_default")]
        purpose: NotePurpose,
    },
    /// The business's instruction to write to the visitor. It is judged like a visitor's message.
    Prompted {
        message: u32,
        by: Actor,
        text: String,
        #[serde(default, skip_serializing_if = "crate::is_default")]
        terms: Terms,
    },
    /// A slow call that a prompt led to has ended. What the agent then writes leaves on the prompt's terms.
    ResultPrompted {
        text: String,
        terms: Terms,
    },
    /// If the visitor stays quiet until then, the agent gets a turn or a rating is asked for.
    NudgePlanned {
        nudge: Nudge,
        at: Millis,
    },
    NudgeDropped {
        nudge: Nudge,
        reason: String,
    },
    /// The agent gets its one turn, and is told this.
    FollowedUp {
        text: String,
        terms: Terms,
    },
    /// A later one replaces it.
    Rated {
        rating: Rating,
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
        #[serde(default, skip_serializing_if = "crate::is_default")]
        cause: ModelFailure,
        reason: String,
        /// It was a further try after an apology.
        #[serde(default, skip_serializing_if = "crate::is_default")]
        again: bool,
        #[serde(default, skip_serializing_if = "crate::is_default")]
        asked: Option<Box<Asked>>,
    },
    TurnEnded {
        ending: Ending,
    },
    /// The visitor has had an apology. The model is asked again at `until`, and not after `deadline`.
    AnswerPostponed {
        until: Millis,
        deadline: Millis,
    },
    AnswerGivenUp,

    /// It waits for its tool's rules. Said again, it drops the reads that were made for it.
    CallProposed(Call),
    /// Every rule of the tool, before any approval and again after each.
    RulesJudged {
        call: u32,
        tool: String,
        verdicts: Vec<Verdict>,
    },
    CallAccepted(Call),
    /// The backend was not called.
    CallRefused {
        call: u32,
        tool: String,
        result: ToolResult,
        /// It was to change something in the backend.
        #[serde(default, skip_serializing_if = "crate::is_default")]
        write: bool,
        #[serde(default, skip_serializing_if = "crate::is_default")]
        shown: Option<Box<ShownCommand>>,
    },
    CallStarted {
        call: u32,
        #[serde(default, skip_serializing_if = "crate::is_default")]
        attempt: u32,
    },
    /// The backend answered 202, and has until `expires_at` to post the result. Other calls go on meanwhile.
    CallDeferred {
        call: u32,
        tool: String,
        expires_at: Millis,
        /// What the model is told for now.
        result: ToolResult,
        /// Present if the business's prompt led to the call.
        #[serde(default, skip_serializing_if = "crate::is_default")]
        terms: Option<Terms>,
    },
    CallFinished {
        call: u32,
        tool: String,
        answer: ToolAnswer,
        #[serde(default, skip_serializing_if = "crate::is_default")]
        shown: Option<Box<ShownCommand>>,
        /// Those in a terminal command's output, which replies may then repeat.
        #[serde(default, skip_serializing_if = "crate::is_default")]
        file_names: Vec<String>,
    },
    /// A write whose error may have followed a change is asked for again. From here its outcome counts as unknown.
    WriteDoubted {
        call: u32,
        tool: String,
    },
    /// Such a write of another conversation is asked for again here. That conversation is told.
    WriteRepeated {
        /// The call's id.
        write: String,
    },
    /// A person has found out what became of a write of unknown outcome, or its result has come late.
    WriteSettled {
        call: u32,
        tool: String,
        ran: bool,
        by: Actor,
        #[serde(default, skip_serializing_if = "crate::is_default")]
        result: Option<ToolResult>,
    },
    UrlsAllowed {
        call: u32,
        tool: String,
        urls: Vec<String>,
    },
    /// Tools have allowed too many. Those of events before this one are allowed no longer.
    UrlsForgotten {
        before: u64,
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
    /// Replies may repeat these, because the business wrote them here or a tool returned them.
    Vouched {
        /// Such as `a staff reply` or `tool create_charge`.
        source: String,
        #[serde(default, skip_serializing_if = "crate::is_default")]
        urls: Vec<String>,
        /// Text that passes when it is copied exactly, such as a Pix code.
        #[serde(default, skip_serializing_if = "crate::is_default")]
        exact: Vec<String>,
        #[serde(default, skip_serializing_if = "crate::is_default")]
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

    /// The model ends its turn with these options. `draft` is the question and all of them, for the reply checks.
    ChoicesOffered {
        message: u32,
        draft: String,
        choices: Choices,
    },
    /// This goes with a message that has just joined the outbox.
    Attached {
        message: u32,
        extra: Extra,
    },
    /// The draft joins the outbox, as these parts or, if there are none, as it is.
    DraftPassed {
        message: u32,
        #[serde(default, skip_serializing_if = "crate::is_default")]
        parts: Vec<String>,
        /// Links, media or details were removed to make it pass.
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
        /// What is sent for a text or a card. With none, the text goes as it is.
        #[serde(default, skip_serializing_if = "crate::is_default")]
        parts: Vec<String>,
        /// Present if the business started it.
        #[serde(default, skip_serializing_if = "crate::is_default")]
        terms: Option<Terms>,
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
    /// What was left of it follows as a new message.
    SendRetried {
        message: u32,
        by: Actor,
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
    /// The channel accepted this try and then gave it back, for a cause that may pass.
    Bounced {
        id: SendId,
        external_id: String,
        outcome: SendOutcome,
        /// The part returns to the outbox. Otherwise another try at it has been made or is due.
        #[serde(default, skip_serializing_if = "crate::is_default")]
        requeued: bool,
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
    Assigned {
        by: Actor,
        to: String,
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
    PersonNeeded {
        need: Need,
    },
    Dismissed {
        by: Actor,
    },
}

/// What the engine does by itself when a visitor goes quiet.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Nudge {
    FollowUp,
    Rating,
}

/// Why a conversation needs a person.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Need {
    /// A write may or may not have run.
    UnknownWrite,
    /// A person was asked for and none has come.
    Requested,
    /// A message has no answer, and the agent will give none.
    Unanswered,
    FailedSend,
    /// An earlier conversation of the contact is damaged, so the agent goes on without it.
    LostHistory,
    /// The visitor got a fixed line in place of an answer.
    Apology,
    /// The agent has gone quiet, because the other side seems to be a machine.
    Loop,
    /// A message waits for the channel's token or account to be fixed.
    Paused,
    /// An answer or a message has been on its way for too long.
    Delayed,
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
    Rule { tool: String, rule: String },
    OwnerRemoved { owner: String },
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
    /// Nobody had just asked, and nothing is sent.
    Silent,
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
    /// The business started it, and the person has opted out.
    OptedOut,
    /// The model chose to send nothing.
    Silence,
    /// An earlier part of it could not be delivered.
    Undelivered,
    /// A reopen template that nothing waits behind any more.
    Needless,
    /// It was to leave only if the visitor did not write first.
    Replied,
    /// A follow-up or a request for a rating that could not leave in time.
    Lapsed,
}
