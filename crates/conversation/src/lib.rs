//! The pure core: inputs, events, state and decisions.
