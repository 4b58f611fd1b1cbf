//! Matches what the manifest lists with the files that are there.

use std::collections::{BTreeMap, BTreeSet};

use super::inherited::Inherited;
use super::shapes::Shape;
use super::values::{is_name, items};
use super::{rules, tool};
use crate::layout::{document_base, tool_name};
use crate::limits::{NAME_CHARS_MAX, TOOLS_MAX};
use crate::syntax::{At, File, TOOL_FILE, manifest::Texts, tool_file::ToolFile};
use crate::{Diagnostic, FORGET, HANDOFF, KNOWLEDGE_LOOKUP, OFFER_CHOICES, REMEMBER, Source, TERMINAL};

const LISTED_BUILT_INS: [&str; 3] = [KNOWLEDGE_LOOKUP, TERMINAL, OFFER_CHOICES];

pub(super) struct Contents<'a> {
    pub source: &'a Source,
    /// Files that are there but could not be read, which has been reported.
    pub unread: BTreeSet<String>,
    pub problems: Vec<Diagnostic>,
}

impl Contents<'_> {
    fn paths(&self) -> impl Iterator<Item = &str> {
        self.source.files.keys().chain(&self.unread).map(String::as_str)
    }

    /// `None` when the list itself could not be read.
    pub fn listed_tools(&self, at: &At, written: Option<Texts>) -> Option<Vec<String>> {
        let known: BTreeSet<&str> = self.paths().filter_map(tool_name).chain(LISTED_BUILT_INS).collect();
        let mut listed = Vec::new();
        for (at, name) in items(at, written) {
            if name == HANDOFF {
                at.error("`handoff` is not listed as a tool", "Remove it: declaring `agent.handoff` turns it on.");
            } else if [REMEMBER, FORGET].contains(&name.as_str()) && !known.contains(name.as_str()) {
                at.error(format!("`{name}` is not listed as a tool"), "Remove it: `agent.memory: true` turns it on.");
            } else if !known.contains(name.as_str()) {
                let remedy = format!("Write tools/{name}.yml, or take the name off the list.");
                at.error(format!("there is no tool `{name}`"), at.suggest(&name, known.iter().copied(), &remedy));
            } else if !is_name(&name) {
                let remedy = format!("Rename it and its file, with up to {NAME_CHARS_MAX} of a-z, 0-9, `_` and `-`.");
                at.error(format!("model APIs refuse the tool name `{name}`"), remedy);
            } else if listed.contains(&name) {
                at.warn(format!("`{name}` is listed twice"), "Remove one.");
            } else {
                listed.push(name);
            }
        }
        if listed.len() > TOOLS_MAX {
            at.error(format!("`agent.tools` is over the limit of {TOOLS_MAX} tools"), "List fewer.");
        }
        (!at.rejected()).then_some(listed)
    }

    /// Every tool file, listed or not.
    pub fn check_tools(&mut self, inherited: &Inherited, listed: Option<&[String]>) {
        let files = self.source.files.iter().filter_map(|(path, text)| Some((tool_name(path)?, path, text)));
        let files = files.map(|(name, path, text)| (name, path, File::parse(path, text)));
        let files =
            Vec::from_iter(files.map(|(name, path, file)| (name, path, file.typed::<ToolFile>(&TOOL_FILE), file)));
        let is_listed = |name: &str| listed.is_none_or(|listed| listed.iter().any(|listed| listed == name));
        let written = || files.iter().filter_map(|(name, _, written, _)| Some((*name, written.as_ref()?)));
        let given = written().filter(|(name, _)| is_listed(name)).flat_map(|(_, file)| file.given.iter().flatten());
        let given = BTreeSet::from_iter(given.filter_map(|(_, read)| Some(read.tool.as_ref()?.trim().to_owned())));
        // A tool that has no shape is built in, or cannot be read.
        let others = self.paths().filter_map(tool_name).chain(LISTED_BUILT_INS);
        let shapes = written().map(|(name, file)| (name.to_owned(), Some(Shape::of(file, is_listed(name)))));
        let shapes = BTreeMap::from_iter(others.map(|name| (name.to_owned(), None)).chain(shapes));

        let mut paths = BTreeMap::new();
        for (name, path, written, file) in files {
            if let Some(other) = paths.insert(name, path) {
                file.at().error(format!("{other} defines the tool `{name}` too"), "Remove one of the two files.");
            } else if [KNOWLEDGE_LOOKUP, TERMINAL, HANDOFF].contains(&name) {
                file.at().error(format!("`{name}` is the name of a built-in tool"), "Rename the file.");
            } else if !is_listed(name) && !given.contains(name) {
                file.at().warn("the agent cannot use this tool", format!("Add `{name}` to `agent.tools`."));
            }
            if let Some(written) = written {
                rules::check(&file.at(), &written, &shapes);
                tool::check(&file.at(), written, inherited);
            }
            self.problems.extend(file.into_problems());
        }
    }

    pub fn check_knowledge(&self, agent: &At, written: Option<Texts>, searched: bool) {
        let at = agent.key("knowledge");
        let known: BTreeSet<&str> = self.paths().filter_map(document_base).collect();
        let mut listed = BTreeSet::new();
        for (at, base) in items(&at, written) {
            if !known.contains(base.as_str()) {
                let remedy = format!("Put Markdown files in kb/{base}/, or take the name off the list.");
                at.error(format!("there is no knowledge `{base}`"), at.suggest(&base, known.iter().copied(), &remedy));
            }
            listed.insert(base);
        }
        for base in known.iter().filter(|base| !listed.contains(**base)) {
            at.warn(format!("the agent cannot search kb/{base}/"), format!("Add `{base}` to `agent.knowledge`."));
        }
        if !searched && !listed.is_empty() && !agent.key("tools").rejected() {
            at.warn("the agent has no way to search its knowledge", "Add `knowledge_lookup` to `agent.tools`.");
        } else if searched && listed.is_empty() && known.is_empty() {
            let remedy = "Put Markdown files in kb/help/ and add `knowledge: [help]` to `agent`.";
            agent.key("tools").warn("`knowledge_lookup` has nothing to search", remedy);
        }
    }
}
