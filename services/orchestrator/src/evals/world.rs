//! What an eval can reach: the model, the guardrail, knowledge and, when asked, a backend's sandbox.

use std::collections::BTreeSet;
use std::sync::Arc;

use prusik_bus::now;
use prusik_conversation::prompt::{Answer, Judgement, Prompt};
use prusik_conversation::{Call, Conversation, Env, ToolAnswer, ToolResult};
use prusik_evals::World;
use prusik_tools::Invocation;
use prusik_workspace::placeholder::{self, Placeholder};
use prusik_workspace::{Access, Effect, Tool};

use crate::engine::Engine;
use crate::versions::Version;

pub(super) struct Stage<'a> {
    pub engine: &'a Engine,
    pub version: &'a Arc<Version>,
}

impl World for Stage<'_> {
    async fn ask(&self, prompt: &Prompt) -> Result<Answer, String> {
        self.engine.options.model.ask(prompt).await.map_err(|failure| failure.reason)
    }

    fn can_judge(&self) -> bool {
        !self.engine.options.model.is_built_in()
    }

    async fn screen(&self, text: &str) -> Judgement {
        let rules = &self.version.workspace.guardrail;
        match &self.engine.options.guardrail {
            Some(guardrail) => guardrail.judge(text, rules.policy.as_deref(), rules.categories.as_deref()).await,
            None => Judgement::Safe,
        }
    }

    async fn look_up(&self, call: &Call) -> ToolAnswer {
        self.version.clone().look_up(call).await
    }

    async fn call(&self, call: &Call, state: &Conversation) -> Result<ToolAnswer, String> {
        let workspace = &self.version.workspace;
        let name = &call.tool;
        let tool = workspace.tool(name).ok_or_else(|| format!("{name} never runs in an eval. Use `recorded`"))?;
        self.permit(tool)?;
        let invocation = Invocation {
            slug: &workspace.slug,
            conversation: state.id.as_str(),
            call_id: &state.id.call_id(call.number),
            arguments: &call.arguments,
            subject: call.subject.as_deref().filter(|_| self.lacks(tool).is_none()),
            token: None,
            phone: state.address.phone.as_deref(),
            secrets: &self.engine.secrets.values(Env::Preview),
            now_s: now() / 1000,
        };
        let answer = self.engine.caller.call(tool, &invocation).await;
        match (&answer.result, answer.status, &answer.detail) {
            (ToolResult { error_key: Some(_), .. }, None, Some(detail)) => {
                Err(format!("{name} got no answer from the backend: {detail}"))
            }
            _ => Ok(answer),
        }
    }
}

impl Stage<'_> {
    /// A case's subject was never verified, so like a write it must not reach the real backend.
    fn permit(&self, tool: &Tool) -> Result<(), String> {
        let name = &tool.name;
        if tool.uses_token() {
            return Err(format!("{name} needs the visitor's token, which no case has. Run without --live-tools"));
        }
        let kind = match (tool.effect, tool.access) {
            (Effect::Write, _) => "a write",
            (Effect::Read, Access::Private) => "private",
            (Effect::Read, Access::Public) => return Ok(()),
        };
        self.lacks(tool).map_or(Ok(()), |remedy| {
            Err(format!("{name} is {kind} and has no test secrets, so it was refused. {remedy}"))
        })
    }

    /// What must be done before the tool counts as pointing at a sandbox, if anything.
    fn lacks(&self, tool: &Tool) -> Option<String> {
        let names = self.engine.secrets.names(&BTreeSet::new());
        let has_test_value = |wanted: &str| names.iter().any(|secret| secret.tests && secret.name == wanted);
        let mut in_url = placeholder::scan(&tool.request.base_url).into_iter().filter_map(|(_, found)| match found {
            Placeholder::Env(name) => Some(name.to_owned()),
            _ => None,
        });
        let missing = match in_url.find(|name| !has_test_value(name)) {
            None if tool.secret_names().any(|name| has_test_value(&name)) => return None,
            missing => missing.or_else(|| tool.secret_names().next()),
        };
        Some(missing.map_or_else(
            || "Take its base URL from a secret, and give that a value with `prusik secrets set --tests`".into(),
            |name| format!("Point it at a sandbox with `prusik secrets set {name} --tests`"),
        ))
    }
}
