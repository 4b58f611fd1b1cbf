//! Visitor tokens, call signatures and sealing keys.
