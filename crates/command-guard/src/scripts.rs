//! Code that a command hands to a shell or another interpreter.

use crate::judge::{Concern, Judge};
use crate::options::{Options, is_one_of};
use crate::places::Harm;
use crate::state::State;
use crate::value::{UNKNOWN, base_name, shown, unknown};

const SHELLS: &str = "sh bash rbash dash ash ksh mksh zsh fish csh tcsh";
/// Without the version at the end of their names.
const INTERPRETERS: &str = "python pypy perl ruby node nodejs deno bun php lua tclsh Rscript java make npm";
const AWKS: &str = "awk gawk mawk nawk";
const WIPING_CALLS: &str = "rmtree remove_tree rm_rf rm_r rmSync rmdirSync";
const SHELL_CALLS: &str = "system popen execSync shell_exec";

impl Judge {
    /// Returns what the interpreter prints, or `None` if `name` is not one.
    pub(crate) fn interpreter(&mut self, name: &str, arguments: &[String], state: &State) -> Option<String> {
        if is_one_of(name, SHELLS) {
            return Some(self.shell_program(name, arguments, state));
        }
        let foreign = is_one_of(name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'), INTERPRETERS);
        if is_one_of(name, AWKS) {
            let commands = ["system", "getline", "| \"", "|\""];
            if !arguments.iter().any(|code| code == "-f" || commands.iter().any(|sign| code.contains(sign))) {
                return None;
            }
        } else if !foreign || matches!(arguments, [only] if only == "--version") {
            return None;
        }
        self.unseen(&format!("{name} {}", arguments.join(" ")).trim_end().replace('\n', " "));
        for argument in arguments {
            self.foreign_code(argument, state);
            let written = self.content(argument, state);
            self.foreign_code(&written, state);
        }
        self.foreign_code(&state.input, state);
        Some(unknown())
    }

    /// Follows code in the current shell. An unknown part of it could be any code.
    pub(crate) fn code(&mut self, code: &str, state: State) -> Vec<State> {
        self.note_unknown(code);
        self.script(code, State { aliased: state.aliased || code.contains(UNKNOWN), ..state })
    }

    pub(crate) fn in_new_shell(&mut self, code: &str, arguments: &[String], state: &State) -> String {
        self.note_unknown(code);
        self.shell(code, State { printed: Some(String::new()), ..state.in_new_shell(arguments) })
    }

    pub(crate) fn source(&mut self, words: &[String], mut state: State) -> Vec<State> {
        let Some((path, arguments)) = words.split_first() else { return vec![state] };
        self.unseen(path);
        let code = self.content(path, &state);
        if code.contains(UNKNOWN) {
            state.folder = unknown();
        }
        if !arguments.is_empty() {
            state.variables.insert("@".into(), arguments.to_vec());
        }
        self.code(&code, state)
    }

    /// A file may change unseen between being written and being run, so it is always asked about.
    pub(crate) fn script_file(&mut self, words: &[String], state: &State) {
        let Some(path) = words.first() else { return };
        self.unseen(path);
        let code = self.content(path, state);
        let first_line = code.lines().next().and_then(|line| line.strip_prefix("#!"));
        if first_line.is_none_or(|line| line.split(' ').any(|word| is_one_of(base_name(word), SHELLS))) {
            self.in_new_shell(&code, words, state);
        } else {
            self.foreign_code(&code, state);
        }
    }

    fn shell_program(&mut self, name: &str, arguments: &[String], state: &State) -> String {
        let dashed = |word: &String| word.strip_prefix('+').map_or(word.clone(), |letters| format!("-{letters}"));
        let arguments: Vec<_> = arguments.iter().map(dashed).collect();
        let options = Options::leading(&arguments, "o O rcfile init-file");
        match options.operands.first() {
            _ if options.has("version") => {}
            Some(code) if options.has("c") => return self.in_new_shell(code, &options.rest(1), state),
            Some(path) if *path != "-" && !options.has("s") => self.script_file(&options.rest(0), state),
            _ => {
                let reading = State { input: unknown(), ..state.clone() };
                return self.in_new_shell(&state.input, &[vec![name.into()], options.rest(0)].concat(), &reading);
            }
        }
        unknown()
    }

    fn note_unknown(&mut self, code: &str) {
        if code.contains(UNKNOWN) {
            self.unseen("shell code that is put together on the way");
        }
    }

    /// Other languages are not parsed. This finds only the well-known calls, and their argument if it is one literal.
    fn foreign_code(&mut self, code: &str, state: &State) {
        for call in WIPING_CALLS.split(' ').chain(SHELL_CALLS.split(' ')) {
            let wipes = is_one_of(call, WIPING_CALLS);
            for (at, _) in code.match_indices(call) {
                let after = &code[at + call.len()..];
                if !self.spend(after.len()) || !after.starts_with(['(', ' ']) {
                    continue;
                }
                match (literal(after), wipes) {
                    (Some(path), true) => self.harm(Harm::Wipe, path, state),
                    (Some(script), false) if after.starts_with('(') => drop(self.in_new_shell(script, &[], state)),
                    (None, true) if after.starts_with('(') => {
                        let call = shown(code[at..].lines().next().unwrap_or(call));
                        self.raise(
                            Concern::BlindDelete,
                            format!("Recursively deletes a path that a program works out: {call}."),
                        );
                    }
                    _ => {}
                }
            }
        }
    }
}

fn literal(text: &str) -> Option<&str> {
    let text = text.trim_start_matches(['(', ' ']);
    let quote = text.chars().next().filter(|c| matches!(c, '"' | '\''))?;
    let (inside, after) = text[1..].split_once(quote)?;
    let after = after.trim_start_matches(' ');
    (after.is_empty() || after.starts_with([')', ',', ';', '\n'])).then_some(inside)
}
