//! `prusik import mcp`, and how a server differs from what was imported.

use anyhow::Result;
use prusik_import::mcp::{offers, tool_file};
use prusik_messages::ListMcpTools;
use prusik_workspace::{Source, Tool, Workspace, tool_name};
use reqwest::Method;
use serde_json::Value;

use super::choices::Choices;
use super::writing::{Import, baseline, read};
use crate::client::{Client, Need};
use crate::commands::with_client;
use crate::output::count;
use crate::place::Place;

pub async fn run(server: &str, named: &[String], choices: &Choices, place: &Place) -> Result<bool> {
    let workspace = read(place)?;
    let tools = with_client(place, Need::Data, async |client| list(client, &workspace, server).await).await?;
    let offers = offers(&tools, &choices.prefix);
    let make = |index: usize| tool_file(server, &tools[index]);
    let import = Import { offers: offers.iter().collect(), make: &make, noun: "tool", notes: Vec::new() };
    if named.is_empty() && !choices.all {
        Ok(import.list(place))
    } else {
        import.write(named, choices, &workspace, place)
    }
}

async fn list(client: &Client, workspace: &Workspace, server: &str) -> Result<Vec<Value>> {
    let mut files = workspace.source.outline().to_strings();
    files.retain(|path, _| tool_name(path).is_none());
    client.call(Method::POST, "/backends/mcp-tools", &ListMcpTools { files, server: server.into() }).await
}

/// An error names each of the agent's tools that the server has changed or dropped.
pub async fn drift(client: &Client, workspace: &Workspace, server: &str, place: &Place) -> Result<String, String> {
    let tools = list(client, workspace, server).await.map_err(|error| error.to_string())?;
    let used = workspace.tool_files().filter_map(|tool| Some((tool, tool.http()?.mcp.as_ref()?)));
    let used = Vec::from_iter(used.filter(|(_, mcp)| mcp.server == server));
    let problem = |tool: &Tool, name: &str| {
        let Some(now) = tools.iter().find(|listed| listed["name"] == name) else {
            return Some(format!("it no longer has {name}. Take {} off agent.tools, or have it put back", tool.name));
        };
        let now = tool_file(server, now).ok().and_then(|file| read_alone(&file.text));
        let imported = baseline(place, &tool.name).and_then(|text| read_alone(&text));
        let was = imported.as_ref().unwrap_or(tool);
        let changed = match now {
            Some(now) => [
                // A file that was written by hand has its own words.
                ("description", imported.is_some() && now.description != was.description),
                ("schema", if imported.is_some() { now.parameters != was.parameters } else { !fits(tool, &now) }),
                ("result", imported.is_some() && mapped(&now) != mapped(was)),
            ],
            None => [("description", false), ("schema", true), ("result", false)],
        };
        let changed = Vec::from_iter(changed.into_iter().filter_map(|(part, changed)| changed.then_some(part)));
        (!changed.is_empty()).then(|| {
            format!(
                "{name} has drifted: its {} changed on the server, and the model still reads tools/{}.yml. See the \
                 change with `prusik import mcp {server} {name}`",
                changed.join(" and "),
                tool.name
            )
        })
    };
    let problems = Vec::from_iter(used.iter().filter_map(|(tool, mcp)| problem(tool, &mcp.tool)));
    let unused = tools.iter().filter_map(|listed| listed["name"].as_str());
    let unused = Vec::from_iter(unused.filter(|name| used.iter().all(|(_, mcp)| mcp.tool != *name)));
    let others = match unused.len() {
        0 => String::new(),
        more => format!(". It has {more} that the agent cannot use: {:.300}", unused.join(", ")),
    };
    match problems.is_empty() {
        true => Ok(format!("it answers, and has the agent's {} unchanged{others}", count(used.len(), "tool"))),
        false => Err(problems.join("\n      ") + &others),
    }
}

fn read_alone(text: &str) -> Option<Tool> {
    let source = Source::from_iter([("prusik.yml", "agent: {tools: [tool]}"), ("tools/tool.yml", text)]);
    Workspace::stored(source).ok()?.tools.into_iter().next()
}

fn mapped(tool: &Tool) -> Vec<&String> {
    tool.http().into_iter().flat_map(|http| &http.respond.data).map(|(name, _)| name).collect()
}

/// Whether the server takes each argument that the file sends, and needs no other.
fn fits(file: &Tool, server: &Tool) -> bool {
    let fixed = file.http().and_then(|http| http.request.body.as_ref());
    let sent =
        [Some(&file.parameters["properties"]), fixed].into_iter().flatten().filter_map(Value::as_object).flatten();
    let sent = Vec::from_iter(sent.map(|(name, _)| name));
    let mut required = server.parameters["required"].as_array().into_iter().flatten();
    sent.iter().all(|name| server.parameters["properties"].get(name).is_some())
        && required.all(|name| sent.iter().any(|sent| name == *sent))
}
