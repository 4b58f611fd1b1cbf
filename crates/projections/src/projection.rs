//! One conversation, folded as far as its latest record, and ready for the next.

use prusik_conversation::{Conversation, Event, Handoff, Marks, Record, Snapshot};
use prusik_describe::moments::{Moment, Unsent, moments};
use prusik_describe::ruling::rulings;
use prusik_upgrade::is_of_first_release;
use serde::{Deserialize, Serialize};

use crate::figures::{Facts, Recorder};
use crate::misses::{Miss, MissFinder};
use crate::search::{Indexer, Terms};
use crate::thread::{Builder, Paging, ThreadPage};

/// All that lists, search and reports need of a conversation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// With no allowed URLs, which can be many.
    pub snapshot: Snapshot,
    pub marks: Marks,
    pub terms: Terms,
    pub facts: Facts,
    pub misses: Vec<Miss>,
    /// Something was stopped, failed or went unanswered, so `explain` may have a finding with no text or time given.
    pub troubled: bool,
}

pub struct Projection {
    state: Conversation,
    /// The workspace version of the last record.
    version: String,
    unsent: Unsent,
    last_is_unsent: bool,
    troubled: bool,
    indexer: Indexer,
    recorder: Recorder,
    finder: MissFinder,
    thread: Option<Builder>,
}

impl Projection {
    /// From all of a conversation's records. A thread takes far more memory than the rest, so it is made on request.
    pub fn of(records: &[Record], with_thread: bool) -> Option<Self> {
        let (state, unsent) = (Conversation::before(records.first()?)?, Unsent::of(records));
        let thread = with_thread.then(|| Builder::new(state.id.clone(), unsent.clone()));
        let (version, last_is_unsent, troubled, indexer, recorder, finder) = Default::default();
        let mut projection =
            Self { state, version, unsent, last_is_unsent, troubled, indexer, recorder, finder, thread };
        projection.take(records);
        Some(projection)
    }

    /// Takes the records that follow. `None` means that it must be made again from all records: one of these unsends
    /// a message, or is of the first release and can be upgraded only with the rest.
    pub fn extended(mut self, records: &[Record]) -> Option<Self> {
        (Unsent::of(records).is_empty() && !records.iter().any(is_of_first_release)).then(|| self.take(records))?;
        Some(self)
    }

    /// How many events it has taken.
    pub fn seq(&self) -> u64 {
        self.state.seq
    }

    pub fn summary(&self) -> Summary {
        let snapshot = self.row();
        let (terms, facts) = (self.indexer.terms.clone(), self.recorder.facts.clone());
        Summary {
            troubled: self.troubled || snapshot.doing.is_some(),
            snapshot,
            marks: self.state.marks(),
            terms,
            facts,
            misses: self.finder.misses.clone(),
        }
    }

    /// Its `allowed_urls` lack those that the workspace declares.
    pub fn snapshot(&self) -> Snapshot {
        Snapshot { allowed_urls: self.state.learned_urls().collect(), ..self.row() }
    }

    /// The workspace version in force. A turn keeps the one that it started under.
    pub fn markup(&self) -> prusik_conversation::Markup {
        self.state.capabilities.surface.markup
    }

    pub fn version(&self) -> &str {
        self.state.pinned_version().unwrap_or(&self.version)
    }

    pub fn has_thread(&self) -> bool {
        self.thread.is_some()
    }

    pub fn page(&self, paging: Paging) -> Option<ThreadPage> {
        self.thread.as_ref().map(|thread| thread.page(paging))
    }

    /// Roughly the memory that it takes, apart from its thread.
    pub fn bytes(&self) -> usize {
        size_of::<Self>()
            + self.state.bytes()
            + self.indexer.bytes()
            + self.recorder.facts.bytes()
            + self.finder.bytes()
    }

    /// With no allowed URLs, which can be many.
    pub fn row(&self) -> Snapshot {
        let snapshot = self.state.snapshot_without_urls();
        if self.last_is_unsent { Snapshot { preview: String::new(), ..snapshot } } else { snapshot }
    }

    fn take(&mut self, records: &[Record]) {
        for (record, shown) in records.iter().zip(self.unsent.hide(records).iter()) {
            let active_at = self.state.active_at;
            for (event, shown) in record.events.iter().zip(moments(std::slice::from_ref(shown))) {
                self.show(shown);
                self.state.apply(record.at, event);
            }
            self.indexer.take_visitor(&self.state);
            self.recorder.take(record, self.state.active_at != active_at);
            self.version.clone_from(&record.workspace);
        }
    }

    /// To be called before the state takes the event.
    fn show(&mut self, moment: Moment<'_>) {
        let rulings = rulings(moment.event);
        let unanswered = match moment.event {
            Event::VisitorSaid { inbound, muted, .. } => {
                self.last_is_unsent = self.unsent.holds(inbound);
                *muted || self.state.handoff() != Handoff::Agent
            }
            Event::Closed { .. } => self.state.presence().typing,
            _ => false,
        };
        self.troubled |= unanswered || rulings.iter().any(|ruling| !ruling.is_routine());
        self.finder.take(moment.record.at, moment.event, self.last_is_unsent);
        self.indexer.take(moment, &rulings);
        self.thread.iter_mut().for_each(|thread| thread.take(moment));
    }
}
