//! The builtins that change the shell itself: its folder, its variables and where it goes next.

use crate::judge::Judge;
use crate::options::Options;
use crate::state::{Leaving, State, Status};
use crate::value::{EACH, SOME, STAR, UNKNOWN, is_exact, unknown};
use crate::{OUTPUT, WORK};

pub(crate) const DECLARING: [&str; 5] = ["export", "declare", "typeset", "local", "readonly"];
/// No variable can have this name.
const FOLDER_STACK: &str = "folder stack";

impl Judge {
    /// `None` if `words` name none of them.
    pub(crate) fn builtin(&mut self, words: &[String], state: &State) -> Option<Vec<State>> {
        let (name, arguments) = words.split_first()?;
        let options = Options::leading(arguments, "");
        let mut state = state.clone();
        match name.as_str() {
            "cd" | "pushd" | "popd" => return Some(self.change_folder(name, &options, state)),
            "command" | "builtin" if !options.has("v V") => return Some(self.run(&options.rest(0), state)),
            "eval" => return Some(self.code(&options.operands.join(" "), state)),
            "source" | "." => return Some(self.source(&options.rest(0), state)),
            "trap" => self.traps.extend(options.operands.first().map(|code| code.to_string())),
            "alias" => {
                for (name, code) in arguments.iter().filter_map(|argument| argument.split_once('=')) {
                    self.script(code, state.clone());
                    state = self.script(&format!("{name}() {{ {code} \"$@\"\n}}"), state.clone()).pop()?;
                }
            }
            "exit" => state.leaving = Some(Leaving::Shell),
            "return" if state.locals.contains("@") => state.leaving = Some(Leaving::Function),
            "break" | "continue" if self.looping => state.leaving = Some(Leaving::Loop),
            "set" => set(arguments, &mut state),
            "shift" => {
                let count = arguments.first().map_or(Ok(1), |count| count.parse());
                let all = state.variables.entry("@".into()).or_default();
                match count {
                    Ok(count) if count <= all.len() && all.iter().all(|value| is_exact(value)) => {
                        drop(all.drain(..count))
                    }
                    _ => *all = vec![unknown()],
                }
            }
            "unset" => {
                for name in &options.operands {
                    state.functions.remove(*name);
                    state.variables.insert(name.to_string(), Vec::new());
                }
                if options.operands.contains(&"IFS") {
                    state.set("IFS", " \t\n".into());
                }
            }
            "read" | "mapfile" | "readarray" | "getopts" => self.read(name, arguments, &mut state),
            "let" => self.arithmetic(&arguments.join(" "), &mut state),
            "printf" if options.has("v") => {
                let options = Options::leading(arguments, "v");
                let text = self.printf(&options.rest(0));
                store(options.value("v")?, text, &mut state);
            }
            name if DECLARING.contains(&name) => declare(name, &options, &mut state),
            "true" | ":" | "false" => {}
            _ => return None,
        }
        Some(vec![state])
    }

    fn change_folder(&mut self, name: &str, options: &Options, state: State) -> Vec<State> {
        let mut moved = State { status: Status::Succeeded, ..state.clone() };
        let stack = moved.variables.entry(FOLDER_STACK.into()).or_default();
        let target = match (name, options.operands.first().copied()) {
            ("popd", None) => stack.pop(),
            ("cd", None) => state.variable("HOME"),
            ("cd", Some("-")) => state.variable("OLDPWD"),
            ("cd", Some(path)) => Some(path.into()),
            ("pushd", Some(path)) if !path.starts_with('+') && !options.has("n") => {
                stack.push(state.folder.clone());
                Some(path.into())
            }
            _ => None,
        };
        let searched = |path: &String| state.variable("CDPATH").is_some() && !path.starts_with(['/', '.']);
        let target = target.filter(|path| !searched(path)).unwrap_or_else(unknown);
        // A wildcard here is one folder, not all of them.
        moved.folder = self.resolve(&target, &state, true).replace([STAR, EACH], &SOME.to_string());
        moved.stranded &= !target.starts_with('/');
        moved.set("OLDPWD", state.folder.clone());
        moved.set("PWD", moved.folder.clone());
        let above = state.folder.strip_prefix(&moved.folder).is_some_and(|rest| rest.starts_with('/'));
        if above || ["/", "/tmp", WORK, OUTPUT].contains(&moved.folder.as_str()) {
            return vec![moved];
        }
        vec![moved, State { status: Status::Failed, stranded: true, ..state }]
    }

    fn read(&mut self, name: &str, arguments: &[String], state: &mut State) {
        let options = Options::anywhere(arguments, "a d i n N p u");
        let line = state.input.trim().to_owned();
        // One line with a wildcard stands for a listing, of which each round of a loop reads one name.
        let whole =
            name == "read" && options.operands.len() < 2 && !options.has("a d n N u") && !line.contains(['\n', '\\']);
        let value = if whole { line.replace(STAR, &EACH.to_string()) } else { unknown() };
        self.choosing &= !whole;
        for name in options.operands.iter().copied().chain(options.value("a")).chain(["REPLY", "MAPFILE", "OPTARG"]) {
            store(name, value.clone(), state);
        }
    }
}

fn store(name: &str, value: String, state: &mut State) {
    state.aliased |= name.contains(UNKNOWN);
    match name.split_once(['[', '+']) {
        Some((name, _)) => state.set(name, unknown()),
        None => state.set(name, value),
    }
}

fn declare(builtin: &str, options: &Options, state: &mut State) {
    state.aliased |= builtin != "export" && options.has("n l u");
    for operand in &options.operands {
        let name = operand.split_once('=').map_or(*operand, |(name, value)| {
            store(name, value.into(), state);
            name
        });
        state.aliased |= name.contains(UNKNOWN);
        if builtin == "export" || options.has("x") {
            state.exported.insert(name.into());
        }
        if !matches!(builtin, "export" | "readonly") && !options.has("g") {
            state.locals.insert(name.into());
        }
    }
}

fn set(arguments: &[String], state: &mut State) {
    let mut rest = arguments.iter();
    while let Some(argument) = rest.next() {
        if argument == "--" || !argument.starts_with(['-', '+']) {
            let values = [argument].into_iter().filter(|first| *first != "--").chain(rest);
            state.variables.insert("@".into(), values.cloned().collect());
            return;
        }
        let named = argument.ends_with('o').then(|| rest.next()).flatten();
        if argument.contains('e') || named.is_some_and(|name| name == "errexit") {
            state.exit_on_error = argument.starts_with('-');
        }
    }
}
