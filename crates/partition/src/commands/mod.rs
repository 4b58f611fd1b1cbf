//! Every way in which a partition can change. Requests such as `Act`, `Claim` and `SendMessage` are commands as they are.

mod callbacks;
mod erasure;
mod inputs;
mod outbound;
mod staff;
mod tasks;
mod upgrade;
mod visitors;
mod waking;

pub use callbacks::{EndSlowCall, FindSlowCall, SlowCall};
pub use erasure::{EraseContact, Expire, Expired};
pub use inputs::Ingest;
pub use tasks::Finish;
pub use upgrade::{AddOptOut, Relist};
pub use visitors::{Caller, EndChat, Look, OfferSignIn, Proof, Say, SignIn, Visible};
pub use waking::Wake;
