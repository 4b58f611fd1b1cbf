//! The dependency rules of ARCHITECTURE.md.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use serde_json::Value;

use super::imports::circles;
use super::{entries, root};
use crate::support::{items, text};

const PURE: [&str; 12] = [
    "prusik-rules",
    "prusik-conversation",
    "prusik-checks",
    "prusik-command-guard",
    "prusik-replay",
    "prusik-upgrade",
    "prusik-messages",
    "prusik-partition",
    "prusik-dispatch",
    "prusik-describe",
    "prusik-import",
    "prusik-projections",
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
            |line: &&str| ["prusik_checks", "prusik_command_guard", "facts::"].iter().any(|name| line.contains(name));
        assert_eq!(source.lines().filter(suspect).find(|line| !allowed.contains(line)), None, "in {}", path.display());
    }
}

#[test]
fn the_core_names_no_channel() {
    // `terminal` is also a tool's name, so it is looked for only as a channel.
    let names = ["whatsapp", "instagram", "\"web\"", "\"terminal\"", "::web", "channel::new", "channel::parse(\""];
    let mut paths = vec![root().join("crates/conversation/src")];
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(std::fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
        } else {
            let source = std::fs::read_to_string(&path).unwrap().to_lowercase();
            assert_eq!(names.iter().find(|name| source.contains(**name)), None, "in {}", path.display());
        }
    }
}

/// The crates in which no file imports another that imports it, however many lie between.
const WITHOUT_CIRCLES: &[&str] = &[
    "crates/admin",
    "crates/committer",
    "crates/deployment",
    "crates/dispatch",
    "crates/evals",
    "crates/http",
    "crates/meta-adapter",
    "crates/model",
    "crates/partition",
    "crates/projections",
    "crates/prusik",
    "crates/replication",
    "crates/store",
    "crates/telemetry",
    "crates/views",
    "crates/webhooks",
    "crates/workspace",
    "services/console",
    "services/delivery",
    "services/orchestrator",
];

#[test]
fn no_module_imports_another_that_imports_it() {
    let of = |name: &&'static str| (*name, circles(&root().join(name).join("src")));
    let found: Vec<_> = WITHOUT_CIRCLES.iter().map(of).filter(|(_, circles)| !circles.is_empty()).collect();
    assert!(found.is_empty(), "move what these files share into a file of its own: {found:#?}");
}

#[test]
fn a_circle_is_found_however_it_is_written() {
    let found = |root: &str, a: &str, b: &str| {
        let source = tempfile::tempdir().unwrap();
        std::fs::create_dir(source.path().join("a")).unwrap();
        let (root, a) = (format!("mod a; mod b; {root}"), format!("pub mod c; pub struct A; {a}"));
        let (b, c) = (format!("pub struct B; {b}"), "pub struct C(crate::b::B);".to_owned());
        for (file, text) in [("lib.rs", root), ("a/mod.rs", a), ("b.rs", b), ("a/c.rs", c)] {
            std::fs::write(source.path().join(file), text).unwrap();
        }
        Vec::from_iter(circles(source.path()))
    };
    for (root, b) in [
        ("", "use crate::a::A;"),
        ("", "use super::{a::{A as Other}};"),
        ("", "use crate::a::{self}; fn f(_: a::A) {}"),
        ("", "fn f() { format!(\"{:?}\", super::a::A) }"),
        ("", "mod inner { use super::super::a::A; }"),
        ("pub use a::A;", "use crate::A;"),
        ("pub use self::a::*;", "use crate::A;"),
        ("pub use a::A;", "use super::*; fn f(_: A) {}"),
    ] {
        assert_eq!(found(root, "use crate::b::B;", b), ["a/mod.rs -> b.rs -> a/mod.rs"], "{b}");
    }
    assert_eq!(found("", "use self::c::C;", "use crate::a::A;"), ["a/c.rs -> b.rs -> a/mod.rs -> a/c.rs"]);
    assert_eq!(found("pub use b::B; struct Root(B);", "", "use crate::Root;"), ["b.rs -> lib.rs -> b.rs"]);
    for (root, b) in [
        ("pub use b::B; struct Root;", "use crate::Root;"),
        ("", "#[cfg(test)] mod tests { use crate::a::A; }"),
        ("", "/// See [`crate::a::A`].\nconst TEXT: &str = \"crate::a::A\";"),
    ] {
        assert_eq!(found(root, "use crate::b::B;", b), [""; 0], "{b}");
    }
}
