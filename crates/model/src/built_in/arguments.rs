//! Finds a tool's arguments in a message. Each piece of the message is used once.

use jiff::ToSpan;
use jiff::civil::{Date, Time};
use prusik_conversation::prompt::ToolSpec;
use serde_json::{Map, Number, Value};

use super::parameter::{Kind, Parameter, parameters};
use super::words::{Said, is_filler, objects, stem, stems, words};

const QUOTES: [char; 4] = ['"', '“', '”', '`'];
const DAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const NUMBERS: [&str; 10] = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];

struct Token<'a> {
    text: &'a str,
    quoted: bool,
    used: bool,
}

struct Reader<'a> {
    tokens: Vec<Token<'a>>,
    said: &'a Said,
}

/// With `is_answer`, the message answers a question about `wanted`, so all of it may be one value.
pub(super) fn find(wanted: &[Parameter], tool: &ToolSpec, said: &Said, is_answer: bool) -> Map<String, Value> {
    if is_answer {
        let value = |parameter: &Parameter| parse(parameter, said.text.trim_end_matches(['.', '!']), &said.header);
        return wanted.iter().find_map(|p| Some((p.name.into(), p.shaped(value(p)?)))).into_iter().collect();
    }
    let mut found = objects(&said.text).next().unwrap_or_default();
    let all = parameters(tool);
    found.retain(|name, _| all.iter().any(|parameter| parameter.name == name));
    if !found.is_empty() {
        return found;
    }
    let mut rest = said.text.clone();
    // From the left, so that each value still has the next label to end it. It may correct an earlier value.
    let mut from_left: Vec<&Parameter> = all.iter().collect();
    from_left.sort_by_cached_key(|parameter| label(&rest, parameter));
    for parameter in from_left {
        if let Some(value) = labelled(&mut rest, parameter, &all).and_then(|text| parse(parameter, &text, &said.header))
        {
            found.insert(parameter.name.into(), parameter.shaped(value));
        }
    }
    let mut reader = Reader { tokens: tokens(&rest), said };
    let mut wanted: Vec<&Parameter> = wanted.iter().collect();
    wanted.sort_by_key(|parameter| (parameter.kind, !parameter.required));
    for beside_name in [true, false] {
        for parameter in &wanted {
            if !found.contains_key(parameter.name) {
                let value = if beside_name { reader.beside_name(parameter) } else { reader.by_shape(parameter, tool) };
                found.extend(value.map(|value| (parameter.name.into(), parameter.shaped(value))));
            }
        }
    }
    // In the schema's order, which is how a card shows them.
    all.iter().filter_map(|parameter| found.remove_entry(parameter.name)).collect()
}

impl Reader<'_> {
    /// As in "order 1042" or "3 guests".
    fn beside_name(&mut self, parameter: &Parameter) -> Option<Value> {
        let name = stems(parameter.name);
        let counts = matches!(parameter.kind, Kind::Integer | Kind::Number);
        if !counts && parameter.kind != Kind::Code {
            return None;
        }
        let is_name = |token: &Token| name.contains(&stem(&token.text.to_lowercase()));
        let (index, value) = (0..self.tokens.len()).find_map(|index| {
            let token = &self.tokens[index];
            let named = self.tokens[..index].last().is_some_and(is_name)
                || (counts && self.tokens.get(index + 1).is_some_and(is_name));
            let fits = named && !token.used && (counts || is_code(token.text, 1));
            Some((index, fits.then(|| parse(parameter, token.text, ""))??))
        })?;
        self.tokens[index].used = true;
        Some(value)
    }

    fn by_shape(&mut self, parameter: &Parameter, tool: &ToolSpec) -> Option<Value> {
        let said = self.said;
        let parsed = |token: &Token| parse(parameter, token.text, &said.header);
        let quoted = |token: &Token| token.quoted.then(|| token.text.into());
        match parameter.kind {
            Kind::Choice => self.choice(parameter),
            Kind::Email | Kind::Date | Kind::Time => self.take(parsed),
            Kind::DateTime => self.take(parsed).or_else(|| self.date_time()),
            Kind::Code => self.take(|token| {
                // A short bare number is more likely a quantity.
                let digits_min = if parameter.required { 3 } else { usize::MAX };
                (is_code(token.text, digits_min) || (token.quoted && parameter.required)).then(|| parsed(token))?
            }),
            Kind::Integer | Kind::Number if parameter.required => self.take(parsed),
            Kind::Prose => self.take(quoted).or_else(|| {
                let (_, reason) = said.text.split_once(" because ").filter(|_| parameter.name.contains("reason"))?;
                Some(reason.into())
            }),
            Kind::Search => self.take(quoted).or_else(|| self.phrase(tool)),
            Kind::Integer | Kind::Number | Kind::Boolean | Kind::Object => None,
        }
    }

    fn take<T>(&mut self, read: impl Fn(&Token) -> Option<T>) -> Option<T> {
        let (token, value) =
            self.tokens.iter_mut().filter(|t| !t.used).find_map(|t| read(t).map(|value| (t, value)))?;
        token.used = true;
        Some(value)
    }

    /// The longest choice whose words are all there, or else the only one that has any of them.
    fn choice(&mut self, parameter: &Parameter) -> Option<Value> {
        let stems_of = |text: &str| words(text).iter().map(|word| stem(word)).collect::<Vec<_>>();
        let choices: Vec<_> = parameter.choices().iter().map(|choice| (choice, stems_of(&spelling(choice)))).collect();
        // "I'm" holds no size M, and "a" is no grade A.
        let is_word = |token: &&Token| !token.used && !token.text.contains(['\'', '’', '@']) && token.text != "a";
        let free: Vec<String> = self.tokens.iter().filter(is_word).flat_map(|token| stems_of(token.text)).collect();
        let whole =
            choices.iter().filter(|(_, stems)| !stems.is_empty() && stems.iter().all(|stem| free.contains(stem)));
        let (choice, stems) = whole.max_by_key(|(_, stems)| stems.len()).or_else(|| {
            let telling = |stem: &String| stem.len() > 3 && free.contains(stem);
            let mut partial = choices.iter().filter(|(_, stems)| stems.iter().any(telling));
            partial.next().filter(|_| partial.next().is_none())
        })?;
        for token in &mut self.tokens {
            token.used |= stems_of(token.text).iter().all(|stem| stems.contains(stem));
        }
        Some((*choice).clone())
    }

    fn date_time(&mut self) -> Option<Value> {
        let header = &self.said.header;
        let civil = self.take(|token| date(token.text, header))?.to_datetime(self.take(|token| time(token.text))?);
        let zoned = tokens(header).iter().find_map(|zone| civil.in_tz(zone.text).ok());
        Some(zoned.map_or(civil.to_string(), |zoned| zoned.strftime("%FT%T%:z").to_string()).into())
    }

    /// What is left of the message without the words that chose the tool.
    fn phrase(&self, tool: &ToolSpec) -> Option<Value> {
        let name = stems(&tool.name);
        let telling = |word: &String| !is_filler(word) && !name.contains(&stem(word));
        let left = self.tokens.iter().filter(|token| !token.used && words(token.text).iter().any(telling));
        let phrase = left.map(|token| token.text).collect::<Vec<_>>().join(" ");
        (!phrase.is_empty()).then(|| phrase.into())
    }
}

/// Removes `name=value` or `name: value` from the text. The value ends at a comma, a line's end or the next label.
fn labelled(text: &mut String, parameter: &Parameter, all: &[Parameter]) -> Option<String> {
    let (start, value_start) = label(text, parameter)?;
    let after = text[value_start..].trim_start();
    let (value, rest) = after.strip_prefix(QUOTES).and_then(|inside| inside.split_once(QUOTES)).unwrap_or_else(|| {
        let is_phrase = matches!(parameter.kind, Kind::Prose | Kind::Search | Kind::Choice);
        let stops = all.iter().filter_map(|other| label(after, other)).map(|(start, _)| start);
        let stop = if is_phrase { after.find([',', ';', '\n']) } else { after.find(char::is_whitespace) };
        let (value, rest) = after.split_at(stops.chain(stop).min().unwrap_or(after.len()));
        (value.trim().trim_end_matches([',', ';', '.', '?', '!']), rest)
    });
    let value = value.to_owned();
    *text = format!("{} {rest}", &text[..start]);
    Some(value)
}

/// Where a parameter's label starts, and where it ends after its `=` or `:`.
fn label(text: &str, parameter: &Parameter) -> Option<(usize, usize)> {
    let names = [parameter.name.to_owned(), parameter.label()];
    text.match_indices(['=', ':']).find_map(|(sign, _)| {
        let before = text[..sign].trim_end();
        names.iter().find_map(|name| {
            let (lead, word) = before.split_at_checked(before.len().checked_sub(name.len())?)?;
            let whole_word = !lead.ends_with(|c: char| c.is_alphanumeric() || c == '_');
            (whole_word && word.eq_ignore_ascii_case(name)).then_some((lead.len(), sign + 1))
        })
    })
}

fn tokens(text: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    for (index, piece) in text.split(QUOTES).enumerate() {
        if index % 2 == 1 {
            tokens.push(Token { text: piece.trim(), quoted: true, used: false });
        } else {
            let bare =
                piece.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric() && c != '+'));
            tokens.extend(bare.map(|text| Token { text, quoted: false, used: false }));
        }
    }
    tokens.retain(|token| !token.text.is_empty());
    tokens
}

fn parse(parameter: &Parameter, text: &str, header: &str) -> Option<Value> {
    let lower = text.to_lowercase();
    let spelled = || NUMBERS.iter().zip(1..).find_map(|(word, number)| (*word == lower).then_some(Value::from(number)));
    match parameter.kind {
        _ if text.is_empty() => None,
        Kind::Choice => parameter.choices().iter().find(|choice| words(&spelling(choice)) == words(text)).cloned(),
        Kind::Email => {
            text.split_once('@').filter(|(_, host)| host.contains('.') && !text.contains(' ')).map(|_| text.into())
        }
        Kind::DateTime => text.parse::<jiff::Timestamp>().ok().map(|_| text.into()),
        Kind::Date => date(text, header).map(|date| date.to_string().into()),
        Kind::Time => time(text).map(|time| time.strftime("%H:%M").to_string().into()),
        Kind::Integer => text.parse::<i64>().ok().map(Value::from).or_else(spelled),
        Kind::Number => {
            text.trim_start_matches(['$', '£', '€']).parse::<Number>().ok().map(Value::Number).or_else(spelled)
        }
        Kind::Boolean if ["yes", "true"].contains(&lower.as_str()) => Some(true.into()),
        Kind::Boolean => ["no", "false"].contains(&lower.as_str()).then_some(false.into()),
        Kind::Object => serde_json::from_str(text).ok(),
        Kind::Code => {
            let (start, rest) = text.split_at_checked(parameter.prefix().len())?;
            start.eq_ignore_ascii_case(parameter.prefix()).then(|| format!("{}{rest}", parameter.prefix()).into())
        }
        Kind::Prose | Kind::Search => Some(text.into()),
    }
}

/// Letters with digits, or at least `digits_min` digits alone.
fn is_code(text: &str, digits_min: usize) -> bool {
    let digits = text.chars().filter(char::is_ascii_digit).count();
    let is_other = text.contains(['@', '.', ':']) || date(text, "").is_some() || time(text).is_some();
    !is_other && digits > 0 && (digits >= digits_min || text.chars().any(char::is_alphabetic))
}

fn date(text: &str, header: &str) -> Option<Date> {
    let written = |text: &str| Date::strptime("%F", text).ok().filter(|date| date.year() >= 1900);
    written(text).or_else(|| {
        let today = tokens(header).iter().find_map(|token| written(token.text.get(..10)?))?;
        let ahead = match text.to_lowercase().as_str() {
            "today" => 0,
            "tomorrow" => 1,
            word => {
                let day = DAYS.iter().zip(0..).find_map(|(name, offset)| (*name == word).then_some(offset))?;
                (day + 6 - today.weekday().to_monday_zero_offset()) % 7 + 1
            }
        };
        today.checked_add(ahead.days()).ok()
    })
}

fn time(text: &str) -> Option<Time> {
    ["%H:%M", "%I:%M%p", "%I%p"].into_iter().find_map(|format| Time::strptime(format, text).ok())
}

pub(super) fn spelling(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}
