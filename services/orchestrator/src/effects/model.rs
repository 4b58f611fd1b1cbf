//! Asking the model and the guardrail.

use std::sync::Arc;

use prusik_bus::now;
use prusik_conversation::prompt::{Asked, Brief, Judgement, Prompt, checksum};
use prusik_conversation::{Input, ModelFailure};
use prusik_model::Posted;
use prusik_telemetry::{Kind, Span};

use super::files::Files;
use super::{briefs, images};
use crate::shell::Shell;
use prusik_deployment::Version;

/// `seq` is the last event that the prompt was built from.
pub(super) async fn ask(files: Files, mut prompt: Prompt, attempt: u32, seq: u64) -> Input {
    let Files { shell, conversation, .. } = &files;
    let _slot = shell.options.slots.model().await;
    let messages = checksum(&prompt.messages);
    let images = images::load(&files, &mut prompt).await;
    let model = &shell.options.model;
    let span = Span::current().child(Kind::Client, || format!("chat {}", model.name()));
    span.text("gen_ai.operation.name", "chat").text("gen_ai.conversation.id", conversation.as_str());
    span.text("gen_ai.provider.name", model.provider()).text("gen_ai.request.model", model.name());
    let (answer, Posted { options, left_out, body }) = model.ask_noting(&prompt).await;
    let Prompt { system, tools, .. } = prompt;
    let brief = briefs::keep(shell, conversation, Brief { system, tools, options }).await;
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
            Input::ModelFailed { attempt, reason: failure.reason, cause: ModelFailure::Unavailable, asked }
        }
    }
}

pub(super) async fn judge(shell: Arc<Shell>, version: Arc<Version>, message: u32, text: String) -> Input {
    let (started, rules) = (now(), &version.workspace.guardrail);
    let _slot = shell.options.slots.model().await;
    let _span = Span::current().child(Kind::Client, || "guardrail".into());
    let judgement = match &shell.options.guardrail {
        Some(guardrail) => guardrail.judge(&text, rules.policy.as_deref(), rules.categories.as_deref()).await,
        None => Judgement::Failed { reason: "the guardrail was turned off before it had judged this message".into() },
    };
    Input::Judged { message, judgement, elapsed_ms: now() - started }
}
