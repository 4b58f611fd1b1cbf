//! Asking the model and the guardrail.

use std::sync::Arc;

use prusik_bus::now;
use prusik_conversation::Input;
use prusik_conversation::prompt::{Asked, Brief, Judgement, Prompt, checksum};
use prusik_model::Posted;
use prusik_store::ConversationKey;
use prusik_telemetry::{Kind, Span};

use crate::engine::Engine;
use crate::versions::Version;

/// `seq` is the last event that the prompt was built from.
pub(super) async fn ask(
    engine: Arc<Engine>,
    key: ConversationKey,
    mut prompt: Prompt,
    attempt: u32,
    seq: u64,
) -> Input {
    let _slot = engine.options.slots.model().await;
    let messages = checksum(&prompt.messages);
    let images = super::images::load(&engine, &key, &mut prompt).await;
    let model = &engine.options.model;
    let span = Span::current().child(Kind::Client, || format!("chat {}", model.name()));
    span.text("gen_ai.operation.name", "chat").text("gen_ai.conversation.id", key.conversation().as_str());
    span.text("gen_ai.provider.name", model.provider()).text("gen_ai.request.model", model.name());
    let (answer, Posted { options, left_out, body }) = model.ask_noting(&prompt).await;
    let Prompt { system, tools, .. } = prompt;
    let brief = crate::briefs::keep(&engine, key.conversation(), Brief { system, tools, options }).await;
    let asked = Some(Box::new(Asked { brief, seq, messages, images, body, left_out }));
    match answer {
        Ok(mut answer) => {
            answer.asked = asked;
            span.text("gen_ai.response.model", &answer.model).number("gen_ai.usage.input_tokens", answer.usage.input);
            span.number("gen_ai.usage.output_tokens", answer.usage.output);
            span.number("gen_ai.usage.cache_read.input_tokens", answer.usage.cached);
            Input::ModelAnswered { attempt, answer }
        }
        Err(failure) => {
            span.fail("model_failed");
            Input::ModelFailed { attempt, cause: Default::default(), reason: failure.reason, asked }
        }
    }
}

pub(super) async fn judge(engine: Arc<Engine>, version: Arc<Version>, message: u32, text: String) -> Input {
    let (started, rules) = (now(), &version.workspace.guardrail);
    let _slot = engine.options.slots.model().await;
    let _span = Span::current().child(Kind::Client, || "guardrail".into());
    let judgement = match &engine.options.guardrail {
        Some(guardrail) => guardrail.judge(&text, rules.policy.as_deref(), rules.categories.as_deref()).await,
        None => Judgement::Failed { reason: "the guardrail was turned off before it had judged this message".into() },
    };
    Input::Judged { message, judgement, elapsed_ms: now() - started }
}
