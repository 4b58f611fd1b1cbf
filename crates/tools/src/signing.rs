//! Signs each request of a call, and keeps the signatures so that they can be masked.

use std::sync::{Arc, Mutex, PoisonError};

use prusik_identity::{SignedCall, Signer};

use crate::Invocation;
use crate::request::{Prepared, set_header};
use crate::values::Refusal;

#[derive(Clone)]
pub(crate) struct Signing {
    signer: Arc<Signer>,
    audience: String,
    conversation: String,
    call_id: String,
    subject: Option<String>,
    now_s: i64,
    made: Arc<Mutex<Vec<String>>>,
}

impl Signing {
    pub fn new(signer: Arc<Signer>, call: &Invocation<'_>) -> Self {
        Self {
            signer,
            audience: call.slug.into(),
            conversation: call.conversation.into(),
            call_id: call.call_id.into(),
            subject: call.subject.map(String::from),
            now_s: call.now_s,
            made: Arc::default(),
        }
    }

    /// For the request that makes the call.
    pub fn sign(&self, request: &mut Prepared) -> Result<(), Refusal> {
        self.sign_as(&self.call_id, request)?;
        set_header(&mut request.headers, "Idempotency-Key", &self.call_id)
    }

    /// For one that only goes with it, such as MCP's handshake. A backend must not take it for a repeat of the call.
    pub fn sign_aside(&self, request: &mut Prepared) -> Result<(), Refusal> {
        self.sign_as(&format!("{}-s{}", self.call_id, self.made().len()), request)
    }

    fn sign_as(&self, call_id: &str, request: &mut Prepared) -> Result<(), Refusal> {
        let signed = SignedCall {
            audience: &self.audience,
            method: request.method.as_str(),
            url: request.url.as_str(),
            body: request.body.as_deref().unwrap_or_default(),
            conversation: &self.conversation,
            call_id,
            subject: self.subject.as_deref(),
        };
        let signature = self.signer.sign(&signed, self.now_s).map_err(Refusal::NotConfigured)?;
        set_header(&mut request.headers, "Prusik-Signature", &signature)?;
        self.made.lock().unwrap_or_else(PoisonError::into_inner).push(signature);
        Ok(())
    }

    pub fn made(&self) -> Vec<String> {
        self.made.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}
