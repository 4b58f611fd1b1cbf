//! The publish gate. It runs every case itself, so no caller's word and no stale result can open it.

use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use prusik_bus::now;
use prusik_conversation::Actor;
use prusik_deployment::Version;
use prusik_messages::{CaseResult, CaseVerdict, Fault, Files, GateReport, Held, Refusal, ReleaseAction};
use prusik_store::{Edit, Error, Table, Transaction};
use tokio::time::Instant;

use crate::admin::{Admin, Stop};
use crate::cases::{self, Named, RUN_MAX};
use crate::flags;

const JOBS_DEFAULT: usize = 4;
const JOBS_MAX: usize = 32;
/// Below the time-out of the request.
const GATE_MAX: Duration = Duration::from_secs(55 * 60);
/// A forced publish runs the cases only to record what it overrides, so a model that hangs must not hold it up.
const FORCED_GATE_MAX: Duration = Duration::from_secs(60);
const HELD_DESCRIBED_MAX: usize = 20;
const HELD: &str = "held";
const HELD_KEPT_MAX: usize = 20;

pub(crate) struct Gate<'a> {
    pub candidate: &'a Arc<Version>,
    pub live: &'a Arc<Version>,
    pub force: bool,
    pub live_tools: bool,
    pub jobs: Option<usize>,
    pub action: ReleaseAction,
    pub by: &'a Actor,
}

enum Outcome {
    Passes,
    /// Live does not pass it either.
    Unmet(String),
    /// The case's name, and why.
    Holds(String, String),
}

impl Gate<'_> {
    /// Gives nothing when the candidate is live already, as the folder's version is at the first publish.
    pub async fn run(&self, admin: &Arc<Admin>, files: Files) -> Result<Option<GateReport>, Stop> {
        let suite = cases::parse(admin, files).await?;
        if self.candidate.id() == self.live.id() {
            return Ok(None);
        }
        let gathering = admin.read(move |admin| {
            let mut all = Vec::new();
            for kept in flags::all(admin)?.into_iter().filter(|kept| !suite.stands_for(&kept.flag.id)) {
                let name = kept.flag.id.clone();
                all.extend(kept.case(admin)?.map(|case| Named { name, case, is_flag: true }));
            }
            all.extend(suite.cases.into_iter().map(|(name, case)| Named { name, case, is_flag: false }));
            Ok(all)
        });
        let all = gathering.await?;
        let deadline = Instant::now() + if self.force { FORCED_GATE_MAX } else { GATE_MAX };
        let runs: Vec<_> = all.iter().map(|named| self.outcome(admin, named, deadline)).collect();
        let jobs = self.jobs.unwrap_or(JOBS_DEFAULT).clamp(1, JOBS_MAX);
        let outcomes: Vec<Outcome> = stream::iter(runs).buffer_unordered(jobs).try_collect().await?;

        let (mut report, mut held) = (GateReport::default(), Vec::new());
        for outcome in outcomes {
            match outcome {
                Outcome::Passes => report.passed += 1,
                Outcome::Unmet(name) => report.unmet.push(name),
                Outcome::Holds(name, why) => held.push((name, why)),
            }
        }
        held.sort();
        report.unmet.sort();
        if !held.is_empty() && !self.force {
            let (version, cases) = (self.candidate.id().into(), held.iter().map(|(name, _)| name.clone()).collect());
            admin
                .committer
                .edit(Keep(Held { action: self.action, version, by: self.by.clone(), at: now(), cases }))
                .await?;
            return Err(Refusal::Conflict(self.refusal(&held)).into());
        }
        report.overridden = held.into_iter().map(|(name, _)| name).collect();
        Ok(Some(report))
    }

    async fn outcome(&self, admin: &Arc<Admin>, named: &Named, deadline: Instant) -> Result<Outcome, Fault> {
        let run = |version| named.run(admin, version, self.live_tools, deadline.min(Instant::now() + RUN_MAX));
        let new = run(self.candidate).await?;
        if new.verdict == CaseVerdict::Passed {
            return Ok(Outcome::Passes);
        }
        let old = run(self.live).await?;
        let on_live = match old.verdict {
            CaseVerdict::Passed => "passes on live",
            // Otherwise an outage of the model would open the gate for anything.
            CaseVerdict::Inconclusive if old.outage => "may pass on live, where it could not be decided",
            CaseVerdict::Inconclusive | CaseVerdict::Failed => return Ok(Outcome::Unmet(new.case)),
        };
        let CaseResult { case, verdict, reasons, .. } = new;
        let here = if verdict == CaseVerdict::Failed { "fails" } else { "is inconclusive" };
        let about = named.case.note.as_ref().filter(|_| named.is_flag).map(|note| format!(" (\"{note:.100}\")"));
        let why = format!("{case}{} {on_live}, and {here} here: {}", about.unwrap_or_default(), reasons.join("; "));
        Ok(Outcome::Holds(case, why))
    }

    fn refusal(&self, held: &[(String, String)]) -> String {
        let described = held.iter().take(HELD_DESCRIBED_MAX).map(|(_, why)| format!("\n  {why}"));
        let named = held.iter().skip(HELD_DESCRIBED_MAX).map(|(name, _)| format!("\n  {name}"));
        format!(
            "the gate holds version {} back, and live is unchanged:{}\nFix the version or the case. A developer sees \
             the replies with `prusik eval`, and can override the gate with `prusik publish --force`",
            self.candidate.id(),
            described.chain(named).collect::<String>()
        )
    }
}

/// Newest first.
pub(crate) fn held(transaction: &Transaction<'_>) -> Result<Vec<Held>, Error> {
    Ok(transaction.value(Table::Releases, HELD)?.unwrap_or_default())
}

/// Without the reasons, which can quote a visitor and are kept with each flag.
struct Keep(Held);

impl Edit for Keep {
    type Reply = ();

    fn apply(self, transaction: &mut Transaction<'_>) -> Result<(), Error> {
        let latest = Vec::from_iter([self.0].into_iter().chain(held(transaction)?).take(HELD_KEPT_MAX));
        transaction.insert(Table::Releases, HELD, &latest)
    }
}
