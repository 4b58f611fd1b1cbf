//! What the effects and the visitors' requests work with.

use std::sync::Arc;

use prusik_bus::Bus;
use prusik_committer::Committer;
use prusik_deployment::Deployment;
use prusik_sandbox::Sandbox;
use prusik_tools::Caller;

use crate::briefs::Briefs;
use crate::options::Options;

pub(crate) struct Shell {
    pub options: Options,
    pub bus: Bus,
    pub committer: Committer,
    pub deployment: Arc<Deployment>,
    pub caller: Arc<Caller>,
    pub sandbox: Arc<Sandbox>,
    pub briefs: Briefs,
}
