use jiff::Timestamp;
use jiff::tz::TimeZone;
use prusik_projections::{Delivery, DeliveryStatus, Item, Paging, Projection, Scope, Search, Thread, entries};

use super::*;
use crate::{Error, Query, Safeguard, parse_time, printable};

fn thread(replay: &Replay) -> Thread {
    let (conversation, entries) = (replay.id().clone(), entries(replay.id(), replay.records()));
    Thread { conversation, channel: replay.start.channel, timezone: replay.timezone(), entries }
}

/// The passage that a search shows.
fn mentions(records: &[Record], text: &str) -> Option<String> {
    let (search, terms) = (Search::new(text, Scope::Inbox)?, Projection::of(records, false)?.summary().terms);
    let seq = search.source(&terms).filter(|_| search.matches(&terms))?;
    search.excerpt(records.iter().flat_map(|record| &record.events).nth(seq as usize - 1)?)
}

fn deliveries(chat: &Chat) -> Vec<Delivery> {
    let items = thread(&chat.replay()).entries.into_iter().map(|entry| entry.item);
    items.filter_map(|item| if let Item::Reply { delivery, .. } = item { Some(delivery) } else { None }).collect()
}

fn status(id: &str, progress: Progress, error: Option<&str>) -> Input {
    Input::Status(Status {
        external_id: id.into(),
        reference: None,
        progress,
        error: error.map(Into::into),
        outcome: None,
    })
}

/// Everything that is shown to a person, as text and as JSON.
fn shown(replay: &Replay, at: Option<u64>) -> [String; 2] {
    let (report, thread) = (replay.report(at).unwrap(), thread(replay));
    let findings = replay.explain(&Query { around: Some(START), text: None });
    let comparison = replay.against(&shop(&[("on_failure: allow", "categories: [violence]")]));
    let explained: String = findings.iter().map(ToString::to_string).collect();
    [format!("{report}{thread}{explained}{comparison}"), json!([report, thread, findings, comparison]).to_string()]
}

#[test]
fn the_timeline_gives_local_times_costs_labels_and_origins() {
    let report = shift().replay().report(None).unwrap();
    let text = report.to_string();
    for expected in [
        "Thursday 2026-12-24 (Europe/Madrid)",
        "   2  14:02:00.100  visitor: ¿Dónde está my order 17?",
        "model called find_order  [1.2 s, 500 tokens in, 20 out]",
        "find_order answered (ok, HTTP 200)  [80 ms]",
        "https://shop.example/terms  (agent.links.terms)",
        "https://post.example/t/17  (tool find_order, event 10)",
        "human (Bo)",
    ] {
        assert!(text.contains(expected), "{expected} is not in\n{text}");
    }
    let labels: Vec<_> = report.timeline.iter().filter_map(|step| Some(step.safeguard.as_ref()?.safeguard)).collect();
    assert_eq!(labels, [Safeguard::ReplyChecks, Safeguard::Approval, Safeguard::Guardrail]);
    assert_eq!(serde_json::from_value::<crate::Report>(json!(report)).unwrap(), report);
}

#[test]
fn the_state_can_be_read_at_every_event_and_at_no_other() {
    let replay = shift().replay();
    let last = replay.report(None).unwrap().events;
    for at in 1..=last {
        let report = replay.report(Some(at)).unwrap();
        assert_eq!((report.state.seq, report.timeline.len() as u64), (at, at));
        assert_eq!(report.state.allowed_urls.len(), if at < 10 { 1 } else { 2 });
    }
    assert_eq!(replay.report(Some(0)), Err(Error::OutOfRange { at: 0, last }));
    assert!(replay.report(Some(last + 1)).unwrap_err().to_string().contains(&format!("events 1 to {last}")));
}

#[test]
fn a_prompt_is_the_one_that_was_sent_under_the_version_of_its_turn() {
    let mut chat = Chat::web();
    assert_eq!(chat.replay().request(None), Err(Error::NeverAsked));
    chat.says("Hello");
    let first = (chat.state.seq, chat.state.prompt(&chat.workspace));
    chat.writes("Hi").workspace = shop(&[("Help with orders.", "Be brief.")]);
    chat.says("Again");
    let second = (chat.state.seq, chat.state.prompt(&chat.workspace));
    let replay = chat.writes("Yes").replay();
    let asked = |at| replay.request(at).map(|request| (request.seq, request.prompt)).unwrap();
    assert_eq!(asked(Some(second.0 - 1)), first);
    assert_eq!(asked(None), second);
    assert_ne!(first.1.system, second.1.system);
    assert_eq!(replay.request(Some(2)), Err(Error::NotAskedYet { at: 2, first: first.0 }));
    assert!(replay.verify().passed());
}

#[test]
fn a_thread_gathers_each_call_draft_and_card_in_one_entry() {
    let thread = thread(&shift().replay());
    let entries = json!(thread.entries);
    let kinds: Vec<&str> = entries.as_array().unwrap().iter().map(|entry| entry["type"].as_str().unwrap()).collect();
    assert_eq!(
        kinds.join(" "),
        "visitor verdict tool draft reply visitor verdict card reply visitor tool reply visitor verdict reply handoff reply note"
    );
    assert_eq!(entries[2]["answer"]["result"]["data"]["link"], TRACKING);
    assert_eq!(entries[3]["violations"][0]["text"], INVENTED);
    assert_eq!(entries[3]["safeguard"]["safeguard"], "reply_checks");
    assert_eq!(entries[7]["decided_by"], json!({"name": "visitor", "via": "code"}));
    assert_eq!(entries[7]["delivery"]["status"], "sent");
    assert!(thread.entries.is_sorted_by(|a, b| a.seq < b.seq));
    assert_eq!(serde_json::from_value::<Thread>(json!(thread)).unwrap(), thread);
    assert!(thread.to_string().contains("card for cancel_order  [sent, approved by visitor (code)]"));
}

#[test]
fn the_highest_status_holds_and_a_failure_keeps_its_reason() {
    let mut chat = Chat::whatsapp();
    chat.says("a").writes("one").sends(sent("o1"));
    chat.give(status("o1", Progress::Read, None)).give(status("o1", Progress::Delivered, None));
    chat.says("b").writes("two").sends(sent("o2"));
    chat.give(status("o2", Progress::Failed, Some("131026"))).give(status("o2", Progress::Sent, None));
    let unknown = || SendOutcome::Unknown { reason: "timed out".into() };
    chat.says("c").writes("three").sends(unknown()).wait(MINUTE).sends(unknown()).wait(MINUTE).give(Input::Wake);
    chat.says("d").writes("four").sends(SendOutcome::Failed { reason: "blocked".into() });
    chat.says("e").writes("five").sends(SendOutcome::Paused { reason: "token".into() });
    use DeliveryStatus::*;
    let found = deliveries(&chat);
    assert_eq!(found.iter().map(|found| found.status).collect::<Vec<_>>(), [Read, Failed, Unknown, Failed, Waiting]);
    assert_eq!(found[1].reason.as_deref(), Some("131026"));
    chat.staff(StaffAction::Takeover);
    assert_eq!(deliveries(&chat)[4].status, Discarded);
    assert!(chat.replay().verify().passed());
}

#[test]
fn a_reply_that_was_overtaken_shows_as_a_draft() {
    let mut chat = Chat::whatsapp();
    chat.says("a").writes("queued").says("b").drafts("unchecked").says("c");
    let items = thread(&chat.replay()).entries.into_iter().map(|entry| entry.item);
    let drafts: Vec<_> = items.filter(|item| matches!(item, Item::Draft { .. })).collect();
    let draft = |text: &str| Item::Draft { text: text.into(), reason: DiscardReason::Overtaken, violations: vec![] };
    assert_eq!(drafts, [draft("queued"), draft("unchecked")]);
}

#[test]
fn edits_reactions_and_media_land_on_their_message() {
    let mut chat = Chat::whatsapp();
    let file = Attachment { kind: AttachmentKind::Image, mime: None, name: None, source: Some("m".into()) };
    let inbound =
        Inbound { external_id: Some("in-1".into()), text: "ths".into(), attachments: vec![file], ..Inbound::default() };
    let media = Some(Media { id: "stored".into(), mime: "image/png".into(), bytes: 9 });
    chat.give(Input::Message(inbound))
        .give(Input::Read { message: 1, readings: vec![Reading { media, content: Content::Image }] });
    chat.writes("Nice").sends(sent("o1")).acts(Activity::Edited { target: "in-1".into(), text: "this".into() });
    chat.acts(Activity::Reacted { target: "o1".into(), emoji: Some("👍".into()) });
    let entries = json!(thread(&chat.replay()).entries);
    assert_eq!([&entries[0]["text"], &entries[0]["earlier"][0]], ["this", "ths"]);
    assert_eq!(entries[0]["attachments"][0]["media"]["id"], "stored");
    assert_eq!(entries[1]["reaction"], "👍");
}

#[test]
fn unsent_text_is_shown_nowhere_even_before_the_unsend() {
    let mut chat = Chat::new(Channel::new("instagram"), true, shop(&[]));
    chat.says("quince at https://quince.example/x").judged(flagged("hate"));
    chat.acts(Activity::Edited { target: "in-1".into(), text: "quince again".into() }).judged(Judgement::Safe);
    assert!(shown(&chat.replay(), None).iter().all(|text| text.contains("quince")));
    let replay = chat.acts(Activity::Unsent { target: "in-1".into() }).replay();
    for text in [None, Some(2)].into_iter().flat_map(|at| shown(&replay, at)) {
        assert!(!text.contains("quince"), "{text}");
    }
    assert_eq!(mentions(replay.records(), "quince"), None);
    assert!(matches!(thread(&replay).entries[0].item, Item::Visitor { unsent: true, .. }));
}

#[test]
fn nobody_s_text_can_send_escapes_or_forge_a_line() {
    let odd = "x\u{1b}[2J\u{9b}0m\u{202e}\ry\nFORGED\u{2028}FORGED";
    let mut chat = Chat::new(Channel::new("web"), true, shop(&[]));
    chat.give(Input::Message(Inbound {
        name: Some(odd.into()),
        text: odd.into(),
        context: Some(odd.into()),
        ..Inbound::default()
    }));
    chat.judged(Judgement::Failed { reason: odd.into() }).calls(odd, json!({"a": odd})).finds(json!({"note": odd}));
    chat.calls("cancel_order", json!({"order": odd})).writes(odd).says(odd).judged(flagged(odd));
    chat.give(Input::TokenRejected { reason: odd.into() }).staff(StaffAction::Note { text: odd.into() });
    let [text, _] = shown(&chat.replay(), None);
    assert!(!text.contains(|c: char| (c.is_control() && c != '\n') || matches!(c, '\u{202e}' | '\u{2028}')));
    assert!(text.lines().all(|line| !line.trim_start().starts_with("FORGED")), "{text}");
    assert_eq!(printable("añ\u{1b}\r\n👩‍👧"), "añ\\u{1b}↵👩‍👧");
}

#[test]
fn search_ignores_case_and_accents_and_gives_an_excerpt() {
    let mut chat = shift();
    chat.says(&format!("{} Ação {}", "é".repeat(300), "z".repeat(300)));
    let search = |needle| mentions(&chat.recording.records, needle);
    assert_eq!(search("DONDE esta").as_deref(), Some("¿Dónde está my order 17?"));
    assert_eq!([search("cancelléd"), search("upset")], [Some("It is cancelled.".into()), Some("Upset".into())]);
    assert_eq!(search("acao"), Some(format!("…{} Ação {}…", "é".repeat(39), "z".repeat(75))));
    assert_eq!([search("find_order"), search("  ")], [None, None]);
}

#[test]
fn times_are_read_in_the_business_s_zone() {
    let zone = TimeZone::get("Europe/Madrid").unwrap();
    let read = |text| parse_time(text, START, &zone).map(|at| Timestamp::from_millisecond(at).unwrap().to_string());
    for (text, time) in [
        ("14:02", "2026-12-24T13:02:00Z"),
        ("14:03", "2026-12-23T13:03:00Z"),
        (" 9:05:30", "2026-12-24T08:05:30Z"),
        ("2026-07-01 14:02", "2026-07-01T12:02:00Z"),
        ("2026-12-24", "2026-12-23T23:00:00Z"),
        ("2026-12-24T14:02:00-03:00", "2026-12-24T17:02:00Z"),
        ("2h", "2026-12-24T11:02:00Z"),
        ("7d ago", "2026-12-17T13:02:00Z"),
    ] {
        assert_eq!(read(text).as_deref(), Ok(time), "{text}");
    }
    for text in ["", "14", "25:00", "2026-02-30", "soon", "19000y"] {
        assert!(read(text).unwrap_err().contains("is not a time"), "{text}");
    }
}

#[test]
fn a_request_keeps_the_wording_that_it_had_and_says_when_it_cannot() {
    use prusik_conversation::prompt::{Answer, Asked, Brief, checksum};
    let mut chat = Chat::web();
    chat.says("Hello");
    assert!(chat.replay().request(None).unwrap().inexact.unwrap().contains("no answer"));
    let brief = Brief { system: "An earlier release's words".into(), tools: Vec::new(), options: json!(null) };
    let (seq, messages) = (chat.state.seq, checksum(&chat.state.prompt(&chat.workspace).messages));
    let asked = Asked { brief: brief.name(), seq, messages, ..Asked::default() };
    let answered = |asked: Asked| {
        let mut recording = chat.recording.clone();
        let answer = Answer { text: "Hi".into(), asked: Some(asked.into()), ..Answer::default() };
        let events = vec![Event::ModelAnswered { number: 3, answer }];
        recording.records.push(Record { seq: seq + 1, events, ..recording.records[0].clone() });
        recording.briefs.insert(brief.name(), brief.clone());
        let export = Replay::new(recording, &Workspaces::default()).unwrap().export();
        Replay::import(&export, &Workspaces::default()).unwrap().request(None).unwrap()
    };
    let request = answered(asked.clone());
    assert_eq!((request.inexact, &request.prompt.system), (None, &brief.system));
    assert!(answered(Asked { messages: !messages, ..asked.clone() }).inexact.unwrap().contains("otherwise"));
    assert!(answered(Asked { brief: "lost".into(), ..asked }).inexact.unwrap().contains("missing"));
}

#[test]
fn a_projection_that_takes_one_record_at_a_time_ends_as_one_that_takes_all() {
    let records = shift().recording.records;
    let stepwise = records[1..].chunks(1).try_fold(Projection::of(&records[..1], true).unwrap(), Projection::extended);
    let (stepwise, at_once) = (stepwise.unwrap(), Projection::of(&records, true).unwrap());
    assert_eq!(stepwise.summary(), at_once.summary());
    for limit in 1..20 {
        let (mut paged, mut before) = (Vec::new(), Some(u64::MAX));
        while before.is_some() {
            let page = stepwise.page(Paging { before, limit: Some(limit) }).unwrap();
            (paged, before) = ([page.entries, paged].concat(), page.earlier);
        }
        assert_eq!(paged, thread(&shift().replay()).entries);
    }
}

#[test]
fn the_index_rules_out_no_conversation_that_has_an_explanation() {
    let replay = shift().replay();
    let summary = Projection::of(replay.records(), false).unwrap().summary();
    let findings = replay.explain(&Query { around: Some(START), text: None });
    let texts: Vec<_> = findings.iter().flat_map(|found| found.text.iter().chain(&found.category)).collect();
    assert!(summary.troubled && texts.len() > 8);
    for text in texts {
        assert!(Search::new(text, Scope::Explain).unwrap().matches(&summary.terms), "{text}");
    }
    assert!(
        !Projection::of(&Chat::web().says("Hi").writes("Hello").recording.records, false).unwrap().summary().troubled
    );
}
