//! What a scenario starts from.

use prusik_stand_ins::backend::{BackendStandIn, Received, Respond};
use prusik_stand_ins::meta::MetaStandIn;
use prusik_stand_ins::model::{Asked, ModelStandIn, Reply};

use super::{Folder, System, shop};

pub const ADMIN_TOKEN: &str = "admin-token-of-the-system-tests-7d41";
pub const MASTER_KEY: &str = "bWFzdGVyIGtleSBvZiB0aGUgc3lzdGVtIHRlc3RzISE=";
pub const MODEL_KEY: &str = "model-key-of-the-system-tests-c09e";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    OneProcess,
    /// One for each role, over NATS.
    SixProcesses,
}

type Script<In, Out> = Box<dyn Fn(&In) -> Out + Send + Sync>;

/// `{backend}` and `{model}` in a setting stand for those stand-ins' URLs. Tools find the first in `$env.BACKEND_URL`.
pub struct Setup {
    layout: Layout,
    folder: Folder,
    model: Script<Asked, Reply>,
    backend: Script<Received, Respond>,
}

impl Setup {
    /// With no files yet. The model is [`shop::puppet`], and the backend [`shop::backend`].
    pub fn new(layout: Layout) -> Self {
        let settings = [
            ("PRUSIK_ADMIN_TOKEN", ADMIN_TOKEN),
            ("PRUSIK_MASTER_KEY", MASTER_KEY),
            ("PRUSIK_MODEL_URL", "{model}"),
            ("PRUSIK_MODEL_KEY", MODEL_KEY),
            ("PRUSIK_MODEL_RETRIES", "2"),
            ("PRUSIK_BURST_MS", "0"),
            ("PRUSIK_WEB_RATE", "0"),
            ("PRUSIK_SECRET_BACKEND_URL", "{backend}"),
        ];
        let (model, backend) = (Box::new(shop::puppet), Box::new(shop::backend));
        let setup = Self { layout, folder: Folder::default(), model, backend };
        settings.into_iter().fold(setup, |setup, (name, value)| setup.env(name, value))
    }

    /// With the files of [`shop`].
    pub fn shop(layout: Layout) -> Self {
        let setup = Self::new(layout).env("PRUSIK_SECRET_SHOP_KEY", shop::KEY);
        shop::FILES.into_iter().fold(setup, |setup, (name, text)| setup.file(name, text))
    }

    pub fn file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        self.folder.write(name, content);
        self
    }

    pub fn edit(self, name: &str, from: &str, to: &str) -> Self {
        let text = self.folder.read(name);
        super::assert_has(&text, from);
        self.file(name, text.replacen(from, to, 1))
    }

    /// Adds top-level keys to `prusik.yml`.
    pub fn manifest(self, yaml: &str) -> Self {
        let text = self.folder.read("prusik.yml");
        self.file("prusik.yml", format!("{text}\n{yaml}\n"))
    }

    /// An empty value unsets it.
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.folder.env.insert(name.into(), value.into());
        self
    }

    pub fn model(self, script: impl Fn(&Asked) -> Reply + Send + Sync + 'static) -> Self {
        Self { model: Box::new(script), ..self }
    }

    pub fn backend(self, script: impl Fn(&Received) -> Respond + Send + Sync + 'static) -> Self {
        Self { backend: Box::new(script), ..self }
    }

    /// Starts the stand-ins and NATS, but no engine.
    pub async fn prepare(self) -> System {
        let Self { layout, mut folder, model, backend } = self;
        let (model, backend) = (ModelStandIn::start(model).await, BackendStandIn::start(backend).await);
        let meta = MetaStandIn::start().await;
        for (name, value) in meta.settings() {
            folder.env.entry(name).or_insert(value);
        }
        for value in folder.env.values_mut() {
            *value = value.replace("{backend}", &backend.url()).replace("{model}", &model.url());
        }
        System::new(layout, folder, model, backend, meta).await
    }

    pub async fn start(self) -> System {
        let system = self.prepare().await;
        system.start().await;
        system
    }
}
