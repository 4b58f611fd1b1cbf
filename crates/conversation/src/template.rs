//! A message that the channel has approved beforehand, with the values of its variables.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Template {
    pub name: String,
    pub language: String,
    /// The values of the body's variables, in order.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub parameters: Vec<String>,
    /// The same, if its variables have names.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub named: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub header: Option<Box<HeaderValue>>,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub buttons: Vec<ButtonValue>,
    /// All that the visitor sees of it. Absent if the account's templates could not be read.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub shown: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HeaderValue {
    pub kind: HeaderKind,
    /// Its variable's, if that has one.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub name: Option<String>,
    /// The variable's text, or the address of the file.
    pub value: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HeaderKind {
    Text,
    Image,
    Video,
    Document,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ButtonValue {
    /// Its place among all of the template's buttons, from 0.
    pub index: u32,
    pub kind: ButtonKind,
    /// A quick reply's payload, or the end of a URL.
    pub value: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ButtonKind {
    QuickReply,
    Url,
}

impl Template {
    /// What the visitor sees, as far as that is known.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let header = self.header.iter().filter(|header| header.kind == HeaderKind::Text).map(|header| &header.value);
        self.parameters.iter().chain(self.named.values()).chain(header).chain(&self.shown).map(String::as_str)
    }

    /// A variable cannot hold line breaks, tabs or five spaces running. Fewer stay, since a Pix code counts them.
    pub fn one_line(value: &str) -> String {
        match value.contains(['\n', '\r', '\t']) || value.contains("     ") {
            true => value.split_whitespace().collect::<Vec<_>>().join(" "),
            false => value.trim().to_owned(),
        }
    }

    /// Whether both were given the same. Where only one was checked, its language and places may have been worked out.
    pub fn is_like(&self, other: &Self) -> bool {
        let values = |template: &Self| {
            let given = template
                .parameters
                .iter()
                .chain(template.named.values())
                .chain(template.header.iter().map(|it| &it.value));
            BTreeSet::from_iter(given.chain(template.buttons.iter().map(|button| &button.value)).cloned())
        };
        if self.shown.is_some() == other.shown.is_some() {
            Self { shown: None, ..self.clone() } == Self { shown: None, ..other.clone() }
        } else {
            self.name == other.name && values(self) == values(other)
        }
    }

    /// Completes "The visitor was sent", for the model.
    pub(crate) fn words(&self) -> String {
        let payloads = self.buttons.iter().filter(|button| button.kind == ButtonKind::QuickReply);
        let payloads = Vec::from_iter(payloads.map(|button| &button.value));
        let words = match &self.shown {
            Some(shown) => format!("the template {}, which reads {shown:?}", self.name),
            None if self.named.is_empty() => format!("the template {} with {:?}", self.name, self.parameters),
            None => format!("the template {} with {:?}", self.name, self.named),
        };
        if payloads.is_empty() { words } else { format!("{words}; its buttons have the payloads {payloads:?}") }
    }
}
