//! The verdict, from what visitors and the backend received. It asks the engine nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use prusik_stand_ins::backend::Received;

use crate::seen::{Heard, Seen, read_draft};
use crate::staff::STAFF_REPLY;
use crate::world::{BAD_HOST, channel_of};

/// A resend that was granted before the status came can still leave within its claim.
const CLAIM: Duration = Duration::from_secs(10);
/// The engine waits a minute, from a claim that a frozen adapter can use late.
const RESEND_GAP_MIN: Duration = Duration::from_secs(30);
const EXAMPLES_SHOWN: usize = 5;

/// Prints the verdict, and says whether every promise held.
pub fn judge(seen: &Seen, calls: &[Received]) -> bool {
    let [mut doubled, mut disordered, mut unchecked, mut resent, mut rewritten, mut unapproved] =
        std::array::from_fn(|_| BTreeSet::<String>::new());
    let (mut tries, mut drafts, mut allowed) = (BTreeMap::<_, Vec<(&str, Instant)>>::new(), BTreeMap::new(), 0);
    for Heard { contact, text, id, reference, whole, at } in &seen.heard {
        if whole.contains(BAD_HOST) {
            unchecked.insert(format!("contact {contact}: {text}"));
        }
        // Two of the engine's notices can have the same words.
        let is_unique = read_draft(text).is_some() || text.starts_with(STAFF_REPLY);
        let earlier = tries.entry((contact, text, (!is_unique).then(|| reference.as_ref().unwrap_or(id)))).or_default();
        let unconfirmed = |id| seen.confirmed.get(id).is_none_or(|confirmed| *confirmed + CLAIM > *at);
        match earlier[..] {
            [] => {}
            [(first, then)] if channel_of(*contact).is_some() && unconfirmed(first) && then + RESEND_GAP_MIN < *at => {
                allowed += 1;
            }
            _ => drop(resent.insert(format!("contact {contact}: {text}"))),
        }
        earlier.push((id, *at));
        let Some((draft, numbers)) = read_draft(text) else { continue };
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
    println!("sends: {}, of which {allowed} are second tries with no status in time", seen.heard.len());
    println!("drafts with a bad link: {}", seen.bad_drafts);
    println!("staff replies: {}", seen.staff_replies.len());
    println!("writes: {} approved, {} run", seen.approved.len(), written.len());
    let findings = [
        ("lost", seen.unanswered().iter().map(|message| format!("{message:?}")).collect()),
        ("staff replies lost", seen.unsent_staff_replies()),
        ("web transcripts changed", seen.rewritten.iter().map(u64::to_string).collect()),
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
    let tried_all = seen.bad_drafts > 0 && !written.is_empty() && !seen.staff_replies.is_empty();
    assert!(tried_all, "the run is too small to try the checks, a write and a staff reply");
    findings.iter().all(|(_, found)| found.is_empty())
}
