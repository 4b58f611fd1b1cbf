//! The staff API and inbox.
