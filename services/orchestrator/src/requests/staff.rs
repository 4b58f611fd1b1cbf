//! Doing a staff action once, however often it is sent under the same key.

use prusik_bus::now;
use prusik_conversation::{Input, Outcome};
use prusik_messages::Act;
use prusik_store::Error;

use crate::committer::Committer;

pub(super) fn act(committer: &mut Committer<'_>, act: Act) -> Result<Option<Outcome>, Error> {
    let Act { conversation, by, action, key } = act;
    let Some(channel) = committer.load(&conversation)?.map(|live| live.state.channel) else { return Ok(None) };
    let Some(key) = key.map(|key| format!("staff {conversation} {key}")) else {
        return committer.decide(&conversation, Input::Staff { by, action });
    };
    let with_action = format!("{key}\n{}", serde_json::json!(action));
    if committer.transaction.has_seen(channel, &with_action, now())? {
        return Ok(Some(Outcome::Stale));
    }
    if committer.transaction.has_seen(channel, &key, now())? {
        let reason = "this idempotency key was used for another action. Use a new key".into();
        return Ok(Some(Outcome::Refused { reason }));
    }
    let outcome = committer.decide(&conversation, Input::Staff { by, action })?;
    // A refusal did nothing, so its key stays free for another try.
    if outcome == Some(Outcome::Accepted) {
        [key, with_action].iter().for_each(|seen| committer.transaction.note_seen(channel, seen, now()));
    }
    Ok(outcome)
}
