//! Saved summaries: one file for each partition, which is only appended to and never synced.
//!
//! A frame is a length, a conversation's id, and a summary sealed under that conversation's key. A conversation's last
//! frame counts. Nothing here is trusted, and no fault here is an error: what cannot be read is folded again.

use std::collections::HashMap;
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, BufReader, BufWriter, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use prusik_conversation::{ConversationId, PARTITIONS};

pub(crate) const FOLDER: &str = "views";
const LENGTH_BYTES: usize = size_of::<u32>();
const ID_BYTES: usize = 17;
const HEADER_BYTES: usize = LENGTH_BYTES + ID_BYTES;

pub(crate) struct Files(Vec<PartitionFile>);

struct PartitionFile {
    path: PathBuf,
    /// Read on first use.
    frames: Option<HashMap<ConversationId, Frame>>,
    /// Of the frames that count, and of those that no longer do.
    live_bytes: u64,
    dead_bytes: u64,
    warned: bool,
}

/// With its header.
#[derive(Clone, Copy)]
struct Frame {
    offset: u64,
    bytes: u64,
}

impl Files {
    pub fn new(data: &Path) -> Self {
        let file = |partition| {
            let path = data.join(FOLDER).join(format!("{partition:x}"));
            PartitionFile { path, frames: None, live_bytes: 0, dead_bytes: 0, warned: false }
        };
        Self((0..PARTITIONS).map(file).collect())
    }

    pub fn holds(&mut self, id: &ConversationId) -> bool {
        self.of(id).frames().contains_key(id)
    }

    pub fn read(&mut self, id: &ConversationId) -> Option<Vec<u8>> {
        let file = self.of(id);
        let frame = *file.frames().get(id)?;
        let read = File::open(&file.path).and_then(|opened| frame.read(&opened));
        Some(read.ok()?.split_off(HEADER_BYTES))
    }

    pub fn write(&mut self, id: &ConversationId, sealed: &[u8]) {
        let file = self.of(id);
        file.frames();
        match file.append(id, sealed) {
            Ok(frame) => file.set(id, Some(frame)),
            Err(error) => file.warn(&error),
        }
    }

    pub fn forget(&mut self, id: &ConversationId) {
        self.of(id).set(id, None);
    }

    /// Forgets every conversation that is not `wanted`.
    pub fn retain(&mut self, wanted: impl Fn(&ConversationId) -> bool) {
        for file in &mut self.0 {
            let unwanted: Vec<_> = file.frames().keys().filter(|id| !wanted(id)).cloned().collect();
            unwanted.iter().for_each(|id| file.set(id, None));
        }
    }

    /// Writes each file again of which a third no longer counts.
    pub fn compact(&mut self) {
        for file in self.0.iter_mut().filter(|file| file.dead_bytes > file.live_bytes / 2) {
            if let Err(error) = file.compact() {
                file.warn(&error);
                let _ = [file.path.with_extension("partial"), file.path.clone()].map(fs::remove_file);
            }
            file.frames = None;
            file.frames();
        }
    }

    fn of(&mut self, id: &ConversationId) -> &mut PartitionFile {
        &mut self.0[usize::from(id.partition())]
    }
}

impl PartitionFile {
    fn frames(&mut self) -> &mut HashMap<ConversationId, Frame> {
        if self.frames.is_none() {
            (self.frames, self.live_bytes, self.dead_bytes) = (Some(HashMap::new()), 0, 0);
            self.scan().err().filter(|error| error.kind() != ErrorKind::NotFound).inspect(|error| self.warn(error));
        }
        self.frames.get_or_insert_default()
    }

    fn set(&mut self, id: &ConversationId, frame: Option<Frame>) {
        let old = match frame {
            Some(frame) => self.frames().insert(id.clone(), frame),
            None => self.frames().remove(id),
        };
        let [old, new] = [old, frame].map(|frame| frame.map_or(0, |frame| frame.bytes));
        (self.live_bytes, self.dead_bytes) = (self.live_bytes + new - old, self.dead_bytes + old);
    }

    /// Cuts the file at the first header that makes no sense, as after a crash in the middle of a write.
    fn scan(&mut self) -> io::Result<()> {
        let file = OpenOptions::new().read(true).write(true).open(&self.path)?;
        let (end, mut reader, mut offset) = (file.metadata()?.len(), BufReader::new(&file), 0);
        let (mut length, mut id) = ([0; LENGTH_BYTES], [0; ID_BYTES]);
        while reader.read_exact(&mut length).and_then(|()| reader.read_exact(&mut id)).is_ok() {
            let sealed_bytes = u32::from_be_bytes(length);
            let frame = Frame { offset, bytes: HEADER_BYTES as u64 + u64::from(sealed_bytes) };
            let id = str::from_utf8(&id).ok().and_then(ConversationId::parse);
            let Some(id) = id.filter(|_| offset + frame.bytes <= end) else { break };
            self.set(&id, Some(frame));
            reader.seek_relative(sealed_bytes.into())?;
            offset += frame.bytes;
        }
        if offset < end { file.set_len(offset) } else { Ok(()) }
    }

    fn append(&self, id: &ConversationId, sealed: &[u8]) -> io::Result<Frame> {
        let mut file = open_to_append(&self.path)?;
        let length = u32::try_from(sealed.len()).map_err(io::Error::other)?;
        let (offset, bytes) =
            (file.metadata()?.len(), [&length.to_be_bytes(), id.as_str().as_bytes(), sealed].concat());
        // Half a frame would hide every later one.
        file.write_all(&bytes).inspect_err(|_| drop(file.set_len(offset)))?;
        Ok(Frame { offset, bytes: bytes.len() as u64 })
    }

    fn compact(&mut self) -> io::Result<()> {
        let (old, partial) = (File::open(&self.path)?, self.path.with_extension("partial"));
        let mut new = BufWriter::new(open_to_append(&partial)?);
        new.get_ref().set_len(0)?;
        self.frames().values().try_for_each(|frame| new.write_all(&frame.read(&old)?))?;
        new.flush()?;
        fs::rename(partial, &self.path)
    }

    fn warn(&mut self, error: &io::Error) {
        if !std::mem::replace(&mut self.warned, true) {
            let file = self.path.display();
            tracing::warn!(%error, %file, "a view cannot be saved, so each start rebuilds it. Check the disk, or delete the file");
        }
    }
}

impl Frame {
    fn read(self, file: &File) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.bytes as usize];
        file.read_exact_at(&mut bytes, self.offset).map(|()| bytes)
    }
}

fn open_to_append(path: &Path) -> io::Result<File> {
    let open = || OpenOptions::new().append(true).create(true).mode(0o600).open(path);
    open().or_else(|_| {
        path.parent().map_or(Ok(()), |folder| DirBuilder::new().mode(0o700).create(folder)).ok();
        open()
    })
}
