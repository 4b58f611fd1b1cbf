//! The core, driven through its public interface: stories first, then the seeded simulation.

mod apologies;
mod approvals;
mod arguments;
mod bursts;
mod chat;
mod consent;
mod echoes;
mod fixtures;
mod framing;
mod golden;
mod guardrail;
mod handoff;
mod limits;
mod links;
mod loops;
mod needs;
mod outreach;
mod sending;
mod sign_in;
mod simulation;
mod statuses;
mod terminal;
mod turns;
mod window;
mod writes;
