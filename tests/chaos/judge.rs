//! The verdict, from what Meta and the backend received. It asks the engine nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use prusik_stand_ins::backend::Received;

use crate::world::{BAD_HOST, Message, Seen, contact_of};

/// A resend that was granted before the status came can still leave within its claim.
const CLAIM: Duration = Duration::from_secs(10);
/// The engine waits a minute, from a claim that a frozen adapter can use late.
const RESEND_GAP_MIN: Duration = Duration::from_secs(30);
const EXAMPLES_SHOWN: usize = 5;

/// The draft's number, and the messages that it saw.
fn read(text: &str) -> Option<(u64, Vec<u64>)> {
    let (draft, rest) = text.strip_prefix("Draft ")?.split_once(" saw ")?;
    let numbers = rest.split_once(" in all")?.0.split(' ').map(|number| number.parse().ok());
    Some((draft.parse().ok()?, numbers.collect::<Option<_>>()?))
}

/// Acknowledged, and missing from its contact's latest reply.
pub fn unanswered(seen: &Seen) -> Vec<Message> {
    let latest =
        BTreeMap::from_iter(seen.sent.iter().filter_map(|(sent, _)| Some((contact_of(sent), read(&sent.text)?.1))));
    let answered = |(contact, number): &Message| latest.get(contact).is_some_and(|numbers| numbers.contains(number));
    seen.acknowledged.iter().copied().filter(|message| !answered(message)).collect()
}

/// Prints the verdict, and says whether every promise held.
pub fn judge(seen: &Seen, calls: &[Received]) -> bool {
    let [mut doubled, mut disordered, mut unchecked, mut resent, mut rewritten, mut unapproved] =
        std::array::from_fn(|_| BTreeSet::<String>::new());
    let (mut tries, mut drafts, mut allowed) = (BTreeMap::<_, Vec<(&str, Instant)>>::new(), BTreeMap::new(), 0);
    for (sent, at) in &seen.sent {
        let contact = contact_of(sent);
        if sent.body.to_string().contains(BAD_HOST) {
            unchecked.insert(format!("contact {contact}: {}", sent.text));
        }
        // The reference tells apart two of the engine's notices that have the same words.
        let reference = read(&sent.text).is_none().then(|| sent.body["biz_opaque_callback_data"].as_str());
        let earlier = tries.entry((contact, &sent.text, reference)).or_default();
        let unconfirmed = |id| seen.confirmed.get(id).is_none_or(|confirmed| *confirmed + CLAIM > *at);
        match earlier[..] {
            [] => {}
            [(first, then)] if unconfirmed(first) && then + RESEND_GAP_MIN < *at => allowed += 1,
            _ => drop(resent.insert(format!("contact {contact}: {}", sent.text))),
        }
        earlier.push((&sent.id, *at));
        let Some((draft, numbers)) = read(&sent.text) else { continue };
        if BTreeSet::from_iter(&numbers).len() < numbers.len() {
            doubled.insert(format!("contact {contact}"));
        }
        if !numbers.is_sorted() || drafts.insert(contact, draft) > Some(draft) {
            disordered.insert(format!("contact {contact}"));
        }
    }
    let mut written = BTreeSet::new();
    for body in calls.iter().map(Received::json) {
        let contact = body["order"].as_str().and_then(|order| order.strip_prefix("order-")?.parse::<u64>().ok());
        if contact.is_none_or(|contact| !seen.approved.contains(&contact)) {
            unapproved.insert(body.to_string());
        } else if !written.insert(contact) {
            rewritten.insert(body.to_string());
        }
    }
    println!("messages: {} posted, {} acknowledged", seen.posted.len(), seen.acknowledged.len());
    println!("sends: {}, of which {allowed} are second tries with no status in time", seen.sent.len());
    println!("drafts with a bad link: {}", seen.bad_drafts);
    println!("writes: {} approved, {} run", seen.approved.len(), written.len());
    let findings = [
        ("lost", unanswered(seen).iter().map(|message| format!("{message:?}")).collect()),
        ("messages doubled", doubled),
        ("out of order", disordered),
        ("unchecked replies", unchecked),
        ("sent again without cause", resent),
        ("writes doubled", rewritten),
        ("writes not approved", unapproved),
    ];
    for (name, found) in &findings {
        println!("{name}: {} {}", found.len(), Vec::from_iter(found.iter().take(EXAMPLES_SHOWN).cloned()).join("; "));
    }
    assert!(seen.bad_drafts > 0 && !written.is_empty(), "the run is too small to try the checks and a write");
    findings.iter().all(|(_, found)| found.is_empty())
}
