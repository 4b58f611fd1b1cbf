//! A developer's first hour, with no engine running: init, check, secrets, auth, chat and replay.

use serde_json::{Value, json};

use crate::support::{Folder, Layout, Process, Ran, Setup, assert_has, items, shop, text};

fn replies(answer: &Value) -> Vec<&str> {
    items(&answer["replies"]).iter().map(|reply| text(&reply["text"])).collect()
}

#[tokio::test]
async fn a_starter_can_be_chatted_with_at_once() {
    let folder = Folder::default();
    assert_eq!(folder.json(&["init", "Corner Shop"]).await["workspace"], "corner-shop");
    assert_has(&folder.run(&["init", "Corner Shop"]).await.refused(), "already");
    assert_has(&folder.run(&["check", "Corner Shop"]).await.ok(), "corner-shop is valid");

    let inside = async |args: &[&str]| {
        let mut command = folder.command(&[&["--json"], args].concat());
        command.current_dir(folder.path("Corner Shop/kb"));
        Ran::of(command, "").await.json()
    };
    assert_eq!(inside(&["check"]).await["problems"], json!([]));
    folder.write("Corner Shop/kb/help/parking.md", "# Parking\n\nThere is free parking behind the bakery.\n");
    let answer = replies(&inside(&["chat", "Is there parking?"]).await).concat();
    assert_has(&answer, "behind the bakery");
    assert_has(&answer, "model");
    assert_eq!(inside(&["replay", "--verify"]).await["verified"], 1);
}

#[tokio::test]
async fn a_change_that_does_not_apply_is_pointed_out() {
    let system = Setup::shop(Layout::OneProcess).start().await;
    assert_has(&system.run(&["doctor"]).await.err, "restart it after a change");
    system.folder.write("prusik.yml", "agent: [");
    assert_has(&system.run(&["chat", "say Hello."]).await.err, "the last good version answers");

    let folder = Folder::default();
    folder.run(&["init"]).await.ok();
    folder.write(".env", "OPENAI_BASE_URL=http://127.0.0.1:1/v1\n");
    assert_has(&folder.run(&["chat", "Hello"]).await.err, "set PRUSIK_MODEL_URL");
}

#[tokio::test]
async fn check_reports_every_problem_with_its_place() {
    let folder = Folder::default();
    folder.write(
        "prusik.yml",
        "workspace: tern-tea\nagent:\n  instructions: Help.\n  tools: [mine]\n  personalty: Calm.\n",
    );
    let tool =
        "description: Mine.\naccess: private\nparameters:\n  type: object\n  properties:\n    userId: {type: string}\n";
    folder.write(
        "tools/mine.yml",
        format!("{tool}request: {{base_url: 'https://tern-tea.example', query: {{userId: null}}}}\n"),
    );

    let report = folder.run(&["check"]).await.refused();
    for part in ["prusik.yml:5", "personality", "tools/mine.yml:6", "$auth.subject"] {
        assert_has(&report, part);
    }
    let report: Value = serde_json::from_str(&folder.run(&["check", "--json"]).await.refused()).unwrap();
    let errors = items(&report["problems"]).iter().filter(|problem| problem["severity"] == "error");
    assert_eq!((&report["ok"], errors.count()), (&json!(false), 2), "{report}");
}

#[tokio::test]
async fn check_refuses_yaml_that_would_explode() {
    let laughs: String = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
    for manifest in [format!("a0: &a0 [ha]\n{laughs}"), format!("agent: {}", "[".repeat(100_000))] {
        let folder = Folder::default();
        folder.write("prusik.yml", manifest);
        assert_has(&folder.run(&["check"]).await.refused(), "prusik.yml");
    }
}

#[tokio::test]
async fn files_saved_on_windows_give_the_same_version() {
    let (plain, windows) = (Folder::default(), Folder::default());
    for (name, content) in shop::FILES {
        plain.write(name, content);
        windows.write(name, format!("\u{feff}{}", content.replace('\n', "\r\n")));
    }
    assert_eq!(plain.json(&["check"]).await, windows.json(&["check"]).await);
}

#[tokio::test]
async fn a_secret_is_set_from_a_pipe_used_and_removed() {
    let system = Setup::shop(Layout::OneProcess).env("PRUSIK_MASTER_KEY", "").prepare().await;
    let key_sent = async || {
        system.json(&["chat", shop::FIND]).await;
        system.backend.calls().pop().unwrap().header("authorization").unwrap().to_owned()
    };
    Ran::of(system.command(&["secrets", "set", "SHOP_KEY"]), "piped-key\r\n").await.ok();
    let listed = system.run(&["secrets", "list"]).await.ok();
    assert!(listed.contains("SHOP_KEY") && !listed.contains("piped-key"), "{listed}");
    assert_eq!(key_sent().await, "Bearer piped-key");

    system.run(&["secrets", "rm", "SHOP_KEY"]).await.ok();
    assert_eq!(key_sent().await, format!("Bearer {}", shop::KEY));
    system.verify().await;
}

#[tokio::test]
async fn chat_approves_a_write_asks_for_a_person_and_is_released() {
    let system = Setup::shop(Layout::OneProcess).prepare().await;
    let asked = system.json(&["chat", shop::CANCEL]).await;
    let (id, code) = (text(&asked["conversation"]), text(&asked["replies"][1]["card"]["code"]));
    assert_has(replies(&asked)[1], code);
    assert_eq!(system.backend.calls().len(), 0);
    assert_eq!(replies(&system.json(&["chat", code]).await), ["Noted."]);
    assert_eq!(system.backend.calls().len(), 1);

    assert_eq!(system.json(&["chat", "I want to talk to a person"]).await["handoff"], "waiting");
    system.run(&["reply", id, "Marit here."]).await.ok();
    assert_eq!(replies(&system.json(&["chat", "Thank you"]).await), [""; 0]);
    system.run(&["release", id]).await.ok();

    let looped = Ran::of(system.command(&["chat"]), "say First line.\n\nsay Second line.\n").await.ok();
    assert!(looped.ends_with("First line.\nSecond line.\n"), "{looped}");
    let shown = system.run(&["chat", "show"]).await.ok();
    for part in ["cancel_order", "T-100", "Marit here.", "Second line."] {
        assert_has(&shown, part);
    }
    assert_ne!(system.json(&["chat", "--new", "Hello"]).await["conversation"], id);
    system.verify().await;
}

#[tokio::test]
async fn chat_signs_in_with_the_developers_own_key() {
    let system = crate::identity::with_private_tool(Setup::shop(Layout::OneProcess)).prepare().await;
    assert_has(&system.run(&["auth", "--new-key"]).await.refused(), "--force");
    system.run(&["auth", "--new-key", "--force"]).await.ok();

    assert_eq!(replies(&system.json(&["chat", "--as-subject", "ines", "call my_orders"]).await), ["Result: ok done"]);
    assert_eq!(system.backend.calls()[0].path, "/customers/ines/orders");
    let for_the_old_key = crate::identity::valid_token("ines");
    for args in [&["chat", "call my_orders"][..], &["chat", "--visitor-token", &for_the_old_key, "call my_orders"]] {
        assert_eq!(replies(&system.json(args).await), ["Result: error not_signed_in"]);
    }
    system.verify().await;
}

#[tokio::test]
async fn an_export_replays_with_no_workspace_data_or_network() {
    let system = Setup::shop(Layout::OneProcess).prepare().await;
    let id = text(&system.json(&["chat", shop::FIND]).await["conversation"]).to_owned();
    let (report, export) = (system.json(&["replay", &id]).await, system.run(&["export", &id]).await.ok());
    assert!(!system.json(&["replay", &id, "--at", "2"]).await["state"].to_string().contains(shop::TRACKING_URL));
    system.verify().await;
    drop(system);

    let elsewhere = Folder::default();
    elsewhere.write("incident.jsonl", &export);
    assert_eq!(elsewhere.json(&["replay", "--file", "incident.jsonl"]).await, report);
    assert_eq!(elsewhere.json(&["replay", "--file", "incident.jsonl", "--verify"]).await["ok"], true);
    elsewhere.write("edited.jsonl", export.replace("shipped", "lost"));
    assert_has(&elsewhere.run(&["replay", "--file", "edited.jsonl"]).await.refused(), "line");
}

#[tokio::test]
async fn the_demo_calls_its_backend_with_no_setting_at_all() {
    let mut folder = Folder::default();
    let mut demo = Process::spawn(folder.command(&["demo", "--dir", "studio"]), folder.path("demo.log")).unwrap();
    demo.announced("Ctrl-C").await.unwrap();

    folder.env.insert("PRUSIK_WORKSPACE".into(), "studio".into());
    folder.json(&["chat", prusik_example::SUGGESTIONS[0]]).await;
    let tools = folder.run(&["chat", "show"]).await.ok();
    assert_has(&tools, "list_classes");
    let conversations = folder.json(&["conversations"]).await;
    assert_eq!(conversations[0]["errors"], 0, "{tools}");
    assert_eq!(folder.json(&["replay", "--verify"]).await["verified"], 1);
    assert!(demo.terminate().await.success());
}

#[tokio::test]
async fn a_certificate_that_is_not_trusted_is_named_as_the_cause() {
    let mut folder = Folder::default();
    crate::cluster::rig::tls::make_certificates(&folder.path(""), std::net::Ipv4Addr::LOCALHOST);
    let mut proxy = std::process::Command::new("openssl");
    proxy
        .args("s_server -www -accept 127.0.0.1:0 -cert node.pem -key node.key".split(' '))
        .current_dir(folder.path(""));
    let mut proxy = Process::spawn(proxy, folder.path("proxy.log")).unwrap();
    let url = format!("https://{}", proxy.announced("ACCEPT").await.unwrap());
    folder.env.insert("PRUSIK_ADMIN_TOKEN".into(), "a token that is long enough to be one".into());
    assert_has(&folder.run(&["conversations", "--url", &url]).await.refused(), "set SSL_CERT_FILE");
    folder.env.insert("SSL_CERT_FILE".into(), "ca.pem".into());
    assert_has(&folder.run(&["conversations", "--url", &url]).await.refused(), "not as a console does");
}
