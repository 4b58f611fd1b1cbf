//! The tools that need no file.

use serde_json::json;

use super::values::MINUTE_MS;
use crate::limits::{
    FACT_CHARS_MAX, OPTION_DESCRIPTION_CHARS_MAX, OPTION_LABEL_CHARS_MAX, OPTIONS_MAX, QUESTION_CHARS_MAX,
};
use crate::tool::Validator;
use crate::{
    Access, Agent, Approval, Approver, CoreTool, Effect, FORGET, HANDOFF, Handoff, KNOWLEDGE_LOOKUP, OFFER_CHOICES,
    Policy, REMEMBER, Run, TERMINAL, TerminalApprovals, Tool,
};

const COMMAND_EXPIRY_MS: i64 = 15 * MINUTE_MS;
const TERMINAL_DESCRIPTION: &str = "\
Run a bash command for a signed-in visitor, with no network and for at most a minute. It starts in /desk, which lasts \
and holds their uploads; list it for their exact names. Files that you put in /output, up to 16 MiB each, can be \
downloaded in the web chat and by staff. \"command_blocked\" means that a safeguard stopped it and no approval can \
change that: say so, and do not try another way. \"command_refused\" means that it must be written more plainly.";

/// Those that the manifest turns on, in the order that the model sees them.
pub(super) fn tools(listed: &[String], approvals: TerminalApprovals, agent: &Agent) -> Vec<Tool> {
    let is_listed = |name: &str| listed.iter().any(|listed| listed == name);
    let mut tools =
        Vec::from_iter([knowledge_lookup(), terminal(approvals)].into_iter().filter(|it| is_listed(&it.name)));
    tools.extend(is_listed(OFFER_CHOICES).then(offer_choices));
    tools.extend(agent.memory.then(memory).into_iter().flatten());
    tools.extend(agent.handoff.as_ref().map(handoff));
    tools
}

fn offer_choices() -> Tool {
    let text = |chars_max: usize, about: &str| json!({"type": "string", "maxLength": chars_max, "description": about});
    let option = json!({
        "type": "object",
        "properties": {
            "label": text(OPTION_LABEL_CHARS_MAX, "Plain text. Up to 20 characters fit a button."),
            "description": text(OPTION_DESCRIPTION_CHARS_MAX, "Only if the label is not enough. Up to 72 characters fit."),
        },
        "required": ["label"],
    });
    let parameters = json!({
        "type": "object",
        "properties": {
            "text": text(QUESTION_CHARS_MAX, "Your whole reply, ending in the question. Do not list the options in it."),
            "options": {"type": "array", "minItems": 1, "maxItems": OPTIONS_MAX, "items": option},
        },
        "required": ["text", "options"],
    });
    let validator = jsonschema::validator_for(&parameters).ok().map(|schema| Validator::Schema(schema.into()));
    let description = "Reply with a question and options that the visitor can tap, such as free slots. It ends your \
        turn, so call it last. Ten options or fewer work best. Never use it to confirm a change: call that change's tool.";
    Tool {
        parameters: parameters.into(),
        validator,
        ..core_tool(OFFER_CHOICES, description, ("text", ""), CoreTool::OfferChoices)
    }
}

fn memory() -> [Tool; 2] {
    let remember = "Keep one lasting fact that the visitor told you about themselves, such as their name or a \
        preference, for later conversations. Keep no password, card number or passing request.";
    let fact = format!("One short sentence, of at most {FACT_CHARS_MAX} characters.");
    let forget = "Delete a kept fact that is no longer true, or that the visitor wants forgotten.";
    [
        core_tool(REMEMBER, remember, ("fact", &fact), CoreTool::Remember),
        core_tool(FORGET, forget, ("fact", "The fact, as it was kept."), CoreTool::Forget),
    ]
}

fn core_tool(name: &str, description: &str, argument: (&'static str, &str), which: CoreTool) -> Tool {
    tool(name, description, argument, Policy { workspace_only: true, ..Policy::read() }, Run::Core(which))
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
    tool(
        HANDOFF,
        &description,
        ("reason", "One line for the person who takes over."),
        policy,
        Run::Core(CoreTool::Handoff),
    )
}

fn tool(name: &str, description: &str, (argument, about): (&'static str, &str), policy: Policy, run: Run) -> Tool {
    let properties = json!({argument: {"type": "string", "description": about}});
    Tool {
        name: name.into(),
        description: description.into(),
        when_to_use: None,
        parameters: json!({"type": "object", "properties": properties, "required": [argument]}).into(),
        policy,
        run,
        understood: true,
        validator: Some(Validator::OneString(argument)),
    }
}
