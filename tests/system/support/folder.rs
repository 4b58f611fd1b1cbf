//! A temporary folder, and commands that run in it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;

use super::WAIT_MAX;

pub struct Folder {
    root: TempDir,
    /// All the environment that a command gets, so that none finds the developer's keys or proxy.
    pub env: BTreeMap<String, String>,
}

/// A command that has ended.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Default for Folder {
    fn default() -> Self {
        let env =
            [("PRUSIK_LISTEN", "127.0.0.1:0"), ("USER", "marit")].map(|(name, value)| (name.into(), value.into()));
        Self { root: tempfile::tempdir().expect("a temporary folder"), env: env.into() }
    }
}

impl Folder {
    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().expect("a parent folder")).expect("a writable folder");
        std::fs::write(path, content).expect("a writable file");
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name} cannot be read: {error}"))
    }

    /// `PRUSIK_BIN` names another build, such as an earlier release.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(std::env::var_os("PRUSIK_BIN").unwrap_or(env!("CARGO_BIN_EXE_prusik").into()));
        command.args(args).current_dir(self.root.path()).env_clear().envs(&self.env);
        command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command
    }

    pub async fn run(&self, args: &[&str]) -> Ran {
        Ran::of(self.command(args), "").await
    }

    /// What a command that must succeed prints with `--json`.
    pub async fn json(&self, args: &[&str]) -> Value {
        self.run(&[&["--json"], args].concat()).await.json()
    }

    /// Every file under `name`, with its bytes.
    pub fn files(&self, name: &str) -> Vec<(PathBuf, Vec<u8>)> {
        fn collect(path: &Path) -> Vec<(PathBuf, Vec<u8>)> {
            match std::fs::read_dir(path) {
                Ok(entries) => entries.flatten().flat_map(|entry| collect(&entry.path())).collect(),
                Err(_) => Vec::from_iter(std::fs::read(path).ok().map(|bytes| (path.into(), bytes))),
            }
        }
        collect(&self.path(name))
    }
}

impl Ran {
    pub async fn of(command: Command, input: &str) -> Self {
        let name = format!("{:?} {:?}", command.get_program(), command.get_args());
        let mut command = tokio::process::Command::from(command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        let mut child = command.spawn().unwrap_or_else(|error| panic!("{name} cannot start: {error}"));
        // A command may end without reading.
        let _ = child.stdin.take().expect("a pipe").write_all(input.as_bytes()).await;
        let ending = tokio::time::timeout(WAIT_MAX, child.wait_with_output()).await;
        let output = ending.unwrap_or_else(|_| panic!("{name} did not end")).expect("the command's output");
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), out: text(&output.stdout), err: text(&output.stderr) }
    }

    /// The output of a success.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{}{}", self.out, self.err);
        self.out
    }

    #[track_caller]
    pub fn json(self) -> Value {
        let out = self.ok();
        serde_json::from_str(&out).unwrap_or_else(|error| panic!("{error} in:\n{out}"))
    }

    /// All that a refusal printed.
    #[track_caller]
    pub fn refused(self) -> String {
        assert_eq!(self.code, Some(1), "{}{}", self.out, self.err);
        self.out + &self.err
    }
}
