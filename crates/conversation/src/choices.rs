//! What goes with a message besides its text: options to tap, a link button, or a note for the agent.

use prusik_checks::Length;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ConversationId, Event, Record};

/// Starts the id of every option. An approval's buttons start otherwise, so no option can answer a card.
const OPTION_PREFIX: &str = "option:";

/// Whether a tap with this payload would be read as one on a card or an option.
pub fn is_engine_payload(payload: &str) -> bool {
    [OPTION_PREFIX, "approve:", "deny:"].iter().any(|prefix| payload.starts_with(prefix))
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Extra {
    Choices(Choices),
    Link(LinkButton),
    /// From the business, for the agent and staff. The visitor does not see it.
    Note {
        text: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Choices {
    pub question: String,
    pub options: Vec<Choice>,
    pub form: Form,
}

/// All of it is plain text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Choice {
    /// Comes back as a message's `choice`. It cannot be guessed.
    #[serde(default)]
    pub id: String,
    pub label: String,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub description: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Form {
    /// The message's text lists them, and the visitor types a number.
    Numbered,
    Buttons,
    /// One button, with this label, opens them.
    List {
        opener: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LinkButton {
    pub label: String,
    pub url: String,
}

/// The option that a message takes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Chosen {
    pub question: String,
    pub option: Choice,
}

/// What a channel can show for tapping. Lengths are in UTF-16 units, and zero means that it has none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Taps {
    pub buttons: TapLimits,
    pub list: TapLimits,
    /// The longest text that can have a link button.
    pub link_text_max: Option<Length>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TapLimits {
    pub options_max: u32,
    pub label_max: u32,
    pub description_max: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Rating {
    Good,
    Okay,
    Bad,
}

impl Rating {
    /// In the order of the question's options.
    pub const ALL: [Self; 3] = [Self::Good, Self::Okay, Self::Bad];
}

impl TapLimits {
    pub(crate) fn fit(self, options: &[Choice]) -> bool {
        let fits = |text: &str, units_max: u32| Length::Utf16Units(units_max).holds(text);
        let fits = |option: &Choice| {
            fits(&option.label, self.label_max) && option.description.iter().all(|it| fits(it, self.description_max))
        };
        options.len() <= self.options_max as usize && options.iter().all(fits)
    }
}

impl Choice {
    pub(crate) fn id_for(secret: &str, index: usize) -> String {
        format!("{OPTION_PREFIX}{secret}:{}", index + 1)
    }

    /// Whether a payload claims to be an option's id.
    pub(crate) fn is_id(payload: &str) -> bool {
        payload.starts_with(OPTION_PREFIX)
    }

    /// The conversation that would have offered the option with this id.
    pub fn conversation_of(id: &str) -> Option<ConversationId> {
        ConversationId::owning(id.strip_prefix(OPTION_PREFIX)?)
    }

    pub fn text(&self) -> String {
        self.description.iter().fold(self.label.clone(), |label, description| format!("{label} – {description}"))
    }
}

impl Choices {
    pub(crate) fn taking(&self, option: &Choice) -> Chosen {
        Chosen { question: self.question.clone(), option: option.clone() }
    }

    pub(crate) fn tapped(&self, id: &str) -> Option<Chosen> {
        self.options.iter().find(|option| option.id == id).map(|option| self.taking(option))
    }

    /// By its label or, where the visitor was shown numbers, by its number. One that could be two options is neither.
    pub(crate) fn typed(&self, text: &str) -> Option<Chosen> {
        let text = text.trim().to_lowercase();
        let mut named = self.options.iter().filter(|option| option.label.to_lowercase() == text);
        let number = text.trim_end_matches(['.', ')']).parse::<usize>().ok().filter(|_| self.form == Form::Numbered);
        let numbered = number.and_then(|number| self.options.get(number.checked_sub(1)?));
        let option = named.next().or(numbered).filter(|option| numbered.is_none_or(|other| other == *option));
        option.filter(|_| named.next().is_none()).map(|option| self.taking(option))
    }
}

impl Chosen {
    /// For an option that is too old to be in its conversation's state.
    pub fn find(records: &[Record], id: &str) -> Option<Self> {
        records.iter().flat_map(|record| &record.events).find_map(|event| match event {
            Event::Attached { extra: Extra::Choices(choices), .. } => choices.tapped(id),
            _ => None,
        })
    }
}

impl Extra {
    /// What the visitor sees of it, as lines to put under the message's text.
    pub fn shown_lines(&self) -> String {
        match self {
            Self::Choices(Choices { form: Form::Numbered, .. }) | Self::Note { .. } => String::new(),
            Self::Choices(choices) => choices.options.iter().map(|option| format!("\n- {}", option.text())).collect(),
            Self::Link(link) => format!("\n{}", link.url),
        }
    }
}
