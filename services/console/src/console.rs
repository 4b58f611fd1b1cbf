//! What all of the console's requests share.

use std::sync::Arc;

use jiff::tz::TimeZone;
use prusik_bus::Bus;
use prusik_conversation::{Channel, FileLimit};
use prusik_projections::Prices;
use prusik_replay::Workspaces;
use prusik_workspace::{Source, VersionCache, Workspace};
use serde_json::Value;
use tokio::sync::{Mutex, watch};

use crate::staff::Gate;

/// The files that each messenger can send.
pub type FileLimits = Vec<(Channel, &'static [FileLimit])>;

pub(crate) struct Console {
    pub bus: Bus,
    pub live: Option<watch::Receiver<Arc<Workspace>>>,
    pub endpoints: prusik_conversation::Endpoints,
    pub file_limits: FileLimits,
    pub prices: Option<Prices>,
    pub admin_token_hash: String,
    pub openapi: Value,
    pub versions: Versions,
    pub gate: Gate,
}

#[derive(Default)]
pub(crate) struct Versions {
    /// Locked while one is fetched, so that many readers fetch it once.
    pub files: Mutex<VersionCache<Source>>,
    pub loaded: Workspaces,
    pub outlines: VersionCache<Arc<Workspace>>,
}

impl Console {
    pub fn workspace(&self) -> Option<Arc<Workspace>> {
        Some(self.live.as_ref()?.borrow().clone())
    }

    pub fn zone(&self) -> TimeZone {
        self.workspace().map_or(TimeZone::UTC, |workspace| workspace.business.timezone.clone())
    }
}
