//! The cases that the engine knows, running one, and its latest results.

use std::sync::Arc;
use std::time::Duration;

use prusik_bus::now;
use prusik_deployment::Version;
use prusik_evals::{Case, Suite, Trial, describe_problems};
use prusik_messages::{CaseResult, CaseSummary, Fault, Files, ListCases, Refusal, RunCase};
use prusik_store::{Edit, Error, Table, Transaction};
use prusik_workspace::{CASES_FOLDER, Diagnostic, case_name, read_cases};
use tokio::time::Instant;

use crate::admin::{Admin, Stop, random};
use crate::flags;
use crate::world::EvalWorld;

const PUSHED: &str = "cases";
const RESULTS: &str = "results/";
const RESULTS_KEPT_MAX: usize = 10;
/// Below the time-out of the request.
pub(crate) const RUN_MAX: Duration = Duration::from_secs(900);

pub(crate) fn malformed(problems: Vec<Diagnostic>) -> Refusal {
    Refusal::Invalid(describe_problems("the cases", &problems))
}

/// The files of the last push or, before the first, those in the folder.
pub(crate) async fn pushed(admin: &Arc<Admin>) -> Result<Files, Stop> {
    let reading = admin.read(|admin| {
        let in_folder = || admin.folder.as_deref().map_or_else(|| Ok(Files::new()), read_cases);
        Ok(admin.store().begin().value(Table::Releases, PUSHED)?.map_or_else(in_folder, Ok))
    });
    Ok(reading.await?.map_err(malformed)?)
}

/// The results of a case that is gone go with it.
pub(crate) fn store(transaction: &mut Transaction<'_>, files: &Files) -> Result<(), Error> {
    let kept: std::collections::BTreeSet<&str> = files.keys().filter_map(|path| case_name(path)).collect();
    for name in transaction.names(Table::Releases, RESULTS)? {
        if !kept.contains(&name[RESULTS.len()..]) {
            transaction.remove(Table::Releases, &name);
        }
    }
    transaction.insert(Table::Releases, PUSHED, files)
}

pub(crate) async fn parse(admin: &Arc<Admin>, files: Files) -> Result<Suite, Stop> {
    Ok(admin.read(|admin| Ok(Suite::parse(files, &admin.endpoints))).await?.map_err(malformed)?)
}

pub(crate) async fn list(admin: Arc<Admin>, _: ListCases) -> Result<Vec<CaseSummary>, Stop> {
    let suite = parse(&admin, pushed(&admin).await?).await?;
    let listing = admin.read(move |admin| {
        let (mut listed, flags) = (Vec::new(), flags::all(admin)?);
        for flags::StoredFlag { flag, results, .. } in flags.iter().filter(|kept| !suite.stands_for(&kept.flag.id)) {
            let (name, note) = (flag.id.clone(), Some(flag.note.clone()));
            listed.push(CaseSummary { name, note, flag: Some(flag.clone()), results: results.clone() });
        }
        for (name, case) in suite.cases {
            let flag = flags.iter().map(|kept| &kept.flag).find(|flag| case.flag.as_ref() == Some(&flag.id)).cloned();
            let results = admin.store().begin().value(Table::Releases, &format!("{RESULTS}{name}"))?;
            listed.push(CaseSummary { name, flag, note: case.note, results: results.unwrap_or_default() });
        }
        Ok(listed)
    });
    Ok(listing.await?)
}

/// A case, ready to run.
pub(crate) struct Named {
    pub name: String,
    pub case: Case,
    pub is_flag: bool,
}

pub(crate) async fn run_one(admin: Arc<Admin>, request: RunCase) -> Result<CaseResult, Stop> {
    let RunCase { name, text, version, live_tools } = request;
    let version = admin.version(&version).await?;
    let files = match text {
        Some(text) => [(format!("{CASES_FOLDER}/{name}.yml"), text)].into(),
        None => pushed(&admin).await?.into_iter().filter(|(path, _)| case_name(path) == Some(&name)).collect(),
    };
    let named = match parse(&admin, files).await?.cases.pop_first() {
        Some((name, case)) => Named { name, case, is_flag: false },
        None => match flags::case(&admin, &name).await {
            // One flag that can no longer run must not stop the others.
            Err(Stop::Refused(Refusal::Conflict(reason))) => {
                let (case, workspace) = (&Case::default(), &*version.workspace);
                let trial = Trial {
                    name: &name,
                    case,
                    endpoints: &admin.endpoints,
                    workspace,
                    live_tools,
                    now: now(),
                    random: 0,
                };
                return Ok(CaseResult { outage: false, ..trial.unfinished(reason) });
            }
            case => Named { case: case?, name, is_flag: true },
        },
    };
    Ok(named.run(&admin, &version, live_tools, Instant::now() + RUN_MAX).await?)
}

impl Named {
    pub async fn run(
        &self,
        admin: &Arc<Admin>,
        version: &Arc<Version>,
        live_tools: bool,
        deadline: Instant,
    ) -> Result<CaseResult, Fault> {
        let Self { name, case, is_flag } = self;
        let trial = Trial {
            name,
            case,
            endpoints: &admin.endpoints,
            workspace: &version.workspace,
            live_tools,
            now: now(),
            random: random(),
        };
        let late = || trial.unfinished("it did not end in time. Run fewer cases at once with --jobs".into());
        if deadline <= Instant::now() {
            return Ok(late());
        }
        let world = EvalWorld::new(admin, version)?;
        let result = tokio::time::timeout_at(deadline, trial.run(&world)).await.unwrap_or_else(|_| late());
        let (result, is_flag) = (CaseResult { elapsed_ms: now() - trial.now, ..result }, *is_flag);
        admin.committer.edit(KeepResult { result: result.clone(), is_flag }).await?;
        Ok(result)
    }
}

/// A flag's results are kept with it, so that they are erased with it.
struct KeepResult {
    result: CaseResult,
    is_flag: bool,
}

impl Edit for KeepResult {
    type Reply = ();

    fn apply(self, transaction: &mut Transaction<'_>) -> Result<(), Error> {
        let case = self.result.case.clone();
        let add = |results: &mut Vec<CaseResult>| {
            results.insert(0, self.result);
            results.truncate(RESULTS_KEPT_MAX);
        };
        if self.is_flag {
            return flags::update(transaction, &case, |stored| add(&mut stored.results));
        }
        let name = format!("{RESULTS}{case}");
        let mut results = transaction.value(Table::Releases, &name)?.unwrap_or_default();
        add(&mut results);
        transaction.insert(Table::Releases, &name, &results)
    }
}
