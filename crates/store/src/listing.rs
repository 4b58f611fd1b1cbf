//! The lists of conversations, by time of last activity. Each conversation is on its channel's list, with its marks.
//! Retention, erasure and the rebuilding of views start from here.
//!
//! Format 1 also had a list for each mark. Nothing is added to those, and an entry goes when its conversation changes.

use itertools::Itertools;
use prusik_conversation::{Channel, Consent, Conversation, ConversationId, Env, Handoff, Marks, Millis, partition_of};
use serde::de::IgnoredAny;

use crate::places::conversation_in;
use crate::transaction::decode;
use crate::{Error, Listed, Store, Transaction};

const CHANNELS: [Facet; 5] = [Facet::Whatsapp, Facet::Instagram, Facet::Web, Facet::Terminal, Facet::OtherChannels];
const MARKS: [Facet; 7] = [
    Facet::Preview,
    Facet::Handoff,
    Facet::Unanswered,
    Facet::Approvals,
    Facet::Blocked,
    Facet::Error,
    Facet::NeedsPerson,
];
/// `l`, the facet and the time.
const PLACE_PREFIX_BYTES: usize = 10;
/// How many marks an entry of format 1 has.
const FORMAT_1_MARKS: usize = 9;

/// One list. The letters are part of the format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
enum Facet {
    Whatsapp = b'w',
    Instagram = b'i',
    Web = b'b',
    Terminal = b't',
    /// Shared by every channel that format 1 had no letter for.
    OtherChannels = b'o',
    Preview = b'P',
    /// Open, and awaiting or with a person.
    Handoff = b'H',
    Unanswered = b'U',
    Approvals = b'A',
    Blocked = b'B',
    Error = b'E',
    NeedsPerson = b'N',
}

impl From<Channel> for Facet {
    fn from(channel: Channel) -> Self {
        match channel.name() {
            "whatsapp" => Self::Whatsapp,
            "instagram" => Self::Instagram,
            "web" => Self::Web,
            "terminal" => Self::Terminal,
            _ => Self::OtherChannels,
        }
    }
}

impl Facet {
    fn of(marks: Marks) -> impl Iterator<Item = Self> {
        CHANNELS.into_iter().chain(MARKS).filter(move |facet| match facet {
            Self::Whatsapp | Self::Instagram | Self::Web | Self::Terminal | Self::OtherChannels => {
                *facet == marks.channel.into()
            }
            Self::Preview => marks.env == Env::Preview,
            Self::Handoff => marks.handoff != Handoff::Agent && !marks.closed,
            Self::Unanswered => marks.unanswered,
            Self::Approvals => marks.approvals,
            Self::Blocked => marks.blocked,
            Self::Error => marks.error,
            Self::NeedsPerson => marks.needs_person,
        })
    }

    fn place(self, active_at: Millis, conversation: &str) -> Vec<u8> {
        [&[b'l', self as u8][..], &active_at.max(0).to_be_bytes(), conversation.as_bytes()].concat()
    }
}

fn place_in(facet: Facet, listed: &Listed) -> Vec<u8> {
    facet.place(listed.marks.active_at, listed.conversation.as_str())
}

fn place_under_contact(listed: &Listed) -> Vec<u8> {
    [&contact_prefix(&listed.contact), listed.conversation.as_str().as_bytes()].concat()
}

pub(crate) fn contact_prefix(contact: &str) -> Vec<u8> {
    [b"o", contact.as_bytes(), b"/"].concat()
}

impl Transaction<'_> {
    /// `before` is how it was listed, unless it is new.
    pub fn relist(&mut self, listed: &Listed, before: Option<Marks>) -> Result<(), Error> {
        match before {
            Some(before) => Facet::of(before)
                .for_each(|facet| self.delete(facet.place(before.active_at, listed.conversation.as_str()))),
            None => self.put(place_under_contact(listed), Vec::new()),
        }
        // Without field names, since it is written again with every message.
        let value = rmp_serde::to_vec(&(&listed.contact, listed.marks)).map_err(std::io::Error::other)?;
        self.put(place_in(listed.marks.channel.into(), listed), value);
        Ok(())
    }

    /// From every list, since its marks can have changed while its time has not.
    pub(crate) fn unlist(&mut self, listed: &Listed) {
        MARKS.into_iter().chain([listed.marks.channel.into()]).for_each(|facet| self.delete(place_in(facet, listed)));
        self.delete(place_under_contact(listed));
    }

    /// Whether the conversation has been neither active nor erased since it was listed so.
    pub fn is_still(&self, listed: &Listed) -> Result<bool, Error> {
        Ok(self.get(&place_in(listed.marks.channel.into(), listed))?.is_some())
    }
}

impl Store {
    /// Conversations last active at `since` or later, the most recent first, starting below `before`.
    pub fn listing(
        &self,
        since: Millis,
        before: Option<(Millis, &str)>,
    ) -> impl Iterator<Item = Result<Listed, Error>> + use<> {
        let lists = CHANNELS.map(|channel| self.listing_of(channel, since, before));
        lists.into_iter().kmerge_by(|one, other| match (one, other) {
            (Ok(one), Ok(other)) => one.rank() > other.rank(),
            (one, _) => one.is_err(),
        })
    }

    /// As [`Self::listing`], for one list.
    fn listing_of(
        &self,
        facet: Facet,
        since: Millis,
        before: Option<(Millis, &str)>,
    ) -> impl Iterator<Item = Result<Listed, Error>> + use<> {
        let (start, (at, conversation)) = (facet.place(since, ""), before.unwrap_or((Millis::MAX, "")));
        let end = facet.place(at, conversation).max(start.clone());
        self.db.range(start..end).rev().map(|entry| {
            let (place, value) = entry?;
            let (contact, marks) = decode(&value)?;
            Ok(Listed { conversation: conversation_in(&place[PLACE_PREFIX_BYTES..])?, contact, marks })
        })
    }

    /// Those that format 1 listed, and that may belong on the list of conversations which need a person.
    pub fn listed_by_format_1(&self) -> Result<Vec<Listed>, Error> {
        let mut found = Vec::new();
        for facet in [Facet::Unanswered, Facet::Handoff, Facet::Error] {
            for entry in self.db.scan_prefix([b'l', facet as u8]) {
                let (place, value) = entry?;
                if decode::<(IgnoredAny, Vec<IgnoredAny>)>(&value)?.1.len() == FORMAT_1_MARKS {
                    let (contact, marks) = decode(&value)?;
                    found.push(Listed { conversation: conversation_in(&place[PLACE_PREFIX_BYTES..])?, contact, marks });
                }
            }
        }
        Ok(found.into_iter().unique_by(|listed| listed.conversation.clone()).collect())
    }

    /// The contacts whose records say that they have opted out, of those whose partition is `wanted`. It reads them all.
    pub fn opt_outs_on_record(&self, wanted: impl Fn(u8) -> bool) -> Result<Vec<(String, Consent)>, Error> {
        let mut found = Vec::new();
        for place in self.db.scan_prefix(b"c").keys() {
            let contact = String::from_utf8_lossy(&place?[1..]).into_owned();
            if wanted(partition_of(&contact)) {
                let consent = self.consent_on_record(&contact)?;
                found.extend(consent.opt_out().map(|_| (contact, consent)));
            }
        }
        Ok(found)
    }

    pub(crate) fn consent_on_record(&self, contact: &str) -> Result<Consent, Error> {
        let conversations = self.conversations_of(contact, usize::MAX)?;
        // One that is damaged is reported where it is used.
        let read = conversations.iter().filter_map(|id| self.read_as_stored(id).ok().flatten());
        Ok(prusik_upgrade::consent(read.flat_map(|(_, records)| records)))
    }

    /// Up to `count` of a contact's conversations, the latest first. Only the first record of each is read.
    pub fn conversations_of(&self, contact: &str, count: usize) -> Result<Vec<ConversationId>, Error> {
        let (prefix, mut opened) = (contact_prefix(contact), Vec::new());
        for place in self.db.scan_prefix(&prefix).keys() {
            let id = conversation_in(&place?[prefix.len()..])?;
            opened.extend(self.record_at(&id, 1).ok().flatten().map(|first| (first.at, id)));
        }
        Ok(opened.into_iter().sorted().rev().take(count).map(|(_, id)| id).collect())
    }

    /// Only a conversation that cannot be read has to be looked for in the lists.
    pub fn listed(&self, conversation: ConversationId) -> Result<Option<Listed>, Error> {
        match self.read(&conversation) {
            Ok(read) => Ok(read.and_then(|(_, records)| Conversation::fold(&records)).map(|state| Listed {
                conversation,
                marks: state.marks(),
                contact: state.contact,
            })),
            Err(Error::Damaged(_) | Error::NewerRecord(_)) => {
                self.listing(0, None).filter_ok(|listed| listed.conversation == conversation).next().transpose()
            }
            Err(error) => Err(error),
        }
    }
}
