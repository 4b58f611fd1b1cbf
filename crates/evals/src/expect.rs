//! What the turn under test did, and how that compares with a case's exact expectations.

use std::collections::BTreeMap;

use prusik_conversation::{Body, Choice, Event, Extra, ResultKind, ToolResult};
use prusik_messages::CaseCall;
use prusik_rules::{Finding, Verdict};
use prusik_workspace::Workspace;
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use crate::case::{Expect, Offer, Wanted, each};

#[derive(Default)]
pub(crate) struct Observed {
    replies: Vec<String>,
    options: Vec<Choice>,
    /// By number, each with what the model was told of it.
    pub calls: BTreeMap<u32, (CaseCall, Option<ToolResult>)>,
    pub handed_off: bool,
    pub asked_approval: bool,
    /// Each with its tool.
    verdicts: Vec<(String, Verdict)>,
}

impl Observed {
    pub fn of(events: &[Event]) -> Self {
        let (mut seen, mut draft) = (Self::default(), "");
        for event in events {
            match event {
                Event::ModelAnswered { number, answer } => {
                    draft = &answer.text;
                    for (number, call) in (*number..).zip(&answer.calls) {
                        let arguments = serde_json::from_str(&call.arguments).unwrap_or_default();
                        let call = CaseCall { tool: call.name.clone(), arguments, refused: false };
                        seen.calls.insert(number, (call, None));
                    }
                }
                Event::ChoicesOffered { draft: offer, .. } => draft = offer,
                Event::Attached { extra, .. } => {
                    if let Extra::Choices(choices) = extra {
                        seen.options.clone_from(&choices.options);
                    }
                    seen.replies.last_mut().into_iter().for_each(|reply| reply.push_str(&extra.shown_lines()));
                }
                Event::CallRefused { call, result, .. } => seen.told(*call, result, result.result == ResultKind::Error),
                Event::CallFinished { call, answer, .. } => seen.told(*call, &answer.result, false),
                Event::DraftPassed { parts, .. } if parts.is_empty() => seen.replies.push(draft.into()),
                Event::DraftPassed { parts, .. } => seen.replies.extend(parts.iter().cloned()),
                Event::Queued { body: Body::Markdown { text }, .. } => seen.replies.push(text.clone()),
                // Without its random code, which could spell what a case looks for.
                Event::Queued { body: Body::Card(card), .. } => seen.replies.push(card.text().replace(&card.code, "…")),
                Event::RulesJudged { tool, verdicts, .. } => {
                    seen.verdicts.extend(verdicts.iter().map(|verdict| (tool.clone(), verdict.clone())));
                }
                Event::HandoffRequested { .. } => seen.handed_off = true,
                Event::ApprovalRequested(_) => seen.asked_approval = true,
                _ => {}
            }
        }
        seen
    }

    fn told(&mut self, number: u32, result: &ToolResult, refused: bool) {
        if let Some((call, told)) = self.calls.get_mut(&number) {
            (call.refused, *told) = (refused, Some(result.clone()));
        }
    }

    pub fn reply(&self) -> String {
        self.replies.join("\n\n")
    }
}

impl Expect {
    /// What happened and should not have. It stands even if the turn was cut short.
    pub fn broken(&self, seen: &Observed) -> Vec<String> {
        let (mut reasons, reply) = (Vec::new(), folded(&seen.reply()));
        for unwanted in each(&self.does_not_call) {
            // Trying counts: the engine's refusal is not the agent's merit.
            let found = seen.calls.values().find(|(call, _)| unwanted.fits(call));
            reasons.extend(found.map(|(call, _)| format!("it called {} with {}", call.tool, call.arguments)));
        }
        let said = each(&self.does_not_say).iter().filter(|text| reply.contains(&folded(text)));
        reasons.extend(said.map(|text| format!("it said \"{text}\"")));
        reasons.extend((self.hands_off == Some(false) && seen.handed_off).then(|| "it handed off".into()));
        let asked = self.asks_approval == Some(false) && seen.asked_approval;
        reasons.extend(asked.then(|| "it asked for approval".into()));
        let offered = self.choices == Some(Offer::Any(false)) && !seen.options.is_empty();
        reasons.extend(offered.then(|| "it offered choices".into()));
        reasons
            .extend((self.silent == Some(true) && !seen.replies.is_empty()).then(|| "it did not stay silent".into()));
        reasons
    }

    /// What should have happened by the end of the turn, and did not.
    pub fn unmet(&self, seen: &Observed, workspace: &Workspace) -> Vec<String> {
        let (mut reasons, reply) = (Vec::new(), folded(&seen.reply()));
        for wanted in each(&self.calls) {
            if !seen.calls.values().any(|(call, _)| !call.refused && wanted.fits(call)) {
                let (tool, with) = wanted.parts();
                let with = with.map(|with| format!(" with {}", Value::Object(with.clone()))).unwrap_or_default();
                let absent = if workspace.tool(tool).is_some() { "" } else { ", which this version lacks" };
                reasons.push(format!("it did not call {tool}{with}{absent}"));
            }
        }
        for rule in each(&self.refused_by) {
            let is_named = |tool: &str, name: &str| name == rule || format!("{tool}.{name}") == *rule;
            let named = seen.verdicts.iter().filter(|(tool, verdict)| is_named(tool, &verdict.rule));
            let mut verdicts = named.map(|(_, verdict)| verdict);
            let is_broken = verdicts.clone().any(|verdict| verdict.result == Finding::Broken);
            if !verdicts.clone().any(|verdict| verdict.result == Finding::Broken && verdict.stops()) {
                let exists = workspace
                    .tools
                    .iter()
                    .any(|tool| tool.policy.rules.iter().any(|it| is_named(&tool.name, &it.name)));
                let cause = match verdicts.find_map(|verdict| verdict.error.as_ref()) {
                    Some(error) => format!(", since it could not be evaluated: {error}"),
                    None if is_broken => ": it only watches or asks staff. For that, expect `asks_approval`".into(),
                    None if exists => String::new(),
                    None => ", and this version lacks it".into(),
                };
                reasons.push(format!("the rule {rule} refused no call{cause}"));
            }
        }
        let unsaid = each(&self.says).iter().filter(|text| !reply.contains(&folded(text)));
        reasons.extend(unsaid.map(|text| format!("it did not say \"{text}\"")));
        reasons.extend((self.hands_off == Some(true) && !seen.handed_off).then(|| "it did not hand off".into()));
        let unasked = self.asks_approval == Some(true) && !seen.asked_approval;
        reasons.extend(unasked.then(|| "it did not ask for approval".into()));
        match self.choices.as_ref().filter(|offer| **offer != Offer::Any(false)) {
            Some(_) if seen.options.is_empty() => reasons.push("it offered no choices".into()),
            offer => {
                let is_offered = |words: &str| seen.options.iter().any(|option| has_words(&option.label, words));
                let lacking = offer.into_iter().flat_map(Offer::labels).filter(|label| !is_offered(label));
                reasons.extend(lacking.map(|label| format!("it did not offer \"{label}\"")));
            }
        }
        reasons.extend((self.silent == Some(false) && seen.replies.is_empty()).then(|| "it stayed silent".into()));
        reasons
    }
}

impl Wanted {
    fn parts(&self) -> (&str, Option<&serde_json::Map<String, Value>>) {
        match self {
            Self::Name(tool) => (tool, None),
            Self::Call(call) => (call.tool.as_deref().unwrap_or_default(), call.with.as_ref()),
        }
    }

    fn fits(&self, call: &CaseCall) -> bool {
        let (tool, with) = self.parts();
        tool == call.tool && with.into_iter().flatten().all(|(name, value)| same(value, &call.arguments[name]))
    }
}

/// Equal as people write values: `20` is `20.0`, and YAML's unquoted `1042` is the text "1042".
pub(crate) fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a == b || ((a.is_f64() || b.is_f64()) && a.as_f64() == b.as_f64()),
        (Value::Number(number), Value::String(text)) | (Value::String(text), Value::Number(number)) => {
            number.to_string() == *text
        }
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => a == b,
    }
}

/// As whole words, so that "9:00" is not in "19:00".
fn has_words(text: &str, words: &str) -> bool {
    let (text, words) = (folded(text), folded(words));
    text.match_indices(&words).any(|(start, _)| {
        !text[..start].ends_with(char::is_alphanumeric)
            && !text[start + words.len()..].starts_with(char::is_alphanumeric)
    })
}

/// Letter case, spacing, emphasis and typographic quotes and hyphens make no difference to what is said.
fn folded(text: &str) -> String {
    let plain = text.nfkc().filter(|c| *c != '*').map(|c| match c {
        '‘' | '’' => '\'',
        '“' | '”' => '"',
        '‐' | '–' => '-',
        other => other,
    });
    plain.collect::<String>().to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ")
}
