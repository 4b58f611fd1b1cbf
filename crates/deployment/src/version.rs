//! One workspace version, with what is built from it on first use.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use prusik_conversation::{Call, Millis, ToolAnswer, ToolResult};
use prusik_identity::{Keys, Verifier};
use prusik_messages::FileChange;
use prusik_store::digests;
use prusik_workspace::{AuthKeys, Workspace};
use serde_json::json;

use crate::embeddings::Embeddings;
use crate::library::{Library, Searched};

const NOTHING: &str = "Nothing matches. Try other words, or say so.";
const WEAK: &str = "These match only in part. If they do not answer the question, say that you do not know.";

pub struct Version {
    pub workspace: Arc<Workspace>,
    pub library: Arc<Library>,
    verifier: OnceLock<Result<Verifier, String>>,
}

impl Version {
    pub(crate) fn new(workspace: Arc<Workspace>, embeddings: Option<Arc<Embeddings>>) -> Arc<Self> {
        Arc::new(Self { library: Library::new(workspace.clone(), embeddings), workspace, verifier: OnceLock::new() })
    }

    pub fn id(&self) -> &str {
        &self.workspace.version
    }

    /// The files that differ from `earlier`'s.
    pub fn changes_since(&self, earlier: &Self) -> Vec<FileChange> {
        FileChange::between(&digests(&earlier.workspace.source), &digests(&self.workspace.source))
    }

    /// Answers a call of `knowledge_lookup`.
    pub async fn look_up(&self, call: &Call) -> ToolAnswer {
        let (started, query) = (Instant::now(), call.arguments["query"].as_str().unwrap_or_default());
        let (result, detail) = match self.library.search(query).await {
            Ok(Searched { found, unembedded, problem, .. }) => {
                let mut data = json!({"passages": Vec::from_iter(found.hits.iter().map(|hit| &hit.passage))});
                if found.weak {
                    data["weak"] = true.into();
                }
                let message = found.hits.is_empty().then_some(NOTHING).or(found.weak.then_some(WEAK));
                let waiting = || (unembedded > 0).then(|| format!("{unembedded} passages are not embedded yet."));
                let detail = problem.or_else(waiting).map(|cause| format!("Keywords answered. {cause}"));
                (ToolResult::ok(message.map(String::from), Some(data)), detail)
            }
            Err(fault) => (
                ToolResult::error("unavailable", "The documents cannot be searched just now."),
                Some(fault.to_string()),
            ),
        };
        ToolAnswer { detail, elapsed_ms: started.elapsed().as_millis() as Millis, ..result.into() }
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
