//! Options to tap, and link buttons.

use prusik_stand_ins::meta::Channel::{Instagram, Whatsapp};
use prusik_stand_ins::meta::{Channel, Person, Sent};
use serde_json::{Value, json};

use super::{answer, last_prompt, setup};
use crate::support::{System, Via, assert_has, items, shop, text};

async fn start() -> System {
    let setup = setup().edit("prusik.yml", "knowledge_lookup]", "knowledge_lookup, offer_choices]");
    let link = "account: {url: 'https://tern-tea.example/account', button: true}";
    setup.edit("prusik.yml", "account: https://tern-tea.example/account", link).start().await
}

fn offer(question: &str, options: impl IntoIterator<Item = Value>) -> String {
    format!("call offer_choices {}", json!({"text": question, "options": Vec::from_iter(options)}))
}

fn labels(count: usize, label: &str) -> Vec<Value> {
    (1..=count).map(|number| json!({"label": format!("{label} {number}")})).collect()
}

fn person(channel: Channel) -> Person {
    Person::new(channel, if channel == Whatsapp { "447700900411" } else { "9100000000000411" })
}

async fn ask(system: &System, channel: Channel, words: &str) -> Sent {
    answer(system, &person(channel), &person(channel).text(words)).await
}

#[tokio::test]
async fn options_take_the_form_that_fits_and_nothing_is_cut() {
    let system = start().await;
    let described = vec![json!({"label": "Oolong", "description": "Roasted, 50 g"}), json!({"label": "Sencha"})];
    for (channel, options, form) in [
        (Whatsapp, labels(3, "Tea"), "button"),
        (Whatsapp, labels(4, "Tea"), "list"),
        (Whatsapp, labels(2, "Twenty-two characters"), "list"),
        (Whatsapp, described.clone(), "list"),
        (Whatsapp, labels(11, "Tea"), "text"),
        (Whatsapp, labels(2, "A label too long for any row"), "text"),
        (Whatsapp, labels(2, "🍵🍵🍵🍵🍵🍵🍵🍵🍵🍵🍵🍵"), "text"),
        (Instagram, labels(13, "Tea"), "button"),
        (Instagram, labels(14, "Tea"), "text"),
        (Instagram, described, "text"),
    ] {
        let sent = ask(&system, channel, &offer("Which tea?", options.clone())).await;
        let wanted = Vec::from_iter(options.iter().map(|option| text(&option["label"])));
        let taken = if form == "text" {
            assert_eq!(sent.buttons, []);
            (1..).zip(&wanted).for_each(|(number, label)| assert_has(&sent.text, &format!("{number}. {label}")));
            person(channel).text("2")
        } else {
            assert_eq!(
                (&*sent.text, Vec::from_iter(sent.buttons.iter().map(|(title, _)| &**title))),
                ("Which tea?", wanted.clone())
            );
            assert_eq!(sent.body["interactive"]["type"].as_str().unwrap_or("button"), form);
            sent.tap(wanted[1])
        };
        options
            .iter()
            .filter_map(|option| option["description"].as_str())
            .for_each(|it| assert_has(&sent.body.to_string(), it));
        answer(&system, &person(channel), &taken).await;
        let prompt = items(&system.model.requests().pop().unwrap()["messages"]).last().unwrap().to_string();
        assert_has(&prompt, &format!(r#"chose the option \"{}\" of your question \"Which tea?\""#, wanted[1]));
    }
    assert_eq!(system.meta.refusals(), [0_i64; 0]);
    system.verify().await;
}

#[tokio::test]
async fn the_web_gets_chips_and_the_terminal_numbers() {
    let system = start().await;
    let (web, terminal) = (system.visitor(Via::Web).await, system.visitor(Via::Terminal).await);
    assert_eq!(web.ask(&offer("Which tea?", labels(12, "Tea"))).await, "Which tea?");
    let options = items(&web.transcript().await["items"]).last().unwrap()["options"].clone();
    web.tap(text(&options[11]["id"])).await;
    web.hear().await;
    assert_has(&last_prompt(&system), r#"chose the option \"Tea 12\""#);
    assert_eq!(terminal.ask(&offer("Which tea?", labels(2, "Tea"))).await, "Which tea?\n\n1. Tea 1\n2. Tea 2");
    terminal.ask("1").await;
    assert_has(&last_prompt(&system), r#"chose the option \"Tea 1\""#);
    // The first option is "2", and the second has that number.
    terminal.ask(&offer("How many?", ["2", "4"].map(|label| json!({"label": label})))).await;
    terminal.ask("2").await;
    assert!(!last_prompt(&system).contains(r#"your question \"How many"#));
    system.verify().await;
}

#[tokio::test]
async fn an_old_tap_names_its_question_and_a_forged_one_is_text() {
    let system = start().await;
    let (patient, stranger) = (person(Whatsapp), Person::new(Whatsapp, "447700900412"));
    let old = ask(&system, Whatsapp, &offer("Which day?", labels(2, "Day"))).await;
    ask(&system, Whatsapp, &offer("Which tea?", labels(2, "Tea"))).await;
    let id = system.json(&["conversations"]).await[0]["id"].take();
    for closed in [false, true] {
        if closed {
            system.idle(text(&id)).await;
            system.run(&["close", text(&id)]).await.ok();
        }
        answer(&system, &patient, &old.tap("Day 2")).await;
        assert_has(&last_prompt(&system), r#"\"Day 2\" of your question \"Which day?\""#);
    }
    let genuine = &old.buttons[0].1;
    for id in [genuine.clone(), format!("{genuine}0"), "option:".into(), "option:c0:1".into()] {
        answer(&system, &stranger, &stranger.tap("Day 1", &id)).await;
        let prompt = last_prompt(&system);
        assert!(prompt.contains("Day 1") && !prompt.contains("Which day") && !prompt.contains("option"), "{prompt}");
    }
    system.verify().await;
}

#[tokio::test]
async fn options_pass_the_checks_and_approve_nothing() {
    let system = start().await;
    let plain = json!({"label": "No"});
    for bad in [
        offer("See evil.example/pay", labels(2, "Tea")),
        offer("Where?", [json!({"label": "evil.example"}), plain.clone()]),
        offer("Where?", [json!({"label": "Here", "description": "https://evil.example/a"}), plain.clone()]),
        offer("Call?", [json!({"label": "+44 20 7946 0958"}), plain.clone()]),
        offer("Cancel order T-100", [json!({"label": "Approve"}), json!({"label": "Deny"})]),
        offer("Priority?", [json!({"label": "Alta"}), json!({"label": "Baja"})]),
    ] {
        let visitor = system.visitor(Via::Whatsapp).await;
        // The visitor's own words would be a source for the number, so it is written as JSON escapes.
        visitor.ask(&bad.replace("7946", r"\u0037946")).await;
        visitor.rest().await;
        let sent = system.meta.sent_to(&visitor.id);
        assert!(
            sent.iter().all(|it| it.buttons.is_empty() && !it.text.contains("evil") && !it.text.contains("7946")),
            "{sent:?}"
        );
    }

    let visitor = system.visitor(Via::Whatsapp).await;
    visitor.say(shop::CANCEL).await;
    let (_, card) = visitor.card().await;
    let options = [json!({"label": card.code, "id": card.approve}), plain];
    let sent = answer(&system, &visitor.person(), &visitor.person().text(&offer("Sure?", options))).await;
    for (title, _) in &sent.buttons {
        answer(&system, &visitor.person(), &sent.tap(title)).await;
    }
    visitor.rest().await;
    assert_eq!(system.backend.calls().len(), 0);
    system.verify().await;
}

#[tokio::test]
async fn a_link_becomes_a_button_where_the_channel_has_one() {
    const URL: &str = "https://tern-tea.example/account";
    let system = start().await;
    for channel in [Whatsapp, Instagram] {
        let sent = ask(&system, channel, &format!("say Change it here: {URL}")).await;
        assert_eq!((&*sent.text, &*sent.buttons[0].1), ("Change it here:", URL));
        let long =
            ask(&system, channel, &format!("say {}{URL}", "Tea. ".repeat(if channel == Whatsapp { 220 } else { 140 })))
                .await;
        assert!(long.buttons.is_empty() && long.text.ends_with(URL), "{long:?}");
    }
    let (web, terminal) = (system.visitor(Via::Web).await, system.visitor(Via::Terminal).await);
    web.ask(&format!("say Go to {URL} today")).await;
    assert_eq!(items(&web.transcript().await["items"]).last().unwrap()["link"]["url"], URL);
    assert_has(&terminal.ask(&format!("say Here: {URL}")).await, URL);
    system.verify().await;
}
