//! Stand-ins for Meta, the model and a business's backend.
pub mod backend;
pub mod embeddings;
pub mod gate;
pub mod meta;
pub mod model;
