//! The core, driven through its public interface: stories first, then the seeded simulation.

mod approvals;
mod bursts;
mod chat;
mod echoes;
mod fixtures;
mod guardrail;
mod handoff;
mod limits;
mod links;
mod sending;
mod sign_in;
mod simulation;
mod terminal;
mod turns;
mod window;
