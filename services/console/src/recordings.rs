//! Conversations read from the orchestrator. Each workspace version crosses the bus once.

use std::collections::BTreeMap;
use std::sync::Arc;

use prusik_conversation::{ConversationId, Record, Recording};
use prusik_messages::{ReadBrief, ReadOutline, ReadRecords, ReadVersion};
use prusik_replay::Replay;
use prusik_workspace::{Source, Workspace};

use crate::Console;
use crate::error::{Error, Result};

impl Console {
    pub async fn records(&self, id: &ConversationId) -> Result<Vec<Record>> {
        self.bus.request(&ReadRecords(id.clone())).await?.ok_or_else(|| Error::no_conversation(id.as_str()))
    }

    pub async fn recording(&self, records: Vec<Record>) -> Result<Recording> {
        let mut versions = BTreeMap::new();
        for Record { workspace, .. } in &records {
            if !versions.contains_key(workspace) {
                versions.insert(workspace.clone(), self.source(workspace).await?.files);
            }
        }
        Ok(Recording { records, versions, briefs: BTreeMap::new() })
    }

    /// A stored version without its knowledge, loaded off the threads that answer requests.
    pub async fn outline(&self, version: String) -> Result<Arc<Workspace>> {
        if let Some(known) =
            self.workspace().filter(|live| live.version == version).or_else(|| self.versions.outlines.get(&version))
        {
            return Ok(known);
        }
        let (version, files) = self.bus.request(&ReadOutline(version)).await?;
        let loading = tokio::task::spawn_blocking(move || Workspace::outlined(&version, Source::from_iter(files)));
        let workspace = Arc::new(loading.await.map_err(Error::internal)?.map_err(Error::internal)?);
        Ok(self.versions.outlines.get_or_insert(&workspace.version, &workspace.source, || workspace.clone()))
    }

    async fn source(&self, version: &str) -> Result<Source> {
        let known = self.versions.files.lock().await;
        let source = match known.get(version) {
            Some(source) => source,
            None => self.bus.request(&ReadVersion(version.into())).await?.into_iter().collect(),
        };
        Ok(known.get_or_insert(version, &source, || source.clone()))
    }

    /// With what is needed to show its requests to the model.
    pub async fn whole_recording(&self, id: &ConversationId) -> Result<Recording> {
        let mut recording = self.recording(self.records(id).await?).await?;
        for name in prusik_replay::briefs_named(&recording.records) {
            let brief = self.bus.request(&ReadBrief(name.clone())).await?;
            recording.briefs.extend(brief.map(|brief| (name, brief)));
        }
        Ok(recording)
    }

    /// Runs `read` on a conversation's replay, off the threads that answer requests.
    pub async fn replayed<T: Send + 'static>(
        self: &Arc<Self>,
        id: &ConversationId,
        read: impl FnOnce(Replay) -> std::result::Result<T, prusik_replay::Error> + Send + 'static,
    ) -> Result<T> {
        self.replayed_from(self.records(id).await?, read).await
    }

    pub async fn replayed_from<T: Send + 'static>(
        self: &Arc<Self>,
        records: Vec<Record>,
        read: impl FnOnce(Replay) -> std::result::Result<T, prusik_replay::Error> + Send + 'static,
    ) -> Result<T> {
        self.replayed_as(self.recording(records).await?, read).await
    }

    pub async fn replayed_as<T: Send + 'static>(
        self: &Arc<Self>,
        recording: Recording,
        read: impl FnOnce(Replay) -> std::result::Result<T, prusik_replay::Error> + Send + 'static,
    ) -> Result<T> {
        let console = self.clone();
        let reading = tokio::task::spawn_blocking(move || read(Replay::new(recording, &console.versions.loaded)?));
        Ok(reading.await.map_err(Error::internal)??)
    }
}
