//! The requests that administration answers, and its work in the background.

use std::sync::Arc;

use prusik_bus::{Bus, Error, vital};
use prusik_conversation::Millis;
use prusik_messages::{OrRefusal, Request};

use crate::admin::{Admin, Stop};
use crate::backup::Backups;
use crate::{
    backends, cases, documents, erasure, flags, knowledge, reading, releases, retention, scrub, tidying, tries, values,
    versions,
};

pub async fn serve(admin: &Arc<Admin>, bus: &Bus) -> Result<(), Error> {
    let committer = &admin.committer;
    bus.serve_with(committer, reading::records).await?;
    bus.serve_with(committer, reading::brief).await?;
    bus.serve_with(committer, reading::media).await?;
    bus.serve_with(committer, reading::scheduled).await?;
    bus.serve_with(committer, reading::skipped).await?;

    bus.serve_with(admin, values::secrets).await?;
    bus.serve_with(admin, values::set_secret).await?;
    bus.serve_with(admin, values::rotate_signing_key).await?;
    bus.serve_with(committer, values::rotation).await?;
    bus.serve_with(committer, values::read).await?;
    bus.serve_with(committer, values::compare_and_swap).await?;

    serve_or_refuse(admin, bus, backends::reach).await?;
    serve_or_refuse(admin, bus, backends::mcp_tools).await?;

    tries::serve_tries(bus).await?;

    let backups = Arc::new(Backups::new(committer.clone()));
    bus.serve_with(&backups, Backups::begin).await?;
    bus.serve_with(&backups, Backups::read).await?;

    bus.serve_with(admin, erasure::find_contacts).await?;
    bus.serve_with(admin, erasure::read_contact).await?;
    bus.serve_with(admin, erasure::read_unsent).await?;
    bus.serve_with(admin, erasure::erase_contact).await?;
    bus.serve_with(admin, flags::erase).await?;

    bus.serve_with(admin, versions::watch_live).await?;
    bus.serve_with(admin, versions::status).await?;
    bus.serve_with(admin, versions::source).await?;
    serve_or_refuse(admin, bus, versions::files).await?;
    serve_or_refuse(admin, bus, versions::digests).await?;
    bus.serve_with(admin, versions::outline).await?;
    serve_or_refuse(admin, bus, releases::push).await?;
    serve_or_refuse(admin, bus, releases::rollback).await?;

    serve_or_refuse(admin, bus, knowledge::search).await?;
    bus.serve_with(admin, knowledge::gaps).await?;
    serve_or_refuse(admin, bus, knowledge::dismiss).await?;
    bus.serve_with(admin, documents::list).await?;

    bus.serve_with(admin, flags::list).await?;
    serve_or_refuse(admin, bus, flags::add).await?;
    serve_or_refuse(admin, bus, flags::remove).await?;
    serve_or_refuse(admin, bus, flags::export).await?;
    serve_or_refuse(admin, bus, cases::list).await?;
    if admin.evaluator.is_some() {
        serve_or_refuse(admin, bus, cases::run_one).await?;
        serve_or_refuse(admin, bus, releases::publish).await?;
        serve_or_refuse(admin, bus, releases::describe).await?;
        serve_or_refuse(admin, bus, documents::edit).await?;
    }
    Ok(())
}

pub fn start_upkeep(admin: &Arc<Admin>, retention_ms: Option<Millis>) {
    if let Some(period) = retention_ms {
        vital::spawn("retention", retention::enforce(admin.clone(), period));
    }
    let deployment = admin.deployment.clone();
    vital::spawn("preparing the knowledge", async move { deployment.versions.prepare().await });
    vital::spawn("tidying", tidying::tidy_hourly(admin.committer.clone()));
    vital::spawn("checking the data folder", scrub::scrub(admin.committer.store().clone()));
}

async fn serve_or_refuse<T, R: Request<Reply = OrRefusal<T>>, F>(
    admin: &Arc<Admin>,
    bus: &Bus,
    handler: fn(Arc<Admin>, R) -> F,
) -> Result<(), Error>
where
    F: Future<Output = Result<T, Stop>> + Send + 'static,
{
    let admin = admin.clone();
    let answering = move |_, request| {
        let handling = handler(admin.clone(), request);
        async move {
            match handling.await {
                Ok(reply) => Ok(Ok(reply)),
                Err(Stop::Refused(refusal)) => Ok(Err(refusal)),
                Err(Stop::Failed(fault)) => Err(fault),
            }
        }
    };
    bus.serve(answering).await
}
