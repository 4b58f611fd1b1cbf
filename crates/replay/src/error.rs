//! Why a recording cannot be replayed.

pub const EXPORT_BYTES_MAX: usize = 512 * 1024 * 1024;
const EXPORT_AGAIN: &str = "Make the file again with `prusik export ID`";

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the recording does not start by opening a conversation. Check the id with `prusik conversations`")]
    NoOpening,
    #[error("the recording is damaged at event {seq}: {problem}. Read it from a backup, or export it again")]
    Damaged { seq: u64, problem: String },
    #[error("event {seq} was recorded by a later release. Upgrade Prusik to replay it")]
    Newer { seq: u64 },
    #[error("the recording lacks workspace version {version}. Read it from the engine or data folder that made it")]
    MissingVersion { version: String },
    #[error("workspace version {version} does not load: {problem}. Replay it with the release that recorded it")]
    BadVersion { version: String, problem: String },
    #[error("there is no event {at}: this conversation has events 1 to {last}. Give --at a number in that range")]
    OutOfRange { at: u64, last: u64 },
    #[error("the model was not asked at or before event {at}. It was first asked at event {first}: use --at {first}")]
    NotAskedYet { at: u64, first: u64 },
    #[error("the model was never asked in this conversation. `prusik explain` says why")]
    NeverAsked,

    #[error("the file has {bytes} bytes, over the limit of {EXPORT_BYTES_MAX}. Replay the conversation by its id")]
    TooLarge { bytes: usize },
    #[error("line 1 is not the header of an exported conversation. Make the file with `prusik export ID`")]
    NotAnExport,
    #[error("the file is in export format {found}, and this release reads up to {known}. Use the release that made it")]
    OtherFormat { found: u64, known: u64 },
    #[error("the file is cut short at line {line}: its closing line is missing. {EXPORT_AGAIN}")]
    Cut { line: usize },
    #[error("the file was changed at line {line}: {problem}. {EXPORT_AGAIN}")]
    Edited { line: usize, problem: String },
    #[error("line {line} cannot be read: {problem}. Use the release that made the file")]
    Unreadable { line: usize, problem: String },
}
