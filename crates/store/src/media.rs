//! Visitors' files, each sealed under its conversation's key.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use prusik_conversation::ConversationId;

use crate::change::Staged;
use crate::erase::Deletion;
use crate::{Change, ConversationKey, Edit, Error, Store, Transaction, encode, files, write_private};

/// Each file's size, so that one which goes missing is missed.
pub(crate) const INDEX: &[u8] = b"mi";

pub(crate) fn place(conversation: &ConversationId, id: &str) -> Vec<u8> {
    [INDEX, conversation.as_str().as_bytes(), b"/", id.as_bytes()].concat()
}

impl ConversationKey {
    /// Apart from the transaction, since sealing megabytes should not hold up a commit. The id is one that the engine made.
    pub fn seal_media(&self, id: &str, bytes: &[u8]) -> SealedMedia {
        SealedMedia {
            conversation: self.conversation.clone(),
            id: id.into(),
            sealed: self.key.seal(id.as_bytes(), bytes),
        }
    }

    pub fn conversation(&self) -> &ConversationId {
        &self.conversation
    }
}

#[derive(Clone)]
pub struct SealedMedia {
    conversation: ConversationId,
    id: String,
    sealed: Vec<u8>,
}

impl Transaction<'_> {
    pub fn put_media(&mut self, media: SealedMedia) {
        self.add(Change::Media(media.conversation, media.id, media.sealed.into()));
    }
}

/// Stores the file, unless its conversation has been erased meanwhile.
impl Edit for SealedMedia {
    type Reply = ();

    fn partition(&self) -> u8 {
        self.conversation.partition()
    }

    fn apply(self, transaction: &mut Transaction<'_>) -> Result<(), Error> {
        if transaction.holds(&self.conversation)? {
            transaction.put_media(self);
        }
        Ok(())
    }
}

impl Store {
    pub fn media(&self, key: &ConversationKey, id: &str) -> Result<Option<Vec<u8>>, Error> {
        let sealed = match self.media_path(&key.conversation, id).map(std::fs::read) {
            Some(Err(error)) if error.kind() != ErrorKind::NotFound => return Err(error.into()),
            Some(Ok(sealed)) => sealed,
            Some(Err(_)) | None => return Ok(None),
        };
        key.key.open(id.as_bytes(), &sealed).map(Some).ok_or_else(|| Error::Damaged(format!("the file {id}")))
    }

    /// As [`Self::media`], for a caller that has no key.
    pub fn file(&self, conversation: &ConversationId, id: &str) -> Result<Option<Vec<u8>>, Error> {
        self.conversation_key(conversation)?.map_or(Ok(None), |key| self.media(&key, id))
    }

    /// The ids of a conversation's files.
    pub fn media_ids(&self, conversation: &ConversationId) -> Result<Vec<String>, Error> {
        let files = match self.media_folder(conversation).map(std::fs::read_dir) {
            Some(Err(error)) if error.kind() != ErrorKind::NotFound => return Err(error.into()),
            Some(Ok(files)) => files.collect::<Result<Vec<_>, _>>()?,
            Some(Err(_)) | None => Vec::new(),
        };
        let ids = files.iter().map(|file| file.file_name().to_string_lossy().into_owned());
        Ok(ids.filter(|id| self.media_path(conversation, id).is_some()).collect())
    }

    pub(crate) fn store_media(
        &self,
        staged: &mut Staged,
        conversation: &ConversationId,
        id: &str,
        sealed: &[u8],
    ) -> Result<(), Error> {
        let path = self.media_path(conversation, id).ok_or_else(|| Error::Damaged(format!("the media id {id:?}")))?;
        let first = !path.parent().is_some_and(Path::exists);
        write_private(&path, sealed)?;
        if first {
            files::sync_folder(&self.folder.join("media"))?;
        }
        staged.put(place(conversation, id), encode(&sealed.len())?);
        Ok(())
    }

    pub(crate) fn stage_media_deletion(&self, staged: &mut Staged, conversation: &ConversationId) -> Result<(), Error> {
        let prefix = place(conversation, "");
        staged.0.retain(|place, _| !place.starts_with(&prefix));
        for place in self.db.scan_prefix(&prefix).keys() {
            staged.delete(place?.to_vec());
        }
        Deletion::Media(conversation.clone()).stage(staged)
    }

    /// An entry for each file that is there, and whose conversation is.
    pub(crate) fn index_media(&self) -> Result<Staged, Error> {
        let mut staged = Staged::default();
        for folder in files::entries(&self.folder.join("media"))? {
            let conversation = folder.file_name().and_then(|name| ConversationId::parse(name.to_str()?));
            let Some(conversation) = conversation else { continue };
            for id in if self.holds_key(conversation.as_str())? { self.media_ids(&conversation)? } else { Vec::new() } {
                staged.put(place(&conversation, &id), encode(&folder.join(&id).metadata()?.len())?);
            }
        }
        Ok(staged)
    }

    /// The file that an entry of the index names, with its seal checked.
    pub(crate) fn resolve_media(&self, place: &[u8]) -> Result<Option<Change>, Error> {
        let name = String::from_utf8_lossy(&place[INDEX.len()..]);
        let lost = || Error::Broken(format!("the file `media/{name}` is missing or altered"));
        let (conversation, id) = name.split_once('/').ok_or_else(lost)?;
        let conversation = ConversationId::parse(conversation).ok_or_else(lost)?;
        let Some(key) = self.begin().key(conversation.as_str())? else { return Ok(None) };
        let sealed = match std::fs::read(self.media_path(&conversation, id).ok_or_else(lost)?) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Err(lost()),
            read => read?,
        };
        key.open(id.as_bytes(), &sealed).ok_or_else(lost)?;
        Ok(Some(Change::Media(conversation, id.into(), sealed.into())))
    }

    /// An id that was read from a backup or a journal is checked before it becomes a path.
    pub(crate) fn media_folder(&self, conversation: &ConversationId) -> Option<PathBuf> {
        ConversationId::parse(conversation.as_str()).map(|id| self.folder.join("media").join(id.as_str()))
    }

    pub(crate) fn media_path(&self, conversation: &ConversationId, id: &str) -> Option<PathBuf> {
        let plain = (1..=64).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        Some(self.media_folder(conversation).filter(|_| plain)?.join(id))
    }
}
