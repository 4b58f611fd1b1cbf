//! A loaded workspace, with its defaults applied. Its values passed the lints of the release that accepted it.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Country, Diagnostic, Hours, Line, Run, Source, Text, Tool, lines::Language};

#[derive(Debug, Clone)]
pub struct Workspace {
    pub source: Source,
    pub version: String,
    pub warnings: Vec<Diagnostic>,
    pub slug: String,
    pub business: Business,
    pub backend: Backend,
    /// How each is reached, by its name.
    pub mcp_servers: BTreeMap<String, crate::Request>,
    pub agent: Agent,
    pub accounts: Vec<Account>,
    /// All that the model may call: the tool files in the order of `agent.tools`, and then the built-in tools.
    pub tools: Vec<Tool>,
    /// Those that only a `given` names, which the model is not offered.
    pub(crate) unlisted_reads: Vec<Tool>,
    pub knowledge: Vec<Document>,
    pub allowed_urls: Vec<AllowedUrl>,
    /// What its prose holds that looks like a link and is none, such as a Pix code. A reply may copy these.
    pub exact_texts: Vec<String>,
    /// The sums that the workspace states; `None` when the amounts check is off.
    pub amounts: Option<Vec<prusik_checks::Amount>>,
    pub(crate) checks_details: bool,
    pub auth: Option<Auth>,
    pub guardrail: Guardrail,
    /// By the name of their channel.
    pub reopen_templates: BTreeMap<String, ReopenTemplate>,
    pub widget: Widget,
    pub(crate) language: Language,
    pub(crate) rewordings: BTreeMap<Line, String>,
}

impl Workspace {
    /// Any that can run, whether the model or a `given` asks for it.
    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().chain(&self.unlisted_reads).find(|tool| tool.name == name)
    }

    /// The one that the manifest names, if it does. A trial in the terminal or in a case gives the name for an id.
    pub fn account(&self, channel: &str, id: &str) -> Option<&Account> {
        self.accounts.iter().find(|account| account.ids.get(channel).unwrap_or(&account.name) == id)
    }

    /// Its name in the manifest, or else its id.
    pub fn account_name<'a>(&'a self, channel: &str, id: &'a str) -> &'a str {
        self.account(channel, id).map_or(id, |account| &account.name)
    }

    pub fn offered_tool(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.name == name)
    }

    /// The phone numbers, addresses and accounts in its files; `None` when the details check is off.
    pub fn details(&self) -> Option<impl Fn(&prusik_checks::Detail) -> bool> {
        let files = self.checks_details.then_some(&self.source.files)?;
        Some(move |detail: &_| files.values().any(|text| text.details().holds(detail)))
    }

    /// Finds those now, so that no reply waits for it.
    pub fn find_details(&self) {
        for text in self.source.files.values().filter(|_| self.checks_details) {
            text.details();
        }
    }

    /// With each tool's rules and `given` reads as they are in `other`.
    pub fn with_rules_of(&self, other: &Self) -> Cow<'_, Self> {
        if self.tools.iter().chain(&other.tools).all(|tool| tool.policy.rules.is_empty()) {
            return Cow::Borrowed(self);
        }
        let mut changed = self.clone();
        for tool in &mut changed.tools {
            let theirs =
                other.tool(&tool.name).map(|theirs| (theirs.policy.given.clone(), theirs.policy.rules.clone()));
            (tool.policy.given, tool.policy.rules) = theirs.unwrap_or_default();
        }
        changed.unlisted_reads.extend(other.tool_files().filter(|tool| self.tool(&tool.name).is_none()).cloned());
        Cow::Owned(changed)
    }

    /// Those that a file in `tools/` declares.
    pub fn tool_files(&self) -> impl Iterator<Item = &Tool> {
        self.tools.iter().chain(&self.unlisted_reads).filter(|tool| tool.http().is_some())
    }

    pub fn has_terminal(&self) -> bool {
        self.tools.iter().any(|tool| matches!(tool.run, Run::Terminal))
    }

    /// A fixed line, with its `{placeholder}` still in it.
    pub fn line(&self, line: Line) -> &str {
        self.rewordings.get(&line).map_or_else(|| line.text(self.language), String::as_str)
    }

    /// Every `NAME` that a tool uses as `$env.NAME`.
    pub fn secret_names(&self) -> BTreeSet<String> {
        self.tool_files().flat_map(Tool::secret_names).collect()
    }

    /// The weekday, date and time for a visitor to read, in the business's zone and language.
    pub fn format_time(&self, unix_ms: i64) -> String {
        crate::calendar::format_time(unix_ms, &self.business.timezone, self.language)
    }

    /// The first time from this one on at which a follow-up may be sent.
    pub fn next_follow_up_time(&self, unix_ms: i64) -> i64 {
        let hours = self.agent.follow_up.as_ref().and_then(|follow_up| follow_up.hours.as_ref());
        hours.and_then(|hours| hours.next_opening(unix_ms, &self.business.timezone)).unwrap_or(unix_ms)
    }

    /// When the business next opens; `None` when it is open now or states no hours.
    pub fn next_opening(&self, unix_ms: i64) -> Option<i64> {
        self.business.hours.as_ref()?.next_opening(unix_ms, &self.business.timezone)
    }
}

/// The manifest's defaults, which each tool's request has taken already.
#[derive(Debug, Clone, Default)]
pub struct Backend {
    pub base_url: Option<String>,
    /// Their names, in lower case.
    pub headers: Vec<String>,
    pub oauth: Option<crate::OAuth>,
}

#[derive(Debug, Clone)]
pub struct Business {
    pub name: String,
    pub description: Option<String>,
    /// As the manifest writes it, such as `pt-BR`.
    pub language: String,
    /// Of phone numbers that are typed without a country code.
    pub country: Option<Country>,
    pub timezone: TimeZone,
    pub hours: Option<Hours>,
}

#[derive(Debug, Clone)]
pub struct Agent {
    pub name: String,
    pub personality: Option<String>,
    pub instructions: String,
    pub links: Vec<Link>,
    pub handoff: Option<Handoff>,
    /// Its folders in `kb/`.
    pub knowledge: Vec<String>,
    /// Groups of words and phrases that a search takes for each other.
    pub synonyms: Vec<Vec<String>>,
    pub memory: bool,
    pub follow_up: Option<FollowUp>,
    /// How long a conversation is quiet before its visitor is asked for a rating. `None` asks nobody.
    pub rating_after_ms: Option<i64>,
}

/// One of the business's branches or brands, with a number or an account on each of its channels.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Account {
    pub name: String,
    /// By the name of their channel.
    pub ids: BTreeMap<String, String>,
    pub instructions: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FollowUp {
    pub after_ms: i64,
    pub when: Option<String>,
    pub hours: Option<Hours>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Link {
    pub name: String,
    pub when: Option<String>,
    /// One for each combination of the link's `values`.
    pub urls: Vec<String>,
    /// The label of the button that it is sent as.
    pub button: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Handoff {
    pub after_turns: Option<u32>,
    pub when: Vec<String>,
    pub return_after_ms: i64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Document {
    pub base: String,
    /// Relative to the workspace folder, such as `kb/help/returns.md`.
    pub path: String,
    pub text: Text,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AllowedUrl {
    pub url: String,
    /// The key that allows it, such as `agent.links.warranty`.
    pub origin: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Auth {
    pub keys: AuthKeys,
    pub issuer: Option<String>,
    pub audience: String,
    pub sign_in_url: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum AuthKeys {
    Pem {
        pem: String,
        algorithm: String,
    },
    /// With no algorithm (Supabase), each key names its own.
    Jwks {
        url: String,
        algorithm: Option<String>,
    },
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Guardrail {
    pub on_failure: OnFailure,
    /// `None` blocks every category.
    pub categories: Option<Vec<String>>,
    pub policy: Option<String>,
}

/// What happens to a question when its checker fails.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnFailure {
    #[default]
    Allow,
    Block,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ReopenTemplate {
    pub name: String,
    pub language: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Widget {
    /// As browsers send them in `Origin`, or `*`.
    pub allowed_origins: Vec<String>,
    pub accent_color: Option<String>,
}
