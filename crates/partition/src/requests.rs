//! What delivery is asked, for the tasks that it does.

use prusik_conversation::{Conversation, Millis, Parcel, Task};
use prusik_messages::{Check, Claim, Deliver, Destination};
use prusik_workspace::Workspace;

/// Takes the fields of [`Task::Check`].
pub fn check(state: &Conversation, workspace: &Workspace, task: (u32, &str, bool), now: Millis) -> Check {
    let (message, draft, salvage) = task;
    let others_first = state.is_in_flight() || state.tasks(now).iter().any(|task| matches!(task, Task::Deliver { .. }));
    let is_next = state.capabilities.push && !others_first;
    let destination = is_next.then(|| Destination {
        channel: state.channel,
        account: state.account.clone(),
        to: state.address.clone(),
    });
    let (conversation, rules) = (state.id.clone(), state.rules(workspace));
    Check { conversation, message, draft: draft.into(), rules, salvage, destination }
}

pub fn deliver(parcel: &Parcel) -> Deliver {
    let claim = Claim { conversation: parcel.conversation.clone(), id: parcel.id };
    Deliver {
        claim,
        destination: Destination { channel: parcel.channel, account: parcel.account.clone(), to: parcel.to.clone() },
    }
}
