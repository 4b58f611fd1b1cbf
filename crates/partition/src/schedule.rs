//! Keeping the messages that the business starts. They wait here and not in a conversation, which may close before
//! their time.

use prusik_messages::{Fault, OutboundMessage, OutboundStatus};

use crate::step::Step;
use crate::storage::{Write, due_at};

pub(crate) fn store(step: &mut Step<'_>, message: &OutboundMessage) -> Result<(), Fault> {
    if message.status == OutboundStatus::Scheduled {
        step.memory.schedule_at = step.memory.schedule_at.min(due_at(message));
    }
    step.write(Write::Outbound(message))
}

/// Makes the prompts that waited for this contact's conversation due.
pub(crate) fn release_prompts(step: &mut Step<'_>, contact: &str) -> Result<(), Fault> {
    for id in step.storage.held_prompts(contact)? {
        step.write(Write::ReleasePrompt { contact, id: &id })?;
        // One that cannot be read must not keep staff from releasing the conversation.
        let held = step.storage.outbound(&id).ok().flatten();
        if let Some(prompt) = held.filter(|held| held.status == OutboundStatus::Scheduled) {
            step.write(Write::Unschedule(&prompt))?;
            store(step, &OutboundMessage { held_until: Some(step.now), ..prompt })?;
        }
    }
    Ok(())
}
