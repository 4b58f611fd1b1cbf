//! The lints and limits that a folder or a push must pass. Each reports and carries on, so one run shows every problem.
//!
//! A lint can only refuse: none of its work reaches the `Workspace`, which `meaning` makes from the accepted files.
//! So one that is added here cannot stop a stored version from loading, or change what it does.

mod accounts;
mod auth;
mod business;
mod contents;
mod effects;
mod follow_up;
mod inherited;
mod links;
mod mcp;
mod messages;
mod oauth;
mod parameters;
mod placeholders;
mod request;
mod rules;
mod settings;
mod shapes;
mod tool;
mod values;

use std::collections::BTreeSet;

use crate::layout::{self, MANIFESTS};
use crate::meaning::settings::language;
use crate::syntax::manifest::Manifest;
use crate::syntax::{At, File, MANIFEST};
use crate::{Diagnostic, Severity, Source, Workspace};
use contents::Contents;
use inherited::Inherited;
pub use parameters::picks_a_person;
pub use values::is_name;

impl Workspace {
    /// Validates new files, with no input or output. An `Err` holds the warnings as well as the errors.
    /// For a version that was accepted before, use [`Workspace::stored`].
    pub fn load(source: Source) -> Result<Workspace, Vec<Diagnostic>> {
        load(source, Vec::new())
    }
}

/// `problems` are those met while reading the files.
pub(crate) fn load(mut source: Source, mut problems: Vec<Diagnostic>) -> Result<Workspace, Vec<Diagnostic>> {
    let (mut bytes, mut outline, mut headings) = (0, 0, 0);
    for (index, (path, text)) in source.files.iter_mut().enumerate() {
        bytes += text.len();
        layout::check_totals(path, index + 1, bytes).map_err(|problem| vec![problem])?;
        if !text.is_normal() {
            *text = layout::normalize(text).into_owned().into();
        }
        match layout::document_base(path) {
            Some(_) => headings += text.headings(),
            None => outline += text.len(),
        }
        layout::check_headings(path, headings).and(layout::check_outline(path, outline)).map_err(|it| vec![it])?;
    }
    source.files.retain(|path, text| layout::check_file_size(path, text.len()).map_err(|p| problems.push(p)).is_ok());
    let unread: BTreeSet<String> = problems.iter().filter(|p| is_error(p)).map(|p| p.file.clone()).collect();

    let mut names = MANIFESTS.into_iter().filter(|name| source.files.contains_key(*name) || unread.contains(*name));
    let name = names.next().ok_or_else(|| vec![no_manifest("the workspace")])?;
    problems.extend(names.map(|other| {
        Diagnostic::error(other, 1, format!("{name} is here too, and a workspace has one manifest"), "Remove one.")
    }));

    let mut contents = Contents { source: &source, unread, problems };
    let file = source.files.get(name).map(|text| File::parse(name, text));
    match file.as_ref().and_then(|file| Some((file.at(), file.typed(&MANIFEST)?))) {
        Some((at, manifest)) => check(&at, manifest, &mut contents),
        None => contents.check_tools(&Inherited::unknown(), None),
    }
    let mut problems = contents.problems;
    problems.extend(file.into_iter().flat_map(File::into_problems));
    problems.sort_by(|a, b| (a.file != name, &a.file, a.line).cmp(&(b.file != name, &b.file, b.line)));
    problems.dedup();
    if problems.iter().any(is_error) {
        return Err(problems);
    }
    let workspace = effects::accept(source).map_err(|problem| vec![problem])?;
    Ok(Workspace { warnings: problems, ..workspace })
}

pub(crate) fn no_manifest(place: &str) -> Diagnostic {
    let remedy = "Run `prusik init` to write one, or name another folder with --workspace.";
    Diagnostic::error(MANIFESTS[0], 1, format!("there is no prusik.yml or vatio.yml in {place}"), remedy)
}

fn is_error(problem: &Diagnostic) -> bool {
    problem.severity == Severity::Error
}

fn check(at: &At, manifest: Manifest, contents: &mut Contents) {
    let (agent, business) = (manifest.agent.unwrap_or_default(), manifest.business.unwrap_or_default());
    let (agent_at, business_at) = (at.key("agent"), at.key("business"));
    let language = language(business.language.as_deref().unwrap_or_default().trim());
    settings::check_slug(&at.key("workspace"), manifest.workspace);
    links::check_prose(&business_at.key("description"), business.description.as_deref());
    business::check(&business_at, business);

    let listed = contents.listed_tools(&agent_at.key("tools"), agent.tools);
    let backend = manifest.backend.unwrap_or_default();
    let has_base_url = request::check_backend(&at.key("backend"), &backend);
    let servers = manifest.mcp.unwrap_or_default();
    mcp::check_servers(&at.key("mcp"), &servers);
    let mcp = (!at.key("mcp").rejected()).then_some(servers);
    let inherited = Inherited { has_auth: at.key("auth").is_written(), has_base_url, backend, mcp };
    contents.check_tools(&inherited, listed.as_deref());
    let searched = listed.iter().flatten().any(|name| name == crate::KNOWLEDGE_LOOKUP);
    contents.check_knowledge(&agent_at, agent.knowledge, searched);

    settings::check_synonyms(&agent_at.key("synonyms"), agent.synonyms.unwrap_or_default());
    links::check_declared(&agent_at.key("links"), agent.links.unwrap_or_default());
    settings::check_handoff(&agent_at.key("handoff"), agent.handoff.unwrap_or_default());
    accounts::check(&at.key("accounts"), manifest.accounts.unwrap_or_default());
    follow_up::check(&agent_at.key("follow_up"), agent.follow_up, business_at.key("timezone").is_written());
    follow_up::check_rating(&agent_at.key("rating"), agent.rating);
    if agent.memory == Some(true) {
        settings::check_memory(&agent_at.key("memory"), listed.as_deref().unwrap_or_default());
    }
    links::check_prose(&agent_at.key("instructions"), agent.instructions.as_deref());
    links::check_prose(&agent_at.key("personality"), agent.personality.as_deref());
    if let Some(auth) = manifest.auth {
        auth::check(&at.key("auth"), auth, contents);
    }
    settings::check_guardrail(&at.key("guardrail"), manifest.guardrail.unwrap_or_default());
    let template = manifest.whatsapp.and_then(|whatsapp| whatsapp.reopen_template);
    settings::check_template(&at.key("whatsapp").key("reopen_template"), template);
    settings::check_widget(&at.key("widget"), manifest.widget.unwrap_or_default());
    messages::rewordings(&agent_at.key("messages"), agent.messages.unwrap_or_default(), language);
}
