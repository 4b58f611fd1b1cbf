//! A piece of work for the commit thread, with the way back to whoever asked for it.

use prusik_messages::Fault;
use tokio::sync::oneshot;

use crate::writer::Writer;

/// A result, and whether it awaits a verdict. Or the partition that the work must wait for, with the work given back.
pub(crate) type Tried<S, T> = Result<(Result<T, Fault>, bool), (u8, S)>;

/// Tells the asker whether its work was committed.
pub(crate) type Reply = Box<dyn FnOnce(Result<(), Fault>)>;

pub(crate) struct Job {
    pub run: Box<dyn FnOnce(&mut Writer<'_>) -> Ran + Send>,
    /// Everything before it must be committed first.
    pub alone: bool,
}

pub(crate) enum Ran {
    Done {
        reply: Reply,
        /// It left a draft that delivery is checking, so its commit can wait for the verdict.
        awaits_verdict: bool,
    },
    /// It is to be run again when this partition no longer waits for the journal.
    PutOff(u8, Job),
}

impl Job {
    pub fn new<S: Send + 'static, T: Send + 'static>(
        alone: bool,
        state: S,
        work: impl Fn(&mut Writer<'_>, S) -> Tried<S, T> + Send + 'static,
        asker: oneshot::Sender<Result<T, Fault>>,
    ) -> Self {
        let run = Box::new(move |writer: &mut Writer<'_>| match work(writer, state) {
            Ok((result, awaits_verdict)) => {
                // The asker may have stopped waiting.
                Ran::Done { reply: Box::new(move |committed| drop(asker.send(committed.and(result)))), awaits_verdict }
            }
            Err((partition, state)) => Ran::PutOff(partition, Self::new(alone, state, work, asker)),
        });
        Self { run, alone }
    }
}
