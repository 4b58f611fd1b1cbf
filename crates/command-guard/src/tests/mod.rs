//! Commands are only judged here, never run.

mod disguises;
mod limits;

use crate::{Asking, Verdict, classify};

const SETTINGS: [Asking; 3] = [Asking::Risky, Asking::Always, Asking::Off];

fn table() -> Vec<(&'static str, String)> {
    let (mut heading, mut rows) = ("", Vec::new());
    for line in include_str!("commands.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        match line {
            "[run]" | "[ask]" | "[blind]" | "[blocked]" | "[refused]" => heading = line.trim_matches(['[', ']']),
            command => rows.push((heading, command.replace('⏎', "\n"))),
        }
    }
    rows
}

fn parts(verdict: Verdict) -> (&'static str, String) {
    match verdict {
        Verdict::Run => ("run", String::new()),
        Verdict::Ask { reason } => ("ask", reason),
        Verdict::Blocked { reason } => ("blocked", reason),
        Verdict::Refused { reason } => ("refused", reason),
    }
}

#[test]
fn the_table_gets_its_verdicts_under_every_setting() {
    let mut wrong = Vec::new();
    for (heading, command) in table() {
        let expected = match heading {
            "run" => ["run", "ask", "run"],
            "ask" => ["ask", "ask", "run"],
            "blind" => ["ask", "ask", "refused"],
            fixed => [fixed; 3],
        };
        let verdicts = SETTINGS.map(|asking| parts(classify(&command, asking)));
        if verdicts.iter().map(|(kind, _)| *kind).ne(expected) {
            wrong.push(format!("[{heading}] {command:?}: {:?}, off: {}", verdicts[0], verdicts[2].0));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn the_table_is_large_and_a_third_of_it_is_ordinary() {
    let table = table();
    let ordinary = table.iter().filter(|(heading, _)| *heading == "run").count();
    assert!(table.len() >= 150 && ordinary * 3 >= table.len(), "{ordinary} of {}", table.len());
}

#[test]
fn a_reason_is_one_short_line_that_names_the_resolved_path() {
    let reason = |command: &str| parts(classify(command, Asking::Risky)).1;
    assert_eq!(reason("cd /tmp && rm -rf ../desk"), "Recursively deletes the whole work folder (/desk).");
    assert_eq!(reason("rm ../master.key"), "Deletes Prusik's own data or settings (/master.key).");
    assert_eq!(reason("cd a; rm -r *"), "Recursively deletes the whole work folder (/desk/*) if an earlier cd fails.");
    assert_eq!(reason("rm '/etc/a\nb'"), "Deletes part of the system (/etc/a b).");
    assert!(reason(&format!("rm /etc/{}", "a".repeat(5000))).len() < 200);
}
