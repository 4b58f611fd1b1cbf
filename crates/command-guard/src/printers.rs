//! Programs whose output can be told in advance, and so followed through a pipe or a substitution.

use crate::judge::Judge;
use crate::options::Options;
use crate::state::State;
use crate::value::{EACH, SOME, STAR, UNKNOWN, base_name, is_exact, unescaped, unknown};

impl Judge {
    pub(crate) fn printer(&mut self, name: &str, arguments: &[String], state: &State) -> Option<String> {
        let options = Options::anywhere(arguments, "");
        let first = options.operands.first().copied();
        let line = match name {
            "echo" => return Some(echo(arguments)),
            "printf" => return Some(self.printf(&Options::leading(arguments, "").rest(0))),
            "cat" if first.is_some() => {
                return Some(options.operands.iter().map(|path| self.content(path, state)).collect());
            }
            "cat" | "tee" => return Some(state.input.clone()),
            "sort" | "uniq" | "tac" if first.is_none() => return Some(state.input.clone()),
            "pwd" => state.folder.clone(),
            "ls" if options.has("l") => return None,
            "ls" if first.is_some() && (options.has("d") || !options.operands.iter().all(|path| is_exact(path))) => {
                options.operands.join("\n")
            }
            "ls" => STAR.into(),
            "realpath" | "readlink" => self.resolve(first?, state, true),
            "dirname" if !first?.contains(UNKNOWN) => match first?.trim_end_matches('/').rsplit_once('/') {
                Some((folder, _)) if !folder.is_empty() => folder.into(),
                _ => (if first?.starts_with('/') { "/" } else { "." }).into(),
            },
            "basename" => match options.operands.get(1).and_then(|ending| base_name(first?).strip_suffix(ending)) {
                Some(stem) => stem.replace([STAR, EACH], &SOME.to_string()),
                None => base_name(first?).into(),
            },
            "which" | "command" => format!("/usr/bin/{}", base_name(first?)),
            "mktemp" if first.is_none() => format!("/tmp/tmp.{SOME}"),
            "date" => {
                let format = arguments.iter().find_map(|argument| argument.strip_prefix('+')).unwrap_or("%c");
                let mut parts = format.split('%');
                let start = parts.next()?.to_owned();
                parts.fold(start, |text, part| format!("{text}{SOME}{}", part.get(1..).unwrap_or_default()))
            }
            "seq" | "wc" | "nproc"
                if arguments.iter().all(|word| !word.starts_with("-f") && !word.starts_with("-s")) =>
            {
                SOME.into()
            }
            _ => return None,
        };
        Some(line + "\n")
    }

    pub(crate) fn printf(&mut self, words: &[String]) -> String {
        let Some((format, values)) = words.split_first() else { return String::new() };
        // Names that end in NUL are followed like lines.
        let format = unescaped(&format.replace("%s\\0", "%s\n"));
        let (mut values, mut printed) = (values.iter(), String::new());
        while self.spend(format.len() + 1) {
            let waiting = values.len();
            let mut chars = format.chars();
            while let Some(c) = chars.next() {
                match (c == '%').then(|| chars.next()) {
                    None => printed.push(c),
                    Some(Some('%')) => printed.push('%'),
                    Some(Some('s')) => printed.extend(values.next().map(String::as_str)),
                    Some(Some('b')) => printed.extend(values.next().map(|value| unescaped(value))),
                    Some(first) => {
                        let kind = first.into_iter().chain(&mut chars).find(char::is_ascii_alphabetic);
                        printed.push(if matches!(kind, Some('d' | 'i' | 'u' | 'f' | 'x')) { SOME } else { UNKNOWN });
                        values.next();
                    }
                }
            }
            if values.len() == 0 || values.len() == waiting {
                return printed;
            }
        }
        unknown()
    }
}

fn echo(arguments: &[String]) -> String {
    let is_option =
        |word: &&String| word.len() > 1 && word.starts_with('-') && word[1..].chars().all(|c| "neE".contains(c));
    let (options, words) = arguments.split_at(arguments.iter().take_while(is_option).count());
    let (options, text) = (options.concat(), words.join(" "));
    let text = if options.contains('e') { unescaped(&text) } else { text };
    if options.contains('n') { text } else { text + "\n" }
}
