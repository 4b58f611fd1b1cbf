//! The results of tasks: from the orchestrator's own effects, and from delivery.

use prusik_conversation::{ConversationId, Input, Outcome, SendId, Task};
use prusik_messages::{Claim, Fault, Report, Transmit, Verdict};

use crate::deciding::decide;
use crate::step::{Command, Step};

/// The inputs that end one task.
#[derive(Clone)]
pub struct Finish {
    pub conversation: ConversationId,
    pub inputs: Vec<Input>,
}

impl Command for Finish {
    type Reply = ();

    fn run(self, step: &mut Step<'_>) -> Result<(), Fault> {
        self.inputs.into_iter().try_for_each(|input| decide(step, &self.conversation, input).map(drop))
    }
}

impl Command for Verdict {
    type Reply = Option<Transmit>;

    fn run(self, step: &mut Step<'_>) -> Result<Option<Transmit>, Fault> {
        let (Self { conversation, message, draft, review, claim }, now) = (self, step.now);
        let is_judged = |task: &Task<'_>| matches!(task, Task::Check { draft: awaited, .. } if **awaited == draft);
        if !step.load(&conversation)?.is_some_and(|state| state.tasks(now).iter().any(is_judged)) {
            return Ok(None);
        }
        let outcome = decide(step, &conversation, Input::Checked { message, review })?;
        if !claim || outcome != Some(Outcome::Accepted) {
            return Ok(None);
        }
        Claim { conversation, id: SendId { message, part: 0, attempt: 0 } }.run(step)
    }
}

impl Command for Claim {
    type Reply = Option<Transmit>;

    fn run(self, step: &mut Step<'_>) -> Result<Option<Transmit>, Fault> {
        let (Self { conversation, id }, now) = (self, step.now);
        let tasks = step.load(&conversation)?.map(|state| state.tasks(now)).unwrap_or_default();
        let parcel = tasks.into_iter().find_map(|task| match task {
            Task::Deliver { parcel, .. } if parcel.id == id => Some(*parcel),
            _ => None,
        });
        let Some(parcel) = parcel else { return Ok(None) };
        Ok(match decide(step, &conversation, Input::Claim { id })? {
            Some(Outcome::Granted { deadline }) => Some(Transmit { parcel, deadline, file: None }),
            _ => None,
        })
    }
}

impl Command for Report {
    type Reply = ();

    fn run(self, step: &mut Step<'_>) -> Result<(), Fault> {
        decide(step, &self.conversation, Input::SendEnded { id: self.id, outcome: self.outcome }).map(drop)
    }
}
