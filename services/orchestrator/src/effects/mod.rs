//! Everything impure that a conversation needs. An effect ends by giving its result as an input, and is stopped when
//! the state no longer calls for it.

mod attachments;
mod briefs;
mod delivery;
mod failing;
mod files;
mod images;
mod model;
mod queues;
mod starting;
mod tool;

pub(crate) use delivery::show_typing;
pub(crate) use queues::note_network;
pub(crate) use starting::start;
