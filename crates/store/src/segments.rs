//! Reading the file of sled 0.34 without sled, which cannot open a file without writing to it, and cannot read past
//! damage. The file is a row of numbered segments, each a run of checksummed messages about pages.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::Path;

pub(crate) const SEGMENT_BYTES: usize = 2 * 1024 * 1024;
const HEADER_BYTES: usize = 20;
/// No message starts later in a segment.
const START_MAX: usize = SEGMENT_BYTES - 32;
static ZEROS: [u8; 512] = [0; 512];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    /// The segment's last.
    Cap,
    /// Says where a batch ends.
    Manifest,
    Free,
    /// A whole page.
    Node,
    /// One change to a page.
    Link,
    Other,
}

pub(crate) struct Message<'a> {
    pub kind: Kind,
    pub page: u64,
    pub body: &'a [u8],
    segment: u64,
    end: usize,
}

/// Positions count bytes of the log in the order of writing, as sled's sequence numbers do.
pub(crate) enum Found<'a> {
    Message {
        position: u64,
        body_offset: u64,
        message: Message<'a>,
    },
    /// No message can be read here. The end of the log is one too.
    Gap(u64),
}

/// Takes sled's encodings from the front of a slice.
pub(crate) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    pub fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    pub fn number(&mut self) -> Option<u64> {
        let first = u64::from(self.byte()?);
        Some(match first {
            ..=240 => first,
            241..=248 => 240 + (first - 241) * 256 + u64::from(self.byte()?),
            249 => 2288 + u64::from(u16::from_be_bytes([self.byte()?, self.byte()?])),
            _ => self.take(first as usize - 247)?.iter().rfold(0, |sum, byte| sum << 8 | u64::from(*byte)),
        })
    }

    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        let count = self.number()?;
        self.take(count.try_into().ok()?)
    }
}

/// The whole message that starts at `start`, if there is one, and of that segment if one is named.
fn message(bytes: &[u8], start: usize, segment: Option<u64>) -> Option<Message<'_>> {
    let kind = match bytes.get(start + 4)? {
        2 => Kind::Cap,
        3 => Kind::Manifest,
        4 => Kind::Free,
        8 => Kind::Node,
        10 => Kind::Link,
        1..=11 => Kind::Other,
        _ => return None,
    };
    let mut reader = Reader(&bytes[start + 5..]);
    let (length, number, page) = (reader.number()?, reader.number()?, reader.number()?);
    if segment.is_some_and(|segment| segment != number) {
        return None;
    }
    let body_start = bytes.len() - reader.0.len();
    let body = reader.take(length.try_into().ok()?)?;
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(body);
    hasher.update(&bytes[start + 4..body_start]);
    let whole = bytes[start..start + 4] == (!hasher.finalize()).to_le_bytes();
    whole.then_some(Message { kind, page, body, segment: number, end: body_start + body.len() })
}

/// The first whole message at `start` or later, with its start.
fn search(bytes: &[u8], mut start: usize, segment: Option<u64>) -> Option<(usize, Message<'_>)> {
    while start <= START_MAX.min(bytes.len()) {
        if bytes[start..].starts_with(&ZEROS) {
            // A checksum may start with zeros, and a kind is never one.
            start += ZEROS.len() - 4;
        } else if let Some(message) = message(bytes, start, segment) {
            return Some((start, message));
        } else {
            start += 1;
        }
    }
    None
}

fn number_in_header(bytes: &[u8]) -> Option<u64> {
    let (checksum, rest) = bytes.get(..HEADER_BYTES)?.split_first_chunk()?;
    let position = u64::from_le_bytes(*rest.first_chunk()?) ^ (u64::MAX >> 1);
    (!u32::from_le_bytes(*checksum) == crc32fast::hash(rest)).then_some(position / SEGMENT_BYTES as u64)
}

pub(crate) struct Segments {
    file: Option<File>,
    pub bytes: u64,
    /// Each one's number and offset, the oldest first.
    ordered: Vec<(u64, u64)>,
}

impl Segments {
    /// A file that is missing has none.
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = match File::open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            opened => Some(opened?),
        };
        let bytes = file.as_ref().map_or(Ok(0), |file| file.metadata().map(|metadata| metadata.len()))?;
        let mut segments = Self { file, bytes, ordered: Vec::new() };
        for offset in (0..bytes).step_by(SEGMENT_BYTES) {
            let number = match number_in_header(&segments.read(offset, HEADER_BYTES)?) {
                None => search(&segments.read(offset, SEGMENT_BYTES)?, HEADER_BYTES, None).map(|(_, it)| it.segment),
                number => number,
            };
            let number = number.filter(|number| *number < u64::MAX / 2 / SEGMENT_BYTES as u64);
            segments.ordered.extend(number.map(|number| (number, offset)));
        }
        segments.ordered.sort_unstable();
        Ok(segments)
    }

    /// Gives fewer bytes where the file ends.
    pub fn read(&self, offset: u64, count: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.bytes.saturating_sub(offset).min(count as u64) as usize];
        self.file.iter().try_for_each(|file| file.read_exact_at(&mut bytes, offset))?;
        Ok(bytes)
    }

    /// Visits all that is in the segment of position `from` and in later ones, in order.
    pub fn walk(&self, from: u64, mut visit: impl FnMut(Found<'_>)) -> io::Result<()> {
        let mut end = 0;
        for &(number, offset) in &self.ordered {
            let base = number * SEGMENT_BYTES as u64;
            end = base + SEGMENT_BYTES as u64;
            if end <= from {
                continue;
            }
            let (bytes, mut expected) = (self.read(offset, SEGMENT_BYTES)?, HEADER_BYTES);
            if number_in_header(&bytes).is_none() {
                visit(Found::Gap(base));
            }
            while expected <= START_MAX {
                let found = search(&bytes, expected, Some(number));
                if found.as_ref().is_none_or(|(start, _)| *start != expected) {
                    visit(Found::Gap(base + expected as u64));
                }
                let Some((start, message)) = found.filter(|(_, message)| message.kind != Kind::Cap) else { break };
                expected = message.end;
                let body_offset = offset + (message.end - message.body.len()) as u64;
                visit(Found::Message { position: base + start as u64, body_offset, message });
            }
        }
        visit(Found::Gap(end));
        Ok(())
    }
}
