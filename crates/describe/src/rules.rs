//! A rule's verdict in words.

use prusik_rules::{Finding, Otherwise, Verdict};

use crate::ruling::{Ruling, Safeguard};

/// What became of the call, as far as this rule goes.
pub fn fate(verdict: &Verdict) -> &'static str {
    match (verdict.result, verdict.otherwise) {
        (Finding::Passed, _) => "holds",
        (Finding::Waived, _) => "is broken, and staff approved",
        (Finding::Error, Otherwise::Watch) => "could not be evaluated, and only watches",
        (Finding::Error, _) => "could not be evaluated, so the call is refused",
        (Finding::Broken, Otherwise::Watch) => "is broken, and only watches",
        (Finding::Broken, Otherwise::Staff) => "is broken, so staff must approve",
        (Finding::Broken, Otherwise::Refuse) => "is broken, so the call is refused",
        (Finding::Broken, Otherwise::Handoff) => "is broken, so a person is called",
    }
}

/// The expression, each value that it read, and its error if it had one.
pub fn grounds(verdict: &Verdict) -> Vec<String> {
    let require = verdict.require.split_whitespace().collect::<Vec<_>>().join(" ");
    let values = verdict
        .values
        .iter()
        .map(|read| format!("{} = {}", if read.name == "sum" { "sum(…)" } else { &read.name }, read.value));
    [require].into_iter().chain(values).chain(verdict.error.iter().map(|error| format!("error: {error}"))).collect()
}

pub fn in_full(verdict: &Verdict) -> String {
    format!("{} {}\n  {}", verdict.rule, fate(verdict), grounds(verdict).join("\n  "))
}

pub fn ruling(tool: &str, verdict: &Verdict) -> Ruling {
    let place = format!("rules.{} in tools/{tool}.yml", verdict.rule);
    let remedy = match verdict.result {
        Finding::Error => format!("If the call's arguments are right, fix the backend or {place}."),
        _ => format!("Edit {place}, and try it on the past with `prusik rules --against .`"),
    };
    let reason = format!("The rule {} of {tool} {}.", verdict.rule, fate(verdict));
    let ruling = Ruling::new(Safeguard::Rule, &verdict.rule, reason, remedy).on(&grounds(verdict).join("\n"));
    Ruling { acted: verdict.stops(), ..ruling }
}
