//! What an adapter knows of the business's accounts on its channel.

use prusik_conversation::{ButtonKind, Channel, HeaderKind, Millis};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::request;
use crate::Role;

/// Gives their ids, in the order of the setting.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ListAccounts(pub Channel);
request!(ListAccounts => Vec<String>, "accounts", [Console, Orchestrator] -> |this| Role::of(this.0), 2 s);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BusinessAccount {
    pub channel: Channel,
    /// The channel's id for it.
    pub id: String,
    /// Its name in the manifest, or else its id.
    pub name: String,
}

/// Gives an account's approved templates, or why they cannot be read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ListTemplates {
    pub channel: Channel,
    pub account: Option<String>,
    /// If there is a template with this name and language, only that is given.
    pub wanted: Option<(String, String)>,
}
request!(ListTemplates => Result<Vec<ApprovedTemplate>, String>, "templates", [Console] -> |this| Role::of(this.channel), 15 s);

/// Its texts hold their variables as `{{1}}` or `{{name}}`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ApprovedTemplate {
    pub name: String,
    pub language: String,
    /// Such as `marketing` or `utility`.
    pub category: String,
    pub header: Option<TemplateHeader>,
    pub body: String,
    pub footer: Option<String>,
    pub buttons: Vec<TemplateButton>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TemplateHeader {
    /// Null for a kind that cannot be filled in, such as a location.
    pub kind: Option<HeaderKind>,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TemplateButton {
    /// Null for a kind that takes no value, such as a phone number.
    pub kind: Option<ButtonKind>,
    pub label: String,
    pub url: Option<String>,
}

/// The account of a channel's conversations from before accounts were recorded.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FormerAccount {
    pub id: String,
    /// It holds for those that were opened by then.
    pub until: Millis,
}
