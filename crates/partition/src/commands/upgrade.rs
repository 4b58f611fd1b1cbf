//! Filling in what a store of format 1 lacks. Its records hold the facts.

use prusik_conversation::{Consent, partition_of};
use prusik_messages::Fault;

use crate::standings;
use crate::step::{Command, Step};
use crate::storage::{Listed, Write};

#[derive(Clone)]
pub struct AddOptOut {
    pub contact: String,
    pub consent: Consent,
}

/// Lists a conversation under today's marks, and holds its writes of unknown outcome.
#[derive(Clone)]
pub struct Relist(pub Listed);

impl Command for AddOptOut {
    type Reply = ();

    fn run(self, step: &mut Step<'_>) -> Result<(), Fault> {
        step.enter(partition_of(&self.contact))?;
        standings::add_opt_out(step, &self.contact, self.consent)
    }
}

impl Command for Relist {
    type Reply = ();

    fn run(self, step: &mut Step<'_>) -> Result<(), Fault> {
        let Self(old) = self;
        let state = match step.load(&old.conversation) {
            Ok(Some(state)) => state.clone(),
            Ok(None) | Err(Fault::Damaged(_) | Fault::NewerRecord(_) | Fault::Elsewhere(_)) => return Ok(()),
            Err(fault) => return Err(fault),
        };
        step.write(Write::List { listed: &Listed { marks: state.marks(), ..old.clone() }, before: Some(old.marks) })?;
        standings::change(step, &old.contact, |standing| *standing = state.standing_after(standing, &[])).map(drop)
    }
}
