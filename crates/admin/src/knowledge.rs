//! Searching the knowledge for people, and grouping what it could not answer.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use prusik_conversation::{ConversationId, Env, Millis};
use prusik_deployment::Searched;
use prusik_knowledge::{Hit, Index, Passage};
use prusik_messages::{
    DismissGap, Fault, FoundPassage, Gap, GapExample, Gaps, KnowledgeFound, ListGaps, ListMisses, Misses, Refusal,
    SearchKnowledge,
};
use prusik_projections::Miss;
use prusik_store::{Edit, Error, Table, Transaction};

use crate::admin::{Admin, Stop};

const GAPS_MAX: usize = 100;
const EXAMPLES_MAX: usize = 5;
const ANSWERED_SHARE_MIN: f32 = 0.75;
const DISMISSED: &str = "dismissed-misses";
/// As many as are ever listed.
const DISMISSED_MAX: usize = 5_000;

type Asked = (ConversationId, Miss);
/// When it was, where, and the length of its query. It holds none of a visitor's words, so an erasure can leave it.
type MissId = (Millis, ConversationId, u32);

pub(crate) async fn search(
    admin: Arc<Admin>,
    SearchKnowledge { query, version }: SearchKnowledge,
) -> Result<KnowledgeFound, Stop> {
    let version = admin.version(&version).await?;
    let Searched { found, by_meaning, unembedded, problem } = version.library.search(&query).await?;
    let shown = |Hit { passage: Passage { source, url, title, text, written }, score, keywords, meaning }| {
        let (at, written) = (written.start, text[text.len() - written.len()..].to_owned());
        FoundPassage { source, url, title, text, score, keywords, meaning, written, at }
    };
    let (passages, total) = (found.hits.into_iter().map(shown).collect(), version.library.index().await?.count());
    Ok(KnowledgeFound {
        version: version.id().into(),
        passages,
        weak: found.weak,
        by_meaning,
        total,
        unembedded,
        problem,
    })
}

pub(crate) async fn gaps(admin: Arc<Admin>, list: ListGaps) -> Result<Gaps, Fault> {
    let (groups, Misses { rebuilding, lacking, .. }) = groups(&admin, list).await?;
    let mut gaps = Vec::from_iter(groups.iter().filter_map(|group| gap(group)));
    gaps.sort_by_key(|gap| Reverse((gap.count, gap.last_at)));
    gaps.truncate(GAPS_MAX);
    Ok(Gaps { gaps, rebuilding, lacking })
}

pub(crate) async fn dismiss(admin: Arc<Admin>, DismissGap { id, env }: DismissGap) -> Result<(), Stop> {
    let misses = misses_of(&admin, env, &id).await?;
    if misses.is_empty() {
        return Err(Refusal::Unknown("there is no such gap by now. Take the id from their list".into()).into());
    }
    Ok(close(&admin, misses).await?)
}

pub(crate) async fn misses_of(admin: &Arc<Admin>, env: Env, gap: &str) -> Result<Vec<MissId>, Fault> {
    // A gap is named after its first miss.
    let Some(since) = gap.split('.').nth(1).and_then(|at| at.parse().ok()) else { return Ok(Vec::new()) };
    let (groups, _) = groups(admin, ListGaps { env, since }).await?;
    let group = groups.iter().find(|group| group.iter().any(|asked| name(asked) == gap));
    Ok(group.into_iter().flatten().map(miss_id).collect())
}

pub(crate) async fn close(admin: &Admin, misses: Vec<MissId>) -> Result<(), Fault> {
    if misses.is_empty() { Ok(()) } else { admin.committer.edit(Dismiss(misses)).await }
}

/// Without what is dismissed, and what the knowledge has come to answer since.
async fn groups(admin: &Arc<Admin>, ListGaps { env, since }: ListGaps) -> Result<(Vec<Vec<Asked>>, Misses), Fault> {
    let mut listed = admin.bus.request(&ListMisses { env, since }).await?;
    let (index, mut misses) =
        (admin.versions().current(env)?.library.index().await?, std::mem::take(&mut listed.misses));
    let grouping = admin.read(move |admin| {
        let (dismissed, mut answered) = (dismissed(&admin.store().begin())?, HashMap::new());
        misses.retain(|asked @ (_, miss)| {
            !dismissed.contains(&miss_id(asked))
                && !*answered.entry(miss.query.clone()).or_insert_with(|| answers(&index, &miss.query))
        });
        let groups = prusik_knowledge::group(&index, &Vec::from_iter(misses.iter().map(|(_, miss)| &*miss.query)));
        Ok(groups.into_iter().map(|group| group.into_iter().map(|at| misses[at].clone()).collect()).collect())
    });
    Ok((grouping.await?, listed))
}

/// By keywords alone, which costs no call. Only a passage with nearly every word counts.
fn answers(index: &Index, query: &str) -> bool {
    let found = prusik_knowledge::search(index, query, None);
    !found.weak && found.hits.iter().any(|hit| hit.keywords >= ANSWERED_SHARE_MIN)
}

fn gap(group: &[Asked]) -> Option<Gap> {
    let (mut latest, mut seen) = (Vec::from_iter(group), BTreeSet::new());
    latest.sort_by_key(|(_, miss)| Reverse(miss.at));
    let different = latest.iter().filter(|(_, miss)| seen.insert(miss.question.to_lowercase())).take(EXAMPLES_MAX);
    let example =
        |(conversation, Miss { at, question, query }): Asked| GapExample { conversation, at, question, query };
    Some(Gap {
        id: name(latest.last()?),
        question: group.first()?.1.question.clone(),
        count: BTreeSet::from_iter(group.iter().map(|(conversation, _)| conversation)).len(),
        last_at: latest.first()?.1.at,
        examples: different.map(|asked| example((*asked).clone())).collect(),
    })
}

fn miss_id((conversation, miss): &Asked) -> MissId {
    (miss.at, conversation.clone(), miss.query.len() as u32)
}

fn name(asked: &Asked) -> String {
    let (at, conversation, length) = miss_id(asked);
    format!("{conversation}.{at}.{length}")
}

fn dismissed(transaction: &Transaction<'_>) -> Result<BTreeSet<MissId>, Error> {
    Ok(transaction.value(Table::Releases, DISMISSED)?.unwrap_or_default())
}

struct Dismiss(Vec<MissId>);

impl Edit for Dismiss {
    type Reply = ();

    fn apply(self, transaction: &mut Transaction<'_>) -> Result<(), Error> {
        let mut all = dismissed(transaction)?;
        all.extend(self.0);
        transaction.insert(Table::Releases, DISMISSED, &Vec::from_iter(all.iter().rev().take(DISMISSED_MAX)))
    }
}
