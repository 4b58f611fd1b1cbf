//! What the orchestrator is started with.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use prusik_conversation::{Endpoints, Millis, Settings};
use prusik_model::{Guardrail, Model, Transcriber};
use prusik_store::Store;
use prusik_workspace::Workspace;
use secrecy::SecretString;
use tokio::sync::watch;

use crate::alerts::Receiver;

pub struct Options {
    pub log: Arc<Store>,
    /// The workspace folder, as last saved without errors.
    pub folder: watch::Receiver<Arc<Workspace>>,
    /// Where that folder is. Its `evals/` holds the cases until the first push.
    pub folder_path: Option<PathBuf>,
    /// An input from any other channel is skipped.
    pub endpoints: Endpoints,
    pub model: Model,
    pub guardrail: Option<Guardrail>,
    pub transcriber: Option<Transcriber>,
    /// From `PRUSIK_SECRET_*`.
    pub environment_secrets: BTreeMap<String, SecretString>,
    /// The program whose `read-pdf` and `read-image` commands parse a file, in a process that can be killed.
    pub file_reader: PathBuf,
    /// Answers reads, and resumes nothing: no model, tool or channel is called.
    pub passive: bool,
    pub(crate) settings: Settings,
    pub(crate) retention_ms: Option<Millis>,
    pub(crate) caps: crate::caps::Caps,
    pub(crate) reserve: crate::reserve::Reserve,
    pub(crate) slots: crate::effects::Slots,
    pub(crate) events: Option<Receiver>,
}

impl Options {
    pub fn from_settings(
        get: &dyn Fn(&str) -> Option<String>,
        log: Arc<Store>,
        folder: watch::Receiver<Arc<Workspace>>,
    ) -> Result<Self, String> {
        let milliseconds = |name: &str, default: u32| -> Result<Millis, String> {
            let value = get(name).map_or(Ok(default), |text| text.parse());
            value
                .map(Millis::from)
                .map_err(|_| format!("{name} must be a whole number of milliseconds, such as {default}"))
        };
        let guardrail = Guardrail::from_settings(get)?;
        let settings = Settings {
            guardrail: guardrail.is_some(),
            burst_ms: milliseconds("PRUSIK_BURST_MS", 1000)?,
            resend_after_ms: milliseconds("PRUSIK_RESEND_AFTER_MS", 60_000)?,
            replies_per_hour: get("PRUSIK_REPLIES_PER_HOUR").map_or(Ok(60), |text| text.parse()).map_err(
                |_| "PRUSIK_REPLIES_PER_HOUR must be a whole number, such as 60, or 0 to answer every message",
            )?,
        };
        Ok(Self {
            log,
            folder,
            folder_path: None,
            endpoints: Endpoints::default(),
            model: Model::from_settings(get)?,
            guardrail,
            transcriber: Transcriber::from_settings(get)?,
            environment_secrets: BTreeMap::new(),
            file_reader: std::env::current_exe()
                .map_err(|error| format!("the program's own path is unknown: {error}"))?,
            passive: false,
            settings,
            retention_ms: crate::retention::from_settings(get)?,
            events: Receiver::from_settings(get)?,
            caps: crate::caps::Caps::from_settings(get)?,
            reserve: crate::reserve::Reserve::from_settings(get)?,
            slots: crate::effects::Slots::from_settings(get)?,
        })
    }
}
