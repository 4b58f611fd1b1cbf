//! Each tool's calls, errors and latency.

use std::collections::BTreeMap;
use std::fmt;

use prusik_describe::terminal::printable;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::sums::{Figures, Latency, Samples};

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

impl Figures {
    pub fn tools(&self) -> ToolsReport {
        let tools = self.tools.iter().map(|(tool, samples)| {
            let Samples { errors, refusals, approvals, elapsed_ms, .. } = samples.clone();
            let calls = elapsed_ms.len() as u64;
            ToolFigures { tool: tool.clone(), calls, errors, refusals, approvals, latency: Latency::of(elapsed_ms) }
        });
        ToolsReport { tools: tools.collect() }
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
