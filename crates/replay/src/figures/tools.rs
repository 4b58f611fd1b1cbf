//! Each tool's calls, errors and latency.

use std::collections::BTreeMap;
use std::fmt;

use prusik_conversation::{Event, Millis, ResultKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Figures, Latency};
use crate::describe::outcome;
use crate::printable;
use crate::terminal::duration;

/// Stands for names that the workspace did not confirm, which are the model's own words and can be anything.
const UNCONFIRMED: &str = "(other)";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolsReport {
    pub tools: Vec<ToolFigures>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolFigures {
    pub tool: String,
    /// Calls that ran, whatever their result.
    pub calls: u64,
    /// Those that failed, by `error_key`.
    pub errors: BTreeMap<String, u64>,
    /// Calls that the engine did not make, by `error_key`.
    pub refusals: BTreeMap<String, u64>,
    /// Requests for approval.
    pub approvals: u64,
    pub latency: Option<Latency>,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Samples {
    errors: BTreeMap<String, u64>,
    refusals: BTreeMap<String, u64>,
    approvals: u64,
    elapsed_ms: Vec<Millis>,
}

impl Figures {
    pub fn tools(&self) -> ToolsReport {
        let tools = self.tools.iter().map(|(tool, samples)| {
            let Samples { errors, refusals, approvals, elapsed_ms } = samples.clone();
            let calls = elapsed_ms.len() as u64;
            ToolFigures { tool: tool.clone(), calls, errors, refusals, approvals, latency: Latency::of(elapsed_ms) }
        });
        ToolsReport { tools: tools.collect() }
    }

    pub(super) fn add_call(&mut self, event: &Event) {
        match event {
            Event::CallFinished { tool, answer, .. } => {
                let samples = self.tools.entry(tool.clone()).or_default();
                samples.elapsed_ms.push(answer.elapsed_ms);
                if answer.result.result == ResultKind::Error {
                    *samples.errors.entry(outcome(&answer.result)).or_default() += 1;
                }
            }
            Event::CallRefused { tool, result, .. } if result.result == ResultKind::Error => {
                let key = outcome(result);
                let tool =
                    if matches!(&*key, "unknown_tool" | "cut_off" | "too_many_calls") { UNCONFIRMED } else { tool };
                *self.tools.entry(tool.into()).or_default().refusals.entry(key).or_default() += 1;
            }
            Event::ApprovalRequested(approval) => {
                self.tools.entry(approval.call.tool.clone()).or_default().approvals += 1
            }
            _ => {}
        }
    }
}

impl fmt::Display for ToolsReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(width) = self.tools.iter().map(|figures| figures.tool.len().clamp(4, 64)).max() else {
            return writeln!(f, "No tool was called.");
        };
        writeln!(f, "{:width$}  CALLS  ERRORS  REFUSED  APPROVALS       P50       P95", "TOOL")?;
        for ToolFigures { tool, calls, errors, refusals, approvals, latency } in &self.tools {
            let [failed, refused] = [errors, refusals].map(|counts| counts.values().sum::<u64>());
            let [p50, p95] = Latency::cells(*latency);
            writeln!(
                f,
                "{:width$}  {calls:>5}  {failed:>6}  {refused:>7}  {approvals:>9}  {p50:>8}  {p95:>8}",
                printable(tool)
            )?;
            for (kind, counts) in [("error", errors), ("refused", refusals)] {
                counts.iter().try_for_each(|(key, count)| writeln!(f, "  {kind} {}: {count}", printable(key)))?;
            }
        }
        Ok(())
    }
}

impl Latency {
    pub(super) fn cells(latency: Option<Self>) -> [String; 2] {
        latency.map_or_else(|| ["-".into(), "-".into()], |latency| [latency.p50_ms, latency.p95_ms].map(duration))
    }
}
