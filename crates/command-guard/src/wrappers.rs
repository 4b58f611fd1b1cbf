//! Programs whose arguments are another command.

use crate::judge::{Concern, Judge};
use crate::options::{Options, is_one_of};
use crate::programs::deletes;
use crate::state::State;
use crate::value::{base_name, shown, unknown};

/// Each with its options that take a value, and the number of operands before the command.
const PLAIN: [(&str, &str, usize); 16] = [
    ("nohup setsid busybox toybox coproc command builtin fakeroot unbuffer valgrind npx", "", 0),
    ("exec", "a", 0),
    ("time", "f format o output", 0),
    ("nice", "n adjustment", 0),
    ("ionice", "c class n classdata", 0),
    ("stdbuf", "i input o output e error", 0),
    ("strace ltrace", "e o s p u E", 0),
    ("prlimit", "p", 0),
    ("setpriv", "reuid regid groups", 0),
    ("unshare nsenter", "w wd S G t target", 0),
    ("sudo doas pkexec", "u user g group h host p prompt C D chdir R r t T U", 0),
    ("timeout", "s signal k kill-after", 1),
    ("taskset chrt setarch", "", 1),
    ("chroot", "userspec groups", 1),
    ("flock", "w timeout E", 1),
    ("watch", "n interval", 0),
];
const PRIVILEGED: &str = "sudo doas pkexec su runuser chroot nsenter unshare setpriv";
/// Their arguments may name a program without running it.
const MENTIONING: &str = "echo printf grep egrep fgrep rg git man help which type command whereis apropos ls tar";

impl Judge {
    /// Returns what the command inside prints, or `None` if `name` is no wrapper.
    pub(crate) fn wrapper(&mut self, name: &str, arguments: &[String], state: &State) -> Option<String> {
        if is_one_of(name, PRIVILEGED) {
            self.raise(Concern::Risky, format!("Runs {name}, which asks for more privileges."));
        }
        match name {
            "env" => return Some(self.env(arguments, state.clone())),
            "xargs" | "parallel" => return Some(self.xargs(arguments, state)),
            "find" => return Some(self.find(arguments, state)),
            "command" if Options::leading(arguments, "").has("v V") => return None,
            "su" | "runuser" | "script" => {
                let options = Options::anywhere(arguments, "c command u user");
                self.program(&options.rest(0), state.clone());
                return Some(self.in_new_shell(options.value("c command")?, &[], state));
            }
            _ => {}
        }
        let Some((_, valued, skipped)) = PLAIN.iter().find(|(names, ..)| is_one_of(name, names)) else {
            self.unfamiliar(name, arguments);
            return None;
        };
        let options = Options::leading(arguments, valued);
        let (mut words, mut state) = (options.rest(*skipped), state.clone());
        if let Some(folder) = options.value("D chdir wd").or(options.value("w").filter(|_| name != "flock")) {
            state.folder = self.resolve(folder, &state, true);
        }
        Some(match (name, words.first().map(String::as_str)) {
            ("watch", _) => self.in_new_shell(&words.join(" "), &[], &state),
            ("flock", Some("-c" | "--command")) => self.in_new_shell(&words[1..].join(" "), &[], &state),
            _ => {
                take_assignments(&mut words, &mut state);
                self.program(&words, state)
            }
        })
    }

    /// `word` with `value` in each `place`, within the allowance.
    pub(crate) fn filled(&mut self, word: &str, place: &str, value: &str) -> String {
        let grows = word.len() + word.matches(place).count() * value.len();
        if self.spend(grows) { word.replace(place, value) } else { unknown() }
    }

    fn env(&mut self, arguments: &[String], mut state: State) -> String {
        let options = Options::leading(arguments, "u unset C chdir S split-string a argv0");
        if let Some(folder) = options.value("C chdir") {
            state.folder = self.resolve(folder, &state, true);
        }
        let mut words = options.rest(0);
        let emptied = words.first().is_some_and(|first| first == "-").then(|| words.remove(0)).is_some();
        if emptied || options.has("i ignore-environment u unset") {
            state.exported.clear();
        }
        if let Some(line) = options.value("S split-string") {
            return self.in_new_shell(&format!("env {line} \"$@\""), &[vec!["env".into()], words].concat(), &state);
        }
        take_assignments(&mut words, &mut state);
        if words.is_empty() { unknown() } else { self.program(&words, state) }
    }

    fn xargs(&mut self, arguments: &[String], state: &State) -> String {
        let valued = "a arg-file d delimiter E I L n max-args P max-procs s max-chars j jobs";
        let options = Options::leading(arguments, valued);
        let mut command = options.rest(0);
        let input = match (command.iter().position(|word| word == ":::"), options.value("a arg-file")) {
            (Some(at), _) => command.split_off(at)[1..].join("\n"),
            (None, Some(file)) => self.content(file, state),
            (None, None) => state.input.clone(),
        };
        let input = input.replace(options.value("d delimiter").unwrap_or("\n"), "\n").replace(['"', '\'', '\\'], "");
        let state = State { input: String::new(), ..state.clone() };
        let implied = options.has("i replace") || command.iter().any(|word| word == "{}");
        let Some(place) = options.value("I replace").or(implied.then_some("{}")) else {
            if command.is_empty() {
                return input;
            }
            command.extend(input.split_whitespace().map(String::from));
            return self.program(&command, state);
        };
        for line in input.lines() {
            let words: Vec<_> = command.iter().map(|word| self.filled(word, place, line.trim())).collect();
            self.program(&words, state.clone());
            if self.is_settled() {
                break;
            }
        }
        unknown()
    }

    /// No list of wrappers is complete, so `rm -r` among any program's arguments is suspect.
    fn unfamiliar(&mut self, name: &str, arguments: &[String]) {
        let Some(at) = arguments.iter().position(|word| base_name(word) == "rm") else { return };
        if !is_one_of(name, MENTIONING)
            && !deletes(name)
            && Options::anywhere(&arguments[at..], "").has("r R recursive")
        {
            let reason = format!("Hands {} to {}, which may run it.", shown(&arguments[at..].join(" ")), shown(name));
            self.raise(Concern::BlindDelete, reason);
        }
    }
}

fn take_assignments(words: &mut Vec<String>, state: &mut State) {
    let count = words.iter().take_while(|word| word.contains('=')).count();
    for word in words.drain(..count) {
        if let Some((name, value)) = word.split_once('=') {
            state.set(name, value.into());
            state.exported.insert(name.into());
        }
    }
}
