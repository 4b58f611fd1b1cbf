//! Recorded events in words, for people to read. Threads, timelines, figures and explanations all take their wording
//! from here, so they cannot disagree. Everything here is pure.

pub mod events;
pub mod moments;
pub mod rules;
pub mod ruling;
pub mod terminal;
pub mod text;
