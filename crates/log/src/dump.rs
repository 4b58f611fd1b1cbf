//! A store's whole content, as the changes that would build it from nothing.

use std::io::ErrorKind;
use std::ops::Bound;

use prusik_conversation::ConversationId;

use crate::{Change, Error, Log};

const STEP_BYTES: usize = 256 * 1024;

/// Holds no iterator between steps, so each step reads what is stored at that moment.
#[derive(Default)]
pub(crate) struct Cursor {
    after: Vec<u8>,
    /// Files can be large, so each is a step of its own.
    files: Vec<(ConversationId, String)>,
}

impl Cursor {
    /// Gives nothing at the end.
    pub fn step(&mut self, log: &Log) -> Result<Option<Vec<Change>>, Error> {
        if let Some((conversation, id)) = self.files.pop() {
            return match log.media_path(&conversation, &id).map(std::fs::read) {
                Some(Ok(sealed)) => Ok(Some(vec![Change::Media(conversation, id, sealed.into())])),
                Some(Err(error)) if error.kind() != ErrorKind::NotFound => Err(error.into()),
                // Erased since it was listed.
                Some(Err(_)) | None => Ok(Some(Vec::new())),
            };
        }
        let (mut changes, mut bytes) = (Vec::new(), 0);
        for entry in log.db.range((Bound::Excluded(self.after.clone()), Bound::Unbounded)) {
            let (place, value) = entry?;
            self.after = place.to_vec();
            let change = match place.split_first() {
                Some((b'm', _)) | None => None,
                Some((b'k', name)) => self.key(log, &String::from_utf8_lossy(name))?,
                Some((b'r' | b's', _)) => {
                    Some(Change::put(&*place, log.fetch_large(&value)?.unwrap_or_else(|| value.to_vec())))
                }
                Some(_) => Some(Change::put(&*place, &*value)),
            };
            bytes += change.as_ref().map_or(0, Change::bytes);
            changes.extend(change);
            if bytes >= STEP_BYTES {
                break;
            }
        }
        Ok((!changes.is_empty() || !self.files.is_empty()).then_some(changes))
    }

    fn key(&mut self, log: &Log, name: &str) -> Result<Option<Change>, Error> {
        if let Some(conversation) = ConversationId::parse(name) {
            self.files.extend(log.media_ids(&conversation)?.into_iter().map(|id| (conversation.clone(), id)));
        }
        Ok(log.sealed_key(name)?.map(|sealed| Change::Key(name.into(), sealed.into())))
    }
}

impl Log {
    /// Consistent only while nothing is applied. A [`crate::Backup`] has no such limit.
    pub fn dump<E: From<Error>>(&self, mut take: impl FnMut(Change) -> Result<(), E>) -> Result<(), E> {
        let mut cursor = Cursor::default();
        while let Some(changes) = cursor.step(self)? {
            changes.into_iter().try_for_each(&mut take)?;
        }
        Ok(())
    }
}
