//! One run of one case, from its conversation to its verdict.

use prusik_messages::{CaseResult, CaseVerdict, WEB_CHANNEL};

use crate::expect::Observed;
use crate::judge::judge;
use crate::rehearsal::Rehearsal;
use crate::trial::{Doubt, Trial, World};

impl Trial<'_> {
    pub async fn run(&self, world: &impl World) -> CaseResult {
        let endpoint = match self.endpoints.named(self.case.channel.as_deref().unwrap_or(WEB_CHANNEL.name())) {
            Ok(endpoint) => endpoint.clone(),
            Err(unknown) => return self.result(Err(Doubt::lasting(unknown.to_string()))),
        };
        let mut rehearsal = Rehearsal::new(self, endpoint, world);
        let played = rehearsal.play().await;
        let (seen, expect) = (Observed::of(&rehearsal.events), self.case.expect.clone().unwrap_or_default());
        let mut reasons = expect.broken(&seen);
        if played.is_ok() {
            reasons.extend(expect.unmet(&seen, self.workspace));
        }
        let outcome = match (played, self.case.judged_note()) {
            _ if !reasons.is_empty() => Ok((false, reasons)),
            // A note such as "it should have looked this up" is met by the call. Any other needs the reply.
            (Err(doubt), Some(note)) if doubt.at_call && self.case.expect.is_none() && world.can_judge() => {
                match judge(self, note, &seen, world, true).await {
                    Ok(ruling) if ruling.met => Ok((true, vec![format!("the judge, by the call: {}", ruling.reason)])),
                    Ok(_) => Err(doubt),
                    Err(outage) => Err(outage),
                }
            }
            (Err(doubt), _) => Err(doubt),
            (Ok(()), None) => Ok((true, reasons)),
            (Ok(()), Some(note)) => {
                judge(self, note, &seen, world, false).await.map(|r| (r.met, vec![format!("the judge: {}", r.reason)]))
            }
        };
        let (new_reply, calls) = (seen.reply(), seen.calls.into_values().map(|(call, _)| call).collect());
        CaseResult { new_reply, calls, ..self.result(outcome) }
    }

    /// The result of a run that was stopped before its end.
    pub fn unfinished(&self, reason: String) -> CaseResult {
        self.result(Err(Doubt::outage(reason)))
    }

    fn result(&self, outcome: Result<(bool, Vec<String>), Doubt>) -> CaseResult {
        let (verdict, reasons, outage) = match outcome {
            Ok((true, reasons)) => (CaseVerdict::Passed, reasons, false),
            Ok((false, reasons)) => (CaseVerdict::Failed, reasons, false),
            Err(Doubt { reason, outage, .. }) => (CaseVerdict::Inconclusive, vec![reason], outage),
        };
        CaseResult {
            case: self.name.into(),
            version: self.workspace.version.clone(),
            at: self.now,
            elapsed_ms: 0,
            verdict,
            reasons,
            outage,
            old_reply: self.case.old_reply.clone(),
            new_reply: String::new(),
            calls: Vec::new(),
        }
    }
}

/// The run that decides a repeated case: a failure before a doubt, and a doubt before a pass.
pub fn overall(runs: &[CaseResult]) -> Option<&CaseResult> {
    let with = |verdict| runs.iter().find(|run| run.verdict == verdict);
    with(CaseVerdict::Failed).or_else(|| with(CaseVerdict::Inconclusive)).or(runs.first())
}
