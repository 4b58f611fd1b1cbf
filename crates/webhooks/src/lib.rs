//! Event webhooks, signed as Standard Webhooks.
//!
//! A commit only notes which event is owed. Sending happens here, from the log, so a dead receiver holds nothing up.

mod queue;
mod receiver;
mod sender;

pub use queue::deliver;
pub use receiver::Receiver;
