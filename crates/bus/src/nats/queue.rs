//! The durable queue of channel inputs: putting them in, and what a message in it holds.
//!
//! A message is a sealed list of one publish's inputs, in order. So a large webhook takes few of them. The partition in
//! its subject only says whose owner erases it.

use std::collections::BTreeMap;
use std::sync::{Arc, PoisonError};

use async_nats::{HeaderMap, Message};
use futures::FutureExt;
use futures::future::try_join_all;
use prusik_conversation::Envelope;
use serde_bytes::ByteBuf;

use super::Nats;
use super::sealing::seal;
use super::streams::refusal;
use crate::{Consumer, EncodedHandler, Error, Role, decode, encode};

/// Names the message's layout. Format 1 has no such header, and one input in the clear.
const SEALED: &str = "Prusik-Sealed";
const LAYOUT: &str = "1";
const MESSAGE_INPUTS_MAX: usize = 512;
/// Under the server's default limit of 1 MiB.
const MESSAGE_BYTES_MAX: usize = 512 * 1024;
/// The request that takes receipts past a queue that is full.
const RECEIPTS: &str = "receipts";

/// What a message held.
#[derive(Default)]
pub(super) struct Queued {
    pub inputs: Vec<(Role, Envelope)>,
    /// More follows that only a later release can read, so the message must stay.
    pub newer: bool,
    /// How many could not be read at all.
    pub unreadable: usize,
}

/// The outline that every release's envelopes have.
#[derive(serde::Deserialize)]
struct AnyEnvelope {
    #[serde(rename = "channel")]
    _channel: String,
    #[serde(rename = "input")]
    _input: serde::de::IgnoredAny,
}

impl Nats {
    async fn publish(&self, from: Role, envelopes: &[Envelope]) -> Result<(), Error> {
        self.require_connection()?;
        let Some(first) = envelopes.first() else { return Ok(()) };
        let (subject, key) = (self.subject(&format!("input.{from}.{}", first.partition())), self.public_key().await?);
        let inputs = envelopes.iter().map(|envelope| encode(envelope).map(|bytes| ByteBuf::from(bytes.to_vec())));
        let inputs = inputs.collect::<Result<Vec<_>, _>>()?;
        let mut rest = &inputs[..];
        // One at a time, so that none is stored behind a gap.
        while !rest.is_empty() {
            let mut bytes = 0;
            let fitting = rest.iter().take(MESSAGE_INPUTS_MAX).take_while(|input| {
                bytes += input.len();
                bytes <= MESSAGE_BYTES_MAX
            });
            let list;
            (list, rest) = rest.split_at(fitting.count().max(1));
            let (mut headers, body) = (HeaderMap::new(), seal(&key, &encode(&list)?)?);
            headers.insert(SEALED, LAYOUT);
            let publishing = async { self.jetstream.publish_with_headers(subject.clone(), headers, body).await?.await };
            publishing.await.map_err(|error| refusal("inputs", error))?;
        }
        Ok(())
    }

    /// As [`Self::publish`], but receipts that find the queue full go straight to their partitions' owners.
    pub async fn queue(&self, from: Role, envelopes: &[Envelope]) -> Result<(), Error> {
        match self.publish(from, envelopes).await {
            Err(full @ Error::Full(_)) => {
                let taken = self.hand_over(from, envelopes).await.is_ok();
                if taken && envelopes.iter().all(Envelope::is_receipt) { Ok(()) } else { Err(full) }
            }
            queued => queued,
        }
    }

    async fn hand_over(&self, from: Role, envelopes: &[Envelope]) -> Result<(), Error> {
        let mut lists: BTreeMap<u8, Vec<&Envelope>> = BTreeMap::new();
        for receipt in envelopes.iter().filter(|envelope| envelope.is_receipt()) {
            lists.entry(receipt.partition()).or_default().push(receipt);
        }
        let asking = lists.into_iter().map(|(partition, list)| async move {
            self.request(from, Role::Orchestrator, partition, RECEIPTS, encode(&list)?).await
        });
        try_join_all(asking).await.map(drop)
    }

    pub fn consume(&self, commit: Consumer) {
        *self.consumer.write().unwrap_or_else(PoisonError::into_inner) = Some(commit.clone());
        let take: EncodedHandler = Arc::new(move |from, body| {
            let committing = decode::<Vec<Envelope>>(&body)
                .map(|list| commit(list.into_iter().filter(Envelope::is_receipt).map(|it| (from, it)).collect()));
            async move { committing?.await.map(|()| Default::default()) }.boxed()
        });
        self.handlers.write().unwrap_or_else(PoisonError::into_inner).insert(RECEIPTS.into(), take);
    }

    pub(super) fn read_queued(&self, message: &Message) -> Queued {
        let list: Option<Vec<ByteBuf>> = match message.headers.as_ref().and_then(|headers| headers.get(SEALED)) {
            None => Some(vec![message.payload.to_vec().into()]),
            Some(layout) if layout.as_str() == LAYOUT => self.unseal(&message.payload).and_then(|it| decode(&it).ok()),
            Some(_) => return Queued { newer: true, ..Queued::default() },
        };
        let Some((from, list)) = Self::sender(&message.subject).zip(list) else {
            return Queued { unreadable: 1, ..Queued::default() };
        };
        let mut queued = Queued::default();
        for input in list {
            match decode(&input) {
                Ok(envelope) => queued.inputs.push((from, envelope)),
                Err(_) if decode::<AnyEnvelope>(&input).is_ok() => return Queued { newer: true, ..queued },
                Err(_) => queued.unreadable += 1,
            }
        }
        queued
    }
}
