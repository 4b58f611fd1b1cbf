//! What a draft may contain: the URLs and sums that the workspace, tool results and the business's messages
//! vouch for.

use std::collections::{BTreeMap, BTreeSet};

use prusik_checks::{Amount, Rules};
use prusik_workspace::Workspace;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Conversation, Step};
use crate::{Said, Trusted};

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Links {
    /// Each URL with the tool that returned it and the number of the event that allowed it.
    pub from_tools: BTreeMap<String, (String, u64)>,
    /// Likewise, with the kind of message in which the business wrote it.
    from_business: BTreeMap<String, (String, u64)>,
    pub exact: BTreeSet<String>,
    pub marks: BTreeSet<String>,
    /// The marks of links that reached a backend as arguments.
    pub carried: BTreeSet<String>,
    pub amounts: BTreeSet<Amount>,
    pub file_names: BTreeSet<String>,
}

impl Links {
    pub fn urls(&self) -> impl Iterator<Item = &String> {
        self.from_tools.keys().chain(self.from_business.keys())
    }

    pub fn allows(&self, url: &str) -> bool {
        self.from_tools.contains_key(url) || self.from_business.contains_key(url)
    }

    pub(super) fn texts(&self) -> impl Iterator<Item = &String> {
        self.urls().chain(&self.exact).chain(&self.marks).chain(&self.carried).chain(&self.file_names)
    }

    pub(super) fn trusted_in(&self, exchange: &[Said]) -> Trusted {
        let texts = || exchange.iter().filter(|said| !said.by_visitor).map(|said| said.text.as_str());
        let written = |part: &&String| texts().any(|text| text.contains(part.as_str()));
        Trusted {
            urls: self.urls().filter(written).cloned().collect(),
            exact: self.exact.iter().filter(written).cloned().collect(),
        }
    }

    pub(super) fn marked(&mut self, marks: &[String], carried: &[String]) {
        self.marks.extend(marks.iter().cloned());
        self.carried.extend(carried.iter().cloned());
    }

    pub(super) fn vouched(
        &mut self,
        (source, seq): (&str, u64),
        urls: &[String],
        exact: &[String],
        amounts: &[Amount],
    ) {
        self.from_business.extend(urls.iter().map(|url| (url.clone(), (source.to_owned(), seq))));
        self.exact.extend(exact.iter().cloned());
        self.amounts.extend(amounts.iter().cloned());
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AllowedUrl {
    pub url: String,
    pub origin: String,
}

impl Conversation {
    pub fn allowed_urls(&self, workspace: &Workspace) -> Vec<AllowedUrl> {
        let declared =
            workspace.allowed_urls.iter().map(|url| AllowedUrl { url: url.url.clone(), origin: url.origin.clone() });
        declared.chain(self.learned_urls()).collect()
    }

    /// Those that tools returned or the business wrote here.
    pub fn learned_urls(&self) -> impl Iterator<Item = AllowedUrl> {
        let returned =
            self.links.from_tools.iter().map(|(url, (tool, seq))| (url, format!("tool {tool}, event {seq}")));
        let written =
            self.links.from_business.iter().map(|(url, (source, seq))| (url, format!("{source}, event {seq}")));
        returned.chain(written).map(|(url, origin)| AllowedUrl { url: url.clone(), origin })
    }

    /// What delivery checks a draft against.
    pub fn rules(&self, workspace: &Workspace) -> Rules {
        match self.turn.as_ref().map(|turn| &turn.step) {
            Some(Step::Checking { draft, .. }) => self.rules_for(workspace, draft),
            _ => self.rules_for(workspace, ""),
        }
    }

    pub(crate) fn rules_for(&self, workspace: &Workspace, draft: &str) -> Rules {
        let declared = workspace.allowed_urls.iter().map(|allowed| &allowed.url);
        let rules = Rules {
            surface: self.capabilities.surface,
            tools: workspace.tools.iter().map(|tool| tool.name.clone()).collect(),
            allowed_urls: declared.chain(self.links.urls()).cloned().collect(),
            exact_texts: workspace.exact_texts.iter().chain(&self.links.exact).cloned().collect(),
            amounts: workspace.amounts.as_ref().map(|known| known.iter().chain(&self.links.amounts).cloned().collect()),
            details: None,
            file_names: self.links.file_names.iter().cloned().collect(),
        };
        Rules { details: self.backed_details(workspace, draft, &rules), ..rules }
    }
}
