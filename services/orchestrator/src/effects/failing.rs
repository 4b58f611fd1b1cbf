//! What a conversation is told when an effect gives no result, so that it never waits for ever.

use std::panic::AssertUnwindSafe;

use futures::FutureExt;
use prusik_conversation::prompt::Judgement;
use prusik_conversation::{Content, Input, Reading, Review, SendOutcome, Task, ToolAnswer, ToolResult};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Failure {
    NotStarted,
    Crashed,
}

/// The inputs that end the task, to be decided together.
pub(super) fn inputs(task: &Task<'_>, failure: Failure) -> Vec<Input> {
    let reason = String::from(match failure {
        Failure::NotStarted => "the engine could not start this step. See its log",
        Failure::Crashed => "the engine crashed in this step. See its log, and report the panic",
    });
    match task {
        Task::Read { message, attachments } => {
            let unreadable =
                Reading { media: None, content: Content::Unreadable { reason: "it cannot be read".into() } };
            vec![Input::Read { message: *message, readings: vec![unreadable; attachments.len()] }]
        }
        Task::Judge { message, .. } => {
            vec![Input::Judged { message: *message, judgement: Judgement::Failed { reason }, elapsed_ms: 0 }]
        }
        Task::Ask { attempt } => {
            vec![Input::ModelFailed { attempt: *attempt, reason, cause: Default::default(), asked: None }]
        }
        Task::Call { call, attempt } => {
            let result = ToolResult::error("unavailable", "The tool cannot be used just now.");
            // An earlier attempt may have run.
            let unknown = failure == Failure::Crashed || *attempt > 0;
            let answer = ToolAnswer { unknown, detail: Some(reason), ..result.into() };
            vec![Input::ToolAnswered { call: call.number, attempt: *attempt, answer }]
        }
        Task::Check { message, .. } => vec![Input::Checked { message: *message, review: Review::crashed() }],
        // Had it been claimed, this task would have been stopped.
        Task::Deliver { parcel, .. } => {
            vec![
                Input::Claim { id: parcel.id },
                Input::SendEnded { id: parcel.id, outcome: SendOutcome::Failed { reason } },
            ]
        }
    }
}

/// The effect's result, or `otherwise` if it panics.
pub(super) async fn unless_crashed(effect: impl Future<Output = Input>, otherwise: Vec<Input>) -> Vec<Input> {
    AssertUnwindSafe(effect).catch_unwind().await.map_or(otherwise, |input| vec![input])
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use prusik_conversation::prompt::Answer;
    use prusik_conversation::{Channel, Conversation, ConversationId, Event, Opening, Seed, Settings};
    use prusik_workspace::Workspace;
    use serde_json::json;

    use super::*;

    const PAY: &str = "description: Pays.\neffect: write\napproval: none\nrequest: {method: POST, path: /pay}\n";
    const MANIFEST: &str = "workspace: shop\nbusiness: {name: Shop}\nagent: {instructions: Help., tools: [pay]}\n\
        backend: {base_url: 'https://shop.example'}\n";

    /// The model asks for a write and then writes a draft. Every other effect panics, and then the model does too.
    #[tokio::test]
    async fn a_conversation_comes_to_rest_whichever_effects_panic() {
        let files = [("prusik.yml", MANIFEST), ("tools/pay.yml", PAY)].map(|(name, text)| (name.into(), text.into()));
        let workspace = Workspace::load(prusik_workspace::Source::from_iter::<[(String, String); 2]>(files)).unwrap();
        let (id, (env, carried)) = (ConversationId::new("p1", 1), Default::default());
        let settings = Settings { guardrail: true, ..Settings::default() };
        let capabilities = prusik_conversation::Capabilities { push: true, statuses: true, ..Default::default() };
        let endpoint = prusik_conversation::Endpoint { channel: Channel::new("pager"), account: None, capabilities };
        let opening = Opening { id, contact: "p1".into(), endpoint, env, settings, carried };
        let message = json!({"type": "message", "text": "Pay", "attachments": [{"kind": "image", "source": "1"}]});
        let call = serde_json::from_value(json!({"name": "pay", "arguments": "{}"})).unwrap();
        let mut answers = vec![
            Answer { text: "Paid.".into(), ..Answer::default() },
            Answer { calls: vec![call], ..Answer::default() },
        ];

        let (mut state, mut events, mut kinds) = (Conversation::new(&opening), Vec::new(), BTreeSet::new());
        let mut next = vec![Input::Open(opening.into()), serde_json::from_value(message).unwrap()];
        for now in 1..40 {
            for input in std::mem::take(&mut next) {
                events.extend(state.decide(&workspace, &input, now, &Seed::from(1)).events);
            }
            next = match state.tasks(now).first() {
                Some(Task::Ask { attempt }) if let Some(answer) = answers.pop() => {
                    vec![Input::ModelAnswered { attempt: *attempt, answer }]
                }
                Some(task) => {
                    kinds.insert(format!("{:?}", task.key()).split('(').next().map(String::from));
                    unless_crashed(async { panic!("scripted") }, inputs(task, Failure::Crashed)).await
                }
                None => break,
            };
        }
        assert_eq!((kinds.len(), state.is_busy()), (6, false), "{kinds:?}");
        assert!(events.iter().any(|event| matches!(event, Event::CallFinished { answer, .. } if answer.unknown)));
        assert!(!events.iter().any(|event| matches!(event, Event::DraftPassed { .. })));
    }
}
