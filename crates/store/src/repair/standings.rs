//! Building contacts' opt-outs and held writes again from their conversations, in case the stored ones were lost.

use std::collections::BTreeMap;

use prusik_conversation::{Conversation, Millis, Standing};

use crate::{Error, Store, Table};

/// By contact, when their latest conversation so far was opened, and their standing.
#[derive(Default)]
pub(super) struct Standings(BTreeMap<String, (Millis, Standing)>);

impl Standings {
    pub fn note(&mut self, opened_at: Millis, state: &Conversation) {
        let (latest, standing) = self.0.entry(state.contact.clone()).or_default();
        *standing = state.standing_after(standing, &[]);
        if opened_at >= *latest {
            (*latest, standing.consent) = (opened_at, state.consent());
        }
    }

    /// An opt-out that either knows of holds.
    pub fn restore(self, store: &Store) -> Result<(), Error> {
        let mut transaction = store.begin();
        for (contact, (_, mut standing)) in self.0 {
            let stored = transaction.value::<Standing>(Table::Standings, &contact).ok().flatten().unwrap_or_default();
            standing.consent = standing.consent.and(stored.consent);
            (standing.settled, standing.lost) = (stored.settled.clone(), stored.lost);
            if standing != stored {
                transaction.insert(Table::Standings, &contact, &standing)?;
            }
        }
        transaction.commit()
    }
}
