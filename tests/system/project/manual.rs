//! The manual is true: its commands parse, its YAML loads, and its walk-through works.

use std::process::Command;

use super::{entries, root};
use crate::support::{Folder, Process, assert_has, text};

fn page(name: &str) -> String {
    std::fs::read_to_string(root().join(name)).unwrap()
}

/// The page's fenced blocks in one language.
fn blocks(page: &str, language: &str) -> Vec<String> {
    page.split("\n```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| Some(format!("{}\n", block.strip_prefix(language)?.strip_prefix('\n')?)))
        .collect()
}

/// The arguments of each `prusik` command in some shell text.
fn commands(shell: &str) -> Vec<Vec<String>> {
    let shell = shell.replace("\\\n", " ");
    let lines = shell.lines().filter(|line| line.contains("prusik "));
    let words = lines.flat_map(|line| {
        shlex::split(line).unwrap_or_else(|| panic!("a shell cannot read: {line}")).into_iter().chain([";".into()])
    });
    let words: Vec<String> = words.collect();
    let simple = words.split(|word| matches!(word.as_str(), ";" | "&&" | "&" | "|" | ">" | "<"));
    let named = simple.map(|words| words.iter().skip_while(|word| word.contains('=')).cloned().collect::<Vec<_>>());
    named
        .filter(|words| words.first().is_some_and(|first| first == "prusik"))
        .map(|words| words[1..].to_vec())
        .collect()
}

async fn run(folder: &Folder, words: &[String]) -> crate::support::Ran {
    folder.run(&words.iter().map(String::as_str).collect::<Vec<_>>()).await
}

/// With `--help` at the end, the parser refuses an unknown command, flag or value, and nothing runs.
async fn assert_parses(folder: &Folder, words: &[String], source: &str) {
    let ran = run(folder, &[words, &["--help".into()]].concat()).await;
    assert_eq!(ran.code, Some(0), "{source}: prusik {words:?}: {}", ran.err);
}

#[tokio::test]
async fn every_command_in_the_manual_parses() {
    let (folder, mut count) = (Folder::default(), 0);
    for path in entries("docs").into_iter().filter(|path| path.is_file()).chain([root().join("README.md")]) {
        for words in blocks(&std::fs::read_to_string(&path).unwrap(), "sh").iter().flat_map(|block| commands(block)) {
            assert_parses(&folder, &words, &path.display().to_string()).await;
            count += 1;
        }
    }
    assert!(count > 40, "only {count} commands were found");
}

#[tokio::test]
async fn every_help_has_an_example_that_parses() {
    let (folder, mut paths) = (Folder::default(), vec![Vec::<String>::new()]);
    let mut read = 0;
    while let Some(path) = paths.pop() {
        let help = run(&folder, &[&path[..], &["-h".into()]].concat()).await.ok();
        let examples: Vec<_> = help.lines().filter(|line| line.starts_with("  prusik ")).flat_map(commands).collect();
        assert!(!examples.is_empty(), "prusik {path:?} --help has no example");
        for example in examples {
            assert_parses(&folder, &example, "--help").await;
        }
        // The first page has several lists, with other headings.
        let lists = help
            .split("\n\n")
            .filter(|part| part.starts_with("Commands:") || (path.is_empty() && part.contains(":\n  ")));
        let listed = lists
            .flat_map(|list| list.lines().skip(1))
            .filter(|line| !line.trim_start().starts_with('-') && !line.starts_with("  prusik "));
        let names = listed.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
        paths.extend(names.filter(|name| *name != "help").map(|name| [&path[..], &[name.into()]].concat()));
        read += 1;
    }
    assert!(read > 60, "only {read} pages of help were found");
}

#[tokio::test]
async fn the_manuals_yaml_loads() {
    let folder = Folder::default();
    let [manifest, find, refund] = &blocks(&page("docs/workspace.md"), "yaml")[..] else { panic!("not three blocks") };
    folder.write("prusik.yml", manifest);
    folder.write("tools/refund_order.yml", refund);
    folder.write("kb/help/care.md", "# Care\n\nWash by hand.\n");
    folder.write("evals/order.yml", &blocks(&page("docs/evals.md"), "yaml")[0]);
    for tool in [find, &blocks(&page("docs/backend.md"), "yaml")[0]] {
        folder.write("tools/find_order.yml", tool);
        folder.run(&["check"]).await.ok();
    }

    let folder = Folder::default();
    let fragments = ["docs/terminal.md", "docs/web.md"].map(|name| blocks(&page(name), "yaml").concat()).concat();
    folder.write(
        "prusik.yml",
        format!("workspace: shop\n{}", fragments.replace("agent:\n", "agent:\n  instructions: Help.\n")),
    );
    folder.run(&["auth", "--new-key"]).await.ok();
    folder.run(&["check"]).await.ok();

    let [backend, mcp, tools @ ..] = &blocks(&page("docs/connecting.md"), "yaml")[..] else { panic!("too few blocks") };
    folder.write("prusik.yml", format!("workspace: shop\nagent: {{instructions: Help.}}\n{backend}{mcp}"));
    for tool in tools {
        folder.write("tools/recipe.yml", tool);
        folder.run(&["check"]).await.ok();
    }
    std::fs::remove_file(folder.path("tools/recipe.yml")).unwrap();

    let fragments =
        ["docs/messaging.md", "docs/choices-and-memory.md"].map(|name| blocks(&page(name), "yaml").concat());
    let fragments = fragments.concat().replace("agent:\n", "agent:\n  instructions: Help.\n");
    folder.write("prusik.yml", format!("workspace: shop\n{fragments}"));
    folder.run(&["check"]).await.ok();
}

#[tokio::test]
async fn getting_started_works_as_written() {
    let (page, folder) = (page("docs/getting-started.md"), Folder::default());
    let (shell, tools) = (blocks(&page, "sh"), blocks(&page, "yaml"));
    let on_any_port =
        "server = HTTPServer((\"127.0.0.1\", 0), Shop)\nprint(\"port\", server.server_port, flush=True)\nserver";
    let mut python = Command::new("python3");
    python.args(["-c", &blocks(&page, "python")[0].replace("HTTPServer((\"127.0.0.1\", 8000), Shop)", on_any_port)]);
    let mut backend = Process::spawn(python, folder.path("backend.log")).unwrap();
    let port = backend.announced("port").await.unwrap();
    let follow = async |block: &str, id: &str| {
        let mut printed = String::new();
        for words in commands(&block.replace(":8000", &format!(":{port}")).replace(" ID", &format!(" {id}"))) {
            printed += &run(&folder, &words).await.ok();
        }
        printed
    };
    let edit = |name: &str, from: &str, to: &str| folder.write(name, folder.read(name).replacen(from, to, 1));

    assert_has(&follow(&shell[0].replace("init my-shop", "init"), "").await, "Monday to Friday");
    folder.write("tools/find_order.yml", &tools[0]);
    folder.write("tools/cancel_order.yml", &tools[1]);
    edit("prusik.yml", "tools: [knowledge_lookup]", "tools: [knowledge_lookup, find_order, cancel_order]");
    assert_has(&follow(&shell[1], "").await, "https://parcels.example/t/A100");

    let asked = folder.json(&["chat", "Cancel order A100"]).await;
    assert!(!backend.log().contains("POST"));
    assert_has(&folder.run(&["chat", text(&asked["replies"][1]["card"]["code"])]).await.ok(), "cancelled");
    assert_has(&follow(&shell[2], text(&asked["conversation"])).await, "Hello, this is the shop.");

    folder.run(&["auth", "--new-key"]).await.ok();
    folder.write("prusik.yml", folder.read("prusik.yml") + "auth:\n  public_key: identity.pub\n");
    edit("tools/cancel_order.yml", "effect:", "access: private\neffect:");
    assert_eq!(follow(&shell[3], "").await.matches("Please confirm").count(), 1);
    assert_eq!(backend.log().matches("POST").count(), 1);
}
