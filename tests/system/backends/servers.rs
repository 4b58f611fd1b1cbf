//! Other people's servers, which `scripts/install-tools` installs, and what the scenarios with them share.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::support::{Folder, Layout, Process, Setup, Visitor};

pub const BARE: &str = "workspace: tern-tea\nagent:\n  instructions: Help with orders.\n";

pub struct Server {
    pub process: Process,
    pub url: String,
    _logs: Folder,
}

pub fn installed(name: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../.tools").join(name);
    assert!(path.exists(), "{} is missing: run scripts/install-tools", path.display());
    path
}

fn free_port() -> String {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string()
}

impl Server {
    async fn start(command: Command, marker: &str, url: impl Fn(String) -> String) -> Self {
        let logs = Folder::default();
        let mut process = Process::spawn(command, logs.path("log")).unwrap();
        let rest = process.announced(marker).await.unwrap_or_else(|log| panic!("the server ended:\n{log}"));
        Self { process, url: url(rest), _logs: logs }
    }

    /// A program in `tests/backends`.
    pub async fn python(name: &str, args: &[&str]) -> Self {
        let mut command = Command::new(installed("python/bin/python"));
        command
            .arg("-uB")
            .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/backends").join(name))
            .args(args);
        Self::start(command, "listening on ", |url| url).await
    }

    pub async fn everything() -> Self {
        let mut command = Command::new("node");
        command.arg(installed("node/node_modules/@modelcontextprotocol/server-everything/dist/index.js"));
        command.arg("streamableHttp").env("PORT", free_port());
        Self::start(command, "listening on port ", |port| format!("http://127.0.0.1:{port}")).await
    }

    pub async fn prism(file: &Path, port: &str) -> Result<Self, String> {
        let (mut command, logs) = (Command::new("node"), Folder::default());
        command.arg(installed("node/node_modules/@stoplight/prism-cli/dist/index.js"));
        command.args(["mock", "--port", port]).arg(file).env("FORCE_COLOR", "0");
        let mut process = Process::spawn(command, logs.path("log")).unwrap();
        let url = process.announced("Prism is listening on ").await?;
        Ok(Self { process, url, _logs: logs })
    }
}

/// A workspace with no tools, and these keys in its manifest.
pub fn bare(manifest: &str) -> Setup {
    Setup::new(Layout::OneProcess).file("prusik.yml", BARE).manifest(manifest)
}

pub fn edit(folder: &Folder, name: &str, from: &str, to: &str) {
    let text = folder.read(name);
    crate::support::assert_has(&text, from);
    folder.write(name, text.replacen(from, to, 1));
}

/// Has the model make a call, approves it if a card comes, and gives the recorded answer.
pub async fn call(visitor: &Visitor<'_>, tool: &str, arguments: Value) -> Value {
    visitor.ask(&format!("call {tool} {arguments}")).await;
    let state = visitor.system.idle(&visitor.conversation().await).await;
    if let Some(id) = state["approvals"][0]["id"].as_str() {
        visitor.tap(&format!("approve:{id}")).await;
        visitor.card().await;
        visitor.hear().await;
    }
    visitor.rest().await;
    let events = visitor.system.events(&visitor.conversation().await).await;
    let mut ended =
        events.into_iter().rfind(|event| event["type"] == "call_finished" || event["type"] == "call_refused").unwrap();
    if ended["type"] == "call_finished" { ended["answer"].take() } else { ended }
}
