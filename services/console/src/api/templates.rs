//! WhatsApp's templates: listing the approved ones, and filling one in as the customer will see it.

use std::collections::BTreeMap;

use axum::Json;
use prusik_conversation::{ButtonKind, ButtonValue, Channel, HeaderKind, HeaderValue, Template, is_engine_payload};
use prusik_messages::{ApprovedTemplate, ListTemplates, TemplateHeader};
use schemars::JsonSchema;
use serde::Deserialize;

use super::accounts;
use crate::error::{Error, Result};
use crate::intake::{Query, check_line};
use crate::route::Call;

const LABEL_CHARS_MAX: usize = 512;
const VALUES_MAX: usize = 100;
const VALUE_CHARS_MAX: usize = 1024;
/// Of a template's body, once it is filled in.
const BODY_CHARS_MAX: usize = 1024;
const NAMES_SHOWN_MAX: usize = 20;

/// A WhatsApp template that Meta has approved.
// Apart from `Template`, which must go on reading the records of other releases.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewTemplate {
    name: String,
    /// Such as `pt_BR`. It can be left out if the template has one language, or has the business's.
    language: Option<String>,
    /// The values of the body's numbered variables, in order.
    #[serde(default)]
    parameters: Vec<String>,
    /// The values of its named variables.
    #[serde(default)]
    named: BTreeMap<String, String>,
    /// The value of the header's variable, or the URL of its image, video or document.
    header: Option<String>,
    /// The payloads of its quick replies, in order.
    #[serde(default)]
    buttons: Vec<String>,
    /// For each URL button that has a variable, in order, the end of its URL.
    #[serde(default)]
    url_parameters: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Whose {
    /// An account's name or id. The first by default.
    account: Option<String>,
}

pub async fn list(call: Call, Query(Whose { account }): Query<Whose>) -> Result<Json<Vec<ApprovedTemplate>>> {
    let endpoint = call.console.endpoints.iter().find(|endpoint| endpoint.capabilities.templates);
    let channel = endpoint.ok_or_else(|| Error::refused("no channel has templates. Send text"))?.channel;
    let account = match account {
        Some(account) => Some(accounts::named(&call, channel, &account).await?),
        None => None,
    };
    let listed = call.ask(ListTemplates { channel, account, wanted: None }).await?;
    listed.map(Json).map_err(|reason| Error::refused(format!("the templates cannot be read: {reason}")))
}

impl NewTemplate {
    pub fn check_sizes(&self) -> Result<()> {
        check_line("the template's name", &self.name, LABEL_CHARS_MAX)?;
        self.language.iter().try_for_each(|it| check_line("the template's language", it, LABEL_CHARS_MAX))?;
        let lists = [&self.parameters, &self.buttons, &self.url_parameters].into_iter().flatten();
        let mut values = lists.chain(self.named.values()).chain(&self.header);
        if values.clone().count() > VALUES_MAX {
            return Err(Error::bad_request(format!("a template takes {VALUES_MAX} parameters. Give fewer")));
        }
        self.named.keys().try_for_each(|name| check_line("a variable's name", name, LABEL_CHARS_MAX))?;
        values.try_for_each(|value| check_line("a template's parameter", value, VALUE_CHARS_MAX))?;
        match self.buttons.iter().find(|payload| is_engine_payload(payload)) {
            Some(payload) => Err(Error::bad_request(format!(
                "the payload {payload:.40} starts like those of Prusik's own buttons. Start it with another word"
            ))),
            None => Ok(()),
        }
    }

    /// If the account's templates cannot be read, it goes as it was given, and Meta judges it.
    pub async fn fill(self, call: &Call, channel: Channel, account: Option<String>) -> Result<Template> {
        let own = call.console.workspace().map_or("en".into(), |it| it.business.language.replace('-', "_"));
        let language = self.language.as_ref().map_or(own, |language| language.replace('-', "_"));
        if !call.console.endpoints.get(channel).is_some_and(|endpoint| endpoint.capabilities.templates) {
            return Ok(self.unchecked(language));
        }
        match call.ask(ListTemplates { channel, account, wanted: Some((self.name.clone(), language.clone())) }).await {
            Ok(Ok(approved)) => {
                self.find(&approved, &language).and_then(|found| self.filled(found)).map_err(Error::bad_request)
            }
            _ => Ok(self.unchecked(language)),
        }
    }

    fn find<'a>(&self, approved: &'a [ApprovedTemplate], language: &str) -> Result<&'a ApprovedTemplate, String> {
        let name = &self.name;
        let mut named = Vec::from_iter(approved.iter().filter(|template| template.name == *name));
        if named.is_empty() {
            let mut names = Vec::from_iter(approved.iter().map(|template| template.name.as_str()));
            names.sort_unstable();
            names.dedup();
            let remedy = match names.len() {
                0 => "It has none. Create one in WhatsApp Manager".into(),
                1..=NAMES_SHOWN_MAX => format!("Give one of {}", names.join(", ")),
                _ => "`prusik templates` lists them".into(),
            };
            return Err(format!("this account has no approved template {name:.60}. {remedy}"));
        }
        if let Some(exact) = named.iter().find(|template| template.language == language) {
            return Ok(exact);
        }
        let languages = Vec::from_iter(named.iter().map(|template| template.language.as_str())).join(", ");
        if named.len() > 1 {
            named.retain(|template| template.language.split('_').next() == language.split('_').next());
        }
        match named[..] {
            [only] if self.language.is_none() => Ok(only),
            _ => Err(format!(
                "the template {name} is not approved in {language:.20}. Give the language as one of {languages}"
            )),
        }
    }

    fn filled(&self, approved: &ApprovedTemplate) -> Result<Template, String> {
        let name = &approved.name;
        let (numbers, names): (Vec<&str>, Vec<&str>) = variables(&approved.body).partition(|it| is_number(it));
        let count = numbers.iter().filter_map(|number| number.parse().ok()).max().unwrap_or(0);
        let in_header = approved.header.as_ref().and_then(|header| variables(&header.text).next());
        let mut missing = Vec::from_iter(names.iter().copied().filter(|name| !self.named.contains_key(*name)));
        missing.dedup();
        if !missing.is_empty() {
            let missing = missing.join(", ");
            return Err(format!("the template {name} lacks a value for {missing}. Give each by name, as with --named"));
        }
        let is_known = |given: &str| names.contains(&given) || in_header == Some(given) && !is_number(given);
        if let Some(unknown) = self.named.keys().find(|given| !is_known(given)) {
            return Err(format!(
                "the template {name} has no variable {unknown:.60}. Match its text: {}",
                approved.body
            ));
        }
        if self.parameters.len() != count {
            return Err(format!(
                "the template {name} has {count} numbered variables, and {} parameters were given. Give one for each: {}",
                self.parameters.len(),
                approved.body
            ));
        }
        let body = replace(&approved.body, |variable| match variable.parse::<usize>() {
            Ok(number) => self.parameters.get(number.wrapping_sub(1)),
            Err(_) => self.named.get(variable),
        });
        if body.chars().nth(BODY_CHARS_MAX).is_some() {
            return Err(format!(
                "filled in, the template {name} is over {BODY_CHARS_MAX} characters. Shorten its values"
            ));
        }
        let (header, heading) = self.header_of(approved)?;
        let (buttons, labels) = self.buttons_of(approved)?;
        let parts = [heading, body, approved.footer.clone().unwrap_or_default(), labels.join("\n")];
        let named = self.named.iter().filter(|(given, _)| names.contains(&given.as_str()));
        Ok(Template {
            name: name.clone(),
            language: approved.language.clone(),
            parameters: self.parameters.clone(),
            named: named.map(|(name, value)| (name.clone(), value.clone())).collect(),
            header: header.map(Box::new),
            buttons,
            shown: Some(Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n\n")),
        })
    }

    /// With the words that stand for it.
    fn header_of(&self, approved: &ApprovedTemplate) -> Result<(Option<HeaderValue>, String), String> {
        let (name, none) = (&approved.name, TemplateHeader { kind: Some(HeaderKind::Text), text: String::new() });
        let TemplateHeader { kind, text } = approved.header.as_ref().unwrap_or(&none);
        let kind = kind.ok_or_else(|| {
            format!("the header of {name} is of a kind that Prusik cannot fill in. Use another template")
        })?;
        let variable = variables(text).next();
        if kind == HeaderKind::Text && variable.is_none() {
            return match self.header {
                Some(_) => Err(format!("the template {name} takes no value for a header. Leave it out")),
                None => Ok((None, text.clone())),
            };
        }
        let variable = variable.filter(|variable| !is_number(variable));
        let value = self.header.as_ref().or_else(|| self.named.get(variable?));
        let heading = match (kind, value) {
            (HeaderKind::Text, Some(value)) => replace(text, |_| Some(value)),
            (HeaderKind::Text, None) => {
                return Err(format!("the header of {name} lacks a value: {text}. Give it, as with --header"));
            }
            (_, Some(url)) if is_url(url) => {
                format!("[{}] {url}", serde_json::json!(kind).as_str().unwrap_or_default())
            }
            _ => return Err(format!("the header of {name} is a file. Give its URL, as with --header")),
        };
        let value = value.cloned().unwrap_or_default();
        Ok((Some(HeaderValue { kind, name: variable.map(Into::into), value }), heading))
    }

    /// With a line for each button.
    fn buttons_of(&self, approved: &ApprovedTemplate) -> Result<(Vec<ButtonValue>, Vec<String>), String> {
        let (name, mut payloads, mut ends) = (&approved.name, self.buttons.iter(), self.url_parameters.iter());
        let (mut values, mut lines) = (Vec::new(), Vec::new());
        for (index, button) in (0..).zip(&approved.buttons) {
            let (label, url) = (&button.label, button.url.as_deref().unwrap_or_default());
            let value = match button.kind {
                Some(ButtonKind::QuickReply) => payloads.next(),
                Some(ButtonKind::Url) if variables(url).next().is_some() => {
                    Some(ends.next().filter(|end| !end.contains(char::is_whitespace)).ok_or_else(|| {
                        format!("the button {label} of {name} lacks the end of {url}. Give it with no spaces, as with --url-param")
                    })?)
                }
                _ => None,
            };
            values.extend(button.kind.zip(value).map(|(kind, value)| ButtonValue {
                index,
                kind,
                value: value.clone(),
            }));
            lines.push(format!("[{label}] {}", replace(url, |_| value)).trim_end().to_owned());
        }
        match (payloads.len(), ends.len()) {
            (0, 0) => Ok((values, lines)),
            (0, _) => {
                Err(format!("the template {name} has fewer URL buttons with a variable than were given. Give fewer"))
            }
            _ => Err(format!("the template {name} has fewer quick replies than payloads were given. Give fewer")),
        }
    }

    /// Quick replies are taken to come first. Meta refuses a button of another kind, so none gets a wrong payload.
    fn unchecked(self, language: String) -> Template {
        let Self { name, parameters, named, header, buttons, url_parameters, .. } = self;
        let header = header.map(|value| {
            let path = value.split(['?', '#']).next().unwrap_or_default().to_ascii_lowercase();
            let kind = match path.rsplit('.').next() {
                _ if !is_url(&value) => HeaderKind::Text,
                Some("jpg" | "jpeg" | "png") => HeaderKind::Image,
                Some("mp4") => HeaderKind::Video,
                _ => HeaderKind::Document,
            };
            Box::new(HeaderValue { kind, name: None, value })
        });
        let replies = buttons.into_iter().map(|value| (ButtonKind::QuickReply, value));
        let all = replies.chain(url_parameters.into_iter().map(|value| (ButtonKind::Url, value)));
        let buttons = (0..).zip(all).map(|(index, (kind, value))| ButtonValue { index, kind, value }).collect();
        Template { name, language, parameters, named, header, buttons, shown: None }
    }
}

fn is_number(variable: &str) -> bool {
    variable.parse::<usize>().is_ok()
}

fn is_url(value: &str) -> bool {
    (value.starts_with("https://") || value.starts_with("http://")) && !value.contains(char::is_whitespace)
}

fn variables(text: &str) -> impl Iterator<Item = &str> {
    text.split("{{").skip(1).filter_map(|rest| Some(rest.split_once("}}")?.0.trim()))
}

/// In one pass, so that a value which looks like a variable stays as it is.
fn replace<'a>(text: &str, value_of: impl Fn(&str) -> Option<&'a String>) -> String {
    let mut pieces = text.split("{{");
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |text, piece| {
        let filled =
            piece.split_once("}}").and_then(|(name, rest)| Some(Template::one_line(value_of(name.trim())?) + rest));
        text + &filled.unwrap_or_else(|| format!("{{{{{piece}"))
    })
}
