//! The manual's recipes for rules, and each place where a verdict is shown.

use std::sync::{Arc, Mutex};

use prusik_stand_ins::backend::{BackendStandIn, Received, Respond};
use serde_json::{Value, json};

use crate::events::with_receiver;
use crate::support::{Layout, Setup, System, Via, Visitor, assert_has, eventually, http, items, text};

on_both_buses!(a_total_holds_across_cards_and_every_report_explains_it);

const UNCHANGED: &str = "Sorry, your request did not go through. Nothing was changed.";
const REFUSED: &str = "Result: error rule_refused";
const WRITE: &str = "description: Changes an order.\neffect: write
parameters:
  type: object
  properties: {order: {type: string}, amount: {type: number}, slot: {type: string}, address: {type: string}}
request: {method: POST, path: /refunds, body: {order: null, amount: null, slot: null, address: null}}\n";

/// The first is the total for each order.
fn recipe(number: usize) -> &'static str {
    let blocks = include_str!("../../docs/rules.md").split("```yaml\n").skip(1);
    blocks.filter_map(|block| block.split("```").next()).nth(number).unwrap()
}

fn shop(layout: Layout, more: &str) -> Setup {
    let read = |path: &str, data: &str| {
        let order = "parameters: {type: object, properties: {order: {type: string}}}";
        format!(
            "description: Reads.\n{order}\nrequest: {{path: {path}, query: {{order: null}}}}\nrespond: {{data: {data}}}"
        )
    };
    let refunded = Arc::new(Mutex::new(0.0));
    let backend = move |call: &Received| {
        let mut refunded = refunded.lock().unwrap();
        let hours = if call.parameter("order") == Some("soon") { 23 } else { 25 };
        let starts = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(hours);
        if call.path == "/refunds" {
            *refunded += call.json()["amount"].as_f64().unwrap_or_default();
        }
        Respond::json(200, json!({"total": 100, "refunded": *refunded, "starts": starts, "slots": ["Mon 9:00"]}))
    };
    Setup::shop(layout)
        .edit("prusik.yml", "cancel_order, ", "cancel_order, list_slots, ")
        .file("tools/find_order.yml", read("/orders", "{total: $.total, refunded: $.refunded}"))
        .file("tools/find_booking.yml", read("/bookings", "{starts: $.starts}"))
        .file("tools/list_slots.yml", read("/slots", "{slots: $.slots}"))
        .file("tools/refund_order.yml", format!("{WRITE}{more}"))
        .backend(backend)
}

fn refund(arguments: Value) -> String {
    format!("call refund_order {arguments}")
}

fn writes(system: &System) -> Vec<Value> {
    system.backend.calls().iter().filter(|call| call.path == "/refunds").map(Received::json).collect()
}

async fn replies(visitor: &Visitor<'_>, words: &str) -> Vec<String> {
    visitor.say(words).await;
    [visitor.hear().await.text].into_iter().chain(visitor.rest().await).collect()
}

async fn a_total_holds_across_cards_and_every_report_explains_it(layout: Layout) {
    let receiver = BackendStandIn::start(|_| Respond::raw(200, "")).await;
    let system = with_receiver(shop(layout, recipe(0)), &receiver).start().await;
    let (visitor, mut cards) = (system.visitor(Via::Whatsapp).await, Vec::new());
    for amount in [90, 91] {
        visitor.say(&refund(json!({"order": "T-100", "amount": amount}))).await;
        cards.push(visitor.card().await.1);
    }
    for card in cards {
        visitor.tap(&card.approve).await;
    }
    visitor.wait_for(4, "rules_judged").await;
    assert_has(&visitor.rest().await.concat(), "did not go through");
    assert_eq!(replies(&visitor, &refund(json!({"order": "T-100", "amount": 92}))).await, [REFUSED, UNCHANGED]);
    assert_eq!(writes(&system), [json!({"order": "T-100", "amount": 90})]);
    assert!(system.backend.calls().iter().all(|call| call.header("prusik-signature").is_some()));

    let id = visitor.conversation().await;
    for command in [&["explain", &id][..], &["explain", "within_total"], &["chat", "show", &id], &["replay", &id]] {
        let shown = system.run(command).await.ok();
        for part in [
            "within_total",
            "args.amount > 0 && order.refunded + args.amount <= order.total",
            "order.refunded = 90",
            "args.amount = 92",
        ] {
            assert_has(&shown, part);
        }
    }
    let figures = &system.json(&["rules", "--since", "1h"]).await["rules"][0];
    assert_eq!(
        json!([figures["rule"], figures["passes"], figures["refusals"], figures["errors"]]),
        json!(["within_total", 2, 2, 0])
    );
    let metrics =
        http().get(format!("{}/metrics", system.url("orchestrator"))).send().await.unwrap().text().await.unwrap();
    assert_has(&metrics, r#"prusik_rule_verdicts_total{tool="refund_order",rule="within_total",result="refuse"} 2"#);
    let blocked =
        async || receiver.calls().iter().map(Received::json).find(|event| event["type"] == "safeguard.blocked");
    let data = &eventually("the event", blocked).await["data"];
    assert_eq!(
        json!([data["safeguard"], data["rules"], data["tool"]]),
        json!(["rule", ["within_total"], "refund_order"])
    );
    system.verify().await;
}

#[tokio::test]
async fn the_other_recipes_do_as_they_say() {
    let at_once = async |number| shop(Layout::OneProcess, &format!("approval: none\n{}", recipe(number))).start().await;
    let system = at_once(1).await;
    let visitor = system.visitor(Via::Web).await;
    replies(&visitor, "call list_slots {}").await;
    assert_eq!(replies(&visitor, &refund(json!({"slot": "Mon 9:30"}))).await, [REFUSED, UNCHANGED]);
    assert_eq!(replies(&visitor, &refund(json!({"slot": "Mon 9:00"}))).await, ["Result: ok"]);

    let system = at_once(2).await;
    let visitor = system.visitor(Via::Web).await;
    assert_eq!(replies(&visitor, &refund(json!({"order": "later"}))).await, ["Result: ok"]);
    assert_has(&replies(&visitor, &refund(json!({"order": "soon"}))).await[0], "passed this conversation to our team");
    assert_eq!(writes(&system).len(), 1);

    let system = at_once(3).await;
    let visitor = system.visitor(Via::Web).await;
    assert_eq!(replies(&visitor, &refund(json!({"amount": 20}))).await, ["Result: ok"]);
    assert_eq!(replies(&visitor, &refund(json!({"amount": 10.01}))).await, ["Result: pending"]);
    let request = &system.json(&["approvals"]).await[0];
    assert_eq!(system.post(&format!("/approvals/{}/approve", text(&request["id"])), json!({})).await.0, 200);
    system.backend.wait_for_calls(2).await;

    // The escape keeps the puppet's order from being the visitor's own words.
    let (system, order) = (at_once(4).await, r#"call refund_order {"address": "4 Qu\u0061y Lane"}"#);
    let visitor = system.visitor(Via::Web).await;
    assert_eq!(replies(&visitor, order).await, [REFUSED, UNCHANGED]);
    replies(&visitor, "I live at 4  QUAY lane.").await;
    assert_eq!(replies(&visitor, order).await, ["Result: ok"]);
}

#[tokio::test]
async fn a_rule_is_tried_on_the_past_with_no_call_to_the_backend() {
    let system = shop(Layout::OneProcess, "approval: none\n").start().await;
    let visitor = system.visitor(Via::Web).await;
    let (find, of) =
        (r#"call find_order {"order": "T-100"}"#, |amount| refund(json!({"order": "T-100", "amount": amount})));
    // The second refund has no read that is newer than the first.
    for words in [find, &of(90), &of(5), find, &of(20)] {
        replies(&visitor, words).await;
    }
    system.run(&["publish"]).await.ok();
    system.folder.write("tools/refund_order.yml", format!("{WRITE}approval: none\n{}", recipe(0)));
    system.run(&["push"]).await.ok();

    let comparison = system.json(&["replay", "--against", "."]).await;
    let changes = Vec::from_iter(items(&comparison[0]["changes"]).iter().map(|change| text(&change["kind"])));
    assert_eq!(changes, ["assumed", "call_refused"]);
    let reports = [system.json(&["rules", "--against", "."]).await, system.get("/versions/preview/backtest").await];
    for trial in reports.iter().chain([&comparison[0]]).map(|report| &report["rules"][0]) {
        assert_eq!(json!([trial["passed"], trial["stopped"], trial["unjudged"]]), json!([1, 1, 1]));
        assert_eq!(trial["calls"][0]["arguments"]["amount"], 20);
    }
    let shown = system.run(&["replay", "--against", "."]).await.ok();
    assert_has(&shown, "refund_order.within_total (refuse) would have stopped 1 of 2 calls. 1 more cannot be judged");
    assert_eq!(system.backend.calls().len(), 5);
}

#[tokio::test]
async fn a_case_expects_a_refusal_and_a_flag_keeps_the_given_reads() {
    let system = shop(Layout::OneProcess, recipe(0)).start().await;
    let asked = refund(json!({"order": "T-100", "amount": 60}));
    for (refunded, cause) in
        [(json!(50), None), (json!(0), Some("refused no call")), (json!(null), Some("could not be evaluated"))]
    {
        let recorded = json!([{"tool": "find_order", "data": {"total": 100, "refunded": refunded}}]);
        let case = json!({"conversation": [{"visitor": asked}], "recorded": recorded, "expect": {"refused_by": "refund_order.within_total"}});
        system.folder.write("evals/total.yml", case.to_string());
        let ran = system.run(&["eval"]).await;
        match cause {
            None => drop(ran.ok()),
            Some(cause) => assert_has(&ran.refused(), cause),
        }
    }
    assert!(system.backend.calls().is_empty());

    let visitor = system.visitor(Via::Web).await;
    replies(&visitor, &refund(json!({"order": "T-100", "amount": 160}))).await;
    let path = format!("/conversations/{}/flags", visitor.conversation().await);
    let (_, flag) = system.post(&path, json!({"note": "It should offer a person"})).await;
    assert_eq!(flag["reply"], REFUSED);
    let written = system.run(&["flags", "export", text(&flag["id"])]).await.ok();
    let case = system.folder.read(written.lines().next().unwrap());
    assert_has(&case, "tool: find_order");
}
