//! Visitor tokens, call signatures and sealing keys.

mod keys;
mod minting;
mod sealing;
mod signer;
#[cfg(test)]
mod tests;
mod verifier;

pub use keys::Keys;
pub use minting::{KeyPair, new_key_pair, sign_visitor_token};
pub use sealing::{SealingKey, random};
pub use signer::{SignedCall, Signer};
pub use verifier::{TOKEN_BYTES_MAX, Verified, Verifier};
