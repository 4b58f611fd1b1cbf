use jiff::tz::TimeZone;
use prusik_projections::{Figures, Latency, Overview, PeriodLength, Projection};

use super::*;

fn figures(chat: &Chat, since: Millis) -> Figures {
    let mut figures = Figures::default();
    let summary = Projection::of(&chat.recording.records, false).unwrap().summary();
    figures.add(&summary.facts, summary.marks.active_at, since);
    figures
}

#[test]
fn tools_count_errors_and_refusals_by_key() {
    let mut chat = Chat::web();
    chat.says("Hi").calls("find_order", json!({})).calls("ana@mail.example", json!({}));
    for ms in 1..=20 {
        let result = if ms > 18 { ToolResult::error("timeout", "Slow.") } else { ToolResult::ok(None, None) };
        chat.calls("find_order", json!({"order": "17"})).gets(result, ms * 10);
    }
    let report = json!(figures(&chat, 0).tools().tools);
    assert_eq!([&report[0]["tool"], &report[0]["refusals"]], [&json!("(other)"), &json!({"unknown_tool": 1})]);
    let expected = json!({
        "tool": "find_order", "calls": 20, "errors": {"timeout": 2}, "refusals": {"invalid_arguments": 1},
        "approvals": 0, "latency": {"p50_ms": 100, "p95_ms": 190},
    });
    assert_eq!(report[1], expected);
    assert_eq!(figures(&chat, chat.now).tools().to_string(), "No tool was called.\n");
}

#[test]
fn an_overview_adds_up_a_shift() {
    let overview = figures(&shift(), 0).overview(&TimeZone::UTC);
    let totals = &overview.totals;
    assert_eq!([totals.conversations, totals.visitor_messages, totals.replies, totals.blocks], [1, 4, 3, 2]);
    assert_eq!((totals.tokens.input, totals.reply_latency), (3_000, Some(Latency { p50_ms: 400, p95_ms: 700 })));
    assert_eq!(overview.blocks_by_rule.iter().map(|rule| &*rule.rule).collect::<Vec<_>>(), ["flagged", "link"]);
    assert_eq!(overview.periods[0].tally, *totals);
    assert_eq!(serde_json::from_value::<Overview>(json!(overview)).unwrap(), overview);
    assert_eq!(Figures::default().overview(&TimeZone::UTC).periods, []);
}

#[test]
fn periods_follow_the_zone_and_leave_no_gaps() {
    let (mut chat, zone) = (Chat::web(), TimeZone::get("Asia/Kathmandu").unwrap());
    let messages = |chat: &Chat| {
        let overview = figures(chat, 0).overview(&zone);
        (overview.period, overview.periods.iter().map(|period| period.tally.visitor_messages).collect::<Vec<_>>())
    };
    // At 18:47, 19:02 and 21:02 there.
    chat.says("a").wait(15 * MINUTE).says("b").wait(120 * MINUTE).says("c");
    assert_eq!(messages(&chat), (PeriodLength::Hour, vec![1, 1, 0, 1]));
    chat.wait(51 * 60 * MINUTE).says("d");
    assert_eq!(messages(&chat), (PeriodLength::Day, vec![3, 0, 0, 1]));
}

#[test]
fn a_wait_runs_from_the_first_message_of_a_burst_and_leaves_out_handoffs() {
    let mut chat = Chat::whatsapp();
    chat.staff(StaffAction::Takeover)
        .says("early")
        .wait(MINUTE)
        .staff(StaffAction::Dismiss)
        .staff(StaffAction::Release);
    chat.says("a").writes("overtaken").says("b").writes("both").sends(sent("o1"));
    let totals = figures(&chat, 0).overview(&TimeZone::UTC).totals;
    assert_eq!((totals.replies, totals.reply_latency), (1, Some(Latency { p50_ms: 700, p95_ms: 700 })));
}
