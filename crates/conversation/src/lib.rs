//! The pure core: inputs, events, state and decisions.
//!
//! An [`Input`] and a conversation's state give [`Event`]s; the state is the fold of those events; and what to do
//! next is read from the state. Time and randomness come in as values, so a [`Record`] can be decided again.

mod approval;
mod channel;
mod choices;
mod consent;
mod decide;
mod details;
mod endpoint;
mod event;
pub mod facts;
mod ids;
mod inbound;
mod input;
mod memory;
mod outgoing;
pub mod prompt;
mod record;
mod seed;
mod standing;
mod state;
mod template;
mod tool;
pub mod transcript;

pub use approval::*;
pub use channel::*;
pub use choices::*;
pub use consent::*;
pub use decide::Decided;
pub use endpoint::*;
pub use event::*;
pub use ids::*;
pub use inbound::*;
pub use input::*;
pub use memory::Fact;
pub use outgoing::*;
pub use prusik_checks::{Length, Markup, Surface};
pub use record::*;
pub use seed::Seed;
pub use standing::*;
pub use state::*;
pub use template::*;
pub use tool::*;

/// Unix time, or a duration, in milliseconds.
pub type Millis = i64;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
