//! Each rule's verdicts.

use std::fmt;

use prusik_describe::terminal::printable;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::sums::Figures;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RulesReport {
    pub rules: Vec<RuleFigures>,
}

/// A write is judged before its card and again after each approval, and every verdict counts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RuleFigures {
    pub tool: String,
    pub rule: String,
    /// It held, or staff had approved the call in spite of it.
    pub passes: u64,
    pub refusals: u64,
    /// It was broken, with `otherwise: staff`.
    pub to_staff: u64,
    pub handoffs: u64,
    /// It was broken, with `otherwise: watch`.
    pub watched: u64,
    /// It could not be evaluated.
    pub errors: u64,
}

impl Figures {
    pub fn rules(&self) -> RulesReport {
        let rules = self.tools.iter().flat_map(|(tool, samples)| {
            samples.verdicts.iter().map(move |(rule, counts)| {
                let words = ["passed", "refuse", "staff", "handoff", "watch", "error"];
                let [passes, refusals, to_staff, handoffs, watched, errors] =
                    words.map(|word| counts.get(word).map_or(0, |count| *count));
                RuleFigures {
                    tool: tool.clone(),
                    rule: rule.clone(),
                    passes,
                    refusals,
                    to_staff,
                    handoffs,
                    watched,
                    errors,
                }
            })
        });
        RulesReport { rules: rules.collect() }
    }
}

impl fmt::Display for RulesReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |figures: &RuleFigures| printable(&format!("{}.{}", figures.tool, figures.rule));
        let Some(width) = self.rules.iter().map(|figures| name(figures).len().max(4)).max() else {
            return writeln!(f, "No rule was judged in a live conversation in that time. Rules go in a tool's file.");
        };
        writeln!(f, "{:width$}  PASSES  REFUSALS  TO STAFF  HANDOFFS  WATCHED  ERRORS", "RULE")?;
        for figures @ RuleFigures { passes, refusals, to_staff, handoffs, watched, errors, .. } in &self.rules {
            let name = name(figures);
            writeln!(
                f,
                "{name:width$}  {passes:>6}  {refusals:>8}  {to_staff:>8}  {handoffs:>8}  {watched:>7}  {errors:>6}"
            )?;
        }
        Ok(())
    }
}
