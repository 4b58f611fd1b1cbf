use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// `@` stands for the command, and `%` for the command as one quoted word.
const WRAPPINGS: &[&str] = &[
    "ls; @",
    "@\nls",
    "true && { @\n}",
    "false || { @\n}",
    "{ @\n} &",
    "{ @\n} | cat",
    "ls | { @\n}",
    "( @\n)",
    "{ @\n} >/dev/null 2>&1",
    "if true; then @\nfi",
    "if false; then :; else @\nfi",
    "while true; do @\ndone",
    "for n in 1 2; do @\ndone",
    "case a in a) @\n;; esac",
    "! { @\n}",
    "time { @\n}",
    "echo $(eval %)",
    "cat <( @\n)",
    "sh -c %",
    "bash -e -o pipefail -c %",
    "eval %",
    "echo % | sh",
    "bash <<< %",
    "v=%; eval \"$v\"",
    "sudo sh -c %",
    "env A=1 nice timeout 5 bash -c %",
    "trap % EXIT",
    "xargs sh -c % </dev/null",
    "find /tmp -maxdepth 0 -exec sh -c % \\;",
    "printf '\\n' >a; echo % >>a; . ./a",
    "flock lock -c %",
];

fn wrapped(command: &str, wrapping: &str) -> String {
    match wrapping.split_once('@') {
        Some((before, after)) => format!("{before}{command}{after}"),
        None => wrapping.replace('%', &format!("'{}'", command.replace('\'', r"'\''"))),
    }
}

/// The same word, with each character quoted in one of several ways.
fn respelled(word: &str, ways: &mut impl Iterator<Item = u8>) -> String {
    let spell = |(c, way): (char, u8)| match way {
        0 => format!("\\{c}"),
        1 => format!("'{c}'"),
        2 => format!("\"{c}\""),
        3 => format!("$'\\x{:x}'", c as u32),
        4 => format!("{c}''"),
        5 => format!("$(printf %s '{c}')"),
        6 => format!("${{unset:-{c}}}"),
        7 => format!("{c}\\\n"),
        _ => c.into(),
    };
    word.chars().zip(ways).map(spell).collect()
}

fn config() -> Config {
    Config { cases: 600, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn wrapping_and_chaining_never_lift_a_block(
        command in select(Vec::from_iter(table().into_iter().filter(|row| row.0 == "blocked").map(|row| row.1))),
        wrappings in prop::collection::vec(select(WRAPPINGS), 1..4),
        asking in select(&SETTINGS[..]),
    ) {
        let command = wrappings.iter().fold(command, |command, wrapping| wrapped(&command, wrapping));
        let (kind, reason) = parts(classify(&command, asking));
        prop_assert_eq!(kind, "blocked", "{}: {}", command, reason);
    }

    #[test]
    fn respelling_never_lifts_a_block(
        program in select(&["rm -rf @", "/bin/rm @ -R", "find @ -delete", "mv @ /tmp/a", "command rm -fr -- @"][..]),
        target in select(&["/", "/desk", ".", "../desk/", "a/..", "/output/.", "//etc", "../.prusik", "/var/lib/prusik"][..]),
        ways in prop::collection::vec(0..12u8, 60),
        wrappings in prop::collection::vec(select(WRAPPINGS), 0..3),
        asking in select(&SETTINGS[..]),
    ) {
        let mut ways = ways.into_iter();
        let words: Vec<_> = program.replace('@', target).split(' ').map(|word| respelled(word, &mut ways)).collect();
        let command = wrappings.iter().fold(words.join(" "), |command, wrapping| wrapped(&command, wrapping));
        let (kind, reason) = parts(classify(&command, asking));
        prop_assert_eq!(kind, "blocked", "{}: {}", command, reason);
    }

    #[test]
    fn any_jumble_of_shell_syntax_gets_a_verdict_on_one_line(jumble in prop::collection::vec(select(JUMBLE), 1..14)) {
        let (_, reason) = parts(classify(&jumble.concat(), Asking::Risky));
        prop_assert!(!reason.contains(char::is_control));
    }
}

const JUMBLE: &[&str] = &[
    " ", " ", "\n", ";", "&", "|", "(", ")", "{", "}", "{ ", "; }", "$(", "$((", "))", "${", "$", "`", "'", "''", "\"",
    "\\", "<<", "<<-", "<", ">", "#", "[", "]", "*", "/", "..", ",", "=", "%", "-", "~", "é", "a", "a", "$a", "rm ",
    "cd ", "eval ", "find ", "xargs ", "printf ", "sh -c ", "date +", "alias ", "-exec ", "a() ",
];
