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
        // It is written even if it looks unchanged, since storage reads it from the records until then.
        let mut standing = step.storage.standing(&self.contact)?;
        standing.consent = standing.consent.and(self.consent);
        step.write(Write::Standing(&self.contact, &standing))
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
