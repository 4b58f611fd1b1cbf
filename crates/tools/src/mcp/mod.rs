//! Tools of an MCP server, over Streamable HTTP.
//!
//! Each call has a session of its own, so nothing of one visitor's stays for the next, and a server's restart goes
//! unnoticed. The client declares no capability, so requests for sampling or input are refused.

mod result;
mod transport;

use std::time::Instant;

use prusik_conversation::ErrorKey;
use prusik_workspace::{Http, McpTool, Tool};
use rmcp::model::{CallToolRequestParams, CallToolResponse, ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{RoleClient, ServiceError};
use serde_json::{Map, Value, json};

use self::transport::Transport;
use crate::Invocation;
use crate::answer::{ANSWER_BYTES_MAX, Outcome};
use crate::request::Prepared;
use crate::signing::Signing;
use crate::values::{Refusal, Values};

/// A result often comes twice, as text and as structured content.
const CALL_BYTES_MAX: usize = 2 * ANSWER_BYTES_MAX;
const LIST_BYTES_MAX: usize = 8 * ANSWER_BYTES_MAX;
const PAGES_MAX: usize = 100;
/// Beside the pages of a list: the handshake, the call, and the answers to whatever the server asks.
const REQUESTS_MAX: usize = 32;

pub(crate) struct Connection {
    pub client: reqwest::Client,
    /// Its URL and headers are those of every request.
    pub request: Prepared,
    pub signing: Option<Signing>,
    pub deadline: Instant,
}

pub(crate) struct Call {
    tool: String,
    arguments: Map<String, Value>,
    /// As in `values::with_numbers`.
    shape: Value,
}

impl Call {
    pub fn new(tool: &Tool, http: &Http, mcp: &McpTool, call: &Invocation<'_>) -> Result<Self, Refusal> {
        let fixed = http.request.body.as_ref().and_then(Value::as_object).cloned().unwrap_or_default();
        let mut arguments = call.arguments.as_object().cloned().unwrap_or_default();
        arguments.retain(|name, _| !fixed.contains_key(name));
        arguments.extend(Values::from(call).fields(&fixed)?);
        let [shape, _] = tool.bounding_arguments(call.arguments);
        Ok(Self { tool: mcp.tool.clone(), arguments, shape: json!({"params": {"arguments": shape}}) })
    }

    pub async fn make(&self, connection: Connection) -> Outcome {
        let transport = Transport::new(connection, Some(self.shape.clone()), CALL_BYTES_MAX, REQUESTS_MAX);
        let calling = async {
            let params = CallToolRequestParams::new(self.tool.clone()).with_arguments(self.arguments.clone());
            Ok(match connect(&transport).await?.call_tool_once(params).await.map_err(|it| failed(it, &transport))? {
                CallToolResponse::Complete(result) => result::outcome(&json!(result)),
                CallToolResponse::InputRequired(_) => {
                    let reason = "The tool asked for more input, which cannot be given here, so nothing was done.";
                    Outcome::Failed { key: "needs_input".into(), reason: reason.into() }
                }
                _ => Outcome::Cut { cause: "the server started a task, which was not asked for".into() },
            })
        };
        match transport.bounding(calling).await.unwrap_or_else(|failure| failure) {
            outcome if transport.has_called() || outcome.is_refusal() => outcome,
            // Whatever went wrong, the tool has not run.
            outcome => Outcome::NotConnected { cause: outcome.event() },
        }
    }
}

pub(crate) async fn list(connection: Connection) -> Result<Vec<Value>, Outcome> {
    let transport = Transport::new(connection, None, LIST_BYTES_MAX, REQUESTS_MAX + PAGES_MAX);
    let listing = async {
        let listed = connect(&transport).await?.list_all_tools_with_max_pages(PAGES_MAX).await;
        Ok(listed.map_err(|error| failed(error, &transport))?.items.iter().map(|tool| json!(tool)).collect())
    };
    transport.bounding(listing).await
}

/// Most servers want the `initialize` handshake. From the protocol's version of July 2026 on, one may have none.
async fn connect(transport: &Transport) -> Result<RunningService<RoleClient, ClientConfig>, Outcome> {
    let start = |version: ProtocolVersion, mode| async {
        let client = ClientConfig::new(Default::default(), Implementation::new("prusik", env!("CARGO_PKG_VERSION")));
        let mut config = StreamableHttpClientTransportConfig::with_uri("");
        // A new session would make the call again.
        config.reinit_on_expired_session = false;
        let http = StreamableHttpClientTransport::with_client(transport.clone(), config);
        client.with_protocol_version(version).serve_with_lifecycle(http, mode).await.map_err(|error| {
            transport
                .take_failure()
                .unwrap_or_else(|| Outcome::Failed { key: ErrorKey::McpError.into(), reason: error.to_string() })
        })
    };
    let first = match start(ProtocolVersion::LATEST_WITH_INITIALIZE, ClientLifecycleMode::Initialize).await {
        Err(first @ Outcome::Failed { .. }) => first,
        Err(Outcome::Answered { status, body }) if matches!(status.as_u16(), 400 | 404) => {
            Outcome::Answered { status, body }
        }
        ended => return ended,
    };
    let discover = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
    start(ProtocolVersion::LATEST, discover).await.map_err(|_| first)
}

fn failed(error: ServiceError, transport: &Transport) -> Outcome {
    match error {
        ServiceError::McpError(error) => result::protocol_error(error.code.0, error.message.into()),
        other => transport.take_failure().unwrap_or_else(|| Outcome::Cut { cause: other.to_string() }),
    }
}
