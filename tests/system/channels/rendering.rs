//! Text arrives as it was written, whoever wrote it, and staff see what was sent.

use prusik_stand_ins::model::Reply;

use super::{greeted, replies, setup, staff};
use crate::support::{Via, assert_has, items, text};

const FACTS: &str =
    "The box is 20*30*40 cm\n3*19.99 + 2*4.50\nDial *555*2#\n+ 55 11\n\n1. Sales\n2. Support\n9. Repeat\n0. Operator";

#[tokio::test]
async fn facts_arrive_as_written_from_the_agent_the_business_and_staff() {
    let system = setup().model(|_| Reply::text(FACTS)).start().await;
    for via in [Via::Whatsapp, Via::Instagram, Via::Web] {
        let visitor = system.visitor(via).await;
        assert_eq!(visitor.ask("Hello").await, FACTS);
        let id = visitor.conversation().await;
        system.run(&["send", "--conversation", &id, "--text", FACTS]).await.ok();
        staff(&system, &visitor, &["reply", FACTS]).await;
        assert_eq!(visitor.rest().await, [FACTS; 2]);

        let thread = system.get(&format!("/conversations/{id}/thread")).await;
        let mut pages: Vec<_> = thread["html"].as_object().unwrap().values().cloned().collect();
        if via == Via::Web {
            pages.extend(
                items(&visitor.transcript().await["items"]).iter().filter_map(|item| item.get("html")).cloned(),
            );
        }
        assert_eq!(pages.len(), if via == Via::Web { 6 } else { 3 });
        for html in &pages {
            FACTS.lines().for_each(|line| assert_has(text(html), line));
        }
    }
    system.verify().await;
}

#[tokio::test]
async fn staff_see_the_text_that_the_channel_was_given() {
    const SENT: &str = "*Ready* at the desk (https://tern-tea.example/desk)";
    let system = setup().start().await;
    let visitor = greeted(&system, Via::Whatsapp).await;
    staff(&system, &visitor, &["reply", "**Ready** at [the desk](https://tern-tea.example/desk)"]).await;
    assert_eq!(visitor.rest().await, [SENT]);

    let (id, reply) = (visitor.conversation().await, replies(&system, &visitor).await.pop().unwrap());
    assert_eq!(items(&reply["parts"]), [SENT]);
    assert_has(&system.run(&["chat", "show", &id]).await.ok(), SENT);
    let thread = system.get(&format!("/conversations/{id}/thread")).await;
    assert_has(text(&thread["html"][reply["seq"].to_string()]), "*Ready* at the desk (<a ");
}
