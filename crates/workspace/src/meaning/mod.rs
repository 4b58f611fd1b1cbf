//! What a version's files mean. Every `Workspace` is made here.
//!
//! A stored version was accepted once, and must mean the same in every release. So nothing here can report a problem
//! or sees a limit: those are `load`'s, which gives this module nothing but the files. A default never changes here.
//! To change one, `load` writes the new value into the files that it accepts, as `load/effects.rs` does.

mod built_in;
pub(crate) mod links;
mod rules;
pub(crate) mod schema;
pub(crate) mod settings;
pub(crate) mod tool;
pub(crate) mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde_json::Value;

use crate::layout::{MANIFESTS, document_base, tool_name};
use crate::syntax::manifest::{self, Check, DefaultCheck, Manifest};
use crate::syntax::{MANIFEST, Stored, TOOL_FILE};
use crate::{Agent, AllowedUrl, Backend, Document, Line, Source, Tool, Workspace};
use values::{text, texts};

/// The files were never a workspace, or are far larger than any release has accepted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NotAWorkspace {
    pub file: String,
}

impl fmt::Display for NotAWorkspace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is missing, or is not YAML that can be read", self.file)
    }
}

impl Workspace {
    /// A version from its [outline](Source::outline). It shows the version, and must never run a turn.
    pub fn outlined(version: &str, outline: Source) -> Result<Workspace, NotAWorkspace> {
        Ok(Workspace { version: version.into(), ..Self::stored(outline)? })
    }

    /// Reads a version that was stored or exported, with no lint and no limit.
    pub fn stored(source: Source) -> Result<Workspace, NotAWorkspace> {
        let found = MANIFESTS.iter().find_map(|name| source.files.get_key_value(*name));
        let (path, file) = found.ok_or_else(|| NotAWorkspace { file: MANIFESTS[0].into() })?;
        let file = Stored::<Manifest>::read(file, &MANIFEST).ok_or_else(|| NotAWorkspace { file: path.clone() })?;
        // A bare `handoff:` declares it too.
        let declares_handoff = file.has(&["agent", "handoff"]);
        let written = file.value;
        let manifest::Agent {
            name,
            personality,
            instructions,
            tools,
            knowledge,
            synonyms,
            links,
            handoff,
            memory,
            follow_up,
            rating,
            checks,
            checks_off,
            messages,
            ..
        } = written.agent.unwrap_or_default();

        let (slug, name, listed) = (text(written.workspace).unwrap_or_default(), text(name), texts(tools));
        let business = settings::business(written.business.unwrap_or_default(), name.as_deref().unwrap_or(&slug));
        let defaults = tool::Defaults {
            vatio: path.starts_with("vatio"),
            backend: written.backend.unwrap_or_default(),
            mcp: written.mcp.unwrap_or_default(),
        };
        let (mut tools, tool_urls) = read_tools(&source, &listed, &defaults)?;
        let given = tools.iter().flat_map(|tool| &tool.policy.given).map(|given| given.tool.clone());
        let unlisted = Vec::from_iter(given.filter(|name| !listed.contains(name)));
        let (unlisted_reads, _) = read_tools(&source, &unlisted, &defaults)?;
        let rewordings = messages.into_iter().flatten().filter_map(|(line, words)| Some((line, text(Some(words))?)));
        let (rewordings, language) = (BTreeMap::from_iter(rewordings), settings::language(&business.language));
        let open = rewordings.get(&Line::OpenLink).map_or(Line::OpenLink.text(language), String::as_str);
        let accounts = settings::accounts(written.accounts.unwrap_or_default());
        let agent = Agent {
            name: name.unwrap_or_else(|| business.name.clone()),
            personality: text(personality),
            instructions: text(instructions).unwrap_or_default(),
            links: links::declared(links.unwrap_or_default(), open),
            handoff: declares_handoff.then(|| settings::handoff(handoff.unwrap_or_default())),
            knowledge: texts(knowledge),
            synonyms: synonyms.into_iter().flatten().map(|group| texts(Some(group))).collect(),
            memory: memory.unwrap_or_default(),
            follow_up: follow_up.and_then(settings::follow_up),
            rating_after_ms: rating.and_then(settings::rating_after_ms),
        };
        let approvals = written.terminal.and_then(|terminal| terminal.approvals).unwrap_or_default();
        let mut built_in = built_in::tools(&listed, approvals, &agent);
        built_in.retain(|built_in| tools.iter().all(|tool| tool.name != built_in.name));
        tools.extend(built_in);
        let mut workspace = Workspace {
            version: source.version(),
            warnings: Vec::new(),
            allowed_urls: links::allowed(&agent, &business, &accounts, tool_urls),
            exact_texts: links::exact_texts(&agent, &business, &accounts, &tools),
            amounts: None,
            checks_details: checks_off.is_none_or(|off| !off.contains(&DefaultCheck::Details)),
            auth: written.auth.and_then(|auth| settings::auth(auth, &slug, &source)),
            guardrail: settings::guardrail(written.guardrail.unwrap_or_default()),
            reopen_templates: written
                .whatsapp
                .and_then(settings::template)
                .map(|it| ("whatsapp".into(), it))
                .into_iter()
                .collect(),
            widget: settings::widget(written.widget.unwrap_or_default()),
            backend: Backend {
                base_url: text(defaults.backend.base_url),
                headers: defaults.backend.headers.into_iter().flatten().map(|(name, _)| name.to_lowercase()).collect(),
                oauth: defaults.backend.oauth.map(tool::oauth),
            },
            mcp_servers: defaults.mcp.into_iter().map(|(name, server)| (name, tool::server(server))).collect(),
            rewordings,
            language,
            accounts,
            knowledge: documents(&source, &agent.knowledge),
            source,
            slug,
            business,
            agent,
            tools,
            unlisted_reads,
        };
        if checks.is_some_and(|checks| checks.contains(&Check::Amounts)) {
            workspace.amounts = Some(stated_amounts(&workspace));
        }
        Ok(workspace)
    }
}

/// With the URLs that they allow.
fn read_tools(
    source: &Source,
    listed: &[String],
    defaults: &tool::Defaults,
) -> Result<(Vec<Tool>, Vec<AllowedUrl>), NotAWorkspace> {
    let mut files: BTreeMap<_, _> = source.files.iter().filter_map(|file| Some((tool_name(file.0)?, file))).collect();
    let (mut tools, mut urls) = (Vec::new(), Vec::new());
    for name in listed {
        let Some((path, text)) = files.remove(name.as_str()) else { continue };
        let file = Stored::read(text, &TOOL_FILE).ok_or_else(|| NotAWorkspace { file: path.clone() })?;
        let tool = tool::tool(name, file, defaults);
        urls.extend(links::allowed_by(tool.when_to_use.as_deref(), &format!("{path} when_to_use")));
        tools.push(tool);
    }
    Ok((tools, urls))
}

fn documents(source: &Source, bases: &[String]) -> Vec<Document> {
    let documents = source.files.iter().filter_map(|(path, text)| {
        let base = document_base(path).filter(|base| bases.iter().any(|listed| listed == base))?;
        Some(Document { base: base.to_owned(), path: path.clone(), text: text.clone() })
    });
    documents.collect()
}

/// From what the business says, not the raw YAML: `timeout: 10` or a comment states no price.
fn stated_amounts(workspace: &Workspace) -> Vec<prusik_checks::Amount> {
    let Workspace { agent, business, .. } = workspace;
    let mut texts = vec![&agent.instructions];
    texts.extend(agent.personality.iter().chain(&business.description).chain(workspace.rewordings.values()));
    texts.extend(workspace.accounts.iter().flat_map(|account| &account.instructions));
    texts.extend(agent.follow_up.iter().flat_map(|follow_up| &follow_up.when));
    texts.extend(agent.links.iter().flat_map(|link| &link.when));
    texts.extend(agent.handoff.iter().flat_map(|handoff| &handoff.when));
    let mut amounts = BTreeSet::new();
    for tool in workspace.tool_files() {
        texts.push(&tool.description);
        texts.extend(&tool.when_to_use);
        texts.extend(tool.policy.rules.iter().flat_map(|rule| &rule.message));
        texts.extend(tool.http().iter().flat_map(|http| http.respond.message.iter().chain(&http.respond.when_empty)));
        texts.extend(tool.policy.approval.iter().flat_map(|approval| &approval.summary));
        for value in crate::json::descendants([&*tool.parameters]) {
            if let Value::String(text) = value {
                texts.push(text);
            }
        }
        let limits = tool.policy.approval.iter().flat_map(|approval| approval.limits.values());
        for end in limits.flat_map(|limit| [limit.min, limit.max]).flatten() {
            amounts.extend(prusik_checks::known_amounts(&format!("${end}")));
        }
    }
    amounts.extend(texts.into_iter().flat_map(|text| prusik_checks::known_amounts(text)));
    amounts.extend(workspace.knowledge.iter().flat_map(|document| document.text.amounts()).cloned());
    amounts.into_iter().collect()
}
