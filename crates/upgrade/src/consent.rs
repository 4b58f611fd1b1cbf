//! The first release recorded a STOP like any message, and WhatsApp's marketing setting as an activity.

use prusik_conversation::{Activity, Consent, ConsentChange, Event, Record};

use crate::is_of_first_release;

/// What a contact's records say of their consent, in whichever order their conversations come.
pub fn consent(records: impl IntoIterator<Item = Record>) -> Consent {
    let mut changes = Vec::new();
    for record in records {
        let first = is_of_first_release(&record);
        changes.extend(record.events.iter().filter_map(|event| Some((record.at, change(event, first)?))));
    }
    changes.sort_by_key(|(at, _)| *at);
    changes.into_iter().fold(Consent::default(), |consent, (at, change)| consent.after(change, at))
}

fn change(event: &Event, of_first_release: bool) -> Option<ConsentChange> {
    match event {
        Event::ConsentChanged { change, .. } => Some(*change),
        Event::VisitorSaid { inbound, .. } if of_first_release => ConsentChange::read(&inbound.text),
        Event::VisitorActed { activity: Activity::Other { what } } if of_first_release => match what.as_str() {
            "opted out of marketing messages" => Some(ConsentChange::StopMarketing),
            "opted in to marketing messages again" => Some(ConsentChange::ResumeMarketing),
            _ => None,
        },
        _ => None,
    }
}
