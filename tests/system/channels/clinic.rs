//! A dental clinic with two branches, from a patient's first message to their return a month later.
//!
//! The workspace is the one in the manual's recipe.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use prusik_stand_ins::backend::{Received, Respond};
use prusik_stand_ins::meta::Channel::Whatsapp;
use prusik_stand_ins::meta::{PHONE_NUMBER_ID, Person, Sent, webhooks};
use prusik_stand_ins::model::{Asked, Reply};
use serde_json::{Value, json};

use super::{SECOND_NUMBER, answer};
use crate::support::{Layout, ROLES, Setup, System, assert_has, items, text};

on_both_buses!(a_patient_books_cancels_goes_quiet_and_is_recognised_a_month_later);

const RECIPE: &str = include_str!("../../../docs/booking-agent.md");
const PHONE: &str = "447700900611";
const FACT: &str = "Is nervous about needles";

/// The recipe's YAML blocks, each of which names its file in its first line.
fn recipe(layout: Layout) -> Setup {
    let blocks = RECIPE.split("```yaml\n# ").skip(1).filter_map(|rest| rest.split("```").next()?.split_once('\n'));
    let setup = blocks.fold(Setup::new(layout), |setup, (name, content)| setup.file(name, content));
    // So that the follow-up does not depend on the hour at which this runs.
    let setup = setup.edit("prusik.yml", "09:00-20:00", "00:00-24:00");
    let setup = setup.edit("prusik.yml", "200000000000001", PHONE_NUMBER_ID).edit(
        "prusik.yml",
        "200000000000002",
        SECOND_NUMBER,
    );
    setup
        .env("PRUSIK_SECRET_CLINIC_URL", "{backend}")
        .env("PRUSIK_WHATSAPP_PHONE_NUMBER_ID", &format!("{PHONE_NUMBER_ID},{SECOND_NUMBER}"))
}

fn backend(call: &Received) -> Respond {
    match call.path.as_str() {
        "/slots" => Respond::json(
            200,
            json!({"slots": [{"id": "s1", "starts": "Tue 09:00"}, {"id": "s2", "starts": "Tue 14:00"}]}),
        ),
        "/appointments" => Respond::json(200, json!({"id": "A-1", "starts": "Tue 14:00"})),
        _ => Respond::json(200, json!({"status": "cancelled"})),
    }
}

/// It acts only on what its prompt holds.
fn model(asked: &Asked) -> Reply {
    let last = asked.last_text();
    let between = |start: &str| last.split_once(start).and_then(|(_, rest)| rest.split('"').next());
    match asked.last_result() {
        Some(result) if result["data"]["slots"].is_array() => {
            let options = items(&result["data"]["slots"]).iter().map(|slot| json!({"label": slot["starts"]}));
            Reply::call("offer_choices", json!({"text": "Which time suits you?", "options": Vec::from_iter(options)}))
        }
        Some(result) if result["result"] == "pending" => Reply::text("Please confirm."),
        Some(result) => Reply::text(format!("Result: {result}")),
        None if last.contains("needles") && last.contains("cleaning") => {
            Reply::calls([("remember", json!({"fact": FACT})), ("list_slots", json!({}))])
        }
        None if let Some(starts) = between("chose the option \"") => {
            Reply::call("book", json!({"slot": "s2", "starts": starts}))
        }
        None if let Some(id) = between("payload \"cancel:") => Reply::call("cancel", json!({"appointment": id})),
        None if last.contains("has not answered") => Reply::text("Would you like another time?"),
        None if last.contains("cancelled") => Reply::text("It is cancelled. Shall I find another time?"),
        None if last.contains("A-1") => Reply::text("You are booked."),
        None if asked.text().contains(FACT) => Reply::text("Welcome back. We will be gentle."),
        None => Reply::text("Who is this?"),
    }
}

struct Story {
    system: System,
    patient: Person,
    ahead: Duration,
    heard: usize,
}

impl Story {
    async fn post(&self, body: Value) -> Sent {
        answer(&self.system, &self.patient, &webhooks::ahead(body, self.ahead)).await
    }

    async fn next(&mut self) -> Sent {
        self.heard += 1;
        self.system.meta.wait_for_sent(self.heard).await.remove(self.heard - 1)
    }

    /// Gives as many answers as are asked for.
    async fn says<const N: usize>(&mut self, body: Value) -> [Sent; N] {
        self.post(body).await;
        self.heard += N;
        let sent = self.system.meta.wait_for_sent(self.heard).await;
        std::array::from_fn(|index| sent[self.heard - N + index].clone())
    }

    async fn rest(&self) {
        for conversation in items(&self.system.json(&["conversations"]).await) {
            self.system.idle(text(&conversation["id"])).await;
        }
        assert_eq!(self.system.meta.sent().len(), self.heard, "{:#?}", self.system.meta.sent());
    }

    /// Every process is killed, and starts again that much later.
    async fn hours_pass(&mut self, hours: u64) {
        self.rest().await;
        self.system.kill_all();
        self.ahead += Duration::from_secs(hours * 3600);
        self.system.set_clock_ahead(self.ahead);
        self.system.start_roles(&ROLES).await;
    }
}

async fn a_patient_books_cancels_goes_quiet_and_is_recognised_a_month_later(layout: Layout) {
    let system = recipe(layout).model(model).backend(backend).start().await;
    system.meta.add_account(Whatsapp, SECOND_NUMBER);
    let buttons = json!([{"type": "QUICK_REPLY", "text": "Confirm"}, {"type": "QUICK_REPLY", "text": "Cancel"}]);
    let parts =
        json!([{"type": "BODY", "text": "See you tomorrow at {{time}}."}, {"type": "BUTTONS", "buttons": buttons}]);
    system.meta.add_template("reminder", "en", "APPROVED", parts);
    let patient = Person { account: SECOND_NUMBER.into(), ..Person::new(Whatsapp, PHONE) };
    let mut story = Story { system, patient: patient.clone(), ahead: Duration::ZERO, heard: 0 };

    let [slots] = story.says(patient.text("I need a cleaning. I do not like needles.")).await;
    let [_, card] = story.says(slots.tap("Tue 14:00")).await;
    assert_has(&card.text, "Tue 14:00");
    let [booked] = story.says(card.tap("Approve")).await;
    assert_eq!(booked.text, "You are booked.");
    let booking = story.system.backend.calls().pop().unwrap();
    assert_eq!(
        booking.json(),
        json!({"slot": "s2", "starts": "Tue 14:00", "branch": "harbour", "phone": format!("+{PHONE}")})
    );

    // The clinic's backend schedules a reminder for this appointment, and one for their child's.
    for (minute, id, time) in [(0, "A-1", "14:00"), (1, "A-2", "15:30")] {
        let template = json!({"name": "reminder", "named": {"time": time}, "buttons": [format!("keep:{id}"), format!("cancel:{id}")]});
        let at = Timestamp::now() + SignedDuration::from_hours(71) + SignedDuration::from_mins(minute);
        let body = json!({
            "to": {"channel": "whatsapp", "phone": format!("+{PHONE}")}, "from": "harbour", "template": template,
            "at": at, "service": true, "note": format!("This is appointment {id}."),
        });
        assert_eq!(story.system.post("/messages", body).await.0, 200);
    }
    story.hours_pass(72).await;
    let reminders = [story.next().await, story.next().await];
    let own = reminders.iter().find(|sent| sent.body.to_string().contains("14:00")).unwrap();
    let [_, card] = story.says(own.tap("Cancel")).await;
    assert_has(&story.system.model.requests().pop().unwrap().to_string(), "See you tomorrow at 14:00.");
    let [cancelled] = story.says(card.tap("Approve")).await;
    assert_has(&cancelled.text, "another time");
    assert_eq!(story.system.backend.calls().pop().unwrap().path, "/appointments/A-1/cancel");

    let id = story.system.json(&["conversations"]).await[0]["id"].take();
    let flag = story.system.json(&["flags", "add", text(&id), "It should say which appointment"]).await;
    let case = story.system.get(&format!("/flags/{}/case", text(&flag["id"]))).await.to_string();
    ["cancel:A-1", "This is appointment A-2."].iter().for_each(|part| assert_has(&case, part));

    story.hours_pass(2).await;
    assert_eq!(story.next().await.text, "Would you like another time?");
    story.hours_pass(2).await;
    assert_eq!(story.next().await.buttons.len(), 3, "a rating, and no second follow-up");
    story.hours_pass(3).await;
    let [_] = story.says(patient.text("STOP")).await;
    let offer =
        ["send", "--to", &format!("+{PHONE}"), "--from", "centre", "--template", "reminder", "--named", "time=9"];
    assert_has(&story.system.run(&offer).await.refused(), "opted out");

    story.hours_pass(31 * 24).await;
    let [greeting] = story.says(patient.text("Hello again")).await;
    assert_eq!(greeting.text, "Welcome back. We will be gentle.");
    story.hours_pass(3).await;
    story.rest().await;

    let system = &story.system;
    assert!(system.meta.sent().iter().all(|sent| sent.from == SECOND_NUMBER));
    assert_eq!((system.meta.refusals(), system.needing_a_person().await), (vec![], vec![]));
    system.verify().await;
}
