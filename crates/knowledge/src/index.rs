//! A version's passages, in shards that it shares with other versions.

use std::fmt;
use std::sync::Arc;

use prusik_workspace::{Document, Pool};
use ring::digest;

use crate::passages::{Passage, PassageKey};
use crate::shard::{Part, Shard};
use crate::words::Words;

/// An edit indexes one shard again, and a search looks each word up in every shard.
const SHARD_BYTES: usize = 1024 * 1024;

/// By a digest of the language and of the documents' paths and texts.
static SHARDS: Pool<Vec<u8>, Shard> = Pool::empty();

pub struct Index {
    /// Each with the number of its first passage.
    pub(crate) shards: Vec<(usize, Arc<Shard>)>,
    pub(crate) words: Words,
    /// Groups of phrases that mean the same, each phrase as its terms.
    pub(crate) synonyms: Vec<Vec<Vec<String>>>,
    count: usize,
}

impl Index {
    /// `language` is a tag such as `pt-BR`. Only the shards that no other index holds are made.
    pub fn new(documents: &[Document], language: &str, synonyms: &[Vec<String>]) -> Option<Self> {
        let (words, bytes) = (Words::new(language), documents.iter().map(|it| it.text.len()).sum::<usize>());
        let mut groups = vec![Vec::new(); bytes.div_ceil(SHARD_BYTES).next_power_of_two()];
        for document in documents {
            let group = crc32fast::hash(document.path.as_bytes()) as usize % groups.len();
            groups[group].push(document);
        }
        let shard = |group: &Vec<&Document>| {
            let mut key = digest::Context::new(&digest::SHA256);
            let parts = group.iter().flat_map(|document| [document.text.digest(), &document.path, "\0"]);
            parts.chain([language]).for_each(|part| key.update(part.as_bytes()));
            let key = key.finish().as_ref().to_vec();
            SHARDS.get(&key).or_else(|| Shard::new(group, &words).ok().map(|made| SHARDS.get_or_make(key, || made)))
        };
        let (mut shards, mut count) = (Vec::new(), 0);
        for group in groups.iter().filter(|group| !group.is_empty()) {
            let (first, shard) = (count, shard(group)?);
            count += shard.passages.len();
            shards.push((first, shard));
        }
        let phrases =
            |group: &Vec<String>| group.iter().map(|it| words.terms(it)).filter(|it| !it.is_empty()).collect();
        Some(Self { synonyms: synonyms.iter().map(phrases).collect(), shards, words, count })
    }

    /// How many passages there are. They are numbered from 0, in no order that means anything.
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn passage(&self, number: usize) -> &Passage {
        let (first, shard) = &self.shards[self.shards.partition_point(|(first, _)| *first <= number) - 1];
        &shard.passages[number - first]
    }

    /// Otherwise [`Self::keys`] does, which takes a moment for many passages.
    pub fn make_keys(&self) {
        for (_, shard) in &self.shards {
            shard.keys();
        }
    }

    /// In the order of the passages' numbers.
    pub fn keys(&self) -> impl Iterator<Item = &PassageKey> {
        self.shards.iter().flat_map(|(_, shard)| shard.keys())
    }

    pub(crate) fn holding(&self, part: Part, term: &str) -> u64 {
        self.shards.iter().map(|(_, shard)| shard.holding(part, term)).sum()
    }

    pub(crate) fn holds(&self, term: &str) -> bool {
        self.shards.iter().any(|(_, shard)| shard.holding(Part::Whole, term) > 0)
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Index").field("passages", &self.count).finish_non_exhaustive()
    }
}
