//! What the effects and the visitors' requests work with.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use prusik_bus::Bus;
use prusik_committer::Committer;
use prusik_deployment::Deployment;
use prusik_sandbox::Sandbox;
use prusik_tools::Caller;

use crate::options::Options;

pub(crate) struct Shell {
    pub options: Options,
    pub bus: Bus,
    pub committer: Committer,
    pub deployment: Arc<Deployment>,
    pub caller: Arc<Caller>,
    pub sandbox: Arc<Sandbox>,
    /// The names of the briefs that are known to be stored. There are a few for each workspace version.
    pub briefs: Mutex<HashSet<String>>,
}
