//! The requests that services make of each other, and the one broadcast.

mod data;
mod operating;
mod sending;
mod staff;
mod terminal;
mod versions;
mod visitor;

pub use data::*;
pub use operating::*;
pub use sending::*;
pub use staff::*;
pub use terminal::*;
pub use versions::*;
pub use visitor::*;

/// Declares who may ask a request, who answers it, and with what.
macro_rules! request {
    ($type:ty => $reply:ty, $name:literal, [$($from:ident),+] -> |$this:pat_param| $to:expr $(, $seconds:literal s)? $(; in $partition:expr)?) => {
        impl crate::Request for $type {
            type Reply = $reply;
            const NAME: &'static str = $name;
            const FROM: &'static [crate::Role] = &[$(crate::Role::$from),+];
            $(const TIMEOUT: std::time::Duration = std::time::Duration::from_secs($seconds);)?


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
