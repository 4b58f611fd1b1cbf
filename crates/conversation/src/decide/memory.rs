//! Keeping and deleting facts about the visitor.

use prusik_checks::{Rule, Verdict, check};
use prusik_workspace::limits::{FACT_CHARS_MAX, FACTS_MAX};

use super::Decision;
use crate::{Call, ErrorKey, Event, Fact, Outcome, ToolResult};

impl Decision<'_> {
    pub(super) fn on_recall(&mut self, facts: &[Fact]) -> Outcome {
        self.emit(Event::Recalled { facts: facts.to_vec() });
        self.mark_links(facts.iter().map(|fact| fact.text.as_str()));
        Outcome::Accepted
    }

    pub(super) fn remember(&mut self, call: &Call) -> ToolResult {
        let (text, subject) = (fact_of(call), call.subject.clone());
        let invalid =
            |problem: &str| ToolResult::error(ErrorKey::InvalidArguments, format!("Nothing was kept: {problem}."));
        if text.is_empty() || text.chars().nth(FACT_CHARS_MAX).is_some() {
            return invalid(&format!("write the fact in 1 to {FACT_CHARS_MAX} characters"));
        }
        // Kept for the contact, it would show to whoever uses the same phone or browser next.
        if subject.is_none() && self.state.memory.was_signed_in {
            return ToolResult::error(
                ErrorKey::NotSignedIn,
                "Nothing was kept, because the visitor's sign-in has ended.",
            );
        }
        if self.has_made_up_details(&text) {
            return invalid("it has a phone number, an address or an account that nobody gave you");
        }
        let own = Vec::from_iter(self.state.facts().iter().filter(|fact| fact.subject == subject));
        if own.iter().any(|fact| folded(&fact.text) == folded(&text)) {
            return ToolResult::ok(Some("It was kept already.".into()), None);
        }
        if own.len() >= FACTS_MAX {
            let remedy = format!(
                "Nothing was kept, because this person has {FACTS_MAX} facts. Forget one that matters less first."
            );
            return ToolResult::error(ErrorKey::MemoryFull, remedy);
        }
        let id = format!("f{}", hex::encode(&self.random("fact")[..8]));
        self.emit(Event::Remembered(Fact { id, text, subject, at: self.now }));
        ToolResult::ok(Some("Kept.".into()), None)
    }

    /// Part of a fact's words will do, if only one fact has them.
    pub(super) fn forget(&mut self, call: &Call) -> ToolResult {
        let words = folded(&fact_of(call));
        let holds = |fact: &&Fact| !words.is_empty() && folded(&fact.text).contains(&words);
        let (equal, holding): (Vec<Fact>, _) =
            self.state.visible_facts(self.now).filter(holds).cloned().partition(|fact| folded(&fact.text) == words);
        let facts = if equal.is_empty() && holding.len() == 1 { holding } else { equal };
        if facts.is_empty() {
            let kept = Vec::from_iter(self.state.visible_facts(self.now).map(|fact| &fact.text));
            return ToolResult::error("not_found", format!("Nothing was deleted. Give one of these exactly: {kept:?}"));
        }
        facts.into_iter().for_each(|fact| self.emit(Event::Forgot(fact)));
        ToolResult::ok(Some("Deleted.".into()), None)
    }

    fn has_made_up_details(&self, text: &str) -> bool {
        let verdict = check(text, &self.state.rules_for(self.workspace, text));
        matches!(verdict, Verdict::Failed { violations } if violations.iter().any(|found| found.rule == Rule::Detail))
    }
}

fn fact_of(call: &Call) -> String {
    Fact::tidy(call.arguments["fact"].as_str().unwrap_or_default())
}

fn folded(text: &str) -> String {
    text.trim_end_matches('.').to_lowercase()
}
