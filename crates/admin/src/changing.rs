//! What every change of live or preview does. It prepares at leisure, and commits only if nothing came between.

use std::sync::Arc;

use prusik_bus::now;
use prusik_conversation::{Actor, Env};
use prusik_deployment::{Pointers, Version};
use prusik_messages::{Files, Refusal, Release, ReleaseAction};
use prusik_store::{Edit, Error, Transaction};

use crate::admin::{Admin, Stop};
use crate::cases;
use crate::gate::Gate;

const CHANGES_LISTED_MAX: usize = 50;

/// How things stood when a change began.
pub(crate) struct Before {
    pub pointers: Pointers,
    pub live: Arc<Version>,
    pub preview: Arc<Version>,
}

/// Says whether it was made, which it is not if another came first.
pub(crate) struct Change {
    pub pointers: Pointers,
    pub release: Release,
    /// Every version that the pointers or the release may name.
    pub versions: Vec<Arc<Version>>,
    pub cases: Option<Files>,
}

impl Edit for Change {
    type Reply = bool;

    fn apply(self, transaction: &mut Transaction<'_>) -> Result<bool, Error> {
        if Pointers::read(transaction)?.releases != self.pointers.releases {
            return Ok(false);
        }
        self.versions.iter().try_for_each(|version| transaction.keep_version(&version.workspace))?;
        self.cases.map(|files| cases::store(transaction, &files)).transpose()?;
        self.pointers.write(transaction, &self.release).map(|()| true)
    }
}

pub(crate) async fn before(admin: &Arc<Admin>) -> Result<Before, Stop> {
    let reading = admin.read(|admin| {
        let versions = admin.versions();
        versions.reload()?;
        // The pointers come first, so that a change between these reads fails the commit.
        let pointers = versions.pointers();
        Ok(Before { pointers, live: versions.current(Env::Live)?, preview: versions.current(Env::Preview)? })
    });
    Ok(reading.await?)
}

pub(crate) fn release(action: ReleaseAction, version: &Version, replaced: &Version, by: Actor) -> Release {
    let mut changes = version.changes_since(replaced);
    changes.truncate(CHANGES_LISTED_MAX);
    let (version, replaced) = (version.id().into(), replaced.id().into());
    Release { action, version, replaced, by, at: now(), changes, forced: false, gate: None }
}

pub(crate) async fn commit(admin: &Arc<Admin>, change: Change) -> Result<Release, Stop> {
    let release = change.release.clone();
    if !admin.committer.edit(change).await? {
        let lost = "another push, publish or rollback came first, so this one changed nothing. See `prusik status`";
        return Err(conflict(lost));
    }
    admin.read(|admin| admin.versions().reload()).await?;
    let Release { action, version, by, forced, .. } = &release;
    tracing::info!(?action, version, %by, forced, "the workspace's versions changed");
    Ok(release)
}

pub(crate) fn conflict(reason: impl Into<String>) -> Stop {
    Refusal::Conflict(reason.into()).into()
}

/// An edit from the inbox. Live and preview each get it on their own, so that it publishes nothing else.
pub(crate) async fn commit_edit(
    admin: &Arc<Admin>,
    Before { mut pointers, live, preview: earlier }: Before,
    [edited, preview]: [Arc<Version>; 2],
    (action, by): (ReleaseAction, Actor),
    note: impl FnOnce(&mut Pointers, &Release),
) -> Result<Release, Stop> {
    let pushed = cases::pushed(admin).await?;
    let gate = Gate { candidate: &edited, live: &live, force: false, live_tools: false, jobs: None, action, by: &by };
    let gate = gate.run(admin, pushed.clone()).await?;

    pointers.go_live(&edited, &live);
    let cases = pointers.preview.replace(preview.id().into()).is_none().then_some(pushed);
    let release = Release { gate, ..release(action, &edited, &live, by) };
    note(&mut pointers, &release);
    commit(admin, Change { pointers, release, versions: vec![edited, preview, live, earlier], cases }).await
}
