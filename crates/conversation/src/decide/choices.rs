//! Ending a turn with options to tap, and reading which one was taken.
//!
//! The question and its options are checked as one numbered text. That text is what leaves wherever they do not fit
//! the channel's buttons, so nothing is ever cut.

use std::collections::BTreeSet;

use prusik_checks::{bad_links, find_urls};
use prusik_workspace::Line;
use serde::Deserialize;

use super::Decision;
use crate::{
    Call, Choice, Choices, Chosen, ConsentChange, ErrorKey, Event, Extra, Fact, Form, Inbound, LinkButton, Review,
    ToolResult,
};

#[derive(Deserialize)]
struct Arguments {
    text: String,
    options: Vec<Choice>,
}

impl Decision<'_> {
    /// `alone` says that the model has nothing else to learn from the calls of this answer.
    pub(super) fn offer_choices(&mut self, call: Call, alone: bool) {
        match self.read_offer(&call, alone) {
            Err(problem) => {
                let refusal = ToolResult::error(ErrorKey::InvalidArguments, format!("Nothing was sent: {problem}."));
                self.refuse(call.number, call.tool, refusal);
            }
            Ok(choices) => {
                let accepted = ToolResult::ok(Some("Its text is your reply, and the options go with it.".into()), None);
                self.refuse(call.number, call.tool, accepted);
                let draft = format!("{}\n\n{}", choices.question, numbered(&choices.options));
                self.emit(Event::ChoicesOffered { message: self.state.next_number, draft, choices });
            }
        }
    }

    fn read_offer(&self, call: &Call, alone: bool) -> Result<Choices, String> {
        let Arguments { text, options } = Arguments::deserialize(&call.arguments).map_err(|error| error.to_string())?;
        let choices = self.choices(text.trim().into(), options);
        let is_line = |text: &str, line| plain(text) == plain(self.workspace.line(line));
        let approves =
            |option: &Choice| is_line(&option.label, Line::Approve) || is_line(&option.label, Line::CommandAllow);
        Err(if !alone {
            "call it alone, once you have read the results of your other calls"
        } else if choices.question.is_empty() || choices.options.iter().any(|option| option.label.is_empty()) {
            "the text and every label need words"
        } else if BTreeSet::from_iter(choices.options.iter().map(|it| it.text().to_lowercase())).len()
            < choices.options.len()
        {
            "two options read the same"
        } else if choices
            .options
            .iter()
            .any(|it| ConsentChange::read(&it.label).is_some_and(|word| word != ConsentChange::Start))
        {
            "a label is a word that opts the visitor out of all messages, such as STOP, SAIR or BAJA. Add a word to it"
        } else if !self.state.approvals.undrawn.is_empty() {
            "a card follows your reply, and only that card can approve the request. Answer in words"
        } else if choices.options.iter().any(approves)
            || choices.question.lines().any(|line| is_line(line, Line::CardHeading))
        {
            "it would pass for an approval card. To make a change, call its tool, and the card is drawn for you"
        } else {
            return Ok(choices);
        }
        .into())
    }

    pub(super) fn choices(&self, question: String, options: Vec<Choice>) -> Choices {
        let secret = self.secret_id("choices");
        let options = options.into_iter().enumerate().map(|(index, Choice { label, description, .. })| Choice {
            id: Choice::id_for(&secret, index),
            label: Fact::tidy(&label),
            description: description.map(|text| Fact::tidy(&text)).filter(|text| !text.is_empty()),
        });
        Choices { question, options: options.collect(), form: Form::Numbered }
    }

    /// How the channel can show these options under this text.
    pub(super) fn form_for(&self, text: &str, options: &[Choice]) -> Form {
        let (taps, surface) = (self.state.capabilities.taps, self.state.capabilities.surface);
        let distinct = BTreeSet::from_iter(options.iter().map(|option| &option.label)).len() == options.len();
        let is_short = surface.text_with_buttons_max.is_none_or(|max| max.holds(text));
        if taps.buttons.fit(options) && is_short && (distinct || taps.buttons.description_max > 0) {
            Form::Buttons
        } else if taps.list.fit(options) {
            Form::List { opener: self.workspace.line(Line::Choose).into() }
        } else {
            Form::Numbered
        }
    }

    /// What leaves for a draft that passed whole: its parts, and what goes with the last of them.
    pub(super) fn dress(&self, draft: &str, parts: &[String]) -> (Vec<String>, Option<Extra>) {
        match self.state.turn.as_ref().and_then(|turn| turn.choices.clone()) {
            Some(choices) => match self.as_buttons(draft, &choices) {
                Some((parts, form)) => (parts, Some(Extra::Choices(Choices { form, ..choices }))),
                None => (parts.to_vec(), Some(Extra::Choices(choices))),
            },
            None => self.with_link_button(draft, parts).unwrap_or_else(|| (parts.to_vec(), None)),
        }
    }

    /// Alone, the question may read otherwise than it did above the list, and labels are not rendered at all.
    fn as_buttons(&self, draft: &str, Choices { question, options, .. }: &Choices) -> Option<(Vec<String>, Form)> {
        let rules = self.state.rules_for(self.workspace, draft);
        let Review { violations, mut parts } = Review::of(question, &rules, false);
        if parts.is_empty() {
            parts.push(question.clone());
        }
        let clean =
            violations.is_empty() && options.iter().all(|it| bad_links(&it.text(), &rules.allowed_urls).is_empty());
        let form = self.form_for(parts.last()?, options);
        (clean && form != Form::Numbered).then_some((parts, form))
    }

    /// A message has one button, so a reply with two such links keeps both as text.
    fn with_link_button(&self, draft: &str, parts: &[String]) -> Option<(Vec<String>, Option<Extra>)> {
        let (limit, links) = (self.state.capabilities.taps.link_text_max?, &self.workspace.agent.links);
        links.iter().find(|link| link.button.is_some())?;
        let (last, before) = parts.split_last().map_or((draft, &[][..]), |(last, before)| (last, before));
        let mut buttons = BTreeSet::from_iter(find_urls(last)).into_iter().filter_map(|url| {
            let label = links.iter().filter(|link| link.urls.contains(&url)).find_map(|link| link.button.clone())?;
            url.starts_with("http").then_some(LinkButton { label, url })
        });
        let link = buttons.next().filter(|_| buttons.next().is_none())?;
        let text = without_closing_url(last, &link.url).unwrap_or(last);
        limit.holds(text).then(|| ([before, &[text.into()]].concat(), Some(Extra::Link(link))))
    }

    /// The message as the engine takes it. An option's own label stands for whatever came with its id, and an id that
    /// was never offered counts for nothing.
    pub(super) fn read_choice(&self, inbound: &Inbound) -> Inbound {
        let mut read = Inbound { chosen: None, ..inbound.clone() };
        match inbound.choice.as_deref() {
            Some(id) if Choice::is_id(id) => {
                let recent = self.state.outbox.recent.iter().find_map(|tried| tried.of.choices()?.tapped(id));
                read.chosen = recent.map(Box::new).or_else(|| inbound.chosen.clone());
                match &read.chosen {
                    Some(chosen) => read.text.clone_from(&chosen.option.label),
                    None => read.choice = None,
                }
            }
            Some(_) => {}
            None => read.chosen = self.state.open_offer().and_then(|open| open.typed(&inbound.text)).map(Box::new),
        }
        read
    }
}

/// What the model is told above a message that takes an option.
pub(super) fn chosen_line(Chosen { question, option }: &Chosen) -> String {
    format!("They chose the option {:?} of your question {question:?}", option.text())
}

/// As Markdown in which every label stays as it was written.
pub(super) fn numbered(options: &[Choice]) -> String {
    let line = |(number, option): (usize, &Choice)| {
        let text = option.text();
        let marker = text.trim_start_matches(|c: char| c.is_ascii_digit());
        let opens_list =
            marker.starts_with(['.', ')', '-', '+']) && marker[1..].chars().next().is_none_or(|c| c == ' ');
        let marker = opens_list.then_some(text.len() - marker.len());
        let escaped = text.char_indices().flat_map(|(index, c)| {
            ("\\`*_[]<>&~#|".contains(c) || Some(index) == marker).then_some('\\').into_iter().chain([c])
        });
        format!("{number}. {}", String::from_iter(escaped))
    };
    Vec::from_iter((1..).zip(options).map(line)).join("\n")
}

fn plain(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The text before a URL that ends it, alone or in brackets. In mid-sentence it stays, or the sentence would break.
fn without_closing_url<'t>(text: &'t str, url: &str) -> Option<&'t str> {
    let text = text.trim_end().trim_end_matches('.');
    let before = text.strip_suffix(url).or_else(|| text.strip_suffix(&format!("({url})")))?;
    Some(before.trim_end()).filter(|rest| rest.len() < before.len() && rest.contains(char::is_alphanumeric))
}
