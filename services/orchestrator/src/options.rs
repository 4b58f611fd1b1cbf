//! What the orchestrator is started with.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use prusik_conversation::{Endpoints, Millis, Settings};
use prusik_deployment::Folder;
use prusik_model::{Embedder, Guardrail, Model, Transcriber};
use prusik_partition::Config;
use prusik_store::Store;
use prusik_webhooks::Receiver;
use secrecy::SecretString;

use crate::caps::Caps;
use crate::public_url::PublicUrl;
use crate::reserve::Reserve;
use crate::slots::Slots;

pub struct Options {
    pub store: Arc<Store>,
    pub endpoints: Endpoints,
    pub folder: Folder,
    /// Where that folder is. Its `evals/` holds the cases until the first push.
    pub folder_path: Option<PathBuf>,
    pub model: Arc<Model>,
    pub guardrail: Option<Arc<Guardrail>>,
    pub transcriber: Option<Transcriber>,
    pub(crate) embedder: Option<Embedder>,
    /// From `PRUSIK_SECRET_*`.
    pub environment_secrets: BTreeMap<String, SecretString>,
    /// The program whose `read-pdf` and `read-image` commands parse a file, in a process that can be killed.
    pub file_reader: PathBuf,
    pub public_url: Option<PublicUrl>,
    settings: Settings,
    pub(crate) retention_ms: Option<Millis>,
    pub(crate) caps: Caps,
    pub(crate) reserve: Reserve,
    pub(crate) slots: Slots,
    pub(crate) events: Option<Receiver>,
}

impl Options {
    pub fn from_settings(
        get: &dyn Fn(&str) -> Option<String>,
        store: Arc<Store>,
        folder: Folder,
    ) -> Result<Self, String> {
        let milliseconds = |name: &str, default: u32| -> Result<Millis, String> {
            let value = get(name).map_or(Ok(default), |text| text.parse());
            value
                .map(Millis::from)
                .map_err(|_| format!("{name} must be a whole number of milliseconds, such as {default}"))
        };
        let guardrail = Guardrail::from_settings(get)?.map(Arc::new);
        let settings = Settings {
            guardrail: guardrail.is_some(),
            burst_ms: milliseconds("PRUSIK_BURST_MS", 1000)?,
            resend_after_ms: milliseconds("PRUSIK_RESEND_AFTER_MS", 60_000)?,
            replies_per_hour: get("PRUSIK_REPLIES_PER_HOUR").map_or(Ok(60), |text| text.parse()).map_err(
                |_| "PRUSIK_REPLIES_PER_HOUR must be a whole number, such as 60, or 0 to answer every message",
            )?,
        };
        Ok(Self {
            store,
            endpoints: Endpoints::default(),
            folder,
            folder_path: None,
            model: Model::from_settings(get)?.into(),
            guardrail,
            transcriber: Transcriber::from_settings(get)?,
            embedder: Embedder::from_settings(get)?,
            environment_secrets: BTreeMap::new(),
            file_reader: std::env::current_exe()
                .map_err(|error| format!("the program's own path is unknown: {error}"))?,
            settings,
            public_url: PublicUrl::from_settings(get)?,
            retention_ms: prusik_admin::retention_from_settings(get)?,
            events: Receiver::from_settings(get)?,
            caps: Caps::from_settings(get)?,
            reserve: Reserve::from_settings(get)?,
            slots: Slots::from_settings(get)?,
        })
    }

    pub(crate) fn config(&self) -> Config {
        Config {
            settings: self.settings,
            endpoints: self.endpoints.clone(),
            busy_max: self.slots.conversations,
            alerts: self.events.is_some(),
            counts_tokens: self.caps.is_set(),
        }
    }
}
