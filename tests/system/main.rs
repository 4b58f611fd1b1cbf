//! The whole system, through the real binary, as its visitors, staff and operator use it.
#![cfg(test)]

#[macro_use]
pub mod support;

mod turns;
