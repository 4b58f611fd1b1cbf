//! Asking the model and the guardrail.

use std::sync::Arc;

use prusik_bus::now;
use prusik_conversation::Input;
use prusik_conversation::prompt::{Judgement, Message, Prompt};
use prusik_log::ConversationKey;

use crate::engine::Engine;
use crate::versions::Version;

pub(super) async fn ask(engine: Arc<Engine>, key: ConversationKey, mut prompt: Prompt, attempt: u32) -> Input {
    for message in &mut prompt.messages {
        let Message::Visitor { images, .. } = message else { continue };
        for image in images {
            let (key, media) = (key.clone(), image.media.clone());
            // Without its bytes, the model is told that there was an image which it cannot see.
            image.bytes =
                engine.read(move |engine| engine.log.media(&key, &media)).await.ok().flatten().unwrap_or_default();
        }
    }
    match engine.options.model.ask(&prompt).await {
        Ok(answer) => Input::ModelAnswered { attempt, answer },
        Err(failure) => Input::ModelFailed { attempt, reason: failure.reason },
    }
}

pub(super) async fn judge(engine: Arc<Engine>, version: Arc<Version>, message: u32, text: String) -> Input {
    let (started, rules) = (now(), &version.workspace.guardrail);
    let judgement = match &engine.options.guardrail {
        Some(guardrail) => guardrail.judge(&text, rules.policy.as_deref(), rules.categories.as_deref()).await,
        None => Judgement::Failed { reason: "the guardrail was turned off before it had judged this message".into() },
    };
    Input::Judged { message, judgement, elapsed_ms: now() - started }
}
