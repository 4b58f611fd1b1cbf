//! Workspace versions. Each one that a record names is kept, so that an old conversation replays under its own rules.

mod changes;
mod mend;
mod pointers;
mod requests;

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use lru::LruCache;
pub use mend::mend_versions;
use prusik_bus::messages::Files;
use prusik_bus::now;
use prusik_conversation::{Call, Conversation, Env, ToolAnswer, ToolResult};
use prusik_identity::{Keys, Verifier};
use prusik_knowledge::Index;
use prusik_log::{Error, Log, Shelf, Transaction};
use prusik_workspace::{AuthKeys, Source, Workspace};
pub(crate) use requests::serve;
use serde_json::json;
use tokio::sync::watch;

use self::pointers::Pointers;

const LOADED_MAX: NonZeroUsize = NonZeroUsize::new(32).expect("not zero");

pub(crate) struct Versions {
    log: Arc<Log>,
    folder: watch::Receiver<Arc<Workspace>>,
    loaded: Mutex<LruCache<String, Arc<Version>>>,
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
    pub fn load(log: Arc<Log>, folder: watch::Receiver<Arc<Workspace>>) -> Result<Self, Error> {
        let loaded = Mutex::new(LruCache::new(LOADED_MAX));
        let versions = Self { log, folder, loaded, chosen: watch::Sender::default(), reloading: Mutex::new(()) };
        versions.reload().map(|()| versions)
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

    fn loaded(&self) -> MutexGuard<'_, LruCache<String, Arc<Version>>> {
        self.loaded.lock().unwrap_or_else(PoisonError::into_inner)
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
            _ if self.loaded().contains(name) => Some(self.get(name)?),
            _ => self.log.begin().shelved::<Source>(Shelf::Versions, name)?.map(|_| self.get(name)).transpose()?,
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
        self.loaded().get_or_insert_ref(&workspace.version, || Version::new(workspace.clone())).clone()
    }

    pub fn for_conversation(&self, state: &Conversation) -> Result<Arc<Version>, Error> {
        state.pinned_version().map_or_else(|| Ok(self.current(state.env)), |version| self.get(version))
    }

    pub fn get(&self, version: &str) -> Result<Arc<Version>, Error> {
        if let Some(loaded) = self.loaded().get(version) {
            return Ok(loaded.clone());
        }
        let workspace = Workspace::load(self.source(version)?).map_err(|_| damaged(version))?;
        Ok(self.cache(Arc::new(workspace)))
    }

    pub fn source(&self, version: &str) -> Result<Source, Error> {
        self.log.begin().shelved(Shelf::Versions, version)?.ok_or_else(|| damaged(version))
    }
}

fn damaged(version: &str) -> Error {
    Error::Damaged(format!("workspace version {version}"))
}

impl Version {
    fn new(workspace: Arc<Workspace>) -> Arc<Self> {
        Arc::new(Self { workspace, kept: false.into(), knowledge: OnceLock::new(), verifier: OnceLock::new() })
    }

    pub fn id(&self) -> &str {
        &self.workspace.version
    }

    pub fn files(&self) -> &Files {
        &self.workspace.source.files
    }

    /// Stores its files, in the same commit as the first record that names it.
    pub fn keep(&self, log: &Log, transaction: &mut Transaction<'_>) -> Result<(), Error> {
        // Not taken as done until it is seen committed, since the journal may refuse a commit.
        if !self.kept.load(Ordering::Relaxed) {
            let committed = log.begin().shelved::<Source>(Shelf::Versions, self.id())?.is_some();
            self.kept.store(committed, Ordering::Relaxed);
            self.store(transaction)?;
        }
        Ok(())
    }

    fn store(&self, transaction: &mut Transaction<'_>) -> Result<(), Error> {
        if transaction.shelved::<Source>(Shelf::Versions, self.id())?.is_none() {
            return transaction.shelve(Shelf::Versions, self.id(), &self.workspace.source);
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
