//! Turns a `Source` into a `Workspace`. Each rule reports and carries on, so that one run shows every problem.

mod auth;
mod business;
mod contents;
mod links;
mod messages;
mod parameters;
mod request;
mod settings;
mod tool;
mod values;

use std::collections::BTreeSet;

use serde_json::Value;

use crate::layout::{self, MANIFESTS};
use crate::syntax::manifest::{self, Check, Manifest};
use crate::syntax::{At, File, MANIFEST};
use crate::{Agent, Diagnostic, Severity, Source, Workspace};
use contents::Contents;
pub(crate) use parameters::names_an_identity;
use values::text;

impl Workspace {
    /// Validates `source` with no input or output. An `Err` holds the warnings as well as the errors.
    pub fn load(source: Source) -> Result<Workspace, Vec<Diagnostic>> {
        load(source, Vec::new())
    }
}

/// `problems` are those met while reading the files.
pub(crate) fn load(mut source: Source, mut problems: Vec<Diagnostic>) -> Result<Workspace, Vec<Diagnostic>> {
    let mut bytes = 0;
    for (index, (path, text)) in source.files.iter_mut().enumerate() {
        bytes += text.len();
        layout::check_totals(path, index + 1, bytes).map_err(|problem| vec![problem])?;
        *text = layout::normalize(text);
    }
    source.files.retain(|path, text| layout::check_file_size(path, text.len()).map_err(|p| problems.push(p)).is_ok());
    let unread: BTreeSet<String> = problems.iter().filter(|p| is_error(p)).map(|p| p.file.clone()).collect();

    let mut names = MANIFESTS.into_iter().filter(|name| source.files.contains_key(*name) || unread.contains(*name));
    let name = names.next().ok_or_else(|| vec![no_manifest("the workspace")])?;
    problems.extend(names.map(|other| {
        Diagnostic::error(other, 1, format!("{name} is here too, and a workspace has one manifest"), "Remove one.")
    }));

    let mut contents = Contents { source: &source, unread, vatio: name.starts_with("vatio"), problems };
    let file = source.files.get(name).map(|text| File::parse(name, text));
    let workspace = match file.as_ref().and_then(|file| Some((file.at(), file.typed(&MANIFEST)?))) {
        Some((at, manifest)) => Some(assemble(&at, manifest, &mut contents)),
        None => {
            contents.tools(&tool::Defaults::unknown(contents.vatio), None);
            None
        }
    };
    let mut problems = contents.problems;
    problems.extend(file.into_iter().flat_map(File::into_problems));
    problems.sort_by(|a, b| (a.file != name, &a.file, a.line).cmp(&(b.file != name, &b.file, b.line)));
    problems.dedup();
    match workspace {
        Some(workspace) if !problems.iter().any(is_error) => {
            Ok(Workspace { version: source.version(), source, warnings: problems, ..workspace })
        }
        _ => Err(problems),
    }
}

pub(crate) fn no_manifest(place: &str) -> Diagnostic {
    let remedy = "Run `prusik init` to write one, or name another folder with --workspace.";
    Diagnostic::error(MANIFESTS[0], 1, format!("there is no prusik.yml or vatio.yml in {place}"), remedy)
}

fn is_error(problem: &Diagnostic) -> bool {
    problem.severity == Severity::Error
}

/// Meaningful only if no rule reported an error.
fn assemble(at: &At, manifest: Manifest, contents: &mut Contents) -> Workspace {
    let slug = settings::slug(&at.key("workspace"), manifest.workspace);
    let (mut agent, agent_at) = (manifest.agent.unwrap_or_default(), at.key("agent"));
    let name = text(agent.name.take());
    let business = manifest.business.unwrap_or_default();
    let (business, language) = business::business(&at.key("business"), business, name.as_deref().unwrap_or(&slug));

    let listed = contents.listed_tools(&agent_at.key("tools"), agent.tools.take());
    let defaults = tool::Defaults {
        vatio: contents.vatio,
        has_auth: at.key("auth").is_written(),
        backend: request::backend(&at.key("backend"), manifest.backend.unwrap_or_default()),
    };
    let (tools, tool_urls) = contents.tools(&defaults, listed.as_deref());
    let lists = |name: &str| listed.iter().flatten().any(|listed| listed == name);
    let knowledge = contents.knowledge(&agent_at, agent.knowledge.take(), lists(crate::KNOWLEDGE_LOOKUP));

    let manifest::Agent { personality, instructions, links, handoff, checks, messages, .. } = agent;
    let agent = Agent {
        name: name.unwrap_or_else(|| business.name.clone()),
        personality: text(personality),
        instructions: text(instructions).unwrap_or_default(),
        links: links::declared(&agent_at.key("links"), links.unwrap_or_default()),
        handoff: settings::handoff(&agent_at.key("handoff"), handoff),
        knowledge_lookup: lists(crate::KNOWLEDGE_LOOKUP),
        terminal: lists(crate::TERMINAL),
    };
    let mut workspace = Workspace {
        source: Source::default(),
        version: String::new(),
        warnings: Vec::new(),
        allowed_urls: links::allowed(at, &agent, &business, tool_urls),
        amounts: None,
        auth: manifest.auth.and_then(|auth| auth::auth(&at.key("auth"), auth, &slug, contents)),
        guardrail: settings::guardrail(&at.key("guardrail"), manifest.guardrail.unwrap_or_default()),
        reopen_template: manifest.whatsapp.and_then(|whatsapp| settings::template(&at.key("whatsapp"), whatsapp)),
        widget: settings::widget(&at.key("widget"), manifest.widget.unwrap_or_default()),
        terminal_approvals: manifest.terminal.and_then(|terminal| terminal.approvals).unwrap_or_default(),
        rewordings: messages::rewordings(&agent_at.key("messages"), messages.unwrap_or_default(), language),
        slug,
        business,
        agent,
        tools,
        knowledge,
        language,
    };
    if checks.is_some_and(|checks| checks.contains(&Check::Amounts)) {
        workspace.amounts = Some(stated_amounts(&workspace));
    }
    workspace
}

/// From what the business says, not the raw YAML: `timeout: 10` or a comment states no price.
fn stated_amounts(workspace: &Workspace) -> Vec<prusik_checks::Amount> {
    let Workspace { agent, business, .. } = workspace;
    let mut texts = vec![&agent.instructions];
    texts.extend(agent.personality.iter().chain(&business.description).chain(workspace.rewordings.values()));
    texts.extend(agent.links.iter().flat_map(|link| &link.when));
    texts.extend(agent.handoff.iter().flat_map(|handoff| &handoff.when));
    texts.extend(workspace.knowledge.iter().map(|document| &document.text));
    let mut amounts = BTreeSet::new();
    for tool in &workspace.tools {
        texts.push(&tool.description);
        texts.extend(tool.when_to_use.iter().chain(&tool.respond.message).chain(&tool.respond.when_empty));
        texts.extend(tool.approval.iter().flat_map(|approval| &approval.summary));
        for value in crate::tool::descendants([&tool.parameters]) {
            if let Value::String(text) = value {
                texts.push(text);
            }
        }
        let limits = tool.approval.iter().flat_map(|approval| approval.limits.values());
        for end in limits.flat_map(|limit| [limit.min, limit.max]).flatten() {
            amounts.extend(prusik_checks::known_amounts(&format!("${end}")));
        }
    }
    amounts.extend(texts.into_iter().flat_map(|text| prusik_checks::known_amounts(text)));
    amounts.into_iter().collect()
}
