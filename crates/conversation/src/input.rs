//! Everything that can happen to a conversation. Whatever is impure has been done before it gets here.

use prusik_checks::{Rules, Verdict, Violation};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::prompt::{Answer, Asked, Judgement};
use crate::{
    Activity, Address, ConsentChange, ConversationId, Echo, Endpoint, Env, Fact, Inbound, Millis, Reading, SendId,
    SendOutcome, SentFile, Standing, Status, Template, Terms, ToolAnswer,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Input {
    Open(Box<Opening>),
    /// The operator's settings differ from those that the conversation last saw.
    Configure(Settings),
    /// The contact's standing differs from the one that the conversation last saw.
    Inform(Standing),

    /// What is kept about the visitor differs from what the conversation last saw.
    Recall {
        facts: Vec<Fact>,
    },
    /// It was opened on an account that was not known then.
    Place {
        account: String,
    },
    /// The visitor has just written to another of the business's accounts.
    HeardElsewhere,
    /// Another conversation has asked again for this write, whose error may have followed a change.
    RepeatedElsewhere {
        /// The call's id.
        write: String,
    },
    /// The conversation whose write this one asked for again is damaged.
    HistoryLost,
    Message(Inbound),
    Activity {
        activity: Activity,
    },
    Status(Status),
    Echo(Echo),
    /// Consent that was given or withdrawn outside the chat, as told by the channel or by staff.
    Consent {
        by: Actor,
        change: ConsentChange,
        /// The channel's time for it.
        #[serde(default, skip_serializing_if = "crate::is_default")]
        sent_at: Option<Millis>,
        /// Where to reach them, for someone who has no conversation yet.
        #[serde(default, skip_serializing_if = "crate::is_default")]
        address: Address,
    },
    /// An item of a signed webhook that is not understood or not ours to answer. The reason holds no visitor's text.
    Skipped {
        reason: String,
    },

    SignedIn(Identity),
    TokenRejected {
        reason: String,
    },
    SignedOut,
    /// The business's site handed back a valid token for the sign-in link with this secret.
    SignInOffered {
        link: String,
        identity: Identity,
    },

    /// One reading for each of the message's attachments.
    Read {
        message: u32,
        readings: Vec<Reading>,
    },
    Judged {
        message: u32,
        judgement: Judgement,
        elapsed_ms: Millis,
    },
    ModelAnswered {
        attempt: u32,
        answer: Answer,
    },
    /// Retries are spent.
    ModelFailed {
        attempt: u32,
        #[serde(default, skip_serializing_if = "crate::is_default")]
        cause: ModelFailure,
        reason: String,
        #[serde(default, skip_serializing_if = "crate::is_default")]
        asked: Option<Box<Asked>>,
    },
    ToolAnswered {
        call: u32,
        attempt: u32,
        answer: ToolAnswer,
    },
    /// The backend posted the result of a slow call.
    CalledBack {
        call: u32,
        answer: ToolAnswer,
    },
    Checked {
        message: u32,
        review: Review,
    },
    Claim {
        id: SendId,
    },
    SendEnded {
        id: SendId,
        outcome: SendOutcome,
    },

    Staff {
        by: Actor,
        action: StaffAction,
    },
    /// The business writes first.
    Outreach {
        by: Actor,
        content: Outreach,
        #[serde(default, skip_serializing_if = "crate::is_default")]
        terms: Terms,
        /// What the agent should know about it.
        #[serde(default, skip_serializing_if = "crate::is_default")]
        note: Option<String>,
    },
    /// A scheduled message for this conversation's visitor cannot be sent.
    OutreachDropped {
        by: Actor,
        reason: String,
    },
    Close {
        reason: CloseReason,
    },
    /// A time that the state asked to be woken at has come.
    Wake,
    /// The orchestrator has restarted, so nothing that it had started is still running.
    Recovered,
    /// The log came from a backup, so more may have happened than it says.
    Restored,
}

impl Input {
    /// Whether it starts a conversation for a contact who has no open one.
    pub fn opens_a_conversation(&self) -> bool {
        let writes = matches!(self, Self::Message(_) | Self::Echo(_) | Self::Outreach { .. });
        writes || self.goes_to_any_conversation() || matches!(self, Self::SignedIn(_) | Self::TokenRejected { .. })
    }

    /// Whether the contact's latest conversation takes it even after it has ended.
    pub(crate) fn goes_to_any_conversation(&self) -> bool {
        matches!(self, Self::Consent { .. } | Self::OutreachDropped { .. })
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Opening {
    pub id: ConversationId,
    pub contact: String,
    #[serde(flatten)]
    pub endpoint: Endpoint,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub env: Env,
    pub settings: Settings,
    /// What outlasts the contact's previous conversation.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub carried: Carried,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Carried {
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub address: Address,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub window: Option<Window>,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub identity: Option<Identity>,
    /// When they were answered in the last hour.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub replied_at: Vec<Millis>,
    /// How that conversation ended, if it went idle. The oldest comes first.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub exchange: Vec<Said>,
    /// What a reply was allowed to hold there, of all that the business says in that exchange.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub trusted: Trusted,
    /// That conversation cannot be read, so a takeover or an approval in it is lost.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub damaged: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Trusted {
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub urls: Vec<String>,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub exact: Vec<String>,
}

/// A message of an earlier conversation, as the model may see it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Said {
    pub at: Millis,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub by_visitor: bool,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub external_id: Option<String>,
    pub text: String,
}

/// When the visitor last wrote.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Window {
    pub sent_at: Millis,
    pub received_at: Millis,
}

/// Why the model gave no answer.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ModelFailure {
    #[default]
    Unavailable,
    /// It was not asked, because a spending cap was reached.
    CapReached,
}

/// The settings that decisions depend on. They are recorded so that replay needs no environment.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Settings {
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub guardrail: bool,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub burst_ms: Millis,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub resend_after_ms: Millis,
    /// To one contact. Zero turns off this and the test for repeated messages.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub replies_per_hour: u32,
}

/// What a verified token said.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Identity {
    pub subject: String,
    /// Leeway included.
    pub expires_at: Millis,
}

/// Delivery's word on a draft.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Review {
    /// Empty when the draft passed.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub violations: Vec<Violation>,
    /// What to send, when that is not simply the draft: its rendered parts or, after a last try that failed, what is
    /// left once links and media are stripped.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub parts: Vec<String>,
}

impl Review {
    /// A draft that the checks could not judge does not pass.
    pub fn crashed() -> Self {
        let reason = "It could not be checked. Write it in plain words.".into();
        let violation = Violation { rule: prusik_checks::Rule::Empty, text: String::new(), reason };
        Self { violations: vec![violation], parts: Vec::new() }
    }

    /// Runs the reply checks. With `last_try`, a draft that fails is stripped and checked again.
    pub fn of(draft: &str, rules: &Rules, last_try: bool) -> Self {
        match prusik_checks::check(draft, rules) {
            Verdict::Passed { parts } if parts == [draft] => Self::default(),
            Verdict::Passed { parts } => Self { violations: Vec::new(), parts },
            Verdict::Failed { violations } => {
                let parts = last_try.then(|| prusik_checks::salvage(draft, rules)).flatten();
                Self { violations, parts: parts.unwrap_or_default() }
            }
        }
    }
}

/// Who acted, and through what.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Actor {
    pub name: String,
    /// Such as `cli`, `inbox`, `api`, `button` or `code`.
    pub via: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum StaffAction {
    Takeover,
    Reply {
        text: String,
    },
    SendFile(SentFile),
    /// Sends what is left of a message that failed.
    Retry {
        message: u32,
    },
    /// Hands the conversation to a colleague.
    Assign {
        to: String,
    },
    /// If this person has the conversation, it waits for another.
    Vacate {
        owner: String,
    },
    /// Seen by staff alone.
    Note {
        text: String,
    },
    Release,
    Close,
    Approve {
        approval: String,
    },
    Deny {
        approval: String,
    },
    /// Says what became of a write of unknown outcome.
    Settle {
        write: String,
        ran: bool,
    },
    /// Staff have seen why the conversation needs a person, and have nothing to write.
    Dismiss,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Outreach {
    Text {
        text: String,
    },
    Template(Template),
    /// An instruction that the agent turns into a message.
    Prompt {
        text: String,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CloseReason {
    Staff,
    /// The visitor asked for a new conversation.
    New,
    Idle,
    SignedOut,
    OtherSubject,
}

/// What the sender of an input is told.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Outcome {
    Accepted,
    /// A late or repeated input, which changed nothing.
    Stale,
    /// A person has the conversation. Give the input again when they release or close it.
    Deferred,
    /// A claim holds until this time.
    Granted {
        deadline: Millis,
    },
    /// The site shows this, for the visitor to type into the chat.
    SignInCode {
        code: String,
    },
    /// The reason says what to do next.
    Refused {
        reason: String,
    },
}

impl Actor {
    /// The engine itself, with what made it act.
    pub(crate) fn engine(cause: &str) -> Self {
        Self { name: String::new(), via: format!("engine: {cause}") }
    }

    /// Everyone else has a name.
    pub fn is_engine(&self) -> bool {
        self.name.is_empty()
    }
}

impl std::fmt::Display for Actor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.is_engine() { write!(f, "the {}", self.via) } else { write!(f, "{} ({})", self.name, self.via) }
    }
}
