//! Calls to a business's HTTP tools.
