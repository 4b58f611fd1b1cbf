//! What a draft may contain: the URLs and sums that the workspace and tool results vouch for.

use std::collections::{BTreeMap, BTreeSet};

use prusik_checks::{Amount, Rules};
use prusik_workspace::Workspace;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Conversation;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Links {
    /// Each URL with the tool that returned it and the number of the event that allowed it.
    pub from_tools: BTreeMap<String, (String, u64)>,
    pub marks: BTreeSet<String>,
    pub amounts: BTreeSet<Amount>,
    pub file_names: BTreeSet<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AllowedUrl {
    pub url: String,
    pub origin: String,
}

impl Conversation {
    pub fn allowed_urls(&self, workspace: &Workspace) -> Vec<AllowedUrl> {
        let declared = workspace.allowed_urls.iter().map(|url| (&url.url, url.origin.clone()));
        let returned =
            self.links.from_tools.iter().map(|(url, (tool, seq))| (url, format!("tool {tool}, event {seq}")));
        declared.chain(returned).map(|(url, origin)| AllowedUrl { url: url.clone(), origin }).collect()
    }

    /// What delivery checks a draft against.
    pub fn rules(&self, workspace: &Workspace) -> Rules {
        let declared = workspace.allowed_urls.iter().map(|allowed| &allowed.url);
        Rules {
            surface: self.channel.surface(),
            tools: super::tool_specs(workspace).into_iter().map(|tool| tool.name).collect(),
            allowed_urls: declared.chain(self.links.from_tools.keys()).cloned().collect(),
            amounts: workspace.amounts.as_ref().map(|known| known.iter().chain(&self.links.amounts).cloned().collect()),
            file_names: self.links.file_names.iter().cloned().collect(),
        }
    }
}
