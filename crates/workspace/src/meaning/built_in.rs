//! The tools that need no file.

use serde_json::json;

use super::values::MINUTE_MS;
use crate::tool::Validator;
use crate::{
    Access, Approval, Approver, Effect, HANDOFF, Handoff, KNOWLEDGE_LOOKUP, Policy, Run, TERMINAL, TerminalApprovals,
    Tool,
};

const COMMAND_EXPIRY_MS: i64 = 15 * MINUTE_MS;
const TERMINAL_DESCRIPTION: &str = "\
Run a bash command for a signed-in visitor, with no network and for at most a minute. It starts in /desk, which lasts \
and holds their uploads; list it for their exact names. Files that you put in /output, up to 16 MiB each, can be \
downloaded in the web chat and by staff. \"command_blocked\" means that a safeguard stopped it and no approval can \
change that: say so, and do not try another way. \"command_refused\" means that it must be written more plainly.";

/// Those that the manifest turns on, in the order that the model sees them.
pub(super) fn tools(listed: &[String], approvals: TerminalApprovals, handoff: Option<&Handoff>) -> Vec<Tool> {
    let listed = [knowledge_lookup(), terminal(approvals)].into_iter().filter(|tool| listed.contains(&tool.name));
    listed.chain(handoff.map(self::handoff)).collect()
}

fn knowledge_lookup() -> Tool {
    let argument = ("query", "A few key words, in the language of the documents.");
    let policy = Policy { workspace_only: true, ..Policy::read() };
    tool(KNOWLEDGE_LOOKUP, "Search the business's own documents.", argument, policy, Run::Knowledge)
}

fn terminal(approvals: TerminalApprovals) -> Tool {
    let approval =
        Approval { by: Approver::Visitor, summary: None, expires_in_ms: COMMAND_EXPIRY_MS, limits: [].into() };
    let policy = Policy {
        access: Access::Private,
        effect: Effect::Write,
        approval: Some(approval),
        command_guard: Some(approvals),
        scripted: true,
        ..Policy::read()
    };
    tool(TERMINAL, TERMINAL_DESCRIPTION, ("command", "The command, in bash."), policy, Run::Terminal)
}

fn handoff(handoff: &Handoff) -> Tool {
    let rules: String = handoff.when.iter().map(|rule| format!("\n- {rule}")).collect();
    let description = format!(
        "Pass the conversation to a person. The visitor is told for you, and you stop answering. Use it for:\n\
         - a visitor who wants a person{rules}"
    );
    let policy = Policy { always_allowed: true, ..Policy::read() };
    tool(HANDOFF, &description, ("reason", "One line for the person who takes over."), policy, Run::Handoff)
}

fn tool(name: &str, description: &str, (argument, about): (&'static str, &str), policy: Policy, run: Run) -> Tool {
    let properties = json!({argument: {"type": "string", "description": about}});
    Tool {
        name: name.into(),
        description: description.into(),
        when_to_use: None,
        parameters: json!({"type": "object", "properties": properties, "required": [argument]}),
        policy,
        run,
        understood: true,
        validator: Some(Validator::OneString(argument)),
    }
}
