//! Handing out backups piece by piece. The committer takes no part, so commits go on meanwhile.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use prusik_bus::now;
use prusik_conversation::{ConversationId, Envelope, Input};
use prusik_messages::{BeginBackup, File, OutboundMessage, OutboundStatus, ReadBackup};
use prusik_store::{Backup, Error, Store};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::committer::Committer;
use crate::engine::{Engine, random};
use crate::requests::answer;

/// Fits one NATS message, so no piece rests in the object store.
const PIECE_BYTES_MAX: usize = 512 * 1024;
const BACKUPS_MAX: usize = 4;
const UNREAD_MAX: Duration = Duration::from_secs(60);

/// A backup holds its place also while it is out of the map.
struct Open {
    backup: Backup,
    read_at: Instant,
    _place: OwnedSemaphorePermit,
}

pub(crate) struct Backups {
    open: Mutex<HashMap<String, Open>>,
    places: Arc<Semaphore>,
}

impl Default for Backups {
    fn default() -> Self {
        Self { open: Mutex::default(), places: Arc::new(Semaphore::new(BACKUPS_MAX)) }
    }
}

impl Backups {
    fn open(&self) -> MutexGuard<'_, HashMap<String, Open>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) async fn serve(engine: &Arc<Engine>) -> Result<(), prusik_bus::Error> {
    answer(engine, |engine, BeginBackup| begin(engine)).await?;
    answer(engine, |engine, ReadBackup(name)| read(engine, name)).await
}

async fn begin(engine: Arc<Engine>) -> Result<String, String> {
    let place = engine.backups.places.clone().try_acquire_owned();
    let place = place.map_err(|_| format!("{BACKUPS_MAX} backups are being made. Try again in two minutes"))?;
    let backup = engine.read(|engine| Backup::begin(engine.log.clone(), now())).await?;
    let name = format!("{:032x}", random());
    engine.backups.open().insert(name.clone(), Open { backup, read_at: Instant::now(), _place: place });
    tokio::spawn(drop_when_abandoned(engine, name.clone()));
    Ok(name)
}

async fn drop_when_abandoned(engine: Arc<Engine>, name: String) {
    // A backup is out of the map while a piece is made, so only a second miss means that it has ended.
    let mut misses = 0;
    while misses < 2 {
        tokio::time::sleep(UNREAD_MAX).await;
        let mut open = engine.backups.open();
        open.retain(|_, open| open.read_at.elapsed() < UNREAD_MAX);
        misses = if open.contains_key(&name) { 0 } else { misses + 1 };
    }
}

async fn read(engine: Arc<Engine>, name: String) -> Result<File, String> {
    let gone = "the backup was left unread for a minute, or its orchestrator has changed. Start it again";
    let mut open = engine.backups.open().remove(&name).ok_or(gone)?;
    let reading = tokio::task::spawn_blocking(move || open.backup.read(PIECE_BYTES_MAX).map(|bytes| (open, bytes)));
    let (open, bytes) = reading.await.map_err(|error| error.to_string())?.map_err(|error| error.to_string())?;
    if !bytes.is_empty() {
        engine.backups.open().insert(name, Open { read_at: Instant::now(), ..open });
    }
    Ok(File { bytes })
}

impl Committer<'_> {
    /// A repair can lose the key by which a message is known when Meta sends it again. So one that is older than the
    /// loss is recorded for staff, and treated as a restore treats any message without an answer.
    pub fn take_without_repeating(&mut self, envelope: Envelope) -> Result<(), Error> {
        let sent_at = if let Input::Message(message) = &envelope.input { message.sent_at } else { None };
        if sent_at.is_none() || sent_at > self.engine.log.forgotten_until()? {
            return self.take_input(envelope);
        }
        let before = self.last_event_of_sender(&envelope);
        self.take_input(envelope.clone())?;
        match self.last_event_of_sender(&envelope) {
            Some(after) if before.as_ref() != Some(&after) => self.decide(&after.0, Input::Restored).map(drop),
            _ => Ok(()),
        }
    }

    fn last_event_of_sender(&mut self, envelope: &Envelope) -> Option<(ConversationId, u64)> {
        let contact =
            envelope.aliases.iter().find_map(|alias| self.transaction.contact_of(envelope.channel, alias).ok()?)?;
        let latest = self.transaction.contact(&contact).ok()??.latest;
        let seq = self.load(&latest).ok()??.state.seq;
        Some((latest, seq))
    }
}

/// Refuses a scheduled message that fell due before the store was restored, and says whether it did.
pub(crate) fn refuse_if_overtaken(log: &Store, outbound: &mut OutboundMessage) -> Result<bool, Error> {
    let overtaken = log.restored_at()?.zip(outbound.request.at).is_some_and(|(restored, due)| due <= restored);
    if overtaken {
        let reason = "it fell due before the data was restored or repaired, and may have been sent. Check, and \
            send it under a new key if not";
        tracing::warn!(id = outbound.id, reason, "a scheduled message is not sent");
        (outbound.status, outbound.reason) = (OutboundStatus::Refused, Some(reason.into()));
    }
    Ok(overtaken)
}
