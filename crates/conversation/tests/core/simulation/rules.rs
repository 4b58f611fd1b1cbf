//! P11, in the worlds whose shop has rules. An order can ship between its card and the approval.

use std::collections::{BTreeMap, BTreeSet};

use prusik_conversation::Call;

#[derive(Default)]
pub struct Orders {
    pub has_rules: bool,
    pub reached: BTreeSet<&'static str>,
    shipped: BTreeSet<String>,
    /// Each request that a visitor has seen, and whether its order had shipped before they could approve.
    cards: BTreeMap<String, bool>,
    approved_by_staff: BTreeSet<String>,
    /// By conversation, the notes that the engine knows to be saved.
    notes: BTreeMap<usize, usize>,
}

impl Orders {
    pub fn new(has_rules: bool) -> Self {
        Self { has_rules, ..Self::default() }
    }

    pub fn status(&self, order: &str) -> &'static str {
        if self.shipped.contains(order) { "shipped" } else { "open" }
    }

    pub fn card_seen(&mut self, request: &str, order: &str, ships: bool) {
        if !self.cards.contains_key(request) {
            self.shipped.extend(ships.then(|| order.into()));
            self.cards.insert(request.into(), self.shipped.contains(order));
        }
    }

    pub fn visitor_approved(&mut self, request: &str) {
        let is_late = self.has_rules && self.cards.get(request) == Some(&true);
        self.reached.extend(is_late.then_some("order shipped after its card"));
    }

    pub fn staff_approved(&mut self, request: &str) {
        self.approved_by_staff.insert(request.into());
    }

    pub fn note_saved(&mut self, conversation: usize) {
        *self.notes.entry(conversation).or_default() += 1;
    }

    pub fn called(&mut self, conversation: usize, call: &Call) {
        let request = call.approval.clone().unwrap_or_default();
        match &*call.tool {
            _ if !self.has_rules => {}
            "cancel_order" if call.arguments["order"] == "Item3" => {
                assert!(self.approved_by_staff.contains(&request), "P11: {call:?} ran without staff");
                self.reached.insert("rule waived by staff");
            }
            "cancel_order" => assert_eq!(self.cards.get(&request), Some(&false), "P11: {call:?} is of a shipped order"),
            "save_note" => assert!(self.notes.get(&conversation) < Some(&2), "P11: {call:?} is a third note"),
            _ => {}
        }
    }
}
