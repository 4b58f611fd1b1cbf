//! `prusik serve`

use anyhow::{Result, bail};
use prusik_bus::vital;
use prusik_messages::Role;
use prusik_workspace::Workspace;
use tokio::signal::unix::{SignalKind, signal};

use crate::engine::{self, Engine, Plan};
use crate::output::Usage;
use crate::place::Place;
use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Args {
    /// whatsapp, instagram, web, orchestrator, delivery or console [default: all]
    #[arg(value_name = "ROLE", value_parser = engine::channels::role_named)]
    roles: Vec<Role>,
    #[command(flatten)]
    settings: Settings,
}

pub async fn run(Args { roles, settings }: Args, place: Place) -> Result<()> {
    let place = place.with(settings);
    let whole = roles.is_empty() || [Role::Orchestrator, Role::Delivery].iter().all(|role| roles.contains(role));
    if !whole && place.settings.get("PRUSIK_NATS").is_none() {
        bail!(Usage("these roles need the others. Add --nats URL to reach them, or name no role to run all".into()));
    }
    // Each waiting model call and open chat holds a socket. If this is refused, the usual limit applies.
    let _ = rlimit::increase_nofile_limit(u64::MAX);
    // A published version does not need its folder to pass today's lints. With none, the orchestrator refuses.
    let refused = || Workspace::read_refused(place.folder.as_deref()?);
    let workspace = place.workspace().or_else(|problems| refused().ok_or(problems))?;
    workspace.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    let (slug, listener) = (workspace.slug.clone(), engine::listen(&place.settings).await?);
    let pages = [(Role::Web, "/chat"), (Role::Console, "/inbox")];
    let pages: Vec<_> = pages.into_iter().filter(|(role, _)| roles.is_empty() || roles.contains(role)).collect();
    let engine = Engine::start(&place, Plan { roles, workspace, listener }).await?;
    engine.notes.iter().for_each(|note| tracing::info!("{note}"));
    pages.iter().for_each(|(role, path)| tracing::info!("{role}: {}{path}", engine.url));
    tracing::info!("{slug} is listening on {}", engine.url);
    until_stopped(engine).await
}

pub(super) async fn until_stopped(engine: Engine) -> Result<()> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    tokio::select! {
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
        // Nothing can be finished in good order, and the next start recovers as after any crash.
        reason = vital::failure() => bail!(reason),
    }
    tracing::info!("stopping once the writes and sends under way have ended");
    tokio::select! { () = engine.stop() => {}, _ = interrupt.recv() => {} }
    Ok(())
}
