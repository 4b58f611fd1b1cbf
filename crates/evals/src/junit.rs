//! Results as JUnit XML, for CI.

use prusik_messages::{CaseResult, CaseVerdict};

use crate::overall;

/// One test for each case, given as its runs. An inconclusive one is an `error`.
pub fn junit(cases: &[Vec<CaseResult>]) -> String {
    let count = |verdict| cases.iter().filter_map(|runs| overall(runs)).filter(|run| run.verdict == verdict).count();
    let totals = format!(
        "tests=\"{}\" failures=\"{}\" errors=\"{}\"",
        cases.len(),
        count(CaseVerdict::Failed),
        count(CaseVerdict::Inconclusive)
    );
    let tests: String = cases.iter().filter_map(|runs| Some(test(overall(runs)?, runs))).collect();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {totals}>\n  \
         <testsuite name=\"prusik eval\" {totals}>\n{tests}  </testsuite>\n</testsuites>\n"
    )
}

fn test(result: &CaseResult, runs: &[CaseResult]) -> String {
    let seconds = runs.iter().map(|run| run.elapsed_ms).sum::<i64>() as f64 / 1000.0;
    let start = format!("    <testcase classname=\"evals\" name=\"{}\" time=\"{seconds:.3}\"", escaped(&result.case));
    let element = match result.verdict {
        CaseVerdict::Passed => return format!("{start}/>\n"),
        CaseVerdict::Failed => "failure",
        CaseVerdict::Inconclusive => "error",
    };
    let passed = runs.iter().filter(|run| run.verdict == CaseVerdict::Passed).count();
    let old = result.old_reply.as_ref().map(|old| format!("Old reply: {old}\n")).unwrap_or_default();
    let detail = format!("{old}New reply: {}\nRuns passed: {passed} of {}", result.new_reply, runs.len());
    let message = escaped(&result.reasons.join("; "));
    format!("{start}>\n      <{element} message=\"{message}\">{}</{element}>\n    </testcase>\n", escaped(&detail))
}

fn escaped(text: &str) -> String {
    let escape = |character: char| match character {
        '&' | '<' | '>' | '"' => format!("&#{};", u32::from(character)),
        '\n' | '\t' => character.into(),
        // XML 1.0 has no way to write these.
        '\0'..='\u{1f}' | '\u{fffe}' | '\u{ffff}' => char::REPLACEMENT_CHARACTER.into(),
        _ => character.into(),
    };
    text.chars().map(escape).collect()
}
