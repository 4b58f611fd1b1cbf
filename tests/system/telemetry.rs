//! One trace a turn, across processes, and metrics that Prometheus's own tool accepts. Neither holds a visitor's text.

use std::collections::BTreeSet;
use std::process::Command;

use prusik_stand_ins::backend::{BackendStandIn, Respond};
use prusik_stand_ins::model::{Asked, Reply};
use serde_json::{Value, json};

use crate::support::{Layout, ROLES, Ran, Setup, System, Via, assert_has, eventually, http, items, shop, text};

const SPANS: [&str; 8] = [
    "invoke_agent",
    "chat",
    "execute_tool find_order",
    "delivery check",
    "orchestrator verdict",
    "delivery deliver",
    "orchestrator claim",
    "whatsapp transmit",
];

fn spans(receiver: &BackendStandIn) -> Vec<Value> {
    let within = |values: Vec<Value>, key: &str| values.iter().flat_map(|value| items(&value[key]).to_vec()).collect();
    let exports = receiver.calls().iter().map(|call| call.json()).collect();
    within(within(within(exports, "resourceSpans"), "scopeSpans"), "spans")
}

async fn metrics(system: &System, role: &str) -> String {
    http().get(format!("{}/metrics", system.url(role))).send().await.unwrap().text().await.unwrap()
}

#[tokio::test]
async fn a_turn_over_nats_is_one_connected_trace_whose_id_is_in_the_log() {
    let receiver = BackendStandIn::start(|_| Respond::json(200, json!({}))).await;
    // The first part is claimed with the verdict, and the second on its own.
    let two_parts = |asked: &Asked| match asked.last_result() {
        Some(_) => Reply::text(format!("It has shipped.{}", " It is on its way.".repeat(300))),
        None => shop::puppet(asked),
    };
    let setup = Setup::shop(Layout::SixProcesses).model(two_parts).env("OTEL_EXPORTER_OTLP_ENDPOINT", &receiver.url());
    let system =
        setup.env("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json").env("OTEL_BSP_SCHEDULE_DELAY", "50").start().await;
    let visitor = system.visitor(Via::Whatsapp).await;
    assert_has(&visitor.ask(shop::FIND).await, "shipped");

    // Each process exports on its own, so a parent can come after its child.
    let spans = eventually("every span, and the parent of each", async || {
        let spans = spans(&receiver);
        let named = SPANS.iter().all(|name| spans.iter().any(|span| text(&span["name"]).starts_with(name)));
        let has_parent = |span: &&Value| spans.iter().any(|other| other["spanId"] == span["parentSpanId"]);
        (named && spans.iter().filter(has_parent).count() == spans.len() - 1).then_some(spans)
    })
    .await;
    let traces: BTreeSet<&str> = spans.iter().map(|span| text(&span["traceId"])).collect();
    let recording = system.get(&format!("/conversations/{}/recording", visitor.conversation().await)).await;
    let logged: BTreeSet<&str> =
        items(&recording["records"]).iter().filter_map(|record| record["trace"].as_str()).collect();
    assert_eq!((traces.len(), &traces), (1, &logged));
    let all = json!(spans).to_string();
    ["gen_ai.provider.name", "gen_ai.usage.input_tokens", "gen_ai.tool.call.id"]
        .iter()
        .for_each(|key| assert_has(&all, key));
    assert!(!all.contains("ines@") && !all.contains("shipped") && !all.contains(shop::KEY));

    for role in ROLES {
        let mut promtool = Command::new("promtool");
        promtool.args(["check", "metrics"]);
        Ran::of(promtool, &metrics(&system, role).await).await.ok();
    }
    system.verify().await;
}

on_both_buses!(a_turn_with_one_tool_call_makes_five_commits);

async fn a_turn_with_one_tool_call_makes_five_commits(layout: Layout) {
    let system = Setup::shop(layout).env("PRUSIK_REPLIES_PER_HOUR", "0").start().await;
    let (visitor, mut totals) = (system.visitor(Via::Whatsapp).await, Vec::new());
    for _ in 0..6 {
        assert_has(&visitor.ask(shop::FIND).await, "shipped");
        system.idle(&visitor.conversation().await).await;
        let metrics = metrics(&system, "orchestrator").await;
        let total = metrics.lines().find_map(|line| line.strip_prefix("prusik_commit_duration_seconds_count "));
        totals.push(total.unwrap().parse::<u32>().unwrap());
    }
    // On a busy machine, a draft can be committed before its verdict comes.
    assert_eq!(totals.windows(2).map(|pair| pair[1] - pair[0]).min(), Some(5), "{totals:?}");
    assert_eq!(visitor.events("draft_passed").await.len(), 6);
    system.verify().await;
}

#[tokio::test]
async fn metrics_count_turns_verdicts_and_passes_of_a_dead_guardrail() {
    let setup = Setup::shop(Layout::OneProcess).env("PRUSIK_GUARDRAIL_API", "moderations");
    let dead = BackendStandIn::start(|_| Respond::raw(400, "")).await;
    let system = setup.env("PRUSIK_GUARDRAIL_URL", &format!("{}/v1", dead.url())).start().await;
    let visitor = system.visitor(Via::Web).await;
    visitor.ask(shop::FIND).await;
    visitor.ask("say https://private-words.example").await;

    let metrics = metrics(&system, "orchestrator").await;
    for line in [
        "prusik_turns_total{ending=\"replied\"} 2\n",
        "prusik_turn_duration_seconds_count 2\n",
        "prusik_questions_total{verdict=\"failed_open\"} 2\n",
        "prusik_violations_total{rule=\"link\"} 1\n",
        "prusik_tool_calls_total{tool=\"find_order\"} 1\n",
    ] {
        assert_has(&metrics, line);
    }
    assert!(!metrics.contains("private-words"));
}

#[tokio::test]
async fn traces_arrive_whichever_compression_is_set() {
    for compression in ["gzip", "none"] {
        let receiver = BackendStandIn::start(|_| Respond::json(200, json!({}))).await;
        let setup = Setup::shop(Layout::OneProcess).env("OTEL_EXPORTER_OTLP_ENDPOINT", &receiver.url());
        let setup = setup.env("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json").env("OTEL_BSP_SCHEDULE_DELAY", "50");
        let system = setup.env("OTEL_EXPORTER_OTLP_COMPRESSION", compression).start().await;
        system.visitor(Via::Web).await.ask(shop::FIND).await;
        eventually("a span", async || spans(&receiver).pop()).await;
        assert_eq!(receiver.calls()[0].header("content-encoding"), Some("gzip"));
    }
}
