//! Asking the model and the guardrail.

use std::sync::Arc;

use prusik_bus::now;
use prusik_conversation::Input;
use prusik_conversation::prompt::{Judgement, Prompt};
use prusik_log::ConversationKey;
use prusik_telemetry::{Kind, Span};

use crate::engine::Engine;
use crate::versions::Version;

pub(super) async fn ask(engine: Arc<Engine>, key: ConversationKey, mut prompt: Prompt, attempt: u32) -> Input {
    let _slot = engine.options.slots.model().await;
    super::images::load(&engine, &key, &mut prompt).await;
    let model = &engine.options.model;
    let span = Span::current().child(Kind::Client, || format!("chat {}", model.name()));
    span.text("gen_ai.operation.name", "chat").text("gen_ai.conversation.id", key.conversation().as_str());
    span.text("gen_ai.provider.name", model.provider()).text("gen_ai.request.model", model.name());
    match model.ask(&prompt).await {
        Ok(answer) => {
            span.text("gen_ai.response.model", &answer.model).number("gen_ai.usage.input_tokens", answer.usage.input);
            span.number("gen_ai.usage.output_tokens", answer.usage.output);
            span.number("gen_ai.usage.cache_read.input_tokens", answer.usage.cached);
            Input::ModelAnswered { attempt, answer }
        }
        Err(failure) => {
            span.fail("model_failed");
            Input::ModelFailed { attempt, reason: failure.reason }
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
