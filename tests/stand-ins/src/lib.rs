//! Stand-ins for Meta, the model and a business's backend.
