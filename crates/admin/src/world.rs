//! What an eval can reach: the model, the guardrail, knowledge and, when asked, a backend's sandbox.

use std::sync::Arc;

use prusik_bus::now;
use prusik_conversation::prompt::{Answer, Judgement, Prompt};
use prusik_conversation::{Call, Conversation, Env, ToolAnswer, ToolResult};
use prusik_deployment::Version;
use prusik_evals::World;
use prusik_messages::Fault;
use prusik_tools::Invocation;
use prusik_workspace::{Access, Tool};

use crate::admin::{Admin, Evaluator};

pub(crate) struct EvalWorld<'a> {
    admin: &'a Admin,
    evaluator: &'a Evaluator,
    version: &'a Arc<Version>,
}

impl World for EvalWorld<'_> {
    async fn ask(&self, prompt: &Prompt) -> Result<Answer, String> {
        self.evaluator.model.ask(prompt).await.map_err(|failure| failure.reason)
    }

    fn can_judge(&self) -> bool {
        !self.evaluator.model.is_built_in()
    }

    async fn screen(&self, text: &str) -> Judgement {
        let rules = &self.version.workspace.guardrail;
        match &self.evaluator.guardrail {
            Some(guardrail) => guardrail.judge(text, rules.policy.as_deref(), rules.categories.as_deref()).await,
            None => Judgement::Safe,
        }
    }

    async fn look_up(&self, call: &Call) -> ToolAnswer {
        self.version.look_up(call).await
    }

    async fn call(&self, call: &Call, state: &Conversation) -> Result<ToolAnswer, String> {
        let workspace = &self.version.workspace;
        let name = &call.tool;
        let tool = workspace.tool(name).ok_or_else(|| format!("{name} never runs in an eval. Use `recorded`"))?;
        let secrets = self.admin.secrets().for_call(Env::Preview, tool)?;
        self.permit(tool)?;
        let invocation = Invocation {
            slug: &workspace.slug,
            conversation: state.id.as_str(),
            call_id: &state.id.call_id(call.number),
            arguments: &call.arguments,
            subject: call.subject.as_deref().filter(|_| self.admin.secrets().sandboxed(tool).is_ok()),
            token: None,
            phone: state.address.phone.as_deref(),
            account: state.account_name(workspace),
            secrets: &secrets,
            callback: None,
            now_s: now() / 1000,
        };
        let answer = self.evaluator.caller.call(tool, &invocation).await;
        match (&answer.result, answer.status, &answer.detail) {
            (ToolResult { error_key: Some(_), .. }, None, Some(detail)) => {
                Err(format!("{name} got no answer from the backend: {detail}"))
            }
            _ => Ok(answer),
        }
    }
}

impl<'a> EvalWorld<'a> {
    pub fn new(admin: &'a Admin, version: &'a Arc<Version>) -> Result<Self, Fault> {
        Ok(Self { admin, evaluator: admin.evaluator.as_ref().ok_or(Fault::Stopped)?, version })
    }

    /// A case's subject was never verified, so like a write it must not reach the real backend.
    fn permit(&self, tool: &Tool) -> Result<(), String> {
        let name = &tool.name;
        if tool.uses_token() {
            return Err(format!("{name} needs the visitor's token, which no case has. Run without --live-tools"));
        }
        match (tool.policy.access, self.admin.secrets().sandboxed(tool)) {
            (Access::Private, Err(remedy)) => {
                Err(format!("{name} is private and has no test secrets, so it was refused. {remedy}"))
            }
            _ => Ok(()),
        }
    }
}
