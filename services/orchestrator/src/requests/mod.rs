//! Everything that other services may ask of the orchestrator.

mod staff;
mod visitor;
mod web;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use prusik_bus::Error;
use prusik_conversation::{Env, Envelope, Input, Outcome};
use prusik_messages::*;
use prusik_messages::{Request, Role};
use prusik_store::Table;
use serde_json::Value;

use crate::engine::Engine;
use crate::{outreach, secrets};

/// With more jobs than this waiting, new inputs are turned away.
const BACKLOG_MAX: usize = 20_000;
const SKIPPED_LISTED_MAX: usize = 200;

pub(crate) async fn answer<R: Request, F>(engine: &Arc<Engine>, handler: fn(Arc<Engine>, R) -> F) -> Result<(), Error>
where
    F: Future<Output = Result<R::Reply, String>> + Send + 'static,
{
    let shared = engine.clone();
    engine.bus.serve(move |_, request| handler(shared.clone(), request)).await
}

pub(crate) async fn serve(engine: &Arc<Engine>) -> Result<(), Error> {
    serve_reads(engine).await?;
    crate::versions::serve(engine).await?;
    crate::evals::serve(engine).await?;
    crate::backup::serve(engine).await?;
    crate::erasure::serve(engine).await?;
    crate::terminal::serve(engine).await?;
    answer(engine, |engine, change: SetSecret| async move {
        let existed = engine.commit(move |committer| secrets::store(&mut committer.transaction, &change)).await?;
        engine.read(move |engine| engine.secrets.reload(&engine.log).map(|()| existed)).await
    })
    .await?;
    answer(engine, |engine, CompareAndSwap { name, expected, value }| {
        engine.commit(move |committer| {
            let unchanged = committer.transaction.value::<Value>(Table::Console, &name)? == expected;
            match value {
                Some(value) if unchanged => committer.transaction.insert(Table::Console, &name, &value)?,
                None if unchanged => committer.transaction.remove(Table::Console, &name),
                _ => {}
            }
            Ok(unchanged)
        })
    })
    .await?;
    answer(engine, |engine, CancelScheduled(id)| {
        engine.commit_for_contact(move |committer| committer.unschedule(&id, false))
    })
    .await?;
    if engine.options.passive { Ok(()) } else { serve_decisions(engine).await }
}

async fn serve_reads(engine: &Arc<Engine>) -> Result<(), Error> {
    answer(engine, |engine, PublicKeys| async move { Ok(engine.signer.jwks()) }).await?;
    answer(engine, |engine, ReadRecords(id)| async move {
        engine.read(move |engine| Ok(engine.log.read(&id)?.map(|(_, records)| records))).await
    })
    .await?;
    answer(engine, |engine, ReadVersion(version)| async move {
        engine.read(move |engine| Ok(engine.versions.source(&version)?.to_strings())).await
    })
    .await?;
    answer(engine, |engine, ReadBrief(name)| async move {
        engine.read(move |engine| engine.log.begin().value(Table::Briefs, &name)).await
    })
    .await?;
    answer(engine, |engine, ListScheduled| async move { engine.read(|engine| outreach::scheduled(&engine.log)).await })
        .await?;
    answer(engine, |engine, ReadMedia { conversation, media }| async move {
        let read = move |engine: &Engine| match engine.log.read(&conversation)? {
            Some((key, _)) => Ok(engine.log.media(&key, &media)?.map(|bytes| File { bytes })),
            None => Ok(None),
        };
        engine.read(read).await
    })
    .await?;
    answer(engine, |engine, ListSecrets| async move {
        Ok(engine.secrets.names(&engine.versions.current(Env::Live).workspace.secret_names()))
    })
    .await?;
    answer(engine, |engine, ListSkipped| async move {
        let newest = |engine: &Engine| {
            let entries = engine.log.table(Table::Skipped, "").rev().take(SKIPPED_LISTED_MAX);
            entries.map(|entry| entry.map(|(_, skipped)| skipped)).collect()
        };
        engine.read(newest).await
    })
    .await?;
    answer(engine, |engine, ReadValues { prefix }| async move {
        engine.read(move |engine| engine.log.table(Table::Console, &prefix).collect()).await
    })
    .await?;
    web::serve_reads(engine).await?;
    visitor::serve_reads(engine).await
}

async fn serve_decisions(engine: &Arc<Engine>) -> Result<(), Error> {
    answer(engine, |engine, Claim { conversation, id }| async move {
        Ok(engine.submit(conversation, Input::Claim { id }).await?.unwrap_or(Outcome::Stale))
    })
    .await?;
    answer(engine, |engine, Report { conversation, id, outcome }| async move {
        Ok(engine.submit(conversation, Input::SendEnded { id, outcome }).await?.unwrap_or(Outcome::Stale))
    })
    .await?;
    answer(engine, |engine, act: Act| engine.commit_for_contact(move |committer| staff::act(committer, act))).await?;
    answer(engine, |engine, change: SetConsent| engine.commit_for_contact(move |c| c.set_consent(change))).await?;
    answer(engine, |engine, request: SendMessage| async move {
        let outbound = engine.commit_for_contact(move |committer| committer.reach(request)).await;
        engine.schedule_changed.notify_one();
        outbound
    })
    .await?;
    visitor::serve_decisions(engine).await?;
    web::serve_decisions(engine).await?;
    let shared = engine.clone();
    engine.bus.consume(move |inputs| ingest(shared.clone(), inputs)).await
}

async fn ingest(engine: Arc<Engine>, inputs: Vec<(Role, Envelope)>) -> Result<(), String> {
    let overloaded = || "the orchestrator is overloaded. Try again shortly".to_owned();
    if engine.backlog.load(Ordering::Relaxed) > BACKLOG_MAX {
        return Err(overloaded());
    }
    let committed = engine.commit_for_contact(move |committer| {
        // Statuses and echoes end work and start none, so they are still taken.
        let starts_work = inputs.iter().any(|(_, envelope)| matches!(envelope.input, Input::Message(_)));
        if starts_work && committer.runner.busy() >= committer.engine.options.slots.conversations {
            return Ok(None);
        }
        let mut strays = Vec::new();
        for (role, envelope) in inputs {
            let home = committer.home(&envelope)?;
            if !role.may_publish(&envelope) {
                tracing::error!(%role, "an input that this role may not publish was dropped");
            } else if home != envelope.partition() && !committer.owns(home) {
                strays.push((role, home, envelope));
            } else {
                committer.take_without_repeating(envelope)?;
            }
        }
        Ok(Some(strays))
    });
    engine.bus.forward(&committed.await?.ok_or_else(overloaded)?).await.map_err(|error| error.to_string())
}
