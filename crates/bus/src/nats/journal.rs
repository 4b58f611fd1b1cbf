//! The journal: the stream that is the truth when orchestrators share a workspace, back to the latest snapshots.
//!
//! A commit is one message on its partition's subject, accepted only if it names the one before it. That is the
//! fence: once a new owner has appended, the former one cannot. Keys rest in a bucket, since a value there can be
//! erased and a commit cannot be edited.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use async_nats::jetstream::stream::Stream;
use async_nats::{HeaderMap, header};
use bytes::Bytes;
use prusik_conversation::{Millis, SHARED_PARTITION};

use super::bucket::Bucket;
use super::large::{INLINE_BYTES_MAX, OBJECT};
use super::objects::Objects;
use super::reader::{Delivered, Reader, sweep};
use super::streams::{
    Kept, PATIENCE, TRY_TIMEOUT, erase_subject, found, insistently, millis, patiently, purge_before, refusal, timely,
};
use super::{Nats, transport};
use crate::Error;

const KEY_LOOKS_MAX: u32 = 5;
const TEND_EVERY: Duration = Duration::from_secs(15);
/// Tells an append whose answer was lost from another's.
const APPEND_ID: &str = "Prusik-Append";
/// See [`NewEntry::erases`].
const ERASES: &str = "Prusik-Erases";
/// Starts the name of an entry's object. The position of the entry before it follows.
const ENTRY_OBJECT: &str = "entry.";

#[derive(Clone)]
pub struct Journal {
    nats: Arc<Nats>,
    stream: Stream,
    pub state: Bucket,
    pub nodes: Bucket,
    pub objects: Objects,
}

#[derive(Debug, PartialEq)]
pub enum Appended {
    At(u64),
    /// Another has appended since.
    Fenced,
}

pub struct NewEntry {
    pub partition: u8,
    /// The partition's last entry, or 0.
    pub after: u64,
    pub id: String,
    /// It destroys a key, so even its writer reads it back.
    pub erases: bool,
    pub body: Bytes,
}

#[derive(Debug)]
pub struct JournalEntry {
    pub seq: u64,
    pub partition: u8,
    pub id: String,
    pub erases: bool,
    /// When it was appended, if more had been appended by the time it was read.
    pub overtaken_since: Option<Millis>,
    /// In format 1, present when the body is a key and not a commit.
    pub key: Option<String>,
    pub body: Bytes,
}

#[derive(Debug, Clone, Copy)]
pub struct Extent {
    /// Over 1 once the journal has been trimmed.
    pub first: u64,
    pub last: u64,
    pub bytes: u64,
}

pub struct Entries(Journal, Reader);

fn header_of(headers: Option<&HeaderMap>, name: &str) -> Option<String> {
    headers?.get(name).map(|value| value.as_str().to_owned())
}

impl Journal {
    pub(crate) async fn open(nats: Arc<Nats>) -> Result<Self, Error> {
        let buckets = (Bucket::open(&nats, Kept::State), Bucket::open(&nats, Kept::Nodes));
        let (stream, state, nodes, objects) =
            tokio::try_join!(nats.stream_at_start(Kept::Journal), buckets.0, buckets.1, Objects::open(&nats))?;
        Ok(Self { nats: nats.clone(), stream, state, nodes, objects })
    }

    /// Changes the streams that have another number of replicas than the setting, or says why it cannot.
    pub async fn apply_replicas(&self) -> Result<(), Error> {
        self.nats.apply_replicas().await
    }

    /// Reports the streams' size and replicas as metrics, and removes the readers that dead processes have left. It
    /// never returns.
    pub async fn tend(self) {
        let mut idle = [HashSet::new(), HashSet::new()];
        loop {
            self.nats.measure().await;
            for (kept, idle) in [Kept::Journal, Kept::Inputs].into_iter().zip(&mut idle) {
                let sweeping = async { sweep(&timely(self.nats.stream(kept)).await??, idle).await };
                *idle = sweeping.await.unwrap_or_default();
            }
            tokio::time::sleep(TEND_EVERY).await;
        }
    }

    fn subject(&self, partition: u8) -> String {
        self.nats.subject(&format!("journal.orchestrator.{partition}"))
    }

    pub async fn extent(&self) -> Result<Extent, Error> {
        let asking = || async { timely(self.stream.get_info()).await?.map_err(transport) };
        let state = insistently(TRY_TIMEOUT, asking).await?.state;
        Ok(Extent { first: state.first_sequence, last: state.last_sequence, bytes: state.bytes })
    }

    /// When the oldest input that still waits was queued.
    pub async fn oldest_input_at(&self) -> Result<Option<Millis>, Error> {
        let inputs = timely(self.nats.stream(Kept::Inputs)).await??;
        let state = &inputs.cached_info().state;
        Ok((state.messages > 0).then(|| millis(state.first_timestamp.into())))
    }

    /// The entry that began it, until it is trimmed.
    pub async fn beginning(&self) -> Result<Option<Bytes>, Error> {
        Ok(found(self.stream.get_raw_message(1)).await?.map(|message| message.payload))
    }

    /// After an `Err` it is unknown whether the entry is there.
    pub async fn append(
        &self,
        NewEntry { partition, after, id, erases, mut body }: NewEntry,
    ) -> Result<Appended, Error> {
        let (subject, mut headers) = (self.subject(partition), HeaderMap::new());
        if body.len() > INLINE_BYTES_MAX {
            let (name, whole) = (format!("{ENTRY_OBJECT}{after}.{id}"), std::mem::take(&mut body));
            patiently(|| self.objects.put(&name, &whole)).await?;
            headers.insert(OBJECT, name);
        }
        headers.insert(header::NATS_EXPECTED_LAST_SUBJECT_SEQUENCE, after.to_string());
        headers.insert(APPEND_ID, id.as_str());
        if erases {
            headers.insert(ERASES, "1");
        }
        insistently(PATIENCE, || async {
            self.nats.require_connection()?;
            let publishing = async {
                self.nats.jetstream.publish_with_headers(subject.clone(), headers.clone(), body.clone()).await?.await
            };
            let error = match timely(publishing).await {
                Ok(Ok(acknowledgement)) => return Ok(Appended::At(acknowledgement.sequence)),
                Ok(Err(error)) => refusal("journal", error),
                Err(error) => error,
            };
            match found(self.stream.get_last_raw_message_by_subject(&subject)).await? {
                Some(tail) if header_of(Some(&tail.headers), APPEND_ID).as_ref() == Some(&id) => {
                    Ok(Appended::At(tail.sequence))
                }
                Some(tail) if tail.sequence > after => Ok(Appended::Fenced),
                _ => Err(error),
            }
        })
        .await
    }

    /// Before the commit that needs it. A key that is there stays, since an overwritten copy could not be erased.
    pub async fn put_key(&self, name: &str, sealed: Bytes) -> Result<(), Error> {
        let name = format!("key.{name}");
        insistently(PATIENCE, || async {
            let mut revision = 0;
            while !self.state.put(&name, Some(revision), sealed.clone()).await? {
                match self.state.get(&name).await? {
                    Some(key) if !key.body.is_empty() => break,
                    blank => revision = blank.map_or(0, |blank| blank.revision),
                }
            }
            Ok(())
        })
        .await
    }

    /// Puts what `replace` gives in a key's place. One that is destroyed meanwhile stays so.
    pub async fn replace_key(&self, name: &str, replace: impl Fn(&[u8]) -> Option<Vec<u8>>) -> Result<(), Error> {
        let name = format!("key.{name}");
        while let Some(stored) = self.state.get(&name).await?
            && let Some(new) = replace(&stored.body)
            && !self.state.put(&name, Some(stored.revision), new.into()).await?
        {}
        Ok(())
    }

    /// It can be wrong about a key that has only just been put or destroyed.
    pub async fn has_key(&self, name: &str) -> Result<bool, Error> {
        let name = format!("key.{name}");
        Ok(patiently(|| self.state.get(&name)).await?.is_some_and(|key| !key.body.is_empty()))
    }

    /// Gives nothing once it is destroyed.
    pub async fn key(&self, name: &str) -> Result<Option<Bytes>, Error> {
        let name = format!("key.{name}");
        for _ in 0..KEY_LOOKS_MAX {
            if let Some(stored) = self.state.get(&name).await? {
                return Ok(Some(stored.body).filter(|key| !key.is_empty()));
            }
            // A node that has just thawed may believe that it still leads, and lack a new key. It cannot have a write
            // accepted, so a blank that takes the key's place proves that the key is gone.
            match self.state.put(&name, Some(0), Bytes::new()).await {
                Ok(false) => {}
                Ok(true) => return self.state.erase_blank(&name).await.map(|()| None),
                Err(Error::Full(_)) => return Ok(None),
                Err(error) => return Err(error),
            }
        }
        Err(transport("its nodes disagree about a key"))
    }

    /// Also in the journal itself, where format 1 kept keys.
    pub async fn destroy_key(&self, name: &str) -> Result<(), Error> {
        let (name, former) = (format!("key.{name}"), self.nats.subject(&format!("journal.orchestrator.*.{name}")));
        tokio::try_join!(self.state.erase(&name), erase_subject(&self.stream, &former)).map(drop)
    }

    /// Every entry after `seq` that has not been trimmed, in order and without end.
    pub async fn follow(&self, seq: u64) -> Result<Entries, Error> {
        Ok(Entries(self.clone(), Reader::open(&self.stream, seq).await?))
    }

    /// Drops the entries before `seq`, with their objects. Each partition must have an entry from there on, or its
    /// fence would be lost.
    pub async fn trim(&self, seq: u64) -> Result<(), Error> {
        purge_before(&self.stream, seq).await?;
        let mut kept = HashSet::new();
        for partition in 0..=SHARED_PARTITION {
            let first = found(self.stream.get_first_raw_message_by_subject(self.subject(partition), seq)).await?;
            kept.extend(first.and_then(|first| header_of(Some(&first.headers), OBJECT)));
        }
        let is_trimmed = |name: &str| match name.strip_prefix(ENTRY_OBJECT).and_then(|rest| rest.split_once('.')) {
            Some((after, _)) => after.parse::<u64>().is_ok_and(|after| after < seq),
            // Format 1 named them by an id alone.
            None => !name.contains('.'),
        };
        self.objects.remove_where(|name| is_trimmed(name) && !kept.contains(name)).await
    }
}

impl Entries {
    /// Waits for at least one. After an error, follow the journal again.
    pub async fn next(&mut self) -> Result<Vec<JournalEntry>, Error> {
        let mut entries = Vec::new();
        for Delivered { seq, at, pending, message } in self.1.next().await? {
            let (header, mut tokens) =
                (|name| header_of(message.headers.as_ref(), name), message.subject.split('.').skip(4));
            let partition = tokens.next().and_then(|token| token.parse().ok());
            let partition = partition.ok_or_else(|| transport("the journal holds a message that is no entry"))?;
            let (key, id, erases) = (tokens.next().map(String::from), header(APPEND_ID), header(ERASES).is_some());
            let body = match header(OBJECT) {
                Some(name) => self.0.objects.get(&name).await?,
                None => message.payload.clone(),
            };
            let (id, overtaken_since) = (id.unwrap_or_default(), (pending > 0).then_some(at));
            entries.push(JournalEntry { seq, partition, id, erases, overtaken_since, key, body });
        }
        Ok(entries)
    }
}
