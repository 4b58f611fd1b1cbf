//! An engine that cannot start gives the cause and the remedy.

use crate::support::{Folder, Layout, Ran, Setup, Via, assert_has, shop};

#[track_caller]
fn assert_says(refusal: &str, cause: &str, remedy: &str) {
    assert_has(refusal, cause);
    assert_has(refusal, remedy);
    assert!(!refusal.contains("panicked"), "{refusal}");
}

#[tokio::test]
async fn a_port_or_a_data_folder_is_in_use() {
    let system = Setup::shop(Layout::OneProcess).start().await;
    let address = system.url("web").replace("http://", "");
    let refusal = system.run(&["serve", "--listen", &address, "--data", "other"]).await.refused();
    assert_says(&refusal, &format!("{address} is in use"), "--listen");
    assert_says(&system.run(&["serve"]).await.refused(), ".prusik", "--data");

    assert_eq!(system.visitor(Via::Web).await.ask("say Unharmed.").await, "Unharmed.");
    system.verify().await;
}

#[tokio::test]
async fn nats_is_down_or_a_role_lacks_it() {
    let system = Setup::shop(Layout::SixProcesses).env("PRUSIK_MASTER_KEY", "").prepare().await;
    let nats = system.nats.as_ref().unwrap();
    let refusal = system.run(&["serve", "orchestrator", "--nats", &nats.url()]).await.refused();
    assert_says(&refusal, "PRUSIK_MASTER_KEY", "openssl rand");

    nats.kill();
    let refusal =
        system.run(&["serve", "web", "--nats", &nats.url().replace("//", "//tern:hush-hush@")]).await.refused();
    assert_says(&refusal, "cannot be reached", "nats-server -js");
    assert!(!refusal.contains("hush-hush"), "{refusal}");

    for (role, remedy) in [("web", "--nats"), ("telegram", "whatsapp, instagram")] {
        let ran = system.run(&["serve", role]).await;
        assert_eq!(ran.code, Some(2));
        assert_has(&ran.err, remedy);
    }
}

#[tokio::test]
async fn a_setting_is_missing_or_wrong() {
    let system = Setup::shop(Layout::OneProcess).prepare().await;
    for (name, value, remedy) in [
        ("PRUSIK_WHATSAPP_APP_SECRET", "", "app dashboard"),
        ("PRUSIK_MASTER_KEY", "c2hvcnQ=", "32"),
        ("PRUSIK_MODEL_API", "oracle", "anthropic"),
        ("PRUSIK_BURST_MS", "soon", "milliseconds"),
    ] {
        let mut command = system.command(&["serve"]);
        command.env(name, value);
        assert_says(&Ran::of(command, "").await.refused(), name, remedy);
    }
}

#[tokio::test]
async fn the_master_key_is_another_than_the_data_folders() {
    let mut system = Setup::shop(Layout::OneProcess).start().await;
    system.visitor(Via::Web).await.ask("Hello").await;
    assert!(system.terminate("orchestrator").await.success());
    system.verify().await;

    system.folder.env.insert("PRUSIK_MASTER_KEY".into(), format!("{}=", "A".repeat(43)));
    assert_says(&system.run(&["serve"]).await.refused(), "master key", "PRUSIK_MASTER_KEY");
}

#[tokio::test]
async fn the_workspace_is_missing_or_invalid() {
    let folder = Folder::default();
    assert_says(&folder.run(&["serve"]).await.refused(), "no prusik.yml", "prusik init");
    folder.write("prusik.yml", "workspace: tern-tea\nagent:\n  instructons: Help.\n");
    assert_says(&folder.run(&["serve"]).await.refused(), "prusik.yml:3", "instructions");
}

#[tokio::test]
async fn a_tools_missing_secret_is_named_and_works_once_it_is_set() {
    let system = Setup::shop(Layout::OneProcess).env("PRUSIK_SECRET_SHOP_KEY", "").env("SHOP_KEY", "x").start().await;
    assert_has(&system.logs(), "prusik secrets set SHOP_KEY");
    let visitor = system.visitor(Via::Web).await;
    assert_eq!(visitor.ask(shop::FIND).await, "Result: error not_configured");
    assert_eq!(system.backend.calls().len(), 0);

    system.run(&["secrets", "set", "SHOP_KEY", shop::KEY]).await.ok();
    assert_has(&visitor.ask(shop::FIND).await, "shipped");
    system.verify().await;
}
