//! Checks, paces and sends replies.
