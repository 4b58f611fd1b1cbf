//! Where another workspace's rules would have taken a call another way.

use prusik_describe::rules::in_full;
use prusik_rules::{Otherwise, Verdict};
use prusik_workspace::Workspace;

use super::found::{Change, ChangeKind};
use crate::Replay;
use crate::backtest::{Judged, judge_calls};

/// The calls that cannot be judged, and then the first that goes another way.
pub(super) fn changes(replay: &Replay, other: &Workspace) -> (Vec<Change>, Option<Change>) {
    let acting = |outcome: Option<Otherwise>| outcome.filter(|outcome| *outcome != Otherwise::Watch);
    let mut assumed = Vec::new();
    for Judged { call, seq, at, recorded, verdicts } in judge_calls(other, replay.records()) {
        let strictest = verdicts.iter().flatten().max_by_key(|verdict| verdict.outcome());
        let (was, now) = (acting(recorded), acting(strictest.and_then(Verdict::outcome)));
        let change = |kind, summary: String| Change {
            seq,
            at,
            kind,
            summary,
            recorded: None,
            now: strictest.filter(|_| now.is_some()).map(in_full),
        };
        let tool = &call.tool;
        if now <= was && verdicts.contains(&None) {
            let summary = format!("A rule of {tool} needs a read that was not recorded. The recorded outcome is used.");
            assumed.push(change(ChangeKind::Assumed, summary));
        } else if now != was {
            let (kind, fate) = match now {
                Some(Otherwise::Handoff) => (ChangeKind::HandoffEarlier, "now goes to a person"),
                Some(Otherwise::Refuse) => (ChangeKind::CallRefused, "is now refused (rule_refused)"),
                Some(Otherwise::Staff) => (ChangeKind::WriteWaits, "now waits for staff approval"),
                Some(Otherwise::Watch) | None => (ChangeKind::CallAllowed, "now meets its rules"),
            };
            return (assumed, Some(change(kind, format!("The call to {tool} {fate}."))));
        }
    }
    (assumed, None)
}
