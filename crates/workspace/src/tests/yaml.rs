use super::*;
use crate::limits::*;

#[test]
fn anchors_and_merge_keys_load_like_the_plain_file() {
    let links = "  links:\n    a: &a {url: 'https://a.example/', when: &w Asked.}\n    b: {<<: *a, url: 'https://b.example/'}\n    \
                 c: {when: Own., <<: [*a]}\n  personality: *w\n";
    let agent = manifest(links).unwrap().agent;
    let found: Vec<_> = agent.links.iter().map(|link| (&*link.urls[0], link.when.as_deref().unwrap())).collect();
    let (a, b) = ("https://a.example/", "https://b.example/");
    assert_eq!(found, [(a, "Asked."), (b, "Asked."), (a, "Own.")]);
    assert_eq!(agent.personality.as_deref(), Some("Asked."));
}

#[test]
fn words_and_numbers_stay_text_where_text_is_wanted() {
    let workspace = manifest(
        "  name: 007\n  tools: [terminal]\n  messages: {no: Nope, yes: true}\nterminal: {approvals: off}\n---\n",
    )
    .unwrap();
    assert_eq!(workspace.agent.name, "007");
    assert_eq!(workspace.line(crate::Line::Yes), "true");
    assert_eq!(workspace.tools[0].policy.command_guard, Some(crate::TerminalApprovals::Off));
}

#[test]
fn broken_yaml_is_explained_at_its_line() {
    assert_errors(manifest("\tname: Ada\n"), &[(4, "tab")]);
    assert_errors(manifest("widget:\n\taccent_color: x\n"), &[(5, "tab")]);
    assert_errors(manifest("  name: Ada: the helper\n"), &[(4, "needs quotes")]);
    assert_errors(manifest("  name: *nobody\n"), &[(4, "&anchor")]);
    assert_errors(manifest("  name: !include name.txt\n"), &[(4, "`!include`")]);
    assert_errors(manifest("---\nworkspace: other\n"), &[(5, "second YAML document")]);
    assert_errors(manifest("  links: &a {b: *a}\n"), &[(4, "its own anchor")]);
    assert_errors(manifest("  instructions: Again.\n  nme: Ada\n"), &[(4, "already set on line 3"), (5, "`name`")]);
    for text in ["", "# nothing\n", "just words", "- a\n"] {
        assert_errors(Workspace::load(source(&[("prusik.yml", text)])), &[(1, "the file cannot be")]);
    }
}

#[test]
fn nesting_aliases_and_size_have_limits() {
    assert_errors(manifest(&format!("a: {}", "[".repeat(100_000))), &[(4, "32 levels")]);
    assert_errors(manifest(&format!("a:\n {}x", "- ".repeat(100_000))), &[(5, "32 levels")]);
    let chain = |width: usize| -> String {
        let level = |n: usize| format!(", &a{} [{}]", n + 1, format!("*a{n},").repeat(width));
        format!("a: [&a0 x{}]", (0..60).map(level).collect::<String>())
    };
    assert_errors(manifest(&chain(9)), &[(4, "aliases expanded")]);
    assert_errors(manifest(&chain(1)), &[(4, "32 levels")]);
    let long = format!("a: [&t {}, {}]", "x".repeat(100_000), "*t,".repeat(50));
    assert_errors(manifest(&long), &[(4, "aliases expanded")]);
    assert_errors(manifest(&"#".repeat(YAML_BYTES_MAX)), &[(1, "256 KiB")]);
}

#[test]
fn a_flood_of_problems_is_cut_short() {
    let problems = manifest(&(0..5_000).map(|n| format!("key{n}: 1\n")).collect::<String>()).unwrap_err();
    assert_eq!(problems.len(), PROBLEMS_PER_FILE_MAX + 1);
    assert!(problems[PROBLEMS_PER_FILE_MAX].message.starts_with("4900 more"));
}

/// The reference's examples use every key, so this reaches every rule with every kind of wrong value.
#[test]
fn the_documented_examples_load_and_no_damage_to_them_goes_unexplained() {
    let page = include_str!("../../../../docs/workspace.md");
    let blocks: Vec<&str> = page.split("```yaml\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    let paths = ["prusik.yml", "tools/find_order.yml", "tools/refund_order.yml"];
    let mut files: Vec<_> = paths.into_iter().zip(blocks).collect();
    files.push(("kb/help/a.md", "Hello."));
    let whole = source(&files);
    assert_warnings(&Workspace::load(whole.clone()).unwrap(), &[]);

    for (path, text) in &files[..3] {
        for line in text.lines() {
            let Some((key, _)) = line.split_once(':') else { continue };
            for value in ["", "''", "-1", "é{ü}$env.", "[[], ~, 1]", "{a: {b: ~}}"] {
                let mut damaged = whole.clone();
                damaged.files.insert(path.to_string(), text.replacen(line, &format!("{key}: {value}"), 1).into());
                for problem in Workspace::load(damaged).map_or_else(|problems| problems, |loaded| loaded.warnings) {
                    assert!(problem.line > 0 && problem.remedy != "Correct that value.", "{key}: {value}\n{problem}");
                }
            }
        }
    }
}
