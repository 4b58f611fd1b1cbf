//! Visitors' files, each sealed under its conversation's key.

use std::io::ErrorKind;
use std::path::PathBuf;

use crate::{ConversationKey, Error, Log, write_private};

impl Log {
    /// Durable when it returns. The id is one that the engine made.
    pub fn put_media(&self, key: &ConversationKey, id: &str, bytes: &[u8]) -> Result<(), Error> {
        let path = self.media_path(key, id).ok_or_else(|| Error::Damaged(format!("the media id {id:?}")))?;
        Ok(write_private(&path, &key.key.seal(id.as_bytes(), bytes))?)
    }

    pub fn media(&self, key: &ConversationKey, id: &str) -> Result<Option<Vec<u8>>, Error> {
        let sealed = match self.media_path(key, id).map(std::fs::read) {
            Some(Err(error)) if error.kind() != ErrorKind::NotFound => return Err(error.into()),
            Some(Ok(sealed)) => sealed,
            Some(Err(_)) | None => return Ok(None),
        };
        key.key.open(id.as_bytes(), &sealed).map(Some).ok_or_else(|| Error::Damaged(format!("the file {id}")))
    }

    fn media_path(&self, key: &ConversationKey, id: &str) -> Option<PathBuf> {
        let plain = (1..=64).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        plain.then(|| self.folder.join("media").join(key.conversation.as_str()).join(id))
    }
}
