//! Reaching a workspace's backends for `doctor` and `import`. It happens here, since the secrets never leave.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::join_all;
use prusik_bus::now;
use prusik_messages::{Fault, ListMcpTools, ReachBackends, Reached, Refusal};
use prusik_tools::{Caller, Probe};
use prusik_workspace::limits::OUTLINE_BYTES_MAX;
use prusik_workspace::{Request, Source, Workspace};
use serde_json::Value;

use crate::admin::{Admin, Stop};

pub(crate) async fn reach(admin: Arc<Admin>, ReachBackends { files }: ReachBackends) -> Result<Vec<Reached>, Stop> {
    let (workspace, caller, secrets) = (read(&admin, files).await?, caller(&admin)?, admin.secrets().live());
    let probe = &Probe { caller: &caller, slug: &workspace.slug, secrets: &secrets, now_s: now() / 1000 };
    let of_tools = workspace.tool_files().filter_map(|tool| tool.http().filter(|http| http.mcp.is_none()));
    let requests = Vec::from_iter(of_tools.map(|http| &http.request));
    let backends = BTreeMap::from_iter(requests.iter().map(|request| (&request.base_url, *request)));
    let mut clients: Vec<&Request> = Vec::new();
    for request in requests.into_iter().chain(workspace.mcp_servers.values()).filter(|it| it.oauth.is_some()) {
        clients.extend(clients.iter().all(|other| other.oauth != request.oauth).then_some(request));
    }

    let reached = |what: &str, address: &str, result: Result<String, String>| Reached {
        what: what.into(),
        address: probe.address(address),
        ok: result.is_ok(),
        detail: result.unwrap_or_else(|cause| cause),
    };
    let backends = backends.into_iter().map(|(address, request)| async move {
        let answer = probe.reach(request).await;
        reached("backend", address, answer.map(|status| format!("it is up (its root answers {status})")))
    });
    let endpoints = clients.into_iter().map(|request| async move {
        let address = request.oauth.as_ref().map_or("", |oauth| &oauth.token_url);
        reached("token endpoint", address, probe.token(request).await.map(|()| "it gives a token".into()))
    });
    let (backends, endpoints) = tokio::join!(join_all(backends), join_all(endpoints));
    Ok([backends, endpoints].concat())
}

pub(crate) async fn mcp_tools(
    admin: Arc<Admin>,
    ListMcpTools { files, server }: ListMcpTools,
) -> Result<Vec<Value>, Stop> {
    let (workspace, caller, secrets) = (read(&admin, files).await?, caller(&admin)?, admin.secrets().live());
    let unknown =
        || Refusal::Unknown(format!("there is no MCP server {server:.64}. Add it under `mcp` in the manifest"));
    let request = workspace.mcp_servers.get(&server).ok_or_else(unknown)?;
    let probe = Probe { caller: &caller, slug: &workspace.slug, secrets: &secrets, now_s: now() / 1000 };
    let address = probe.address(&request.base_url);
    let unlisted = |cause| Refusal::Conflict(format!("the MCP server {server} at {address} listed no tools: {cause}"));
    Ok(probe.mcp_tools(request).await.map_err(unlisted)?)
}

/// The files need not be valid: the manifest may list the very tools that are about to be imported.
async fn read(admin: &Arc<Admin>, files: BTreeMap<String, String>) -> Result<Workspace, Stop> {
    let invalid = |cause: String| Refusal::Invalid(format!("{cause}. Run `prusik check`"));
    if files.values().map(String::len).sum::<usize>() > OUTLINE_BYTES_MAX {
        return Err(invalid(format!("the files are over {} MiB", OUTLINE_BYTES_MAX >> 20)).into());
    }
    let stored = admin.read(move |_| Ok(Workspace::stored(Source::from_iter(files)))).await?;
    Ok(stored.map_err(|error| invalid(error.to_string()))?)
}

/// A new one has no tokens, so the credentials are really tried.
fn caller(admin: &Admin) -> Result<Caller, Fault> {
    let deployment = admin.deployment.clone();
    Caller::new(move || deployment.signing_keys.signer()).map_err(Fault::Failed)
}
