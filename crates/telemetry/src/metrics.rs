//! The process's Prometheus metrics.

use std::sync::LazyLock;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

pub static METRICS: LazyLock<Metrics> = LazyLock::new(Metrics::new);

/// A counter with one label, whose values are fixed words or tool names.
pub struct Counts(&'static str, Family<[(&'static str, String); 1], Counter>);

impl Counts {
    pub fn add(&self, value: &str, count: u64) {
        self.1.get_or_create(&[(self.0, value.to_owned())]).inc_by(count);
    }

    pub fn one(&self, value: &str) {
        self.add(value, 1);
    }
}

pub struct Metrics {
    pub messages: Counts,
    pub turns: Counts,
    pub tokens: Counts,
    pub drafts: Counts,
    pub violations: Counts,
    pub questions: Counts,
    pub tool_calls: Counts,
    pub tool_errors: Counts,
    pub sends: Counts,
    pub alerts: Counts,
    pub nats_full: Counts,
    pub turn_seconds: Histogram,
    pub model_seconds: Histogram,
    pub tool_seconds: Histogram,
    pub commit_seconds: Histogram,
    pub backlog: Gauge,
    pub busy: Gauge,
    pub partitions: Gauge,
    pub held: Gauge,
    pub nats_bytes: Gauge,
    pub nats_missing: Gauge,
    queued: Family<[(&'static str, u8); 1], Gauge>,
    rule_verdicts: Family<[(&'static str, String); 3], Counter>,
    registry: Registry,
}

impl Metrics {
    fn new() -> Self {
        let mut registry = Registry::with_prefix("prusik");
        // Known values start at zero, so that an alert on an increase sees the first one.
        let mut counts = |name: &str, help: &str, label, known: &[&str]| {
            let counts = Counts(label, Family::default());
            registry.register(name, help, counts.1.clone());
            known.iter().for_each(|value| counts.add(value, 0));
            counts
        };
        let messages = counts("messages", "Visitor messages", "channel", &[]);
        let turns = counts("turns", "Turns, by how they ended", "ending", &["replied", "fallback"]);
        let tokens = counts("tokens", "Model tokens; cached ones are part of input", "type", &["input", "output"]);
        let drafts = counts("drafts", "Verdicts of the reply checks", "verdict", &["passed", "rejected", "stripped"]);
        let violations = counts(
            "violations",
            "Reasons for rejecting drafts",
            "rule",
            &["empty", "media", "link", "amount", "format", "details"],
        );
        let questions = counts(
            "questions",
            "Guardrail verdicts",
            "verdict",
            &["passed", "blocked", "failed_open", "failed_closed"],
        );
        let tool_calls = counts("tool_calls", "Tool calls that ran", "tool", &[]);
        let tool_errors = counts("tool_errors", "Tool calls that ended in an error", "tool", &[]);
        let sends =
            counts("sends", "Tries at sending, by outcome", "outcome", &["sent", "failed", "unknown", "paused"]);
        let alerts = [
            "send.failed",
            "write.unknown",
            "model.down",
            "channel.paused",
            "cap.reached",
            "handoff.requested",
            "person.needed",
        ];
        let alerts = counts("alerts", "Events of the kinds that webhooks report", "type", &alerts);
        let nats_full =
            counts("nats_full", "Messages that NATS refused for lack of room", "stream", &["inputs", "journal"]);
        let mut seconds = |name: &str, help: &str, least: f64| {
            let histogram = Histogram::new(exponential_buckets(least, 2.0, 14));
            registry.register(name, help, histogram.clone());
            histogram
        };
        let turn_seconds = seconds("turn_duration_seconds", "From a turn's start to its checked reply", 0.025);
        let model_seconds = seconds("model_duration_seconds", "Model calls, retries included", 0.025);
        let tool_seconds = seconds("tool_duration_seconds", "Tool calls", 0.005);
        let commit_seconds = seconds("commit_duration_seconds", "Making a group of records durable", 0.00025);
        let queued = Family::default();
        registry.register("queued_inputs", "Inputs that wait in NATS", Family::clone(&queued));
        let rule_verdicts = Family::default();
        registry.register("rule_verdicts", "Verdicts of the tools' rules", Family::clone(&rule_verdicts));
        let mut gauge = |name: &str, help: &str| {
            let gauge = Gauge::default();
            registry.register(name, help, gauge.clone());
            gauge
        };
        Self {
            messages,
            turns,
            tokens,
            drafts,
            violations,
            questions,
            tool_calls,
            tool_errors,
            sends,
            alerts,
            nats_full,
            turn_seconds,
            model_seconds,
            tool_seconds,
            commit_seconds,
            backlog: gauge("backlog", "Inputs that wait to be committed"),
            busy: gauge("busy_conversations", "Conversations that wait for the model, a tool or a send"),
            partitions: gauge("partitions_owned", "Partitions that this orchestrator decides for"),
            held: gauge("partitions_stored", "Partitions that this orchestrator stores"),
            nats_bytes: gauge("nats_stored_bytes", "What one copy of this workspace's streams holds"),
            nats_missing: gauge("nats_missing_replicas", "The most replicas of one stream that do not answer"),
            queued,
            rule_verdicts,
            registry,
        }
    }

    pub fn count_verdict(&self, tool: &str, rule: &str, result: &str) {
        self.rule_verdicts
            .get_or_create(&[("tool", tool.into()), ("rule", rule.into()), ("result", result.into())])
            .inc();
    }

    pub fn queued(&self, partition: u8, count: u64) {
        self.queued.get_or_create(&[("partition", partition)]).set(count as i64);
    }

    /// In Prometheus's classic text format, which every scraper reads. It differs from the library's OpenMetrics in
    /// naming a counter with its `_total`.
    pub fn render(&self) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = prometheus_client::encoding::text::encode_registry(&mut text, &self.registry);
        let counters: Vec<&str> =
            text.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.strip_suffix(" counter")).collect();
        counters.iter().fold(text.clone(), |text, name| text.replace(&format!(" {name} "), &format!(" {name}_total ")))
    }
}
