//! A case as it is written. Doc comments become the descriptions that editors and diagnostics show.

use jiff::Timestamp;
use prusik_conversation::{Endpoints, MESSAGE_CHARS_MAX, Millis, ResultKind, ToolResult};
use prusik_workspace::limits::{FACT_CHARS_MAX, FACTS_MAX};
use prusik_workspace::{Diagnostic, OFFER_CHOICES, Objection, parse_yaml};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub(crate) const STEPS_MAX: usize = 200;

/// A Prusik eval case: a conversation, and what the agent must do next.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Case {
    /// What should happen, for a model to judge.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// What is checked exactly, with no judge.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) expect: Option<Expect>,
    /// The id of the flag that this file stands for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flag: Option<String>,
    /// The reply that was wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) old_reply: Option<String>,
    /// A channel's name, such as `whatsapp`. The default is `web`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) channel: Option<String>,
    /// Who the visitor is signed in as.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) subject: Option<String>,
    /// The value of `$contact.phone_number`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) phone: Option<String>,
    /// The name of the account that the visitor writes to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) account: Option<String>,
    /// The facts that are kept about the visitor.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) memory: Vec<String>,
    /// A list of steps, such as `- visitor: Where is my order?`.
    #[schemars(required)]
    pub(crate) conversation: Option<Vec<Step>>,
    /// What the tools answer, to the agent or to a `given`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) recorded: Vec<Recorded>,
}

/// Exactly one of `visitor`, `agent`, `staff`, `prompt`, `quiet`, `calls`, `approves` and `denies`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Step {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub visitor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub staff: Option<String>,
    /// The business asks the agent to write, as `send --prompt` does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// The visitor writes nothing until the agent's follow-up is due.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub quiet: bool,
    /// The agent called this tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calls: Option<String>,
    /// The pending request of this tool is approved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approves: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub denies: Option<String>,
    /// The arguments of `calls`, or of the request that is decided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub with: Option<Map<String, Value>>,
    /// What came with the visitor's message.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<File>,
    /// What the business told the agent about its own `agent` or `prompt` step, as `send --note` does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Sets the clock, as in `2026-03-14T09:30:00Z`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct File {
    /// What was sent, such as `audio` or `document`.
    pub kind: prusik_conversation::AttachmentKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Its transcript or text. Without it, the agent cannot open the file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Recorded {
    /// The tool's name.
    #[schemars(required)]
    pub tool: Option<String>,
    /// The call's arguments, all of them. Without it, every call of the tool gets this answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub with: Option<Map<String, Value>>,
    /// What the tool's `respond.data` gives.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// Makes the answer an error, with this `error_key`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Expect {
    pub calls: Option<Many<Wanted>>,
    pub does_not_call: Option<Many<Wanted>>,
    /// Each of these is in the reply, in any letter case.
    pub says: Option<Many<String>>,
    pub does_not_say: Option<Many<String>>,
    pub hands_off: Option<bool>,
    pub asks_approval: Option<bool>,
    /// Whether it offers options to tap, or labels that are among them.
    pub choices: Option<Offer>,
    /// It sends nothing, as a follow-up may.
    pub silent: Option<bool>,
    /// Each of these rules is broken by a call, and stops it.
    pub refused_by: Option<Many<String>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum Many<T> {
    List(Vec<T>),
    One(T),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum Offer {
    Any(bool),
    Labels(Vec<String>),
    Label(String),
}

impl Offer {
    pub fn labels(&self) -> &[String] {
        match self {
            Self::Any(_) => &[],
            Self::Labels(labels) => labels,
            Self::Label(label) => std::slice::from_ref(label),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum Wanted {
    Name(String),
    Call(WantedCall),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct WantedCall {
    /// The tool's name.
    #[schemars(required)]
    pub tool: Option<String>,
    /// Arguments that the call has. It may have others.
    pub with: Option<Map<String, Value>>,
}

pub(crate) fn each<T>(many: &Option<Many<T>>) -> &[T] {
    match many {
        Some(Many::List(items)) => items,
        Some(Many::One(item)) => std::slice::from_ref(item),
        None => &[],
    }
}

impl Case {
    pub fn parse(path: &str, text: &str, endpoints: &Endpoints) -> Result<Self, Vec<Diagnostic>> {
        parse_yaml(path, text, |case: &Self| case.objections(endpoints))
    }

    pub fn to_yaml(&self) -> Result<String, String> {
        serde_saphyr::to_string(self).map_err(|error| format!("the case cannot be written as YAML: {error}"))
    }

    pub(crate) fn steps(&self) -> &[Step] {
        self.conversation.as_deref().unwrap_or_default()
    }

    pub(crate) fn judged_note(&self) -> Option<&str> {
        self.note.as_deref().filter(|note| !note.trim().is_empty())
    }

    fn objections(&self, endpoints: &Endpoints) -> Vec<Objection> {
        let (mut found, steps) = (Vec::new(), self.steps());
        let mut object = |pointer: &str, message: &str, remedy: &str| {
            found.push(Objection { pointer: pointer.into(), message: message.into(), remedy: remedy.into() });
        };
        if self.channel.as_deref().is_some_and(|name| endpoints.named(name).is_err()) {
            let known: Vec<&str> = endpoints.iter().map(|endpoint| endpoint.channel.name()).collect();
            object("/channel", "there is no such channel", &format!("Write one of {}.", known.join(", ")));
        }
        if steps.len() > STEPS_MAX {
            object("/conversation", &format!("there are over {STEPS_MAX} steps"), "Remove the earliest.");
        }
        for (index, step) in steps.iter().enumerate() {
            if let Some((message, remedy)) = step.fault(steps.get(index + 1)) {
                object(&format!("/conversation/{index}"), message, remedy);
            }
        }
        if !steps.last().is_some_and(Step::calls_for_a_reply) {
            let remedy =
                "End it with `visitor`, `prompt`, `quiet`, `approves` or `denies`. The agent's next turn is tested.";
            let pointer = format!("/conversation/{}", steps.len().saturating_sub(1));
            object(&pointer, "the conversation leaves the agent nothing to answer", remedy);
        }
        let expect = self.expect.clone().unwrap_or_default();
        let lists = [each(&expect.calls).len(), each(&expect.does_not_call).len(), each(&expect.refused_by).len()];
        let labels = expect.choices.as_ref().map_or(&[][..], Offer::labels);
        let texts = [("says", each(&expect.says)), ("does_not_say", each(&expect.does_not_say)), ("choices", labels)];
        let exact = lists != [0, 0, 0] || texts.iter().any(|(_, texts)| !texts.is_empty());
        let switched =
            expect.hands_off.or(expect.asks_approval).or(expect.silent).is_some() || expect.choices.is_some();
        if !exact && !switched && self.judged_note().is_none() {
            object("/expect", "the case expects nothing", "Add `expect`, such as `{says: Tuesday}`, or a `note`.");
        }
        for (key, _) in texts.iter().filter(|(_, texts)| texts.iter().any(|text| text.trim().is_empty())) {
            object(&format!("/expect/{key}"), "an empty text is in every reply", "Write the words to look for.");
        }
        if self.memory.len() > FACTS_MAX * 2
            || self.memory.iter().any(|fact| fact.chars().nth(FACT_CHARS_MAX).is_some())
        {
            let remedy = format!("Give at most {FACTS_MAX} facts, of up to {FACT_CHARS_MAX} characters each.");
            object("/memory", "this is more than is kept about a person", &remedy);
        }
        if self.phone.as_ref().is_some_and(|phone| !phone.contains(|c: char| c.is_ascii_digit())) {
            object("/phone", "this is not a phone number", "Write it with its country code, as in +447700900123.");
        }
        found
    }
}

impl Step {
    pub fn calls_for_a_reply(&self) -> bool {
        self.quiet || [&self.visitor, &self.prompt, &self.approves, &self.denies].into_iter().any(Option::is_some)
    }

    pub fn time(&self) -> Option<Millis> {
        self.at.as_ref()?.parse().ok().map(Timestamp::as_millisecond)
    }

    fn fault(&self, next: Option<&Step>) -> Option<(&'static str, &'static str)> {
        let (texts, tools) =
            ([&self.visitor, &self.agent, &self.staff, &self.prompt], [&self.calls, &self.approves, &self.denies]);
        let written: Vec<&String> = texts.into_iter().chain(tools).flatten().collect();
        Some(if written.len() + usize::from(self.quiet) != 1 {
            let remedy =
                "Give it one of `visitor`, `agent`, `staff`, `prompt`, `quiet`, `calls`, `approves` and `denies`.";
            ("a step does exactly one thing", remedy)
        } else if written.iter().any(|text| text.trim().is_empty()) && self.files.is_empty() {
            ("this step is empty", "Write its text, or remove it.")
        } else if self.visitor.as_ref().is_some_and(|text| text.chars().nth(MESSAGE_CHARS_MAX).is_some()) {
            ("this message is longer than the agent reads", "Shorten it.")
        } else if self.with.is_some() && tools.into_iter().all(Option::is_none) {
            ("`with` gives a tool's arguments", "Remove it, or move it to a `calls` step.")
        } else if !self.files.is_empty() && self.visitor.is_none() {
            ("only a visitor's message has `files`", "Move them to a `visitor` step.")
        } else if self.at.is_some() && self.time().is_none() {
            ("`at` is not a time", "Write it with its offset, as in 2026-03-14T09:30:00Z.")
        } else if self.calls.as_ref().is_some_and(|tool| tool != OFFER_CHOICES)
            && next.is_some_and(|next| next.calls.is_none() && next.agent.is_none())
        {
            ("the agent's turn ends with no reply", "Put an `agent` step after its calls.")
        } else {
            return None;
        })
    }
}

impl Recorded {
    pub fn result(&self) -> ToolResult {
        let result = if self.error.is_some() { ResultKind::Error } else { ResultKind::Ok };
        ToolResult { result, message: self.message.clone(), data: self.data.clone(), error_key: self.error.clone() }
    }
}
