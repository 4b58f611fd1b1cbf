//! The conversation as people read it: what later events say of a message is gathered on that message.

mod build;
mod delivery;
mod display;
mod entry;
mod page;

pub(crate) use build::Builder;
pub use delivery::{Delivery, DeliveryStatus};
pub use entry::{Entry, File, Gist, Item, Thread, ThreadPage};
pub use page::{Paging, entries};
