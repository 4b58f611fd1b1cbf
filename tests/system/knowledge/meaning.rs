//! Search with an embeddings server.

use std::sync::{Arc, Mutex};

use prusik_stand_ins::backend::{BackendStandIn, Respond};
use prusik_stand_ins::embeddings;

use super::{setup, titles};
use crate::support::{Layout, System, Via, assert_has, items, text, until};

const OOLONG: &str = "Steep oolong for three minutes";

struct Server {
    stand_in: BackendStandIn,
    /// The size and the seed of its model. With none, it is down.
    model: Arc<Mutex<Option<(usize, u8)>>>,
}

impl Server {
    async fn start() -> (Self, System) {
        let model = Arc::new(Mutex::new(Some((512, 0))));
        let current = model.clone();
        let stand_in = BackendStandIn::start(move |call| match *current.lock().unwrap() {
            Some((size, seed)) => embeddings::answer(call, size, seed),
            None => Respond::raw(502, "<html>Bad gateway</html>"),
        })
        .await;
        let setup = setup(Layout::OneProcess).env("PRUSIK_EMBED_URL", &format!("{}/v1", stand_in.url()));
        (
            Self { stand_in, model },
            setup.file("kb/help/visit.md", "# Visiting\n\nThe garage is behind the shop.").start().await,
        )
    }

    fn times(&self, part: &str) -> usize {
        let texts = |call: &prusik_stand_ins::backend::Received| {
            items(&call.json()["input"]).iter().filter(|it| text(it).contains(part)).count()
        };
        self.stand_in.calls().iter().map(texts).sum()
    }
}

#[tokio::test]
async fn a_passage_is_embedded_once_and_found_by_its_meaning() {
    let (server, system) = Server::start().await;
    until("passages to be embedded unasked", async || server.times(OOLONG) == 1).await;
    assert_has(&system.visitor(Via::Web).await.ask("Infuse?").await, OOLONG);
    assert_eq!(titles(&system, "car").await, ["Visiting"]);
    assert_eq!(titles(&system, "which bicycles suit muddy hills behind town").await, [""; 0]);

    // The server refuses this one whole.
    system
        .folder
        .write("kb/help/visit.md", format!("# Visiting\n\n{}\n\n# Cups\n\nOf clay.", "Parking is free. ".repeat(80)));
    system.run(&["push"]).await.ok();
    system.run(&["publish"]).await.ok();
    system.restart("orchestrator").await;
    until("all to be embedded", async || system.json(&["kb", "search", "car"]).await["unembedded"] == 0).await;
    assert_eq!(titles(&system, "car").await, ["Visiting"]);
    system.kill_all();
    assert_eq!(titles(&system, "infuse").await, ["Brewing oolong"]);
    assert_eq!(server.times(OOLONG), 1);
    assert_has(&system.run(&["doctor"]).await.out, "gives vectors of 512 numbers");
}

#[tokio::test]
async fn keywords_answer_while_the_server_is_down_and_the_log_says_so() {
    let (server, system) = Server::start().await;
    *server.model.lock().unwrap() = None;
    let visitor = system.visitor(Via::Web).await;
    assert_has(&visitor.ask("Oolong?").await, OOLONG);
    let detail = visitor.events("call_finished").await[0].to_string();
    assert!(detail.contains("Keywords answered") && detail.contains("502"), "{detail}");
    *server.model.lock().unwrap() = Some((512, 0));
    until("meaning to be back", async || titles(&system, "infuse").await == ["Brewing oolong"]).await;
    system.kill_all();
    drop(server);
    system.verify().await;
}

#[tokio::test]
async fn another_model_under_the_same_name_gets_vectors_of_its_own() {
    let (server, system) = Server::start().await;
    assert_eq!(titles(&system, "infuse").await, ["Brewing oolong"]);
    for (count, (model, restarts)) in (2..).zip([((512, 1), false), ((384, 1), false), ((384, 2), true)]) {
        *server.model.lock().unwrap() = Some(model);
        if restarts {
            system.restart("orchestrator").await;
        }
        assert_eq!((titles(&system, "infuse").await, server.times(OOLONG)), (vec!["Brewing oolong".into()], count));
    }
    system.kill_all();
    let file = system.folder.path(".prusik/vectors");
    let saved = std::fs::read(&file).unwrap();
    std::fs::write(&file, &saved[..saved.len() - 9]).unwrap();
    assert_eq!(titles(&system, "infuse").await, ["Brewing oolong"]);
}
