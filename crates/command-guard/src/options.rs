//! A program's arguments, sorted into options and operands the way GNU programs do it.

#[derive(Default)]
pub(crate) struct Options<'a> {
    /// Each without its dashes. A long option may be abbreviated.
    given: Vec<(&'a str, bool, Option<&'a str>)>,
    pub operands: Vec<&'a str>,
}

impl<'a> Options<'a> {
    /// `valued` lists the options that take a value, such as `"t target-directory"`.
    pub fn anywhere(arguments: &'a [String], valued: &str) -> Self {
        Self::read(arguments, valued, false)
    }

    /// For a program whose first operand begins another command.
    pub fn leading(arguments: &'a [String], valued: &str) -> Self {
        Self::read(arguments, valued, true)
    }

    pub fn has(&self, names: &str) -> bool {
        self.given.iter().any(|(name, long, _)| is_among(name, *long, names))
    }

    pub fn value(&self, names: &str) -> Option<&'a str> {
        self.given.iter().rev().filter(|(name, long, _)| is_among(name, *long, names)).find_map(|given| given.2)
    }

    /// The operands from `start` on.
    pub fn rest(&self, start: usize) -> Vec<String> {
        self.operands.iter().skip(start).map(|operand| operand.to_string()).collect()
    }

    fn read(arguments: &'a [String], valued: &str, leading: bool) -> Self {
        let mut options = Self::default();
        let mut rest = arguments.iter().map(String::as_str);
        while let Some(argument) = rest.next() {
            if argument == "--" {
                break;
            } else if let Some(long) = argument.strip_prefix("--") {
                let (name, value) = long.split_once('=').map_or((long, None), |(name, value)| (name, Some(value)));
                let value = value.or_else(|| is_among(name, true, valued).then(|| rest.next()).flatten());
                options.given.push((name, true, value));
            } else if let Some(letters) = argument.strip_prefix('-').filter(|letters| !letters.is_empty()) {
                for (at, letter) in letters.char_indices() {
                    let (name, after) = letters[at..].split_at(letter.len_utf8());
                    if is_among(name, false, valued) {
                        options.given.push((name, false, if after.is_empty() { rest.next() } else { Some(after) }));
                        break;
                    }
                    options.given.push((name, false, None));
                }
            } else {
                options.operands.push(argument);
                if leading {
                    break;
                }
            }
        }
        options.operands.extend(rest);
        options
    }
}

/// Whether `name` is one of the words of `list`.
pub(crate) fn is_one_of(name: &str, list: &str) -> bool {
    list.split_whitespace().any(|word| word == name)
}

fn is_among(name: &str, long: bool, names: &str) -> bool {
    names.split_whitespace().any(|known| if long { known.len() > 1 && known.starts_with(name) } else { known == name })
}
