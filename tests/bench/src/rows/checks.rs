//! The reply checks, called as a library.
//!
//! `checks`: the median call, on the turn's reply and on a draft 100 times as long.

use std::hint::black_box;
use std::time::Instant;

use anyhow::{Result, ensure};
use prusik_checks::{Length, Markup, Rules, Surface, Verdict, check};

use super::median;
use crate::Bench;
use crate::report::Row;
use crate::stand_ins::REPLY;

const LONGER: usize = 100;

pub fn reply_checks(bench: &Bench) -> Result<Vec<Row>> {
    let (runs, long) = (bench.scaled(20_000), [REPLY; LONGER].join("\n\n"));
    let (short_us, long_us) = (microseconds(REPLY, runs)?, microseconds(&long, runs.div_ceil(LONGER))?);
    let growth = (long_us / long.len() as f64) / (short_us / REPLY.len() as f64);
    let short = Row {
        measure: "Reply checks",
        size: format!("{} characters, {runs} times", REPLY.len()),
        figure: format!("{short_us:.1} µs"),
        target: "Under 20 µs",
        margin: Some(20.0 / short_us),
        ..Row::default()
    };
    let linear = Row {
        measure: "Reply checks on a long draft",
        size: format!("{} characters", long.len()),
        figure: format!("{growth:.2} times the cost per character ({long_us:.0} µs)"),
        target: "Linear: within 2 times",
        margin: Some(2.0 / growth),
        ..Row::default()
    };
    Ok(vec![short, linear])
}

fn microseconds(draft: &str, runs: usize) -> Result<f64> {
    let allowed_urls = vec!["https://shop.example/help".into()];
    let rules = Rules {
        surface: Surface {
            markup: Markup::SingleMarks,
            text_max: Some(Length::Utf16Units(4096)),
            ..Surface::default()
        },
        tools: Vec::new(),
        allowed_urls,
        exact_texts: Vec::new(),
        details: Some(Vec::new()),
        amounts: Some(Vec::new()),
        file_names: Vec::new(),
    };
    let mut times = Vec::with_capacity(runs);
    for _ in 0..runs {
        let began = Instant::now();
        let verdict = check(black_box(draft), &rules);
        times.push(began.elapsed().as_secs_f64() * 1e6);
        ensure!(matches!(verdict, Verdict::Passed { .. }), "a sound draft was refused: {verdict:?}");
    }
    Ok(median(&times))
}
