//! A data folder that no engine serves, opened for one command. The console's routes are called in this process, so
//! there is no port, and no model, tool or channel is called.

use std::sync::Arc;

use anyhow::{Error, Result};
use axum::Router;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use prusik_bus::Bus;
use prusik_conversation::{ConversationId, Env};
use prusik_messages::{ReadOutline, Role};
use prusik_store::{Check, PartitionSet, Store};
use prusik_workspace::{Source, Workspace};
use secrecy::SecretString;
use serde_json::Value;
use tokio::sync::watch;

use crate::engine::{channels, data};
use crate::place::Place;

pub struct Stopped {
    /// Made for this command, and written nowhere.
    pub token: SecretString,
    pub bus: Bus,
    store: Arc<Store>,
    console: TowerToHyperService<Router>,
    orchestrator: prusik_orchestrator::Handle,
}

impl Stopped {
    pub async fn open(place: &Place) -> Result<Self> {
        let (store, bus) = (Arc::new(data::open_log(place, false)?), Bus::in_process(Role::Console));
        // Each conversation is read under its own stored version, so a broken or missing folder is no obstacle.
        let folder = place.folder.clone().zip(place.workspace().ok());
        let (secrets, serving) = (place.settings.tool_secrets(), bus.as_role(Role::Orchestrator));
        let endpoints = channels::CHANNELS.clone();
        // `doctor` and `serve` say what is wrong with its settings. They must not keep a command from the data.
        let embedder = prusik_model::Embedder::from_settings(&|name| place.settings.get(name)).ok().flatten();
        let orchestrator = prusik_orchestrator::open_stopped(
            store.clone(),
            folder.clone(),
            secrets,
            embedder,
            endpoints.clone(),
            serving,
        )
        .await?;
        let workspace = live(&bus, folder.map(|(_, workspace)| workspace)).await;
        if place.folder.is_some() && place.workspace().is_err() && !place.json {
            eprintln!("warning: the workspace does not load, so times are in this machine's zone. Run `prusik check`");
        }
        let workspace = workspace.map(|workspace| watch::channel(Arc::new(workspace)).1);
        let prices = prusik_console::Prices::from_settings(&|name| place.settings.get(name)).map_err(Error::msg)?;
        let token = SecretString::from(uuid::Uuid::new_v4().to_string());
        let options = prusik_console::Options {
            admin_token: token.clone(),
            workspace,
            endpoints,
            file_limits: channels::file_limits(),
            prices,
            other_paths: Value::Null,
        };
        let console = prusik_console::start(options, bus.clone()).await.map_err(Error::msg)?;
        Ok(Self { token, bus, store, console: TowerToHyperService::new(console), orchestrator })
    }

    /// The answer's body is streamed, so a backup is never held whole.
    pub async fn answer(&self, request: reqwest::Request) -> Result<reqwest::Response> {
        let Ok(response) = self.console.call(hyper::Request::try_from(request)?).await;
        Ok(response.map(|body| reqwest::Body::wrap_stream(body.into_data_stream())).into())
    }

    /// Reads all of the folder, which an engine that runs does by itself.
    pub fn check(&self) -> Result<()> {
        let (store, mut check) = (&self.store, Check::default());
        while !store.was_checked() && check.step(store).inspect_err(|_| drop(store.note_if_broken()))? {}
        Ok(())
    }

    /// The live ones and then the preview's, with none of them read. Gives nothing if it is only a part of a cluster.
    pub fn conversations(&self) -> Result<Option<Vec<ConversationId>>> {
        if self.store.held()? != PartitionSet::ALL {
            return Ok(None);
        }
        let mut listed = self.store.listing(0, None).collect::<Result<Vec<_>, _>>()?;
        listed.sort_by_key(|listed| listed.marks.env == Env::Preview);
        Ok(Some(listed.into_iter().map(|listed| listed.conversation).collect()))
    }

    pub async fn close(self) {
        self.orchestrator.drain().await;
    }
}

/// The stored live version, or else the folder's.
async fn live(bus: &Bus, folder: Option<Workspace>) -> Option<Workspace> {
    let Ok((version, files)) = bus.request(&ReadOutline("live".into())).await else { return folder };
    folder
        .filter(|folder| folder.version == version)
        .or_else(|| Workspace::outlined(&version, Source::from_iter(files)).ok())
}
