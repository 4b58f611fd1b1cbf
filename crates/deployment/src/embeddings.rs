//! Gets the vectors of passages and of queries, and keeps those of different models apart.
//!
//! Every request also embeds one fixed word. When its vector changes, the server has another model, whatever it is called.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use prusik_knowledge::{Index, PROBES, PassageKey, Scale, Vector};
use prusik_model::{Embedder, Embedding};
use prusik_store::Store;
use tokio::sync::OnceCell;

use crate::vectors::{self, Anchor, Entry, Model, Vectors};

const ANCHOR: &str = "invoice";
/// Hugging Face's server takes 32 texts at most, and the anchor is one.
const BATCH_MAX: usize = 31;
/// After a slow failure, queries go by keywords for this long without waiting for the server again.
const REST: Duration = Duration::from_secs(5);
const SLOW: Duration = Duration::from_secs(1);
/// The vectors of passages that are gone are kept up to this number, for a rollback.
const SPARE_MAX: usize = 10_000;

pub struct Embeddings {
    embedder: Embedder,
    store: Arc<Store>,
    read: OnceCell<()>,
    vectors: Mutex<Option<Vectors>>,
    /// Held for one batch, so that versions which share a passage embed it once.
    filling: tokio::sync::Mutex<()>,
    /// Held while the vectors and their file change.
    changing: tokio::sync::Mutex<()>,
    resting: Mutex<Option<(Instant, String)>>,
}

/// One index's vectors, by the passages' numbers.
pub(crate) struct Table {
    pub model: Arc<Model>,
    pub vectors: Vec<Option<Arc<Vector>>>,
    /// The passages that are still to be embedded.
    pub missing: usize,
    /// How many vectors there were when it was made.
    of: usize,
}

impl Embeddings {
    pub fn new(embedder: Embedder, store: Arc<Store>) -> Arc<Self> {
        let (read, vectors, filling, changing, resting) = Default::default();
        Arc::new(Self { embedder, store, read, vectors, filling, changing, resting })
    }

    pub(crate) async fn of_query(&self, query: &str) -> Result<(Arc<Model>, Option<Vector>), String> {
        let resting = || self.resting.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, cause)) = resting().clone().filter(|(since, _)| since.elapsed() < REST) {
            return Err(cause);
        }
        let started = Instant::now();
        let embedded = self.embed(&[query], Embedding::Query).await;
        *resting() =
            embedded.as_ref().err().filter(|_| started.elapsed() > SLOW).map(|it| (Instant::now(), it.clone()));
        embedded.map(|(model, mut vectors)| (model, vectors.pop().flatten()))
    }

    /// `earlier` is given back if it is still right. It reads every key, so it must not run on an async thread.
    pub(crate) fn table(&self, index: &Index, earlier: Option<Arc<Table>>) -> Option<Arc<Table>> {
        let vectors = self.vectors();
        let Vectors { model, by_passage } = vectors.as_ref()?;
        let is_right =
            |it: &Arc<Table>| Arc::ptr_eq(&it.model, model) && (it.missing == 0 || it.of == by_passage.len());
        earlier.filter(is_right).or_else(|| {
            let found = Vec::from_iter(index.keys().map(|key| by_passage.get(key)));
            let missing = found.iter().filter(|found| found.is_none()).count();
            let vectors = found.into_iter().map(|found| found.cloned().flatten()).collect();
            Some(Arc::new(Table { model: model.clone(), vectors, missing, of: by_passage.len() }))
        })
    }

    /// Embeds the passages that have no vector, for as long as `is_wanted`.
    pub(crate) async fn fill(&self, index: &Index, is_wanted: impl Fn() -> bool) -> Result<(), String> {
        self.read_file().await;
        let mut passages = index.keys().enumerate();
        while is_wanted() {
            let _filling = self.filling.lock().await;
            let batch = {
                let (vectors, mut taken) = (self.vectors(), HashSet::new());
                let lacks = |key| vectors.as_ref().is_none_or(|it| !it.by_passage.contains_key(key));
                Vec::from_iter(passages.by_ref().filter(|(_, key)| lacks(*key) && taken.insert(*key)).take(BATCH_MAX))
            };
            if batch.is_empty() {
                break;
            }
            let texts = Vec::from_iter(batch.into_iter().map(|(number, key)| (*key, index.passage(number).readable())));
            if self.add(&texts).await.is_err() {
                self.add_singly(texts).await?;
            }
        }
        Ok(())
    }

    /// Some servers refuse a long text where others cut it. One such passage must not hold up the rest.
    async fn add_singly(&self, texts: Vec<(PassageKey, String)>) -> Result<(), String> {
        self.embed(&[], Embedding::Passages).await?;
        for (key, text) in texts {
            let start = text[..text.floor_char_boundary(text.len() / 3)].to_owned();
            if self.add(&[(key, text.clone())]).await.is_ok() {
                continue;
            }
            // It is the text only if the server takes another, and then refuses this one again.
            let (model, _) = self.embed(&[], Embedding::Passages).await?;
            if self.add(&[(key, text)]).await.is_err() && self.add(&[(key, start)]).await.is_err() {
                self.embed(&[], Embedding::Passages).await?;
                self.keep(model, vec![(key, None)]).await;
            }
        }
        Ok(())
    }

    async fn add(&self, passages: &[(PassageKey, String)]) -> Result<(), String> {
        let texts = Vec::from_iter(passages.iter().map(|(_, text)| text.as_str()));
        let (model, vectors) = self.embed(&texts, Embedding::Passages).await?;
        self.keep(model, passages.iter().zip(vectors).map(|((key, _), it)| (*key, it.map(Arc::new))).collect()).await;
        Ok(())
    }

    async fn keep(&self, model: Arc<Model>, entries: Vec<Entry>) {
        let _changing = self.changing.lock().await;
        match self.vectors().as_mut().filter(|vectors| Arc::ptr_eq(&vectors.model, &model)) {
            Some(vectors) => vectors.by_passage.extend(entries.iter().cloned()),
            None => return,
        }
        self.save(model, entries, false).await;
    }

    /// Drops the vectors that none of these needs, once there are many.
    pub(crate) async fn tidy(&self, indexes: &[Arc<Index>]) {
        let _changing = self.changing.lock().await;
        let needed_max: usize = indexes.iter().map(|index| index.count()).sum();
        let kept = self.vectors().as_mut().filter(|it| it.by_passage.len() > needed_max + SPARE_MAX).map(|vectors| {
            let needed: HashSet<_> = indexes.iter().flat_map(|index| index.keys()).collect();
            vectors.by_passage.retain(|key, _| needed.contains(key));
            (vectors.model.clone(), Vec::from_iter(vectors.by_passage.clone()))
        });
        if let Some((model, entries)) = kept {
            self.save(model, entries, true).await;
        }
    }

    /// With the model that gave them.
    async fn embed(&self, texts: &[&str], what: Embedding) -> Result<(Arc<Model>, Vec<Option<Vector>>), String> {
        self.read_file().await;
        let (anchor, vectors) = self.ask(texts, what).await?;
        let known = || self.vectors().as_ref().map(|it| it.model.clone()).filter(|model| model.gave(&anchor));
        if let Some(model) = known() {
            return Ok((model, vectors));
        }
        let (again, probes) = self.ask(PROBES.as_flattened(), what).await?;
        let scale = Scale::of(&probes.into_iter().collect::<Option<Vec<_>>>().unwrap_or_default());
        let model = Arc::new(Model { name: self.embedder.model().into(), anchor: again, scale });
        if !model.gave(&anchor) {
            return Err(format!("{} answers with more than one model. Serve only one", self.embedder.describe()));
        }
        let _changing = self.changing.lock().await;
        if let Some(model) = known() {
            return Ok((model, vectors));
        }
        if self.vectors().replace(Vectors { model: model.clone(), by_passage: Default::default() }).is_some() {
            tracing::warn!("the embeddings server has another model now, so every passage is embedded again");
        }
        self.save(model.clone(), Vec::new(), true).await;
        Ok((model, vectors))
    }

    async fn ask(&self, texts: &[&str], what: Embedding) -> Result<(Anchor, Vec<Option<Vector>>), String> {
        let answer = self.embedder.embed(&[texts, &[ANCHOR]].concat(), what).await?;
        let mut vectors = Vec::from_iter(answer.iter().map(|numbers| Vector::new(numbers)));
        Ok((Anchor { size: answer.first().map_or(0, Vec::len), vector: vectors.pop().flatten() }, vectors))
    }

    pub(crate) async fn read_file(&self) {
        let reading = async || {
            let (store, name) = (self.store.clone(), self.embedder.model().to_owned());
            let read = tokio::task::spawn_blocking(move || Vectors::read(&store, &name)).await;
            *self.vectors() = read.ok().flatten();
        };
        self.read.get_or_init(reading).await;
    }

    async fn save(&self, model: Arc<Model>, entries: Vec<Entry>, afresh: bool) {
        let store = self.store.clone();
        if let Ok(Err(error)) =
            tokio::task::spawn_blocking(move || vectors::save(&store, &model, &entries, afresh)).await
        {
            tracing::warn!(%error, "vectors cannot be saved, so the next start makes them again");
        }
    }

    fn vectors(&self) -> MutexGuard<'_, Option<Vectors>> {
        self.vectors.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
