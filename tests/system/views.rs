//! Search, reports and threads, and what becomes of their views when those are lost or someone is erased.

use prusik_stand_ins::meta::webhooks::{self, Person};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Layout, Setup, System, Via, Visitor, answer, assert_has, items, shop, text, until};

on_both_buses!(
    a_search_finds_words_in_any_order_names_and_the_end_of_a_number,
    views_that_are_deleted_stale_or_corrupt_are_rebuilt,
    erasure_and_retention_reach_the_views,
    a_thread_comes_in_pages_on_request,
);

const VIEWS: &str = ".prusik/views";

async fn found(system: &System, words: &str) -> Vec<String> {
    let listed = system.json(&["conversations", "--text", words]).await;
    items(&listed).iter().map(|one| text(&one["id"]).into()).collect()
}

/// Gives their conversation, once it has come to rest.
async fn writes_as(system: &System, visitor: &Visitor<'_>, name: &str, words: &str) -> String {
    visitor.deliver(&Person { name: name.into(), ..visitor.person() }.text(words)).await;
    visitor.hear().await;
    let id = visitor.conversation().await;
    system.idle(&id).await;
    id
}

async fn a_search_finds_words_in_any_order_names_and_the_end_of_a_number(layout: Layout) {
    let system = Setup::shop(layout).start().await;
    let (zoe, other) = (system.visitor(Via::Whatsapp).await, system.visitor(Via::Whatsapp).await);
    let id = writes_as(&system, &zoe, "Zoë Ñandú", "My teapot arrived broken").await;
    writes_as(&system, &other, "Piet", "My kettle arrived").await;
    assert_eq!(system.post(&format!("/conversations/{id}/notes"), json!({"text": "Envío urgente"})).await.0, 200);

    let tail = &zoe.id[zoe.id.len() - 4..];
    for words in ["BROKEN teapot", "envio teapot", "eapo", "nandu zoe", tail, &format!("arrived {tail}")] {
        assert_eq!(found(&system, words).await, [id.as_str()], "{words}");
    }
    assert_eq!([found(&system, "arrived my").await.len(), found(&system, "kettle broken").await.len()], [2, 0]);
    assert_has(&system.run(&["conversations", "--text", "broken my"]).await.ok(), "My teapot arrived broken");
    system.verify().await;
}

async fn views_that_are_deleted_stale_or_corrupt_are_rebuilt(layout: Layout) {
    let system = Setup::shop(layout).start().await;
    let visitor = system.visitor(Via::Whatsapp).await;
    let id = writes_as(&system, &visitor, "Ines", "Oolong, please").await;
    let stale = system.folder.files(VIEWS);
    assert!(!stale.is_empty());
    visitor.say(shop::CANCEL).await;
    visitor.card().await;
    system.idle(&id).await;
    let everything = async || {
        let mut answers = Vec::new();
        for path in ["/conversations?text=please+oolong", "/approvals", "/overview", "/tools", "/explain?text=oolong"] {
            answers.push(system.get(path).await);
        }
        answers
    };
    let expected = everything().await;
    assert_eq!([items(&expected[0]["conversations"]).len(), items(&expected[1]).len()], [1, 1]);
    assert_eq!(expected[2]["totals"]["visitor_messages"], 2);

    let harms: [&dyn Fn(); 3] = [
        &|| std::fs::remove_dir_all(system.folder.path(VIEWS)).unwrap(),
        &|| stale.iter().for_each(|(path, bytes)| std::fs::write(path, bytes).unwrap()),
        &|| {
            for (path, mut bytes) in system.folder.files(VIEWS) {
                bytes.iter_mut().skip(30).step_by(7).for_each(|byte| *byte ^= 0x55);
                std::fs::write(path, bytes).unwrap();
            }
        },
    ];
    for harm in harms {
        system.kill("orchestrator");
        harm();
        system.start().await;
        assert_eq!(everything().await, expected);
    }
    system.verify().await;
}

#[tokio::test]
async fn a_command_on_a_stopped_store_says_that_it_rebuilds_and_gives_a_whole_answer() {
    let mut system = Setup::shop(Layout::OneProcess).start().await;
    let first = system.visitor(Via::Whatsapp).await;
    first.say(shop::CANCEL).await;
    first.card().await;
    let id = first.conversation().await;
    system.idle(&id).await;
    let tools = system.json(&["tools"]).await;
    system.kill_all();

    // No turn starts within the quiet period, which keeps this many conversations cheap.
    system.folder.env.insert("PRUSIK_BURST_MS".into(), "60000".into());
    system.start().await;
    for _ in 0..14 {
        let mut messages = Vec::new();
        for _ in 0..50 {
            messages.push(system.visitor(Via::Instagram).await.compose("Marmalade", None));
        }
        system.visitor(Via::Instagram).await.deliver(&webhooks::batch(&messages)).await;
    }
    system.kill_all();

    let without_views = async |args: &[&str]| {
        std::fs::remove_dir_all(system.folder.path(VIEWS)).unwrap();
        system.run(&[&["--json"], args].concat()).await
    };
    let listed = without_views(&["conversations", "--text", "odile call"]).await;
    assert_has(&listed.err, "being rebuilt");
    assert_eq!(listed.json()[0]["id"], id);
    assert_eq!(without_views(&["tools"]).await.json(), tools);
    assert_eq!(without_views(&["approvals"]).await.json()[0]["conversation"], id);
}

async fn erasure_and_retention_reach_the_views(layout: Layout) {
    let mut system = Setup::shop(layout).start().await;
    let (erased, expired) = (system.visitor(Via::Whatsapp).await, system.visitor(Via::Whatsapp).await);
    let ids = [
        writes_as(&system, &erased, "Ximena", "Quince marmalade").await,
        writes_as(&system, &expired, "Ludovic", "Rhubarb marmalade").await,
    ];
    let phones = [erased.id.clone(), expired.id.clone()];
    assert_eq!(found(&system, "marmalade").await.len(), 2);
    let in_files = |system: &System, folder: &str, word: &str| {
        let holds = |bytes: &[u8]| bytes.windows(word.len()).any(|there| there.eq_ignore_ascii_case(word.as_bytes()));
        system.folder.files(folder).iter().any(|(_, bytes)| holds(bytes))
    };
    assert!(ids.iter().all(|id| in_files(&system, VIEWS, id)));
    for word in ["quince", "marmalade", "ximena", "ludovic", &phones[0], &phones[1]] {
        assert!(!in_files(&system, ".prusik", word), "{word}");
    }

    system.json(&["contacts", "erase", &phones[0]]).await;
    assert_eq!(found(&system, "marmalade").await, [ids[1].as_str()]);
    assert_eq!(system.get("/explain?text=quince").await, json!([]));
    assert_eq!(system.get("/overview").await["totals"]["conversations"], 1);

    system.kill_all();
    system.folder.env.insert("PRUSIK_RETENTION_DAYS".into(), "0.00001".into());
    system.start().await;
    until("the search to find nothing", async || found(&system, "ludovic").await.is_empty()).await;
    assert_eq!(system.get("/overview").await["totals"]["conversations"], 0);
    until("the saved views to go", async || ids.iter().all(|id| !in_files(&system, VIEWS, id))).await;
}

async fn a_thread_comes_in_pages_on_request(layout: Layout) {
    let system = Setup::shop(layout).start().await;
    let visitor = system.visitor(Via::Whatsapp).await;
    for turn in 0..6 {
        visitor.ask(&format!("say Reply {turn}.")).await;
    }
    let id = visitor.conversation().await;
    let (state, path) = (system.idle(&id).await, format!("/conversations/{id}/thread"));
    let whole = system.get(&path).await;
    assert_eq!((items(&whole["entries"]).len(), &whole["earlier"], &whole["state"]), (12, &Value::Null, &state));
    assert_eq!(state, system.get(&format!("/conversations/{id}/replay")).await["state"]);
    assert_eq!(system.json(&["chat", "show", &id]).await["entries"], whole["entries"]);

    let (mut pages, mut query) = (Vec::new(), Some(String::new()));
    while let Some(before) = query {
        let page = system.get(&format!("{path}?limit=5{before}")).await;
        query = page["earlier"].as_u64().map(|seq| format!("&before={seq}"));
        pages.insert(0, items(&page["entries"]).to_vec());
    }
    assert_eq!(pages.iter().map(Vec::len).collect::<Vec<_>>(), [2, 5, 5]);
    assert_eq!(pages.concat(), items(&whole["entries"]));

    system.post(&format!("/conversations/{id}/notes"), json!({"text": "Seen"})).await;
    assert_eq!(system.get(&format!("{path}?limit=1")).await["entries"][0]["text"], "Seen");
    assert_eq!(system.get(&format!("{path}?before=0")).await["entries"], json!([]));
    for bad in ["limit=0", "limit=many", "before=-1"] {
        assert_eq!(answer(system.api(Method::GET, &format!("{path}?{bad}"))).await.0, 400, "{bad}");
    }
}
