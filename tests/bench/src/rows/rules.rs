//! Judging a call, and trying rules on stored conversations.
//!
//! `rules`: the median time to judge five recipes on one call, through the library. Then the whole command
//! `prusik rules --against`, with two rules, on 2,000 stored conversations that have ten calls each.

use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use prusik_rules::{Expression, Facts, Finding, Otherwise, PastCall, Rule, Visitor};
use serde_json::{Value, json};

use super::median;
use crate::report::Row;
use crate::visitors::CONVERSATION_TURNS;
use crate::{Bench, engine, store};

/// Those of the manual.
const RECIPES: [&str; 5] = [
    "order.refunded + args.amount <= order.total",
    "returned('list_slots', args.slot)",
    "timestamp(order.starts) - now >= duration('24h')",
    "sum(calls.refund_order.map(c, c.args.amount)) + args.amount <= 30",
    "said(args.address)",
];
/// Goes after the rule with which the tool's file ends.
const TRIED: &str = "  few: {require: size(calls.order_status) < 9}\n";

pub fn judging(bench: &Bench) -> Result<Row> {
    let rule = |text: &str| {
        let require = Expression::parse(text).map_err(|mistake| anyhow!("{mistake:?}"))?;
        Ok(Rule { name: "recipe".into(), require, message: None, otherwise: Otherwise::Refuse })
    };
    let rules = RECIPES.into_iter().map(rule).collect::<Result<Vec<_>>>()?;
    let args = json!({"order": "A100", "amount": 9.9, "slot": "2027-01-08T15:00", "address": "4 Quay Lane, Cork"});
    let order = json!({"total": 100, "refunded": 19.9, "starts": "2027-01-08T15:00:00Z"});
    let call = |tool: &str, args: Value, data: Value| PastCall {
        tool: tool.into(),
        args: args.to_string().into(),
        data: data.to_string().into(),
        at: 0,
    };
    let slots = Vec::from_iter((10..18).map(|hour| format!("2027-01-08T{hour}:00")));
    let calls = [
        call("list_slots", json!({}), json!({"slots": slots})),
        call("refund_order", json!({"amount": 19.9}), json!({"id": "r1"})),
    ];
    let said = [
        "Hello, my teapot arrived with a cracked lid.",
        "It is order A100.",
        "Please collect it from 4 Quay Lane, Cork.",
    ];
    let (runs, mut times) = (bench.scaled(20_000), Vec::new());
    for _ in 0..runs {
        let began = Instant::now();
        let facts = Facts {
            args: black_box(&args),
            given: vec![("order", Ok(&order))],
            calls: &calls,
            unsettled: Vec::new(),
            visitor: Visitor::default(),
            said: said.into(),
            now: 1_798_594_200_000,
            zone: &jiff::tz::TimeZone::UTC,
        };
        let verdicts = Vec::from_iter(rules.iter().map(|rule| rule.judge(&facts, false).verdict));
        times.push(began.elapsed().as_secs_f64() * 1e6);
        ensure!(
            verdicts.iter().all(|verdict| verdict.result == Finding::Passed),
            "a sound call was stopped: {verdicts:?}"
        );
    }
    let (us, size) = (median(&times), format!("{runs} times"));
    Ok(Row {
        measure: "Judging five rules",
        size,
        figure: format!("{us:.1} µs"),
        target: "Under 50 µs",
        margin: Some(50.0 / us),
        ..Row::default()
    })
}

pub async fn backtest(bench: &Bench, folder: &Path) -> Result<Row> {
    let count = bench.scaled(2_000);
    let store = store::fill(bench, folder, count).await?;
    std::fs::create_dir_all(folder.join("tried/tools"))?;
    for path in ["prusik.yml", "tools/open_ticket.yml", "tools/search_help.yml", "tools/order_status.yml"] {
        let rules = if path.contains("order_status") { TRIED } else { "" };
        std::fs::write(folder.join("tried").join(path), std::fs::read_to_string(bench.workspace.join(path))? + rules)?;
    }
    // A running engine has its views already.
    engine::command(bench, folder, &["tools"])?.output()?;
    let began = Instant::now();
    let output = engine::command(bench, folder, &["rules", "--against", "tried", "--json"])?.output()?;
    let rate = store.events as f64 / began.elapsed().as_secs_f64();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let few = report["rules"].as_array().into_iter().flatten().find(|tried| tried["rule"] == "few");
    let (few, all) = (few.unwrap_or(&Value::Null), (count + 1) * CONVERSATION_TURNS);
    ensure!(
        few["stopped"] == count + 1 && few["passed"] == all - count - 1,
        "the backtest said {:.2000}",
        report.to_string()
    );
    let (size, figure) = (format!("{} events", store.events), format!("{rate:.0} events a second"));
    Ok(Row {
        measure: "A backtest: the command",
        size,
        figure,
        target: "100,000 a second",
        margin: Some(rate / 100_000.0),
        ..Row::default()
    })
}
