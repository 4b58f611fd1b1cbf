//! Workspace versions. Each one that a record names is kept, so that an old conversation replays under its own rules.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use lru::LruCache;
use prusik_conversation::{Conversation, Env};
use prusik_identity::{Keys, Verifier};
use prusik_knowledge::Index;
use prusik_log::{Error, Log, Shelf, Transaction};
use prusik_workspace::{AuthKeys, Source, Workspace};
use tokio::sync::watch;

const LOADED_MAX: NonZeroUsize = NonZeroUsize::new(32).expect("not zero");

pub(crate) struct Versions {
    log: Arc<Log>,
    folder: watch::Receiver<Arc<Workspace>>,
    loaded: Mutex<LruCache<String, Arc<Version>>>,
}

pub(crate) struct Version {
    pub workspace: Arc<Workspace>,
    kept: AtomicBool,
    knowledge: OnceLock<Index>,
    verifier: OnceLock<Result<Verifier, String>>,
}

impl Versions {
    pub fn new(log: Arc<Log>, folder: watch::Receiver<Arc<Workspace>>) -> Self {
        Self { log, folder, loaded: Mutex::new(LruCache::new(LOADED_MAX)) }
    }

    fn loaded(&self) -> MutexGuard<'_, LruCache<String, Arc<Version>>> {
        self.loaded.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What a new turn starts under.
    pub fn current(&self, _env: Env) -> Arc<Version> {
        let workspace = self.folder.borrow().clone();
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
        Ok(self.loaded().get_or_insert_ref(version, || Version::new(Arc::new(workspace))).clone())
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

    /// Stores its files, in the same commit as the first record that names it.
    pub fn keep(&self, transaction: &mut Transaction<'_>) -> Result<(), Error> {
        let Workspace { version, source, .. } = &*self.workspace;
        if !self.kept.swap(true, Ordering::Relaxed)
            && transaction.shelved::<Source>(Shelf::Versions, version)?.is_none()
        {
            transaction.shelve(Shelf::Versions, version, source)?;
        }
        Ok(())
    }

    /// Built on first use, which can take seconds.
    pub fn knowledge(&self) -> &Index {
        self.knowledge.get_or_init(|| Index::new(&self.workspace.knowledge, &self.workspace.business.language))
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
