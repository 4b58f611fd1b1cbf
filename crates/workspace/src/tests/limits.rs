//! Each limit at the figure in `docs/limits.md`, and one past it.

use std::fs;

use tempfile::TempDir;

use super::*;
use crate::read_cases;

const KIB: usize = 1024;
const TOOL: &str = "description: A.\nrequest: {base_url: $env.URL}\n";

#[track_caller]
fn assert_limit<T>(limit: usize, words: &str, load: impl Fn(usize) -> Result<T, Vec<Diagnostic>>) {
    assert_problems(&load(limit).err().unwrap_or_default(), Severity::Error, &[]);
    let problems = load(limit + 1).err().unwrap_or_default();
    let names_it = |problem: &Diagnostic| problem.severity == Severity::Error && problem.to_string().contains(words);
    assert!(problems.iter().any(names_it), "{words} in {problems:?}");
}

/// Lists each tool, and gives it this file.
fn with_tools(names: &[String], text: &str) -> Result<Workspace, Vec<Diagnostic>> {
    let tools = names.iter().map(|name| (format!("tools/{name}.yml"), text.to_owned()));
    let manifest = format!("{HEAD}  tools: [{}]", names.join(", "));
    Workspace::load(tools.chain([("prusik.yml".into(), manifest)]).collect())
}

fn with_tool(rest: &str) -> Result<Workspace, Vec<Diagnostic>> {
    with_tools(&["act".into()], &format!("{TOOL}{rest}"))
}

fn on_disk(files: impl IntoIterator<Item = (String, String)>) -> TempDir {
    let dir = TempDir::new().unwrap();
    for (path, text) in files.into_iter().chain([("prusik.yml".into(), HEAD.into())]) {
        let path = dir.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    dir
}

/// Files of `each` bytes at most, which come to `total`.
fn filling(total: usize, each: usize, path: fn(usize) -> String) -> impl Iterator<Item = (String, String)> {
    (0..total).step_by(each).map(move |start| (path(start), "#".repeat(each.min(total - start))))
}

#[test]
fn the_manifests_values() {
    let padded = |start: &str, length: usize| format!("{start}{}", "a".repeat(length - start.len()));
    assert_limit(64, "64", |length| {
        Workspace::load(source(&[("prusik.yml", &HEAD.replace("shop", &padded("", length)))]))
    });
    assert_limit(256, "256 bytes", |length| manifest(&format!("  links: {{{}: 'tel:1'}}", padded("", length))));
    for start in ["https://a.example/", "mailto:a@a.example?body="] {
        assert_limit(2000, "2000 bytes", |length| manifest(&format!("  links: {{a: '{}'}}", padded(start, length))));
    }
    assert_limit(365, "365 days", |days| manifest(&format!("  handoff: {{return_after: {days}d}}")));
    assert_limit(500, "500 characters", |length| {
        manifest(&format!("  messages: {{fallback: {}}}", "é".repeat(length)))
    });
}

#[test]
fn tools_and_their_files() {
    assert_limit(127, "127 tools", |count| with_tools(&Vec::from_iter((0..count).map(|n| format!("t{n}"))), TOOL));
    assert_limit(64, "up to 64", |length| with_tools(&["a".repeat(length)], TOOL));
    assert_limit(256 * KIB, "256 KiB", |bytes| with_tool(&"#".repeat(bytes - TOOL.len())));
    assert_limit(8, "8 filters", |count| {
        with_tool(&format!("respond: {{data: {{a: '${}'}}}}", "[?@.a]".repeat(count)))
    });
    // The root is a schema too.
    assert_limit(2000, "2000 schemas", |count| {
        let properties: String = (1..count).map(|n| format!("p{n}: {{}},")).collect();
        with_tool(&format!("parameters: {{properties: {{{properties}}}}}"))
    });
}

#[test]
fn the_folder() {
    let read = |dir: TempDir| Source::read(dir.path());
    assert_limit(66 * KIB * KIB, "66 MiB", |bytes| {
        read(on_disk(filling(bytes - HEAD.len(), KIB * KIB, |n| format!("kb/help/{n}.md"))))
    });
    let load = |files: Vec<(String, String)>| crate::Workspace::read(on_disk(files).path()).map(|it| it.source);
    assert_limit(200_000, "200000 headings", |count| load(vec![("kb/help/a.md".into(), "# a\n".repeat(count))]));
    let tools = Vec::from_iter(filling(8 * KIB * KIB, 256 * KIB, |n| format!("tools/t{n}.yml")));
    assert!(load(tools).unwrap_err()[0].message.contains("tool files are over the limit of 8 MiB"));
    assert_limit(8, "8 nested", |depth| read(on_disk([(format!("kb/{}a.md", "a/".repeat(depth)), String::new())])));

    // Pictures are not read, so no other limit counts them. Links are quicker to make than files.
    let dir = on_disk([("kb/0.png".into(), String::new())]);
    assert_limit(50_000, "50000 entries", |count| {
        let kb = dir.path().join("kb");
        for number in fs::read_dir(&kb).unwrap().count()..count {
            fs::hard_link(kb.join("0.png"), kb.join(format!("{number}.png"))).unwrap();
        }
        Source::read(dir.path())
    });
}

#[test]
fn the_cases() {
    let read = |total, each| read_cases(on_disk(filling(total, each, |n| format!("evals/{n}.yml"))).path());
    assert_limit(1000, "1000 files", |count| read(count, 1));
    assert_limit(256 * KIB, "256 KiB", |bytes| read(bytes, bytes));
    assert_limit(4 * KIB * KIB, "4 MiB", |bytes| read(bytes, 256 * KIB));
}
