//! One workspace version, with what is built from it on first use.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use prusik_conversation::{Call, Millis, ToolAnswer, ToolResult};
use prusik_identity::{Keys, Verifier};
use prusik_knowledge::Index;
use prusik_messages::FileChange;
use prusik_store::digests;
use prusik_workspace::{AuthKeys, Workspace};
use serde_json::json;

pub struct Version {
    pub workspace: Arc<Workspace>,
    knowledge: OnceLock<Index>,
    verifier: OnceLock<Result<Verifier, String>>,
}

impl Version {
    pub(crate) fn new(workspace: Arc<Workspace>) -> Arc<Self> {
        Arc::new(Self { workspace, knowledge: OnceLock::new(), verifier: OnceLock::new() })
    }

    pub fn id(&self) -> &str {
        &self.workspace.version
    }

    /// The files that differ from `earlier`'s.
    pub fn changes_since(&self, earlier: &Self) -> Vec<FileChange> {
        FileChange::between(&digests(&earlier.workspace.source), &digests(&self.workspace.source))
    }

    /// Built on first use, which can take seconds.
    fn knowledge(&self) -> &Index {
        self.knowledge.get_or_init(|| Index::new(&self.workspace.knowledge, &self.workspace.business.language))
    }

    /// Answers a call of `knowledge_lookup`.
    pub async fn look_up(self: Arc<Self>, call: &Call) -> ToolAnswer {
        let (started, query) = (Instant::now(), call.arguments["query"].as_str().unwrap_or_default().to_owned());
        let result = match tokio::task::spawn_blocking(move || self.knowledge().search(&query)).await {
            Ok(passages) => {
                let message = passages.is_empty().then(|| "Nothing matches. Try other words, or say so.".into());
                ToolResult::ok(message, Some(json!({"passages": passages})))
            }
            Err(_) => ToolResult::error("unavailable", "The documents cannot be searched just now."),
        };
        ToolAnswer {
            result,
            status: None,
            unknown: false,
            detail: None,
            elapsed_ms: started.elapsed().as_millis() as Millis,
        }
    }

    pub fn verifier(&self) -> Result<&Verifier, String> {
        let make = || {
            let auth = self.workspace.auth.clone();
            let auth = auth.ok_or("the manifest has no `auth`, so nobody can sign in. See `prusik auth --new-key`")?;
            let keys = match auth.keys {
                AuthKeys::Pem { pem, algorithm } => Keys::Pem { pem, algorithm },
                AuthKeys::Jwks { url, algorithm } => Keys::Jwks { url, algorithm },
            };
            Verifier::new(keys, auth.audience, auth.issuer)
        };
        self.verifier.get_or_init(make).as_ref().map_err(String::clone)
    }
}
