//! One partition's share of a list or a count. The orchestrator that is asked for the whole gathers these.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Candidates, Count, Counts, List, ListCandidates, ListMisses, Misses, Page, request};
use crate::Role;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "PartOf{R}")]
pub struct Part<R> {
    pub request: R,
    pub partition: u8,
}
request!(Part<List> => Page, "list-part", [Orchestrator] -> |_| Role::Orchestrator, 8 s; in |this| this.partition; repeatable: true);
request!(Part<ListCandidates> => Candidates, "candidates-part", [Orchestrator] -> |_| Role::Orchestrator, 8 s; in |this| this.partition; repeatable: true);
request!(Part<Count> => Counts, "count-part", [Orchestrator] -> |_| Role::Orchestrator, 8 s; in |this| this.partition; repeatable: true);
request!(Part<ListMisses> => Misses, "misses-part", [Orchestrator] -> |_| Role::Orchestrator, 8 s; in |this| this.partition; repeatable: true);

/// What a list or a report says of the partitions that it lacks.
pub fn lacking_sentence(partitions: &[u8]) -> Option<String> {
    let numbers = Vec::from_iter(partitions.iter().map(u8::to_string)).join(", ");
    (!partitions.is_empty()).then(|| {
        format!(
            "Some conversations are left out, because no orchestrator answered for their partitions ({numbers}). Ask \
             the running cluster, since a data folder holds only some. If it lasts there, check the orchestrators."
        )
    })
}
