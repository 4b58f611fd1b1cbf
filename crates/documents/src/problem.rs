//! Why a file or a page gave no text.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Problem {
    #[error("it is no PDF, HTML, DOCX, XLSX, CSV or text file. Save it as one of those")]
    UnknownKind,
    #[error("it is damaged, or is not what its name says ({0}). Open it, and save it again")]
    Damaged(String),
    #[error("it is encrypted. Save a copy without a password")]
    Encrypted,
    #[error("it is encrypted, or in the format of Office 2003. Save a copy as DOCX or XLSX, without a password")]
    EncryptedOrOld,
    #[error(
        "it is scanned: its pages are pictures, with no text. Run OCR on it, or add the file that it was made from"
    )]
    Scanned,
    #[error("its fonts do not say which letters they draw. Run OCR on it, or add the file that it was made from")]
    Unspelt,
    #[error("it needs JavaScript to show its text. Save it from a browser as a PDF, and add that")]
    NeedsJavaScript,
    #[error("it has no text. Check that it is the right one")]
    Empty,
    #[error(
        "line {line} is not {encoding} text. Save it as UTF-8, or name its encoding, as in --encoding windows-1252"
    )]
    Misencoded { line: usize, encoding: String },
    #[error("line {0} opens a quotation mark that is never closed. Correct it")]
    OpenQuote(usize),
    #[error(
        "line {0} has more cells than there are column names, as when a price such as 60,50 is not in quotation marks. \
         Correct it, or save the file as XLSX"
    )]
    TooManyCells(usize),
    #[error("the formula in {0} has no saved result. Open the file in a spreadsheet program, and save it again")]
    Uncalculated(String),
    #[error("it is over the limit of {0}. Split it")]
    TooLarge(String),
    #[error("it does not convert, or takes too much time or memory. Save it again, in parts or in another format")]
    Unconvertible,
    #[error("it cannot be read: {0}. Check its path")]
    Unreadable(String),
    #[error("it cannot be fetched: {0}. Check the address, and try again")]
    Unreachable(String),
    #[error("the site answered {0}. Check the address in a browser that is not signed in")]
    Status(u16),
    #[error("robots.txt forbids it. Allow the user agent prusik there")]
    Forbidden,
    #[error("robots.txt cannot be read, so nothing may be fetched ({0}). Check the site, and try again")]
    NoRobots(String),
    #[error("it redirects to {0}, which is outside the site and path that you gave. If you want that, add it")]
    Redirected(String),
    #[error("it asks not to be indexed. Save it as a file, and add that")]
    NoIndex,
}

impl Problem {
    pub(crate) fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string())
    }
}
