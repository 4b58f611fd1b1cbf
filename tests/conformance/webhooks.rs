//! Each webhook body, byte for byte, in an engine of its own, since they share ids and one customer.

use futures::StreamExt;
use prusik_stand_ins::meta::{self, Channel, Person};
use serde_json::Value;

use self::Outcome::{Activity, Moved, Skipped, Status, Takeover, Turn};
use crate::support::{Layout, Setup, System, assert_has, items, text};

const WHATSAPP_NUMBER_ID: &str = "200000000000001";
const INSTAGRAM_ACCOUNT_ID: &str = "17841400000000000";
const PHONE: &str = "15550100002";
const USER_ID: &str = "US.10000000000000000001";
const EARLIER_USER_ID: &str = "US.10000000000000000000";
const INSTAGRAM_USER_ID: &str = "200000000000001";
const ENGINES_AT_ONCE: usize = 4;

#[derive(Debug, Clone, Copy)]
enum Outcome {
    /// One turn, in which the model is told all of these, and one reply.
    Turn(&'static [&'static str]),
    /// Recorded in the conversation under this type, with no turn.
    Activity(&'static str),
    /// Someone known by the first name is the same contact under the second.
    Moved(&'static str, &'static str),
    /// The reply that was sent under this id now has this status.
    Status(&'static str, &'static str),
    Takeover,
    /// Listed by `prusik skipped` with this reason, and no conversation hears of it.
    Skipped(&'static str),
}

const WHATSAPP: [(&str, Outcome); 33] = [
    ("text", Turn(&["Body Text"])),
    ("text-reply", Turn(&["In reply to", "replied text"])),
    ("text-referral-ad", Turn(&["came from an ad", "AD_TITLE"])),
    ("text-bsuid-only", Turn(&["another color"])),
    // Nobody hosts these files, so the agent hears what came and that it is gone.
    ("image-with-url", Turn(&["an image", "expired"])),
    ("video-forwarded", Turn(&["forwarded", "a video", "caption"])),
    ("document", Turn(&["a document", "filename.pdf", "caption"])),
    ("voice", Turn(&["a voice note", "expired"])),
    ("sticker", Turn(&["a sticker"])),
    ("location", Turn(&["Location: Example Cafe", "latitude 10.5"])),
    ("contacts", Turn(&["Contact card: Sample Person"])),
    ("contacts-request-bsuid", Turn(&["Contact card:", PHONE])),
    ("order", Turn(&["3 x HAMBURGER at 30 ILS"])),
    ("button-reply", Turn(&["title"])),
    ("template-button-no-context", Turn(&["title"])),
    ("list-reply", Turn(&["title\ndescription"])),
    ("flow-nfm-reply", Turn(&["Form sent", "delivery_rating: 4"])),
    ("unsupported", Turn(&["does not pass on"])),
    ("unknown-legacy", Turn(&["does not pass on"])),
    ("interactive-without-body", Turn(&["does not pass on"])),
    ("reaction", Activity("reacted")),
    ("reaction-removed", Activity("reacted")),
    ("edit", Activity("edited")),
    ("revoke", Activity("unsent")),
    ("system-number-change", Moved(PHONE, "15550100003")),
    ("system-user-id-change", Moved(EARLIER_USER_ID, USER_ID)),
    ("user-id-update", Moved(EARLIER_USER_ID, USER_ID)),
    ("status-sent-callback-data", Status("wamid.OUT001", "sent")),
    ("status-read", Status("wamid.OUT001", "read")),
    ("status-failed", Status("wamid.OUT002", "failed")),
    ("status-delivered-bsuid", Status("wamid.OUT003", "delivered")),
    ("echo-text", Takeover),
    ("text-bsuid-group", Skipped("in a group")),
];

const INSTAGRAM: [(&str, Outcome); 17] = [
    ("text", Turn(&["Córdoba"])),
    ("image-attachment", Turn(&["an image", "not on the channel's own servers"])),
    ("story-reply", Turn(&["replying to the business's story", "still available"])),
    ("story-mention", Turn(&["mentioned the business", "may not be copied"])),
    ("quick-reply", Turn(&["Yes"])),
    ("postback", Turn(&["Track order"])),
    ("attachment-unsupported-type", Turn(&["does not pass on"])),
    ("unsupported", Turn(&["does not pass on"])),
    ("reaction", Activity("reacted")),
    ("reaction-removed", Activity("reacted")),
    ("edit", Activity("edited")),
    ("deleted", Activity("unsent")),
    ("read", Status("mid.echo.1", "read")),
    ("echo", Takeover),
    // Its account is 0, which marks it as a test.
    ("comment-not-a-dm", Skipped("dashboard")),
    ("dashboard-test", Skipped("dashboard")),
    ("standby", Skipped("standby")),
];

#[tokio::test]
async fn every_body_is_accepted_and_has_its_outcome() {
    let mut cases = Vec::new();
    for (channel, table) in [(Channel::Whatsapp, &WHATSAPP[..]), (Channel::Instagram, &INSTAGRAM[..])] {
        let files = std::fs::read_dir(crate::data(&format!("meta-payloads/{}", channel.name()))).expect("a folder");
        assert_eq!(files.count(), table.len(), "each body needs a row");
        cases.extend(table.iter().map(|(name, outcome)| check(channel, name, *outcome)));
    }
    let lines: Vec<String> = futures::stream::iter(cases).buffered(ENGINES_AT_ONCE).collect().await;
    println!("{}\n{} webhook bodies were accepted, each with its outcome", lines.join("\n"), lines.len());
}

async fn check(channel: Channel, name: &str, outcome: Outcome) -> String {
    let name = format!("{}/{name}", channel.name());
    let setup = Setup::shop(Layout::OneProcess).env("PRUSIK_WHATSAPP_PHONE_NUMBER_ID", WHATSAPP_NUMBER_ID);
    let system = setup.env("PRUSIK_INSTAGRAM_ACCOUNT_ID", INSTAGRAM_ACCOUNT_ID).start().await;
    system.meta.add_account(Channel::Whatsapp, WHATSAPP_NUMBER_ID);
    system.meta.add_account(Channel::Instagram, INSTAGRAM_ACCOUNT_ID);
    if !matches!(outcome, Turn(_)) {
        greet(&system, channel, outcome).await;
    }
    let bytes = crate::read(&format!("meta-payloads/{name}.json")).into_bytes();
    let signature = meta::sign(&channel.app_secret(), &bytes);
    // Twice, as Meta may.
    for _ in 0..2 {
        let status = meta::post_bytes(&system.url(channel.name()), channel, bytes.clone(), Some(&signature)).await;
        assert_eq!(status, 200, "{name}");
    }
    let id = only_conversation(&system).await;
    let (state, events) = (system.idle(&id).await, system.events(&id).await);
    let only = |kind: &str| match events.iter().filter(|event| event["type"] == kind).collect::<Vec<_>>()[..] {
        [event] => event.clone(),
        _ => panic!("{name} should give one {kind}: {events:#?}"),
    };
    // The body's own turn, or else the greeting's.
    only("turn_started");
    assert_eq!(system.meta.sent().len(), 1, "{name}");
    assert_eq!(state["handoff"], if matches!(outcome, Takeover) { "human" } else { "agent" }, "{name}");
    match outcome {
        Turn(told) => {
            let request = system.model.requests().remove(0);
            told.iter().for_each(|words| assert_has(text(&request["messages"][1]["content"]), words));
        }
        Activity(kind) => assert_eq!(only("visitor_acted")["activity"]["type"], kind, "{name}"),
        Moved(_, to) => {
            assert_eq!(only("visitor_acted")["activity"]["type"], "moved", "{name}");
            say(&system, &Person::new(channel, to), "It is still me").await;
            assert_eq!(system.meta.wait_for_sent(2).await[1].to, to, "{name}");
            assert_eq!(only_conversation(&system).await, id, "{name}");
        }
        Status(_, status) => assert_eq!(only("status_seen")["progress"], status, "{name}"),
        Takeover => assert_eq!(only("taken_over")["by"]["via"], format!("{} app", channel.name())),
        Skipped(reason) => {
            let skipped = system.json(&["skipped"]).await;
            assert_eq!(items(&skipped).len(), 1, "{name}: {skipped}");
            assert_has(text(&skipped[0]["reason"]), reason);
        }
    }
    assert!(system.meta.refusals().is_empty(), "{name}");
    system.verify().await;
    format!("{name:44} {outcome:?}")
}

/// Gives the bodies' customer a conversation with one reply in it, for the body to be about.
async fn greet(system: &System, channel: Channel, outcome: Outcome) {
    let person = match (channel, outcome) {
        (_, Moved(from, _)) => Person::new(channel, from),
        (Channel::Whatsapp, _) => Person { user_id: Some(USER_ID.into()), ..Person::new(channel, PHONE) },
        (Channel::Instagram, _) => Person::new(channel, INSTAGRAM_USER_ID),
    };
    if let Status(id, _) = outcome {
        system.meta.name_next_send(id);
    }
    say(system, &person, "Hello").await;
    system.idle(&only_conversation(system).await).await;
}

async fn say(system: &System, person: &Person, words: &str) {
    let body = person.text(words).to_string().replace(meta::PHONE_NUMBER_ID, WHATSAPP_NUMBER_ID);
    let body: Value = body.replace(meta::INSTAGRAM_ACCOUNT_ID, INSTAGRAM_ACCOUNT_ID).parse().expect("JSON");
    assert_eq!(system.webhook(person.channel, &body).await, 200);
}

async fn only_conversation(system: &System) -> String {
    let page = system.get("/conversations").await;
    assert_eq!(items(&page["conversations"]).len(), 1, "{page}");
    text(&page["conversations"][0]["id"]).into()
}
