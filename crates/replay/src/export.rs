//! A conversation as JSON Lines: a header with the workspace versions, one record a line, and a closing line.
//!
//! The closing line holds a short digest of each line, so a change is named by its line. The digests catch accidents;
//! they are no signature.

use std::collections::BTreeMap;

use prusik_conversation::prompt::Brief;
use prusik_conversation::{Record, Recording};
use prusik_describe::terminal::clipped;
use ring::digest;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{EXPORT_BYTES_MAX, Error, Replay, Workspaces};

const FORMAT: u64 = 2;
const LINE_DIGEST_BYTES: usize = 4;

#[derive(Deserialize)]
struct Header {
    workspaces: BTreeMap<String, BTreeMap<String, prusik_workspace::Text>>,
    #[serde(default)]
    briefs: BTreeMap<String, Brief>,
}

#[derive(Deserialize)]
struct Closing {
    records: usize,
    sha256: String,
    lines: Vec<String>,
}

impl Replay {
    pub fn export(&self) -> String {
        let files: BTreeMap<_, _> =
            self.versions.iter().map(|(version, loaded)| (version, &loaded.source.files)).collect();
        let header =
            json!({"prusik_export": FORMAT, "conversation": self.id(), "workspaces": files, "briefs": self.briefs});
        let records = self.records().iter().map(|record| json!(record));
        let lines: Vec<String> = [header].into_iter().chain(records).map(|line| line.to_string()).collect();
        let digests: Vec<String> = lines.iter().map(|line| line_digest(line)).collect();
        let closing = json!({"records": self.records().len(), "sha256": whole_digest(&lines), "lines": digests});
        format!("{}\n{closing}\n", lines.join("\n"))
    }

    pub fn import(text: &str, cache: &Workspaces) -> Result<Replay, Error> {
        if text.len() > EXPORT_BYTES_MAX {
            return Err(Error::TooLarge { bytes: text.len() });
        }
        let lines: Vec<&str> = text.trim_start_matches('\u{feff}').trim_end().lines().collect();
        check_format(lines.first().copied().unwrap_or_default(), lines.len())?;
        let closing =
            lines.iter().enumerate().rev().find_map(|(index, line)| Some((index, serde_json::from_str(line).ok()?)));
        let (end, closing): (usize, Closing) = closing.ok_or(Error::Cut { line: lines.len() })?;
        check_digests(&lines[..end], &closing)?;
        if end + 1 < lines.len() {
            return Err(Error::Edited { line: end + 2, problem: "text follows the closing line".into() });
        }
        let header: Header = read(1, lines[0])?;
        let records = (2..).zip(lines.iter().take(end).skip(1)).map(|(number, line)| read::<Record>(number, line));
        Replay::new(
            Recording {
                records: records.collect::<Result<_, _>>()?,
                versions: header.workspaces,
                briefs: header.briefs,
            },
            cache,
        )
    }
}

fn check_format(header: &str, lines: usize) -> Result<(), Error> {
    match serde_json::from_str::<Value>(header).map(|header| header["prusik_export"].as_u64()) {
        Ok(Some(1..=FORMAT)) => Ok(()),
        Ok(Some(found)) => Err(Error::OtherFormat { found, known: FORMAT }),
        Err(_) if header.starts_with("{\"prusik_export\"") && lines == 1 => Err(Error::Cut { line: 1 }),
        Err(_) if header.starts_with("{\"prusik_export\"") => {
            Err(Error::Edited { line: 1, problem: "it is no longer JSON".into() })
        }
        Ok(None) | Err(_) => Err(Error::NotAnExport),
    }
}

fn check_digests(lines: &[&str], closing: &Closing) -> Result<(), Error> {
    let same = lines.iter().zip(&closing.lines).take_while(|(line, digest)| line_digest(line) == **digest).count();
    let records = lines.len().saturating_sub(1);
    let problem = if records != closing.records {
        format!("it holds {records} records, and its closing line counts {}", closing.records)
    } else if same < lines.len() {
        "the line is not as it was exported".into()
    } else if whole_digest(lines) != closing.sha256 {
        "its digest does not match the lines above".into()
    } else {
        return Ok(());
    };
    Err(Error::Edited { line: same + 1, problem })
}

fn read<T: DeserializeOwned>(line: usize, text: &str) -> Result<T, Error> {
    serde_json::from_str(text).map_err(|error| Error::Unreadable { line, problem: clipped(&error.to_string()) })
}

fn line_digest(line: &str) -> String {
    hex::encode(&digest::digest(&digest::SHA256, line.as_bytes()).as_ref()[..LINE_DIGEST_BYTES])
}

fn whole_digest(lines: &[impl AsRef<str>]) -> String {
    let mut hash = digest::Context::new(&digest::SHA256);
    for line in lines {
        hash.update(line.as_ref().as_bytes());
        hash.update(b"\n");
    }
    hex::encode(hash.finish())
}
