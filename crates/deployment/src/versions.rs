//! Workspace versions. Each one that a record names is kept, so that an old conversation replays under its own rules.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use prusik_conversation::{Conversation, Env};
use prusik_evals::describe_problems;
use prusik_messages::Fault;
use prusik_store::Store;
use prusik_workspace::{Severity, Source, VersionCache, Workspace, document_base};
use tokio::sync::watch;

use crate::embeddings::Embeddings;
use crate::pointers::Pointers;
use crate::version::Version;

const PREPARE_EVERY: Duration = Duration::from_secs(10);

/// The workspace folder, as last saved without errors.
pub type Folder = watch::Receiver<Arc<Workspace>>;

pub struct Versions {
    store: Arc<Store>,
    folder: Option<Folder>,
    embeddings: Option<Arc<Embeddings>>,
    loaded: VersionCache<Arc<Version>>,
    chosen: watch::Sender<Chosen>,
    /// Keeps a slow reload from putting back what a later one has replaced.
    reloading: Mutex<()>,
}

/// The pointers, with the versions that they name loaded.
#[derive(Default)]
struct Chosen {
    pointers: Pointers,
    live: Option<Arc<Version>>,
    preview: Option<Arc<Version>>,
}

impl Versions {
    pub(crate) fn load(
        store: Arc<Store>,
        folder: Option<Folder>,
        embeddings: Option<Arc<Embeddings>>,
    ) -> Result<Self, Fault> {
        let problems = folder.as_ref().map(|folder| folder.borrow().warnings.clone()).unwrap_or_default();
        let (loaded, chosen, reloading) = Default::default();
        let versions = Self { store, folder, embeddings, loaded, chosen, reloading };
        versions.reload()?;
        let follows_folder = versions.chosen.borrow().live.is_none();
        if follows_folder && problems.iter().any(|problem| problem.severity == Severity::Error) {
            return Err(Fault::Failed(describe_problems("the workspace folder", &problems)));
        }
        Ok(versions)
    }

    /// Reads again which versions are live and preview.
    pub fn reload(&self) -> Result<(), Fault> {
        let _alone = self.reloading.lock().unwrap_or_else(PoisonError::into_inner);
        let pointers = Pointers::read(&self.store.begin())?;
        if pointers != self.chosen.borrow().pointers {
            let load = |version: &Option<String>| version.as_deref().map(|version| self.get(version)).transpose();
            self.chosen.send_replace(Chosen {
                live: load(&pointers.live)?,
                preview: load(&pointers.preview)?,
                pointers,
            });
        }
        Ok(())
    }

    pub fn pointers(&self) -> Pointers {
        self.chosen.borrow().pointers.clone()
    }

    /// What a new turn starts under.
    pub fn current(&self, env: Env) -> Result<Arc<Version>, Fault> {
        let chosen = match env {
            Env::Live => self.chosen.borrow().live.clone(),
            Env::Preview => self.chosen.borrow().preview.clone(),
        };
        chosen.or_else(|| Some(self.cache(self.folder.as_ref()?.borrow().clone()))).ok_or(Fault::NoWorkspace)
    }

    /// `live`, `preview` or a version's id.
    pub fn named(&self, name: &str) -> Result<Option<Arc<Version>>, Fault> {
        match name {
            "live" => self.current(Env::Live).map(Some),
            "preview" => self.current(Env::Preview).map(Some),
            _ => self.find(name),
        }
    }

    /// Ends once the live version is another than `known`.
    pub async fn live_changes(&self, known: Option<&str>) {
        let (mut chosen, mut folder) = (self.chosen.subscribe(), self.folder.clone());
        while self.current(Env::Live).is_ok_and(|live| known == Some(live.id())) {
            tokio::select! {
                _ = chosen.changed() => {}
                // A folder that nobody follows has no sender.
                Some(()) = async { folder.as_mut()?.changed().await.ok() } => {}
            }
        }
    }

    /// Reads, indexes and embeds what live and preview hold, before a visitor needs it. It never returns.
    pub async fn prepare(&self) {
        loop {
            let versions =
                Vec::from_iter([Env::Live, Env::Preview].into_iter().filter_map(|env| self.current(env).ok()));
            let mut indexes = Vec::new();
            for version in &versions {
                let workspace = version.workspace.clone();
                let _ = tokio::join!(
                    version.library.prepare(),
                    tokio::task::spawn_blocking(move || workspace.find_details())
                );
                indexes.extend(version.library.index().await);
            }
            if let Some(embeddings) = &self.embeddings {
                embeddings.tidy(&indexes).await;
            }
            let _ =
                tokio::time::timeout(PREPARE_EVERY, self.live_changes(versions.first().map(|live| live.id()))).await;
        }
    }

    pub fn cache(&self, workspace: Arc<Workspace>) -> Arc<Version> {
        self.loaded.get_or_insert(&workspace.version, &workspace.source, || {
            Version::new(workspace.clone(), self.embeddings.clone())
        })
    }

    pub fn for_conversation(&self, state: &Conversation) -> Result<Arc<Version>, Fault> {
        state.pinned_version().map_or_else(|| self.current(state.env), |version| self.get(version))
    }

    pub fn get(&self, version: &str) -> Result<Arc<Version>, Fault> {
        self.find(version)?.ok_or_else(|| damaged(version))
    }

    pub fn source(&self, version: &str) -> Result<Source, Fault> {
        self.store.version(version)?.ok_or_else(|| damaged(version))
    }

    /// With the version's id. It reads none of the knowledge from the store.
    pub fn outline(&self, name: &str) -> Result<(String, Source), Fault> {
        match self.store.version_where(name, |path| document_base(path).is_none())? {
            Some(stored) => Ok((name.into(), stored.outline())),
            None => {
                self.named(name)?.map(|it| (it.id().into(), it.workspace.source.outline())).ok_or_else(|| damaged(name))
            }
        }
    }

    fn find(&self, version: &str) -> Result<Option<Arc<Version>>, Fault> {
        let mut current = [Env::Live, Env::Preview].into_iter().filter_map(|env| self.current(env).ok());
        if let Some(loaded) = current.find(|current| current.id() == version).or_else(|| self.loaded.get(version)) {
            return Ok(Some(loaded));
        }
        let Some(source) = self.store.version(version)? else { return Ok(None) };
        Ok(Some(self.cache(Arc::new(Workspace::stored(source).map_err(|_| damaged(version))?))))
    }
}

fn damaged(version: &str) -> Fault {
    Fault::Damaged(format!("workspace version {version}"))
}
