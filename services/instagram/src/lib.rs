//! The Instagram adapter.
