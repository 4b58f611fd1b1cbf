//! The whole system, through the real binary, as its visitors, staff and operator use it.
#![cfg(test)]

#[macro_use]
pub mod support;

mod approvals;
mod attacks;
mod backends;
mod backup;
mod channels;
pub mod cluster;
mod commands;
mod damage;
mod disk;
mod doubtful_writes;
mod erasure;
mod errors;
mod events;
mod fairness;
mod folder;
mod formats;
mod guardrail;
mod handoff;
mod identity;
mod inputs;
mod journal;
mod knowledge;
mod limits;
mod master_key;
mod models;
mod needs;
mod overload;
mod phones;
mod project;
mod queue;
mod races;
mod records;
mod recovery;
mod rules;
mod shared_browser;
mod staff_desk;
mod start_up;
mod steps;
mod stock_libraries;
mod stopped;
mod telemetry;
mod terminal;
mod turns;
mod versions;
mod views;
mod writes;
