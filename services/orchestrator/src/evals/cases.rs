//! The cases that the engine knows, running one, and its latest results.

use std::sync::Arc;
use std::time::Duration;

use prusik_bus::now;
use prusik_evals::{Case, Suite, Trial, describe_problems};
use prusik_messages::{CaseResult, CaseSummary, Files, ListCases, Refusal, RunCase};
use prusik_store::{Error, Table, Transaction};
use prusik_workspace::{CASES_FOLDER, Diagnostic, case_name, read_cases};
use tokio::time::Instant;

use super::world::Stage;
use super::{Stop, flags};
use crate::engine::{Engine, random};
use crate::versions::Version;

const PUSHED: &str = "cases";
const RESULTS: &str = "results/";
const RESULTS_KEPT_MAX: usize = 10;
/// Below the time-out of the request.
pub(super) const RUN_MAX: Duration = Duration::from_secs(900);

pub(crate) fn malformed(problems: Vec<Diagnostic>) -> Refusal {
    Refusal::Invalid(describe_problems("the cases", &problems))
}

/// The files of the last push or, before the first, those in the folder.
pub(crate) async fn pushed(engine: &Arc<Engine>) -> Result<Files, Stop> {
    let reading = engine.read(|engine| {
        let in_folder = || engine.options.folder_path.as_deref().map_or_else(|| Ok(Files::new()), read_cases);
        Ok(engine.log.begin().value(Table::Releases, PUSHED)?.map_or_else(in_folder, Ok))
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

pub(super) async fn parse(engine: &Arc<Engine>, files: Files) -> Result<Suite, Stop> {
    Ok(engine.read(|engine| Ok(Suite::parse(files, &engine.options.endpoints))).await?.map_err(malformed)?)
}

pub(super) async fn list(engine: Arc<Engine>, _: ListCases) -> Result<Vec<CaseSummary>, Stop> {
    let suite = parse(&engine, pushed(&engine).await?).await?;
    let listing = engine.read(move |engine| {
        let (mut listed, flags) = (Vec::new(), flags::all(engine)?);
        for flags::Kept { flag, results, .. } in flags.iter().filter(|kept| !suite.stands_for(&kept.flag.id)) {
            let (name, note) = (flag.id.clone(), Some(flag.note.clone()));
            listed.push(CaseSummary { name, note, flag: Some(flag.clone()), results: results.clone() });
        }
        for (name, case) in suite.cases {
            let flag = flags.iter().map(|kept| &kept.flag).find(|flag| case.flag.as_ref() == Some(&flag.id)).cloned();
            let results = engine.log.begin().value(Table::Releases, &format!("{RESULTS}{name}"))?;
            listed.push(CaseSummary { name, flag, note: case.note, results: results.unwrap_or_default() });
        }
        Ok(listed)
    });
    Ok(listing.await?)
}

/// A case, ready to run.
pub(super) struct Named {
    pub name: String,
    pub case: Case,
    pub is_flag: bool,
}

pub(super) async fn run_one(engine: Arc<Engine>, request: RunCase) -> Result<CaseResult, Stop> {
    let RunCase { name, text, version, live_tools } = request;
    let version = super::version(&engine, &version).await?;
    let files = match text {
        Some(text) => [(format!("{CASES_FOLDER}/{name}.yml"), text)].into(),
        None => pushed(&engine).await?.into_iter().filter(|(path, _)| case_name(path) == Some(&name)).collect(),
    };
    let named = match parse(&engine, files).await?.cases.pop_first() {
        Some((name, case)) => Named { name, case, is_flag: false },
        None => match flags::case(&engine, &name).await {
            // One flag that can no longer run must not stop the others.
            Err(Stop::Refused(Refusal::Conflict(reason))) => {
                let (case, workspace) = (&Case::default(), &*version.workspace);
                let trial = Trial {
                    name: &name,
                    case,
                    endpoints: &engine.options.endpoints,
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
    Ok(named.run(&engine, &version, live_tools, Instant::now() + RUN_MAX).await?)
}

impl Named {
    pub async fn run(
        &self,
        engine: &Arc<Engine>,
        version: &Arc<Version>,
        live_tools: bool,
        deadline: Instant,
    ) -> Result<CaseResult, String> {
        let Self { name, case, is_flag } = self;
        let trial = Trial {
            name,
            case,
            endpoints: &engine.options.endpoints,
            workspace: &version.workspace,
            live_tools,
            now: now(),
            random: random(),
        };
        let late = || trial.unfinished("it did not end in time. Run fewer cases at once with --jobs".into());
        if deadline <= Instant::now() {
            return Ok(late());
        }
        let stage = Stage { engine, version };
        let result = tokio::time::timeout_at(deadline, trial.run(&stage)).await.unwrap_or_else(|_| late());
        let (result, is_flag) = (CaseResult { elapsed_ms: now() - trial.now, ..result }, *is_flag);
        let kept = result.clone();
        engine.commit(move |committer| remember(&mut committer.transaction, kept, is_flag)).await?;
        Ok(result)
    }
}

/// A flag's results are kept with it, so that they are erased with it.
fn remember(transaction: &mut Transaction<'_>, result: CaseResult, is_flag: bool) -> Result<(), Error> {
    let case = result.case.clone();
    let add = |results: &mut Vec<CaseResult>| {
        results.insert(0, result);
        results.truncate(RESULTS_KEPT_MAX);
    };
    if is_flag {
        return flags::update(transaction, &case, |kept| add(&mut kept.results));
    }
    let name = format!("{RESULTS}{case}");
    let mut results = transaction.value(Table::Releases, &name)?.unwrap_or_default();
    add(&mut results);
    transaction.insert(Table::Releases, &name, &results)
}
