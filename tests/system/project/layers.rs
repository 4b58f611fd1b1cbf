//! The dependency rules of ARCHITECTURE.md.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use serde_json::Value;

use super::{entries, root};
use crate::support::{items, text};

const PURE: [&str; 7] = [
    "prusik-conversation",
    "prusik-checks",
    "prusik-command-guard",
    "prusik-describe",
    "prusik-projections",
    "prusik-replay",
    "prusik-upgrade",
];
const IMPURE: [&str; 8] = ["tokio", "sled", "async-nats", "reqwest", "axum", "uuid", "fastrand", "tracing"];
const CLOCKS_AND_CHANCE: [&str; 5] = ["SystemTime", "Instant::", "::now()", "SystemRandom", "std::fs"];

/// What each of our packages depends on, tests aside.
fn dependencies() -> BTreeMap<String, Vec<String>> {
    let mut cargo = Command::new(env!("CARGO"));
    let output =
        cargo.args(["metadata", "--no-deps", "--offline", "--format-version", "1"]).current_dir(root()).output();
    let metadata: Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
    let of = |package: &Value| {
        let needed = items(&package["dependencies"]).iter().filter(|dependency| dependency["kind"].is_null());
        (text(&package["name"]).into(), needed.map(|dependency| text(&dependency["name"]).into()).collect())
    };
    items(&metadata["packages"]).iter().map(of).collect()
}

#[test]
fn only_the_binary_depends_on_a_service() {
    let name = |path: &std::path::PathBuf| format!("prusik-{}", path.file_name().unwrap().display());
    let services: BTreeSet<String> = entries("services").iter().map(name).collect();
    let dependencies = dependencies();
    let users = dependencies.iter().filter(|(_, needed)| needed.iter().any(|name| services.contains(name)));
    assert_eq!(users.map(|(name, _)| name).collect::<Vec<_>>(), ["prusik"]);
}

#[test]
fn the_pure_crates_reach_no_runtime_store_or_network() {
    let dependencies = dependencies();
    let mut reached: Vec<&str> = PURE.to_vec();
    while let Some(name) = reached.pop() {
        assert!(!IMPURE.contains(&name), "a pure crate depends on {name}");
        reached.extend(dependencies.get(name).into_iter().flatten().map(String::as_str));
    }
}

#[test]
fn the_pure_crates_read_no_clock_randomness_or_file() {
    let mut paths: Vec<_> =
        PURE.iter().map(|name| root().join(name.replace("prusik-", "crates/")).join("src")).collect();
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(std::fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
        } else {
            let source = std::fs::read_to_string(&path).unwrap();
            assert_eq!(CLOCKS_AND_CHANCE.iter().find(|call| source.contains(**call)), None, "in {}", path.display());
        }
    }
}

#[test]
fn the_fold_calls_no_renderer_link_finder_or_validator() {
    let allowed = ["use prusik_checks::{Amount, Rules};", "use crate::facts::FILE_NAMES_MAX;"];
    for path in entries("crates/conversation/src/state") {
        let source = std::fs::read_to_string(&path).unwrap();
        let suspect =
            |line: &&str| ["prusik_checks", "prusik_command_guard", "facts"].iter().any(|name| line.contains(name));
        assert_eq!(source.lines().filter(suspect).find(|line| !allowed.contains(line)), None, "in {}", path.display());
    }
}
