//! Which of a draft's phone numbers, addresses and accounts have a source.

use std::cell::LazyCell;

use prusik_checks::{Detail, KnownDetails, Rules, backed_details};
use prusik_workspace::Workspace;
use serde_json::Value;

use crate::state::Conversation;

impl Conversation {
    /// `None` when this check is off.
    pub(crate) fn backed_details(&self, workspace: &Workspace, draft: &str, rules: &Rules) -> Option<Vec<String>> {
        let in_workspace = workspace.details()?;
        let evidence = &self.evidence;
        let by_people = LazyCell::new(|| {
            let said = evidence.said.iter().map(|(_, text)| text);
            let remarks =
                evidence.remarks.iter().filter(|remark| remark.arguments.is_none()).map(|remark| &remark.text);
            KnownDetails::of(said.chain(remarks).chain(&self.address.phone))
        });
        // A fact was kept only if the details that this same reading finds in it had a source.
        let remembered = LazyCell::new(|| {
            Vec::from_iter(self.memory.shown.iter().flat_map(|fact| backed_details(fact, rules, |_| true)))
        });
        // Each with the arguments that it answered.
        let remarks = LazyCell::new(|| {
            let remarks = evidence.remarks.iter().filter_map(|remark| Some((remark.arguments.as_ref()?, &remark.text)));
            Vec::from_iter(remarks.map(|(arguments, text)| [in_json(arguments), KnownDetails::of([text])]))
        });
        let results = LazyCell::new(|| {
            Vec::from_iter(evidence.calls.iter().map(|call| [in_json(&call.args), in_json(&call.data)]))
        });
        // A backend that repeats what the model gave it is no source, then or later.
        let comes_first = |detail: &Detail, answers: &[[KnownDetails; 2]]| {
            answers.iter().take_while(|[asked, _]| !asked.holds(detail)).any(|[_, answer]| answer.holds(detail))
        };
        Some(backed_details(draft, rules, |detail| {
            by_people.holds(detail)
                || remembered.contains(&detail.key)
                || in_workspace(detail)
                || comes_first(detail, &results)
                || comes_first(detail, &remarks)
        }))
    }
}

fn in_json(json: &str) -> KnownDetails {
    fn texts(value: &Value) -> Vec<String> {
        match value {
            Value::String(text) => vec![text.clone()],
            Value::Array(items) => items.iter().flat_map(texts).collect(),
            Value::Object(fields) => {
                let mut found = Vec::from_iter(fields.values().flat_map(texts));
                // Some backends keep an area code in a field of its own.
                let own = fields.values().filter(|field| !field.is_object() && !field.is_array());
                found.push(Vec::from_iter(own.flat_map(texts)).join(" "));
                found.extend(fields.keys().cloned());
                found
            }
            other => vec![other.to_string()],
        }
    }
    KnownDetails::of(texts(&serde_json::from_str(json).unwrap_or_default()))
}
