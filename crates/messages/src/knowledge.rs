//! Searching the knowledge, what it could not answer, and edits of it from the inbox.

use prusik_conversation::{Actor, ConversationId, Env, Millis};
use prusik_projections::Miss;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::request;
use crate::{ANY_PARTITION, OrRefusal, Rebuilding, Release, Role};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SearchKnowledge {
    pub query: String,
    /// `live`, `preview` or a version.
    pub version: String,
}
request!(SearchKnowledge => OrRefusal<KnowledgeFound>, "search-knowledge", [Console] -> |_| Role::Orchestrator, 120 s);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct KnowledgeFound {
    pub version: String,
    /// What the agent would get, the best first.
    pub passages: Vec<FoundPassage>,
    /// They match only in part, and the agent is told so.
    pub weak: bool,
    /// Whether vectors had a part in it.
    pub by_meaning: bool,
    /// How many passages there are.
    pub total: usize,
    /// Those that only their words can find so far.
    pub unembedded: usize,
    /// What went wrong with the embeddings server.
    pub problem: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FoundPassage {
    /// The document's path.
    pub source: String,
    /// The page that it was imported from.
    pub url: Option<String>,
    pub title: String,
    pub text: String,
    /// It orders the passages of one search.
    pub score: f32,
    /// The share of the query's words that it has, from 0 to 1.
    pub keywords: f32,
    /// About 0 for an unrelated text, and 1 for a usual answer.
    pub meaning: Option<f32>,
    /// The end of `text`, without repeated column names. It is what an edit replaces.
    pub written: String,
    /// The byte of the document at which that starts.
    pub at: usize,
}

/// The latest questions for which no search found a firm answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ListMisses {
    pub env: Env,
    pub since: Millis,
}
request!(ListMisses => Misses, "misses", [Orchestrator] -> |_| Role::Orchestrator, 60 s; in |_| ANY_PARTITION; repeatable: true);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Misses {
    /// The latest first.
    pub misses: Vec<(ConversationId, Miss)>,
    pub rebuilding: Option<Rebuilding>,
    pub lacking: Vec<u8>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ListGaps {
    pub env: Env,
    pub since: Millis,
}
request!(ListGaps => Gaps, "gaps", [Console] -> |_| Role::Orchestrator, 120 s);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Gaps {
    /// The most frequent first.
    pub gaps: Vec<Gap>,
    /// Set while the views are being rebuilt. Ask again until it is null.
    pub rebuilding: Option<Rebuilding>,
    /// The partitions that are left out, because no orchestrator answered for them.
    pub lacking: Vec<u8>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Gap {
    pub id: String,
    /// The shortest way in which it was asked.
    pub question: String,
    /// The conversations in which it was asked.
    pub count: usize,
    pub last_at: Millis,
    /// The latest, in different words.
    pub examples: Vec<GapExample>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GapExample {
    pub conversation: ConversationId,
    pub at: Millis,
    pub question: String,
    /// What the agent searched for.
    pub query: String,
}

/// Takes a gap off the list until it is asked again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DismissGap {
    pub id: String,
    pub env: Env,
}
request!(DismissGap => OrRefusal<()>, "dismiss-gap", [Console] -> |_| Role::Orchestrator, 120 s);

/// Changes a document of live, through the gate, and of preview.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EditKnowledge {
    pub edit: KnowledgeEdit,
    /// The gap that it closes.
    pub gap: Option<String>,
    pub by: Actor,
}
request!(EditKnowledge => OrRefusal<Release>, "edit-knowledge", [Console] -> |_| Role::Orchestrator, 3600 s);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum KnowledgeEdit {
    Answer {
        question: String,
        answer: String,
    },
    /// Refuses unless the document has `replaces` at the byte `at`.
    Correction {
        source: String,
        at: usize,
        replaces: String,
        text: String,
    },
}

/// The documents that were edited in the inbox, and that no push has taken up or overwritten.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReadEdits;
request!(ReadEdits => Vec<EditedDocument>, "edits", [Console] -> |_| Role::Orchestrator, 60 s; repeatable: true);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EditedDocument {
    pub path: String,
    pub by: Actor,
    /// As it was last pushed. It is empty if it is new.
    pub before: String,
    pub after: String,
}
