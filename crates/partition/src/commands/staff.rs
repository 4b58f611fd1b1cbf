//! Doing a staff action once, however often it is sent under the same key.

use prusik_conversation::{Input, Outcome, StaffAction};
use prusik_messages::{Act, Fault, File};

use crate::deciding::decide;
use crate::step::{Command, Step};
use crate::storage::Write;

impl Command for Act {
    type Reply = Option<Outcome>;

    fn run(self, step: &mut Step<'_>) -> Result<Option<Outcome>, Fault> {
        let (Self { conversation, by, action, key, file }, at) = (self, step.now);
        let Some(channel) = step.load(&conversation)?.map(|state| state.channel) else { return Ok(None) };
        let act = |step: &mut Step<'_>| {
            let outcome = decide(step, &conversation, Input::Staff { by, action: action.clone() })?;
            if let (Some(Outcome::Accepted), StaffAction::SendFile(sent), Some(File { bytes })) =
                (&outcome, &action, &file)
            {
                step.write(Write::File { conversation: &conversation, id: &sent.media.id, bytes })?;
            }
            Ok(outcome)
        };
        let Some(key) = key.map(|key| format!("staff {conversation} {key}")) else { return act(step) };
        let with_action = format!("{key}\n{}", serde_json::json!(action));
        if step.storage.has_seen(channel, &with_action, at)? {
            return Ok(Some(Outcome::Stale));
        }
        if step.storage.has_seen(channel, &key, at)? {
            let reason = "this idempotency key was used for another action. Use a new key".into();
            return Ok(Some(Outcome::Refused { reason }));
        }
        let outcome = act(step)?;
        // A refusal did nothing, so its key stays free for another try.
        if outcome == Some(Outcome::Accepted) {
            [key, with_action].iter().try_for_each(|key| step.write(Write::Seen { channel, key, at }))?;
        }
        Ok(outcome)
    }
}
