//! A write in preview reaches a sandbox or nothing.

use prusik_stand_ins::backend::BackendStandIn;

use crate::support::{Layout, Setup, System, assert_has, items, shop, text};

/// Has the visitor approve a cancellation in preview, and gives the conversation as `chat show` prints it.
async fn cancel(system: &System) -> String {
    let asked = system.json(&["chat", "--env", "preview", "--new", shop::CANCEL]).await;
    let code = items(&asked["replies"]).iter().find_map(|reply| reply["card"]["code"].as_str()).unwrap();
    system.run(&["chat", "--env", "preview", code]).await.ok();
    system.run(&["chat", "show", text(&asked["conversation"])]).await.ok()
}

#[tokio::test]
async fn a_write_is_refused_until_its_address_has_a_test_value() {
    let (system, sandbox) = (Setup::shop(Layout::OneProcess).start().await, BackendStandIn::start(shop::backend).await);
    let shown = cancel(&system).await;
    assert_eq!(system.backend.calls().len(), 0);
    assert_has(&shown, "prusik secrets set BACKEND_URL --tests");
    system.run(&["secrets", "set", "SHOP_KEY", "sandbox-key", "--tests"]).await.ok();
    assert_has(&cancel(&system).await, "prusik secrets set BACKEND_URL --tests");

    system.run(&["secrets", "set", "BACKEND_URL", &sandbox.url(), "--tests"]).await.ok();
    cancel(&system).await;
    assert_eq!((system.backend.calls().len(), sandbox.calls().len()), (0, 1));
    system.verify().await;
}

#[tokio::test]
async fn at_a_fixed_address_every_secret_needs_a_test_value_and_no_approval_makes_no_difference() {
    let setup = Setup::shop(Layout::OneProcess).env("PRUSIK_SECRET_BRANCH", "centro");
    let setup = setup.edit("tools/refund_order.yml", "\n  by: staff\n  limits: {amount: {max: 50}}", " none");
    let system = setup.edit("prusik.yml", "{Authorization", "{X-Branch: $env.BRANCH, Authorization").prepare().await;
    let manifest = system.folder.read("prusik.yml").replace("$env.BACKEND_URL", &system.backend.url());
    system.folder.write("prusik.yml", manifest);
    system.start().await;
    let refund = async || system.run(&["chat", "--env", "preview", "--new", shop::REFUND]).await.ok();

    system.run(&["secrets", "set", "BRANCH", "sandbox", "--tests"]).await.ok();
    assert_has(&refund().await, "not_configured");
    assert_eq!(system.backend.calls().len(), 0);
    system.run(&["secrets", "set", "SHOP_KEY", "sandbox-key", "--tests"]).await.ok();
    assert_has(&refund().await, "Result: ok");
    assert_eq!(system.backend.calls()[0].header("authorization"), Some("Bearer sandbox-key"));
    system.verify().await;
}
