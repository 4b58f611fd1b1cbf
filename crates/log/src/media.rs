//! Visitors' files, each sealed under its conversation's key.

use std::io::ErrorKind;
use std::path::PathBuf;

use prusik_conversation::ConversationId;

use crate::{Change, ConversationKey, Error, Log, Transaction, write_private};

impl ConversationKey {
    /// Apart from the transaction, since sealing megabytes should not hold up a commit. The id is one that the engine made.
    pub fn seal_media(&self, id: &str, bytes: &[u8]) -> SealedMedia {
        SealedMedia(Change::Media(self.conversation.clone(), id.into(), self.key.seal(id.as_bytes(), bytes).into()))
    }

    pub fn conversation(&self) -> &ConversationId {
        &self.conversation
    }
}

pub struct SealedMedia(Change);

impl Transaction<'_> {
    pub fn put_media(&mut self, media: SealedMedia) {
        self.add(media.0);
    }
}

impl Log {
    pub fn media(&self, key: &ConversationKey, id: &str) -> Result<Option<Vec<u8>>, Error> {
        let sealed = match self.media_path(&key.conversation, id).map(std::fs::read) {
            Some(Err(error)) if error.kind() != ErrorKind::NotFound => return Err(error.into()),
            Some(Ok(sealed)) => sealed,
            Some(Err(_)) | None => return Ok(None),
        };
        key.key.open(id.as_bytes(), &sealed).map(Some).ok_or_else(|| Error::Damaged(format!("the file {id}")))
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

    pub(crate) fn store_media(&self, conversation: &ConversationId, id: &str, sealed: &[u8]) -> Result<(), Error> {
        let path = self.media_path(conversation, id).ok_or_else(|| Error::Damaged(format!("the media id {id:?}")))?;
        Ok(write_private(&path, sealed)?)
    }

    pub(crate) fn delete_media(&self, conversation: &ConversationId) -> Result<(), Error> {
        match self.media_folder(conversation).map(std::fs::remove_dir_all) {
            Some(Err(error)) if error.kind() != ErrorKind::NotFound => Err(error.into()),
            _ => Ok(()),
        }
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
