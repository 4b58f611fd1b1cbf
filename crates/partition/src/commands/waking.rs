//! What a partition asks to have run, when it is taken up and when a time has come.

use prusik_conversation::{ConversationId, Input};
use prusik_messages::Fault;

use super::outbound::send_if_due;
use crate::deciding::{decide, update_indexes};
use crate::step::{Command, Step};

#[derive(Debug, Clone, PartialEq)]
pub enum Wake {
    Timer(ConversationId),
    /// A scheduled message, by its id.
    Message(String),
    /// Nothing that was started for it is still running.
    Recovered(ConversationId),
    /// It came from a backup.
    Restored(ConversationId),
    /// Its effects went on while the disk was stalled, and must be compared with what the log now asks for.
    Resumed(ConversationId),
}

impl Command for Wake {
    type Reply = ();

    fn run(self, step: &mut Step<'_>) -> Result<(), Fault> {
        let (id, input) = match self {
            Self::Timer(id) => return decide(step, &id, Input::Wake).map(drop),
            Self::Message(id) => return send_if_due(step, &id),
            Self::Recovered(id) => (id, Some(Input::Recovered)),
            Self::Restored(id) => (id, Some(Input::Restored)),
            Self::Resumed(id) => (id, None),
        };
        input.map(|input| decide(step, &id, input)).transpose()?;
        // Even if nothing was decided, its timer is set and its tasks are started.
        step.load(&id)?;
        if let Some(live) = step.memory.cache.peek_mut(&id) {
            live.timer = live.state.wake_at(&*step.host.workspace(&live.state)?);
            step.memory.timers.extend(live.timer.map(|at| (at, id.clone())));
            step.changing.push(id.clone());
            update_indexes(step.storage, live, live.timer)?;
        }
        step.touch(id);
        Ok(())
    }
}
