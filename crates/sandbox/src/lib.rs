//! Runs the terminal tool's commands in bubblewrap, and keeps each subject's files.
//!
//! Nothing here judges a command: every one is taken to be hostile, and so is whatever it leaves in its folders.

mod files;
mod filter;
mod folder;
mod launch;
mod limits;
mod processes;
mod supervise;
#[cfg(test)]
mod tests;
mod transcript;

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use tokio::sync::Semaphore;

use folder::Folders;
pub use limits::Limits;

/// Where the engine keeps the owners' folders, within its data folder.
pub const FOLDER: &str = "terminal";
/// Linux takes no longer argument.
const COMMAND_BYTES_MAX: usize = 128 * 1024 - 1;
const OWNER_BYTES_MAX: usize = 128;
/// Not hexadecimal, so it is nobody's folder.
const PROBE_OWNER: &str = "probe";

/// What came of a command that was started.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ran {
    /// The exit status, unless the command was stopped before it had one.
    pub status: Option<i32>,
    /// Standard output and error as they were written. Of a long one, the start and the end.
    pub output: String,
    /// The limit that the command passed, and what to do about it.
    pub stopped: Option<String>,
    /// The files now in the output folder, relative to it.
    pub files: Vec<String>,
}

/// Clones share their queues and limits.
#[derive(Clone)]
pub struct Sandbox {
    root: PathBuf,
    limits: Limits,
    slots: Arc<Semaphore>,
    owners: Arc<Mutex<BTreeMap<String, Weak<Owner>>>>,
}

/// Exists while something is under way for one owner.
#[derive(Default)]
struct Owner {
    turn: Arc<tokio::sync::Mutex<()>>,
    /// Held while any process of the owner's lives. `erase` cannot await `turn`.
    running: Mutex<()>,
    erased: AtomicBool,
}

struct SetOnDrop(Arc<AtomicBool>);

impl Drop for SetOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::SeqCst);
    }
}

impl Sandbox {
    /// `root` holds one folder for each owner, an opaque hexadecimal id. Folders are made when first needed.
    pub fn new(root: PathBuf, limits: Limits) -> Self {
        Self { root, limits, slots: Arc::new(Semaphore::new(limits.commands_at_once.max(1))), owners: Arc::default() }
    }

    /// Starts a real sandbox. The error says why that failed, and the remedy.
    pub async fn probe(&self) -> Result<(), String> {
        match self.run_for(PROBE_OWNER, "true").await? {
            Ran { status: Some(0), stopped: None, .. } => Ok(()),
            ran => Err(launch::cannot_start(&ran.stopped.unwrap_or(ran.output))),
        }
    }

    /// Runs `command` in bash, after the owner's earlier commands. Dropping the future stops it.
    ///
    /// An error means that the command was not started.
    pub async fn run(&self, owner: &str, command: &str) -> Result<Ran, String> {
        check_owner(owner).map_err(|error| error.to_string())?;
        if command.len() > COMMAND_BYTES_MAX || command.contains('\0') {
            return Err(format!("Send a command of at most {COMMAND_BYTES_MAX} bytes, with no NUL character."));
        }
        self.run_for(owner, command).await
    }

    /// Stores a file in the work folder under a harmless name that is not yet taken, and returns that name.
    /// The same upload again returns the same name.
    pub fn put_upload(&self, owner: &str, name: &str, bytes: &[u8]) -> io::Result<String> {
        let folders = self.folders(owner)?;
        folders.create()?;
        files::put_upload(&folders, name, bytes, &self.limits)
    }

    /// The regular files in the output folder and below it, with their sizes, in order of path.
    pub fn list_output(&self, owner: &str) -> io::Result<Vec<(String, u64)>> {
        files::list_output(&self.folders(owner)?)
    }

    /// `None` unless `path` leads to a regular file in the output folder without passing a link.
    pub fn read_output(&self, owner: &str, path: &str) -> io::Result<Option<Vec<u8>>> {
        files::read_output(&self.folders(owner)?, path, &self.limits)
    }

    /// Stops the owner's commands, running or waiting, and deletes their folders, those of the preview too. Blocks
    /// until that is done.
    pub fn erase(&self, owner: &str) -> io::Result<()> {
        check_owner(owner)?;
        self.erase_one(owner).and(self.erase_one(&preview_of(owner)))
    }

    fn erase_one(&self, owner: &str) -> io::Result<()> {
        let folders = Folders::new(&self.root, owner);
        let state = self.owner(owner);
        state.erased.store(true, Ordering::SeqCst);
        let _running = lock(&state.running);
        let outcome = folders.erase();
        lock(&self.owners).retain(|_, other| other.as_ptr() != Arc::as_ptr(&state));
        outcome
    }

    async fn run_for(&self, owner: &str, command: &str) -> Result<Ran, String> {
        let state = self.owner(owner);
        // The turn comes first, so that one owner's queue holds one slot at most.
        let turn = state.turn.clone().lock_owned().await;
        let slot = self.slots.clone().acquire_owned().await.map_err(|error| error.to_string())?;
        let dropped = Arc::new(AtomicBool::new(false));
        let _guard = SetOnDrop(dropped.clone());
        let (folders, limits, command) = (Folders::new(&self.root, owner), self.limits, command.to_owned());
        // The sandbox dies with the thread that starts it, so one thread sees it through.
        let supervisor = tokio::task::spawn_blocking(move || {
            let _held = (turn, slot, lock(&state.running));
            let cancelled = || dropped.load(Ordering::SeqCst) || state.erased.load(Ordering::SeqCst);
            supervise::run(&folders, &command, &limits, &cancelled)
        });
        supervisor.await.map_err(|_| "The engine is shutting down. Send the command again later.".to_owned())?
    }

    fn owner(&self, owner: &str) -> Arc<Owner> {
        let mut owners = lock(&self.owners);
        owners.retain(|_, state| state.strong_count() > 0);
        let state = owners.get(owner).and_then(Weak::upgrade).unwrap_or_default();
        owners.insert(owner.to_owned(), Arc::downgrade(&state));
        state
    }

    fn folders(&self, owner: &str) -> io::Result<Folders> {
        check_owner(owner).map(|()| Folders::new(&self.root, owner))
    }
}

/// Names an owner's folders for the preview. Where all owners' ids are of one length, it is nobody's id.
pub fn preview_of(owner: &str) -> String {
    format!("{owner}00")
}

fn check_owner(owner: &str) -> io::Result<()> {
    if (1..=OWNER_BYTES_MAX).contains(&owner.len()) && owner.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(());
    }
    let remedy = format!("Name the folder's owner with 1 to {OWNER_BYTES_MAX} hexadecimal digits.");
    Err(io::Error::new(io::ErrorKind::InvalidInput, remedy))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
