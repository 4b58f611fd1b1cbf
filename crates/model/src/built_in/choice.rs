//! Picks the tool that a message is about.

use std::collections::BTreeSet;

use prusik_conversation::prompt::{Message, ToolSpec};
use prusik_conversation::{FORGET, HANDOFF, KNOWLEDGE_LOOKUP, OFFER_CHOICES, REMEMBER};
use serde_json::{Map, Value};

use super::arguments;
use super::parameter::{Kind, Parameter, parameters};
use super::words::{Said, stem, stems, words};

const NAME_WEIGHT: usize = 3;
const ARGUMENT_WEIGHT: usize = 2;
const SCORE_MIN: usize = 3;

/// A tool named after one of these is chosen only when the visitor uses a word of the same group.
const ACTIONS: [&[&str]; 5] = [
    &["cancel", "delete", "remove"],
    &["book", "reserve", "schedule"],
    &["update", "change", "edit", "modify", "move", "reschedule", "set"],
    &["refund"],
    &["send", "pay"],
];
/// A tool named after one of these is not chosen for a question.
const CREATIONS: [&str; 8] = ["create", "add", "start", "open", "place", "request", "submit", "make"];

pub(super) struct Plan<'a> {
    pub tool: &'a ToolSpec,
    pub arguments: Map<String, Value>,
    /// When it is not, knowledge is tried first.
    pub is_firm: bool,
    /// The visitor asked to choose, so a list of values is asked about even if it is optional.
    chooses: bool,
}

impl<'a> Plan<'a> {
    pub fn missing(&self) -> Vec<Parameter<'a>> {
        let mut all = parameters(self.tool);
        let is_wanted = |parameter: &Parameter| parameter.required || (self.chooses && parameter.kind == Kind::Choice);
        all.retain(|parameter| is_wanted(parameter) && !self.arguments.contains_key(parameter.name));
        all
    }
}

pub(super) fn is_business(tool: &ToolSpec) -> bool {
    ![KNOWLEDGE_LOOKUP, HANDOFF, OFFER_CHOICES, REMEMBER, FORGET].contains(&&*tool.name)
}

/// Carries on with `open`, a plan that lacked arguments, unless the visitor has turned to something else.
pub(super) fn plan<'a>(
    tools: &'a [ToolSpec],
    history: &[Message],
    open: Option<Plan<'a>>,
    said: &Said,
) -> Option<Plan<'a>> {
    if said.gives_up() {
        return None;
    }
    // `max_by_key` takes the last of equals, and the first tool listed should win.
    let scored = tools.iter().rev().filter(|tool| is_business(tool)).filter_map(|tool| score(tool, history, said));
    let best = scored.max_by_key(|(rank, _)| *rank).map(|(_, plan)| plan);
    let Some(mut open) = open else { return best };
    let missing = open.missing();
    let mut found = arguments::find(&missing, open.tool, said, false);
    let names_another = |best: &Plan| best.tool.name != open.tool.name && best.is_firm;
    let names_action = |best: &Plan| action(best.tool).is_some();
    if best.as_ref().is_some_and(|best| names_another(best) && (found.is_empty() || names_action(best))) {
        return best;
    }
    if found.is_empty() {
        if said.asks() || said.text.ends_with('?') {
            return best;
        }
        found = arguments::find(&missing, open.tool, said, true);
    }
    open.arguments.extend(found);
    Some(Plan { is_firm: true, ..open })
}

fn score<'a>(tool: &'a ToolSpec, history: &[Message], said: &Said) -> Option<((usize, bool), Plan<'a>)> {
    let name = stems(&tool.name);
    let shared = |stems: &BTreeSet<String>| stems.intersection(&said.stems).count();
    let creates = words(&tool.name).first().is_some_and(|verb| CREATIONS.contains(&verb.as_str()));
    let action = action(tool);
    let action_named = action.map(|group| group.iter().any(|verb| said.stems.contains(&stem(verb))));
    let is_personal = words(&tool.name).iter().any(|word| word == "my");
    if is_personal && !said.has(&["my", "mine", "have"]) {
        return None;
    }
    if action_named == Some(false) || (creates && (said.asks() || shared(&name) == 0)) {
        return None;
    }
    let parameters = parameters(tool);
    let mut arguments = arguments::find(&parameters, tool, said, false);
    // Any message can pass for a search phrase, so that is no evidence.
    let given = parameters.iter().filter(|p| p.kind != Kind::Search && arguments.contains_key(p.name)).count();
    let named = shared(&name).max(action_named.map_or(0, usize::from));
    let description = &stems(&tool.description) - &name;
    // A code that starts as the schema's pattern does speaks for the tool as much as a word would.
    let patterned = parameters.iter().filter(|p| !p.prefix().is_empty() && arguments.contains_key(p.name)).count();
    let described = shared(&description) + patterned;
    let particular = action.is_some() || (is_personal && named > 0);
    let score = NAME_WEIGHT * (named + usize::from(particular)) + described + ARGUMENT_WEIGHT * given;
    if score < SCORE_MIN || (named + described == 0 && given < 2) {
        return None;
    }
    let searches = parameters.iter().any(|p| p.kind == Kind::Search && arguments.contains_key(p.name));
    let covers_all = action.is_none() && named + described >= said.stems.len();
    let suits_question = covers_all || (searches && named >= name.len() && !said.has(&["policy"]));
    recall(&parameters, history, said, &mut arguments);
    let mut plan = Plan { tool, arguments, is_firm: true, chooses: said.has(&["choose", "pick"]) };
    let complete = plan.missing().is_empty();
    plan.is_firm = if said.is_general() { (given > 0 && complete) || suits_question } else { named + given > 0 };
    Some(((score, complete), plan))
}

fn action(tool: &ToolSpec) -> Option<&'static [&'static str]> {
    let verb = words(&tool.name).into_iter().find(|word| !CREATIONS.contains(&word.as_str()))?;
    ACTIONS.into_iter().find(|group| group.contains(&verb.as_str()))
}

/// Takes from earlier calls the visitor's e-mail address and, for "cancel it" and the like, the thing meant.
fn recall(parameters: &[Parameter], history: &[Message], said: &Said, arguments: &mut Map<String, Value>) {
    let refers_back = said.has(&["it", "that", "same"]);
    let is_recalled = |p: &&Parameter| p.required && (p.kind == Kind::Email || (p.kind == Kind::Code && refers_back));
    for parameter in parameters.iter().filter(is_recalled) {
        let earlier = history.iter().rev().find_map(|message| match message {
            Message::Agent { calls, .. } => calls.iter().find_map(|call| call.arguments.get(parameter.name)),
            _ => None,
        });
        if let Some(value) = earlier {
            arguments.entry(parameter.name).or_insert_with(|| value.clone());
        }
    }
}
