//! A typed phone number reaches the person who was meant, or nobody.

use prusik_stand_ins::meta::{Channel, Person};
use serde_json::json;

use crate::support::{Layout, Setup, System, assert_has, items, shop, text};

const TYPED: &str = "(51) 98555-0106";
/// WhatsApp gives this Brazilian mobile without its ninth digit.
const IN_BRAZIL: &str = "555185550106";
const IN_PERU: &str = "51985550106";

/// Two people whose numbers look alike have written, and been answered.
async fn with_both(setup: Setup) -> System {
    let system = setup.start().await;
    for phone in [IN_BRAZIL, IN_PERU] {
        assert_eq!(system.webhook(Channel::Whatsapp, &Person::new(Channel::Whatsapp, phone).text("Olá")).await, 200);
    }
    system.meta.wait_for_sent(2).await;
    system
}

async fn phones(system: &System, filter: &[&str]) -> Vec<String> {
    let listed = system.json(&[&["conversations"], filter].concat()).await;
    items(&listed).iter().map(|state| text(&state["phone"]).to_owned()).collect()
}

#[tokio::test]
async fn a_national_number_is_read_with_the_businesss_country() {
    let setup = Setup::shop(Layout::OneProcess).edit("prusik.yml", "name: Tern Tea", "name: Tern Tea, country: BR");
    let system = with_both(setup.edit("tools/find_order.yml", "email: null", "phone: $contact.phone_number")).await;
    system.run(&["send", "--to", TYPED, "--text", "Pronto."]).await.ok();
    let message = json!({"to": {"channel": "whatsapp", "phone": "051 98555 0106"}, "text": "Pronto."});
    assert_eq!(system.post("/messages", message).await.0, 200);
    assert!(system.meta.wait_for_sent(4).await[2..].iter().all(|sent| sent.to == IN_BRAZIL));

    assert_eq!(phones(&system, &["--contact", TYPED]).await, [format!("+{IN_BRAZIL}")]);
    assert_has(&system.run(&["contacts", "export", TYPED]).await.ok(), IN_BRAZIL);
    system.run(&["chat", "--env", "preview", "--as-phone", TYPED, shop::FIND]).await.ok();
    assert_eq!(system.backend.calls()[0].parameter("phone"), Some("+5551985550106"));

    for command in [&["contacts", "erase", IN_PERU][..], &["send", "--to", IN_PERU, "--text", "Hola."]] {
        assert_has(&system.run(command).await.refused(), "+5551985550106 or +51985550106");
    }
    system.run(&["contacts", "erase", TYPED]).await.ok();
    assert_eq!(phones(&system, &[]).await, [format!("+{IN_PERU}")]);
    system.verify().await;
}

#[tokio::test]
async fn with_no_country_a_national_number_is_refused_everywhere() {
    let system = with_both(Setup::shop(Layout::OneProcess)).await;
    for command in [
        &["send", "--to", TYPED, "--text", "Pronto."][..],
        &["send", "--to", IN_PERU, "--text", "Pronto."],
        &["contacts", "export", TYPED],
        &["contacts", "erase", TYPED],
        &["contacts", "erase", IN_PERU],
        &["conversations", "--contact", TYPED],
        &["explain", TYPED],
        &["chat", "--env", "preview", "--as-phone", TYPED, "Olá"],
    ] {
        assert_has(&system.run(command).await.refused(), "business.country");
    }
    let message = json!({"to": {"channel": "whatsapp", "phone": TYPED}, "text": "Pronto."});
    assert_eq!(system.post("/messages", message).await.0, 400);
    assert_eq!(phones(&system, &["--contact", IN_PERU]).await, [format!("+{IN_PERU}")]);

    for to in ["+51 985 550 106", "5551985550106"] {
        system.run(&["send", "--to", to, "--text", "Pronto."]).await.ok();
    }
    let mut reached = Vec::from_iter(system.meta.wait_for_sent(4).await[2..].iter().map(|sent| sent.to.clone()));
    reached.sort();
    assert_eq!(reached, [IN_PERU, IN_BRAZIL]);
    system.verify().await;
}
