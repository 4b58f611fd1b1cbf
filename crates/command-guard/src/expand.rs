//! Expands words as the shell would, judging every command inside them on the way.

use crate::judge::Judge;
use crate::pieces::{Piece, Quoting, name_length};
use crate::state::State;
use crate::value::{EACH, SOME, STAR, UNKNOWN, could_be, is_exact, unknown, wildcards};

/// The arguments that a word turns into, as they are built.
#[derive(Default)]
struct Fields {
    done: Vec<String>,
    current: Option<String>,
    /// Unquoted text whose wildcards are not yet marked.
    bare: String,
}

impl Fields {
    fn quoted(&mut self, text: &str) {
        let bare = std::mem::take(&mut self.bare);
        // A class that has quotes inside it is still a class.
        let unclosed = bare.rfind('[') > bare.rfind(']') && !text.is_empty();
        self.current.get_or_insert_default().extend([
            wildcards(&bare).as_str(),
            if unclosed { "\0" } else { "" },
            text,
        ]);
    }

    fn unquoted(&mut self, text: &str, separators: &str) {
        for c in text.chars() {
            if separators.contains(c) { self.end() } else { self.bare.push(c) }
        }
    }

    fn end(&mut self) {
        if !self.bare.is_empty() {
            self.quoted("");
        }
        self.done.extend(self.current.take());
    }
}

impl Judge {
    /// The arguments that one word becomes.
    pub(crate) fn fields(&mut self, word: &str, state: &mut State) -> Vec<String> {
        let pieces = self.pieces(word, Quoting::None);
        let mut fields = Fields::default();
        for word in self.braces(pieces) {
            self.fill(&word, &mut fields, true, state);
            fields.end();
        }
        fields.done
    }

    /// A word that is neither split nor matched against files, such as an assigned value.
    pub(crate) fn text(&mut self, word: &str, quoting: Quoting, state: &mut State) -> String {
        let pieces = self.pieces(word, quoting);
        let mut fields = Fields::default();
        self.fill(&pieces, &mut fields, false, state);
        fields.end();
        fields.done.join(" ")
    }

    /// Arithmetic yields numbers, and may assign one to any variable that it names.
    pub(crate) fn arithmetic(&mut self, expression: &str, state: &mut State) {
        let expression = self.text(expression, Quoting::Document, state);
        if ["=", "++", "--"].iter().any(|operator| expression.contains(operator)) {
            let names = expression.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            for name in names.filter(|name| name.starts_with(|c: char| !c.is_ascii_digit())) {
                if state.variable(name).is_none_or(|value| value.parse::<i64>().is_ok()) {
                    state.set(name, SOME.into());
                }
            }
        }
    }

    fn fill(&mut self, word: &[Piece], fields: &mut Fields, split: bool, state: &mut State) {
        let (home, word) = tilde(word, state);
        if let Some(home) = home.filter(|home| self.spend(home.len())) {
            fields.quoted(&home);
        }
        for piece in word {
            let (values, quoted) = match piece {
                Piece::Bare(c) if split => {
                    fields.unquoted(c.encode_utf8(&mut [0; 4]), " \t\n");
                    continue;
                }
                Piece::Bare(c) => (vec![c.to_string()], true),
                Piece::Quoted(text) => (vec![text.clone()], true),
                Piece::Parameter { inside, quoted } => {
                    (self.nested(|judge| judge.parameter(inside, state)).unwrap_or_default(), *quoted)
                }
                Piece::Command { script, quoted } => (vec![self.printed_by(script, state)], *quoted),
                Piece::Arithmetic(inside) => {
                    self.nested(|judge| judge.arithmetic(inside, state));
                    (vec![SOME.into()], true)
                }
            };
            let separators = state.variable("IFS").filter(|_| split && !quoted).unwrap_or_default();
            for (at, value) in values.iter().enumerate() {
                if !self.spend(1 + value.len() * (1 + separators.len() / 8)) {
                    return;
                }
                if at > 0 {
                    fields.end();
                }
                if quoted || !split {
                    fields.quoted(value);
                } else if is_exact(&separators) {
                    fields.unquoted(value, &separators);
                } else {
                    fields.quoted(&unknown());
                }
            }
        }
    }

    fn parameter(&mut self, inside: &str, state: &mut State) -> Vec<String> {
        let (name, rest) = inside.split_at(name_length(inside));
        let (index, rest) = rest.strip_prefix('[').and_then(|rest| rest.split_once(']')).unwrap_or(("0", rest));
        let index = &self.text(index, Quoting::Document, state);
        let values = state.parameter(name, index);
        let value = values.as_ref().map(|values| values.join(" "));
        let operators = [":-", "-", ":=", "=", ":+", "+", ":?", "?", "%%", "%", "##", "#", "//", "/", ""];
        let operator = operators.into_iter().find(|operator| rest.starts_with(operator)).unwrap_or_default();
        let operand = self.text(&rest[operator.len()..], Quoting::None, state);
        let missing = value.as_ref().is_none_or(|value| value.is_empty() && operator.starts_with(':'));
        let result = match (operator.trim_start_matches(':'), value) {
            _ if name == "#" => SOME.into(),
            _ if name == "!" => state.variable(rest).unwrap_or_else(unknown),
            ("=", _) if missing => {
                state.set(name, operand.clone());
                operand
            }
            ("-", _) if missing => operand,
            ("+", _) if missing => String::new(),
            // Bash has variables of its own, so one that the command did not set is not taken to be empty.
            (_, None) => unknown(),
            (_, Some(value)) if value.contains(UNKNOWN) && !rest.is_empty() => unknown(),
            ("+", _) => operand,
            ("-" | "=" | "?", _) => return values.unwrap_or_default(),
            ("", _) if rest.is_empty() => return values.unwrap_or_default(),
            ("%" | "%%" | "#" | "##", Some(value)) => self.trimmed(&value, operator, &operand),
            ("/" | "//", Some(value)) => self.replaced(&value, operator, &operand),
            _ => unknown(),
        };
        vec![result]
    }

    fn trimmed(&mut self, value: &str, operator: &str, pattern: &str) -> String {
        if !is_exact(pattern) || pattern.contains('[') || !self.spend(value.len().pow(2) * pattern.len()) {
            return unknown();
        }
        let (pattern, from_end) = (wildcards(pattern), operator.starts_with('%'));
        let mut cuts: Vec<usize> = value.char_indices().map(|(at, _)| at).chain([value.len()]).collect();
        if from_end == (operator.len() == 1) {
            cuts.reverse();
        }
        let halves = cuts.into_iter().map(|cut| value.split_at(cut));
        let mut halves = halves.map(|(start, end)| if from_end { (start, end) } else { (end, start) });
        match halves.find(|(_, removed)| could_be(&pattern, removed)) {
            // What is left of `*.csv` names some files, not all.
            Some((kept, removed)) if !removed.is_empty() && !removed.contains('/') => {
                kept.replace([STAR, EACH], &SOME.to_string())
            }
            Some((kept, _)) => kept.into(),
            None => value.into(),
        }
    }

    fn replaced(&mut self, value: &str, operator: &str, operand: &str) -> String {
        let (from, to) = operand.split_once('/').unwrap_or((operand, ""));
        let plain = is_exact(operand) && !from.is_empty() && !operand.contains(['*', '?', '[', '#', '%', '&']);
        // A replacement that has a slash or only dots could turn a name into a path.
        let stays_a_name = !to.contains('/') && (to.is_empty() || to.contains(|c| c != '.'));
        if !plain || !(is_exact(value) || stays_a_name) || !self.spend(value.len() * to.len()) {
            return unknown();
        }
        value.replacen(from, to, if operator == "/" { 1 } else { usize::MAX })
    }
}

fn tilde<'a>(word: &'a [Piece], state: &State) -> (Option<String>, &'a [Piece]) {
    let end = word.iter().position(|piece| matches!(piece, Piece::Bare('/'))).unwrap_or(word.len());
    let prefix: Option<String> =
        word[..end].iter().map(|piece| if let Piece::Bare(c) = piece { Some(*c) } else { None }).collect();
    let home = match prefix.as_deref().and_then(|prefix| prefix.strip_prefix('~')) {
        None => return (None, word),
        Some("") => state.variable("HOME"),
        Some("+" | "0") => state.variable("PWD"),
        Some("-") => state.variable("OLDPWD"),
        Some(user) => Some(format!("/home/{user}")),
    };
    (Some(home.unwrap_or_else(unknown)), &word[end..])
}
