//! The whole system, through the real binary, as its visitors, staff and operator use it.
#![cfg(test)]

#[macro_use]
pub mod support;

mod approvals;
mod attacks;
mod channels;
mod commands;
mod events;
mod guardrail;
mod handoff;
mod identity;
mod inputs;
mod models;
mod races;
mod recovery;
mod start_up;
mod steps;
mod stock_libraries;
mod turns;
mod versions;
