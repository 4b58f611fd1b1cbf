//! Running one attempt at a tool call.

use std::sync::Arc;
use std::time::Duration;

use prusik_bus::now;
use prusik_conversation::{Call, Conversation, ConversationId, Env, ErrorKey, Input, ToolAnswer, ToolResult};
use prusik_telemetry::{Kind, Span};
use prusik_tools::{Callback, Invocation};
use prusik_workspace::{Run, Tool};
use secrecy::SecretString;

use crate::shell::Shell;
use crate::terminal;
use prusik_deployment::Version;

/// Times the attempt's number, before an idempotent write is repeated.
const REPEAT_PAUSE: Duration = Duration::from_millis(500);

pub(super) struct Calling {
    shell: Arc<Shell>,
    version: Arc<Version>,
    call: Call,
    conversation: ConversationId,
    contact: String,
    env: Env,
    phone: Option<String>,
    account: Option<String>,
}

impl Calling {
    pub fn new(shell: Arc<Shell>, version: Arc<Version>, state: &Conversation, call: &Call) -> Self {
        let (conversation, contact, phone) = (state.id.clone(), state.contact.clone(), state.address.phone.clone());
        let account = state.account_name(&version.workspace).map(String::from);
        Self { shell, version, call: call.clone(), conversation, contact, env: state.env, phone, account }
    }

    pub async fn run(self, attempt: u32) -> Input {
        if attempt > 0 {
            tokio::time::sleep(REPEAT_PAUSE * attempt).await;
        }
        let _slot = self.shell.options.slots.tool(&self.call.tool).await;
        let span = Span::current().child(Kind::Internal, || format!("execute_tool {}", self.call.tool));
        span.text("gen_ai.operation.name", "execute_tool").text("gen_ai.tool.name", &self.call.tool);
        span.text("gen_ai.tool.type", "function")
            .text("gen_ai.tool.call.id", &self.conversation.call_id(self.call.number));
        let answer = match self.version.workspace.tool(&self.call.tool).map(|tool| (tool, &tool.run)) {
            Some((tool, Run::Http(_))) => self.call_backend(tool).await,
            Some((_, Run::Knowledge)) => self.version.look_up(&self.call).await,
            Some((_, Run::Terminal)) => {
                terminal::run(&self.shell, self.env, &self.call, self.call.command().unwrap_or_default()).await
            }
            // The core starts no such call.
            Some((_, Run::Core(_))) | None => {
                let result = ToolResult::error(ErrorKey::UnknownTool, "There is no such tool.");
                ToolAnswer::from(result)
            }
        };
        answer.result.error_key.iter().for_each(|key| span.fail(key));
        Input::ToolAnswered { call: self.call.number, attempt, answer }
    }

    async fn call_backend(&self, tool: &Tool) -> ToolAnswer {
        let secrets = match self.shell.deployment.secrets.for_call(self.env, tool) {
            Ok(secrets) => secrets,
            // Only staff talk to the preview, so the model may pass the remedy on.
            Err(refusal) => {
                let result = ToolResult::error("not_configured", format!("This is the preview, where {refusal}."));
                return ToolAnswer { detail: Some(refusal), ..result.into() };
            }
        };
        let subject = self.call.subject.as_deref();
        let token = subject.and_then(|subject| self.shell.committer.store().token(&self.contact, subject).ok()?);
        let token = token.map(SecretString::from);
        let call_id = self.conversation.call_id(self.call.number);
        let callback = self.call.wait_ms.and_then(|_| crate::callbacks::url(&self.shell, &call_id));
        let invocation = Invocation {
            slug: &self.version.workspace.slug,
            conversation: self.conversation.as_str(),
            call_id: &call_id,
            arguments: &self.call.arguments,
            subject,
            token: token.as_ref(),
            phone: self.phone.as_deref(),
            account: self.account.as_deref(),
            secrets: &secrets,
            callback: callback.as_ref().map(|(url, is_assumed)| Callback { url, is_assumed: *is_assumed }),
            now_s: now() / 1000,
        };
        self.shell.caller.call(tool, &invocation).await
    }
}
