//! Commands read a data folder that no engine serves, with no port, no token file and no need of a workspace.

use prusik_stand_ins::meta::{Channel, Person};

use crate::support::{Folder, Layout, MASTER_KEY, Setup, System, assert_has, items, text};

const NATIONAL: &str = "(51) 98555-0106";
const WHATSAPP_ID: &str = "555185550106";

/// A shop in Brazil to which one person has written.
async fn stopped_shop(publishes: bool) -> System {
    let setup = Setup::shop(Layout::OneProcess).edit("prusik.yml", "name: Tern Tea", "name: Tern Tea, country: BR");
    let system = setup.start().await;
    assert_eq!(system.webhook(Channel::Whatsapp, &Person::new(Channel::Whatsapp, WHATSAPP_ID).text("Olá")).await, 200);
    system.meta.wait_for_sent(1).await;
    if publishes {
        system.run(&["publish"]).await.ok();
    }
    system.terminate("orchestrator").await;
    system
}

/// An empty folder, from which commands are given only the shop's data folder and its key.
fn elsewhere(system: &System) -> Folder {
    let (mut folder, data) = (Folder::default(), system.folder.path(".prusik").display().to_string());
    folder.env.extend([("PRUSIK_DATA".into(), data), ("PRUSIK_MASTER_KEY".into(), MASTER_KEY.into())]);
    folder
}

#[tokio::test]
async fn a_store_is_read_with_a_missing_or_broken_folder_and_a_taken_port() {
    let system = stopped_shop(false).await;
    let (taken, mut folder) = (std::net::TcpListener::bind("127.0.0.1:0").unwrap(), elsewhere(&system));
    folder.env.insert("PRUSIK_LISTEN".into(), taken.local_addr().unwrap().to_string());
    // Only a server reads this.
    folder.env.insert("PRUSIK_WEB_PROXIES".into(), "many".into());
    for manifest in [None, Some("workspace: [broken")] {
        manifest.inspect(|text| folder.write("prusik.yml", text));
        let listed = folder.json(&["conversations"]).await;
        assert_has(&folder.run(&["replay", text(&items(&listed)[0]["id"])]).await.ok(), "Olá");
        assert_has(&folder.run(&["contacts", "export", &format!("+{WHATSAPP_ID}")]).await.ok(), "Olá");
        assert!(folder.json(&["backup", "shop.backup"]).await["bytes"].as_u64() > Some(0));
        // No country is made up.
        assert_has(&folder.run(&["conversations", "--contact", "07700900456"]).await.refused(), "country");
        assert_eq!(folder.run(&["conversations"]).await.err.contains("does not load"), manifest.is_some());
        assert_has(&folder.run(&["explain", "+447700900456"]).await.ok(), "has no conversation");
        assert_has(&folder.run(&["contacts", "export", NATIONAL]).await.refused(), "country");
    }
    assert!(!system.folder.path(".prusik/admin.token").exists());
    assert_has(&system.run(&["contacts", "export", NATIONAL]).await.ok(), WHATSAPP_ID);
}

#[tokio::test]
async fn the_stored_live_version_comes_before_the_folder() {
    let system = stopped_shop(true).await;
    assert_has(&elsewhere(&system).run(&["contacts", "export", NATIONAL]).await.ok(), WHATSAPP_ID);
    system.folder.write("prusik.yml", system.folder.read("prusik.yml").replace("country: BR", "country: GB"));
    assert_has(&system.run(&["contacts", "export", NATIONAL]).await.ok(), WHATSAPP_ID);
}

#[tokio::test]
async fn a_first_command_makes_a_store_that_git_ignores_and_sees_the_environments_secrets() {
    let system = Setup::shop(Layout::OneProcess).env("PRUSIK_ADMIN_TOKEN", "").prepare().await;
    let secrets = system.json(&["secrets", "list"]).await;
    assert!(items(&secrets).iter().any(|secret| secret["name"] == "SHOP_KEY" && secret["source"] == "environment"));
    assert_eq!(system.folder.read(".prusik/.gitignore"), "*\n");
    assert!(!system.folder.path(".prusik/admin.token").exists());
}
