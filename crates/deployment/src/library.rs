//! One version's knowledge, ready to be searched.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use prusik_knowledge::{Found, Index, Meaning, QUERY_CHARS_MAX};
use prusik_messages::Fault;
use prusik_workspace::Workspace;
use tokio::sync::{OnceCell, watch};

use crate::embeddings::{Embeddings, Table};

/// A search waits for this few passages, so that the gate and the first visitor find what was just written.
const AWAITED_MAX: usize = 64;
const WAIT_MAX: Duration = Duration::from_secs(3);
const RETRY_AFTER: Duration = Duration::from_secs(2);

pub struct Library {
    workspace: Arc<Workspace>,
    embeddings: Option<Arc<Embeddings>>,
    index: OnceCell<Arc<Index>>,
    table: Mutex<Option<Arc<Table>>>,
    filling: watch::Sender<Filling>,
}

#[derive(Clone, Default)]
enum Filling {
    #[default]
    Idle,
    Busy,
    Failed(Instant, String),
}

pub struct Searched {
    pub found: Found,
    pub by_meaning: bool,
    /// The passages that were searched by their words alone, and are still to be embedded.
    pub unembedded: usize,
    /// Why the embeddings server gave no vector for the query or for those.
    pub problem: Option<String>,
}

impl Library {
    pub(crate) fn new(workspace: Arc<Workspace>, embeddings: Option<Arc<Embeddings>>) -> Arc<Self> {
        let (index, table, filling) = Default::default();
        Arc::new(Self { workspace, embeddings, index, table, filling })
    }

    /// Made on first use, which can take seconds.
    pub async fn index(&self) -> Result<Arc<Index>, Fault> {
        let make = async || {
            let it = self.workspace.clone();
            let index =
                off_thread(move || Index::new(&it.knowledge, &it.business.language, &it.agent.synonyms)).await?;
            index.map(Arc::new).ok_or_else(|| Fault::failed("the knowledge cannot be indexed. Report this as a bug"))
        };
        self.index.get_or_try_init(make).await.cloned()
    }

    /// Starts to embed what is missing. Gives how much that is.
    pub(crate) async fn prepare(self: &Arc<Self>) -> Result<usize, Fault> {
        let index = self.index().await?;
        let Some(embeddings) = self.embeddings.clone().filter(|_| index.count() > 0) else { return Ok(0) };
        let missing = self.table(&index).await?.map_or(index.count(), |table| table.missing);
        let begin = |filling: &mut Filling| match filling {
            Filling::Busy => false,
            Filling::Failed(at, _) if at.elapsed() < RETRY_AFTER => false,
            _ => std::mem::replace(filling, Filling::Busy).is_over(),
        };
        let had_failed = matches!(*self.filling.borrow(), Filling::Failed(..));
        if missing > 0 && self.filling.send_if_modified(begin) {
            let (library, filling) = (Arc::downgrade(self), self.filling.clone());
            tokio::spawn(async move {
                let filled = embeddings.fill(&index, || library.strong_count() > 0).await;
                if let Some(cause) = filled.as_ref().err().filter(|_| !had_failed) {
                    tracing::warn!(cause, "passages cannot be embedded just now, so keywords find them");
                }
                filling.send_replace(
                    filled.map_or_else(|cause| Filling::Failed(Instant::now(), cause), |()| Filling::Idle),
                );
            });
        }
        Ok(missing)
    }

    pub async fn search(self: &Arc<Self>, query: &str) -> Result<Searched, Fault> {
        let (index, query) = (self.index().await?, query.chars().take(QUERY_CHARS_MAX).collect::<String>());
        let (mut near, mut unembedded, mut problem) = (None, 0, None);
        if let Some(embeddings) = self.embeddings.as_ref().filter(|_| index.count() > 0 && !query.trim().is_empty()) {
            let embedded = embeddings.of_query(&query).await;
            unembedded = self.prepare().await?;
            if embedded.is_ok() && (1..=AWAITED_MAX).contains(&unembedded) {
                let _ = tokio::time::timeout(WAIT_MAX, self.filling.subscribe().wait_for(Filling::is_over)).await;
            }
            match (embedded, self.table(&index).await?) {
                (Err(cause), _) => problem = Some(cause),
                (Ok((model, vector)), Some(table)) if Arc::ptr_eq(&model, &table.model) => {
                    unembedded = table.missing;
                    near = vector.zip(Some(table).filter(|_| unembedded < index.count()));
                }
                (Ok(_), _) => unembedded = index.count(),
            }
            if let (Filling::Failed(_, cause), None, 1..) = (&*self.filling.borrow(), &problem, unembedded) {
                problem = Some(cause.clone());
            }
        }
        off_thread(move || {
            let meaning =
                near.as_ref().map(|(query, it)| Meaning { query, scale: it.model.scale, passages: &it.vectors });
            let found = prusik_knowledge::search(&index, &query, meaning.as_ref());
            Searched { found, by_meaning: meaning.is_some(), unembedded, problem }
        })
        .await
    }

    async fn table(&self, index: &Arc<Index>) -> Result<Option<Arc<Table>>, Fault> {
        let Some(embeddings) = self.embeddings.clone() else { return Ok(None) };
        embeddings.read_file().await;
        let (index, earlier) = (index.clone(), self.kept_table().clone());
        let table = off_thread(move || {
            // The keys are made on first use, and no lock should be held for that.
            index.make_keys();
            embeddings.table(&index, earlier)
        });
        let table = table.await?;
        self.kept_table().clone_from(&table);
        Ok(table)
    }

    fn kept_table(&self) -> MutexGuard<'_, Option<Arc<Table>>> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Filling {
    fn is_over(&self) -> bool {
        !matches!(self, Self::Busy)
    }
}

async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Fault> {
    tokio::task::spawn_blocking(work).await.map_err(Fault::failed)
}
