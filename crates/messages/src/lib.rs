//! The requests that services make of each other, and the one broadcast. The bus carries them.

mod accounts;
mod backends;
mod data;
mod fault;
mod knowledge;
mod memory;
mod operating;
mod parts;
mod role;
mod sending;
mod staff;
mod terminal;
mod versions;
mod visitor;

use std::time::Duration;

pub use accounts::*;
pub use backends::*;
pub use data::*;
pub use fault::Fault;
pub use knowledge::*;
pub use memory::*;
pub use operating::*;
pub use parts::*;
use prusik_conversation::SHARED_PARTITION;
pub use role::*;
pub use sending::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use staff::*;
pub use terminal::*;
pub use versions::*;
pub use visitor::*;

/// As a request's partition: any orchestrator can answer it.
pub const ANY_PARTITION: u8 = u8::MAX;

/// A question that one role answers.
pub trait Request: Clone + Serialize + DeserializeOwned + Send + Sync + 'static {
    type Reply: Serialize + DeserializeOwned + Send + 'static;
    const NAME: &'static str;
    /// The roles that may ask it. Any other is refused before the handler runs.
    const FROM: &'static [Role];
    const TIMEOUT: Duration = Duration::from_secs(10);
    /// It changes nothing, so it may be asked again while its answer is awaited.
    const REPEATABLE: bool = false;

    fn to(&self) -> Role;

    fn admits(from: Role) -> bool {
        Self::FROM.contains(&from)
    }

    /// Over NATS, the orchestrator that owns this partition is asked first. It may point to another with
    /// [`Fault::Elsewhere`].
    fn partition(&self) -> u8 {
        SHARED_PARTITION
    }
}

/// Declares who may ask a request, who answers it, and with what.
macro_rules! request {
    ($type:ty => $reply:ty, $name:literal, [$($from:ident),+] -> |$this:pat_param| $to:expr $(, $seconds:literal s)? $(; in $partition:expr)? $(; repeatable: $repeatable:literal)?) => {
        impl crate::Request for $type {
            type Reply = $reply;
            const NAME: &'static str = $name;
            const FROM: &'static [crate::Role] = &[$(crate::Role::$from),+];
            $(const TIMEOUT: std::time::Duration = std::time::Duration::from_secs($seconds);)?
            $(const REPEATABLE: bool = $repeatable;)?

            fn to(&self) -> crate::Role {
                let $this = self;
                $to
            }

            $(fn partition(&self) -> u8 {
                let of: fn(&Self) -> u8 = $partition;
                of(self)
            })?
        }
    };
}
use request;
