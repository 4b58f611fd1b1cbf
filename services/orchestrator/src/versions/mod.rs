//! Workspace versions. Each one that a record names is kept, so that an old conversation replays under its own rules.

mod changes;
mod mend;
mod pointers;
mod requests;
mod stored;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

pub use mend::mend_versions;
use prusik_bus::now;
use prusik_conversation::{Call, Conversation, Env, ToolAnswer, ToolResult};
use prusik_evals::describe_problems;
use prusik_identity::{Keys, Verifier};
use prusik_knowledge::Index;
use prusik_messages::FileChange;
use prusik_store::{Error, Store, Transaction};
use prusik_workspace::{AuthKeys, Severity, Source, VersionCache, Workspace};
pub(crate) use requests::serve;
use serde_json::json;
use tokio::sync::watch;

use self::pointers::Pointers;

pub(crate) struct Versions {
    log: Arc<Store>,
    folder: watch::Receiver<Arc<Workspace>>,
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

pub(crate) struct Version {
    pub workspace: Arc<Workspace>,
    kept: AtomicBool,
    knowledge: OnceLock<Index>,
    verifier: OnceLock<Result<Verifier, String>>,
}

impl Versions {
    pub fn load(log: Arc<Store>, folder: watch::Receiver<Arc<Workspace>>) -> Result<Self, String> {
        let problems = folder.borrow().warnings.clone();
        let (loaded, chosen, reloading) = Default::default();
        let versions = Self { log, folder, loaded, chosen, reloading };
        versions.reload().map_err(|error| error.to_string())?;
        let follows_folder = versions.chosen.borrow().live.is_none();
        if follows_folder && problems.iter().any(|problem| problem.severity == Severity::Error) {
            return Err(describe_problems("the workspace folder", &problems));
        }
        Ok(versions)
    }

    /// Reads again which versions are live and preview.
    pub fn reload(&self) -> Result<(), Error> {
        let _alone = self.reloading.lock().unwrap_or_else(PoisonError::into_inner);
        let pointers = Pointers::read(&self.log.begin())?;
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

    /// What a new turn starts under.
    pub fn current(&self, env: Env) -> Arc<Version> {
        let chosen = match env {
            Env::Live => self.chosen.borrow().live.clone(),
            Env::Preview => self.chosen.borrow().preview.clone(),
        };
        chosen.unwrap_or_else(|| self.cache(self.folder.borrow().clone()))
    }

    /// `live`, `preview` or a version's id.
    pub fn named(&self, name: &str) -> Result<Option<Arc<Version>>, Error> {
        let (live, preview) = (self.current(Env::Live), self.current(Env::Preview));
        Ok(match name {
            _ if name == "live" || name == live.id() => Some(live),
            _ if name == "preview" || name == preview.id() => Some(preview),
            _ => self.find(name)?,
        })
    }

    /// Ends once the live version is another than `known`.
    async fn live_changes(&self, known: Option<&str>) {
        let (mut chosen, mut folder) = (self.chosen.subscribe(), self.folder.clone());
        while known == Some(self.current(Env::Live).id()) {
            tokio::select! {
                _ = chosen.changed() => {}
                // A folder that nobody follows has no sender.
                Ok(()) = folder.changed() => {}
            }
        }
    }

    fn cache(&self, workspace: Arc<Workspace>) -> Arc<Version> {
        self.loaded.get_or_insert(&workspace.version, &workspace.source, || Version::new(workspace.clone()))
    }

    pub fn for_conversation(&self, state: &Conversation) -> Result<Arc<Version>, Error> {
        state.pinned_version().map_or_else(|| Ok(self.current(state.env)), |version| self.get(version))
    }

    pub fn get(&self, version: &str) -> Result<Arc<Version>, Error> {
        self.find(version)?.ok_or_else(|| stored::damaged(version))
    }

    fn find(&self, version: &str) -> Result<Option<Arc<Version>>, Error> {
        let chosen = || {
            let Chosen { live, preview, .. } = &*self.chosen.borrow();
            live.iter().chain(preview).find(|chosen| chosen.id() == version).cloned()
        };
        if let Some(loaded) = chosen().or_else(|| self.loaded.get(version)) {
            return Ok(Some(loaded));
        }
        let Some(source) = stored::read(&self.log, version)? else { return Ok(None) };
        let workspace = Workspace::stored(source).map_err(|_| stored::damaged(version))?;
        Ok(Some(self.cache(Arc::new(workspace))))
    }

    pub fn source(&self, version: &str) -> Result<Source, Error> {
        stored::read(&self.log, version)?.ok_or_else(|| stored::damaged(version))
    }
}

impl Version {
    fn new(workspace: Arc<Workspace>) -> Arc<Self> {
        Arc::new(Self { workspace, kept: false.into(), knowledge: OnceLock::new(), verifier: OnceLock::new() })
    }

    pub fn id(&self) -> &str {
        &self.workspace.version
    }

    /// The files that differ from `earlier`'s.
    pub fn changes_since(&self, earlier: &Self) -> Vec<FileChange> {
        FileChange::between(&stored::digests(&earlier.workspace.source), &stored::digests(&self.workspace.source))
    }

    /// Stores its files, in the same commit as the first record that names it.
    pub fn keep(&self, log: &Store, transaction: &mut Transaction<'_>) -> Result<(), Error> {
        // Not taken as done until it is seen committed, since the journal may refuse a commit.
        if !self.kept.load(Ordering::Relaxed) {
            self.kept.store(stored::write(log, transaction, &self.workspace)?, Ordering::Relaxed);
        }
        Ok(())
    }

    /// Built on first use, which can take seconds.
    pub fn knowledge(&self) -> &Index {
        self.knowledge.get_or_init(|| Index::new(&self.workspace.knowledge, &self.workspace.business.language))
    }

    /// Answers a call of `knowledge_lookup`.
    pub async fn look_up(self: Arc<Self>, call: &Call) -> ToolAnswer {
        let (started, query) = (now(), call.arguments["query"].as_str().unwrap_or_default().to_owned());
        let result = match tokio::task::spawn_blocking(move || self.knowledge().search(&query)).await {
            Ok(passages) => {
                let message = passages.is_empty().then(|| "Nothing matches. Try other words, or say so.".into());
                ToolResult::ok(message, Some(json!({"passages": passages})))
            }
            Err(_) => ToolResult::error("unavailable", "The documents cannot be searched just now."),
        };
        ToolAnswer { result, status: None, unknown: false, detail: None, elapsed_ms: now() - started }
    }

    pub fn verifier(&self) -> Result<&Verifier, String> {
        let make = || {
            let auth = self.workspace.auth.clone();
            let auth = auth.ok_or("the manifest has no `auth`, so nobody can sign in. See `prusik auth --new-key`")?;
            let keys = match auth.keys {
                AuthKeys::Pem { pem, algorithm } => Keys::Pem { pem, algorithm },
                AuthKeys::Jwks { url, algorithm } => Keys::Jwks { url, algorithm },
            };
            Verifier::new(keys, auth.audience, auth.issuer)
        };
        self.verifier.get_or_init(make).as_ref().map_err(String::clone)
    }
}
