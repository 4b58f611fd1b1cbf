//! Visitors who read from the log: signing in, writing and looking.
//!
//! A browser outlasts its user, so its key alone never reaches a signed-in conversation. The subject is checked in the
//! same command as the work, so no sign-in or sign-out can come between the two.

use prusik_conversation::transcript::Presence;
use prusik_conversation::{
    Address, CloseReason, Conversation, ConversationId, Env, Envelope, Identity, Inbound, Input, Outcome,
};
use prusik_messages::{Denied, Fault, StartOver, Visitor};

use super::inputs::take;
use crate::deciding::decide;
use crate::routing::{Routed, route};
use crate::step::{Command, Step};
use crate::storage::Write;

/// A token that has been verified, and what it said.
#[derive(Clone)]
pub struct Proof {
    pub identity: Identity,
    pub token: String,
}

#[derive(Clone)]
pub struct Caller {
    pub visitor: Visitor,
    pub proof: Option<Proof>,
}

/// With no token it signs out. With one that was rejected, it records the reason.
#[derive(Clone)]
pub struct SignIn {
    pub visitor: Visitor,
    pub token: Option<Result<Proof, String>>,
}

/// The business's site hands back a token for the link that a messenger's visitor opened.
#[derive(Clone)]
pub struct OfferSignIn {
    pub link: String,
    pub proof: Proof,
}

#[derive(Clone)]
pub struct Say {
    pub caller: Caller,
    pub message: Inbound,
    pub file: Option<Vec<u8>>,
}

#[derive(Clone)]
pub struct EndChat(pub Caller);

/// Gives what the caller may see of their latest conversation.
#[derive(Clone)]
pub struct Look(pub Caller);

pub struct Visible {
    pub conversation: ConversationId,
    /// How many items it has for them.
    pub shown: u32,
    pub presence: Presence,
    /// Whose output folder they may download from.
    pub downloader: Option<(Env, String)>,
    pub contact: String,
    /// The subject that they have proved.
    pub subject: Option<String>,
}

impl Caller {
    fn may_write(&self, state: Option<&Conversation>) -> Result<(), Denied> {
        match (self.proof.as_ref().map(|proof| proof.identity.subject.as_str()), state.and_then(Conversation::bound_to))
        {
            (proven, bound) if proven == bound => Ok(()),
            (None, _) => Err(Denied::TokenRequired),
            (Some(_), _) => Err(Denied::OtherSubject),
        }
    }

    /// Where there is nothing to see, as after a sign-out, anyone is told so.
    fn may_read(&self, state: Option<&Conversation>) -> Result<(), Denied> {
        let blank = state.is_none_or(|state| state.is_left_behind() && state.bound_to().is_none());
        if blank { Ok(()) } else { self.may_write(state) }
    }
}

impl Command for SignIn {
    type Reply = Outcome;

    fn run(self, step: &mut Step<'_>) -> Result<Outcome, Fault> {
        let input = match &self.token {
            None => Input::SignedOut,
            Some(Ok(proof)) => Input::SignedIn(proof.identity.clone()),
            Some(Err(reason)) => Input::TokenRejected { reason: reason.clone() },
        };
        let Some(Routed { conversation, outcome }) = tell(step, &self.visitor, input)? else {
            return Ok(Outcome::Stale);
        };
        if let (Outcome::Accepted, Some(Ok(proof))) = (&outcome, &self.token) {
            keep_token(step, &conversation, proof)?;
        }
        Ok(outcome)
    }
}

impl Command for OfferSignIn {
    /// Nothing, if the link is unknown.
    type Reply = Option<Outcome>;

    fn run(self, step: &mut Step<'_>) -> Result<Option<Outcome>, Fault> {
        let Some(id) = ConversationId::owning(&self.link) else { return Ok(None) };
        let outcome =
            decide(step, &id, Input::SignInOffered { link: self.link, identity: self.proof.identity.clone() })?;
        if let Some(Outcome::SignInCode { .. }) = outcome {
            keep_token(step, &id, &self.proof)?;
        }
        Ok(outcome)
    }
}

impl Command for StartOver {
    type Reply = ();

    fn run(self, step: &mut Step<'_>) -> Result<(), Fault> {
        tell(step, &self.0, Input::Close { reason: CloseReason::New }).map(drop)
    }
}

impl Command for EndChat {
    type Reply = Result<(), Denied>;

    fn run(self, step: &mut Step<'_>) -> Result<Self::Reply, Fault> {
        match self.0.may_read(latest(step, &self.0.visitor)?) {
            Ok(()) => StartOver(self.0.visitor).run(step).map(Ok),
            denied => Ok(denied),
        }
    }
}

impl Command for Look {
    type Reply = Result<Option<Visible>, Denied>;

    fn run(self, step: &mut Step<'_>) -> Result<Self::Reply, Fault> {
        let state = latest(step, &self.0.visitor)?;
        let visible = state.filter(|state| !state.is_left_behind()).map(|state| {
            // The caller has just proved the subject, so it does not matter if the token that is kept has run out.
            let presence = state.presence();
            let downloader = state.bound_to().filter(|_| presence.signed_in).map(|subject| (state.env, subject.into()));
            let (contact, subject) = (state.contact.clone(), state.bound_to().map(String::from));
            Visible { conversation: state.id.clone(), shown: state.shown, presence, downloader, contact, subject }
        });
        Ok(self.0.may_read(state).map(|()| visible))
    }
}

impl Command for Say {
    type Reply = Result<(), Denied>;

    fn run(self, step: &mut Step<'_>) -> Result<Self::Reply, Fault> {
        let Self { caller, mut message, file } = self;
        step.refuse_if_full()?;
        if let Err(denied) = admit(step, &caller)? {
            return Ok(Err(denied));
        }
        let (Visitor { channel, alias }, media) = (caller.visitor, format!("u{:016x}", step.host.random() as u64));
        for attachment in message.attachments.iter_mut().filter(|_| file.is_some()) {
            attachment.source = Some(media.clone());
        }
        message.address = Address { user_id: Some(alias.clone()), phone: None };
        // With the alias in it, one visitor's ids cannot suppress another's messages.
        let dedup_key = message.external_id.as_ref().map(|id| format!("{alias}:{id}"));
        let routed = take(
            step,
            Envelope { channel, account: None, aliases: vec![alias], dedup_key, input: Input::Message(message) },
        )?;
        if let (Some(Routed { conversation, .. }), Some(bytes)) = (&routed, &file) {
            step.write(Write::File { conversation, id: &media, bytes })?;
        }
        Ok(Ok(()))
    }
}

/// A token that outlasts the one that is kept takes its place.
fn admit(step: &mut Step<'_>, caller: &Caller) -> Result<Result<(), Denied>, Fault> {
    let renews = match latest(step, &caller.visitor) {
        // Nothing of it is shown or carried on: the message opens another.
        Err(Fault::Damaged(_)) => true,
        Err(fault) => return Err(fault),
        Ok(state) => {
            if let Err(denied) = caller.may_write(state) {
                return Ok(Err(denied));
            }
            let outlasts = |(state, new): (&Conversation, &Proof)| state.subject(new.identity.expires_at - 1).is_none();
            state.zip(caller.proof.as_ref()).is_some_and(outlasts)
        }
    };
    if let Some(proof) = caller.proof.clone().filter(|_| renews) {
        SignIn { visitor: caller.visitor.clone(), token: Some(Ok(proof)) }.run(step)?;
    }
    Ok(Ok(()))
}

fn latest<'s>(step: &'s mut Step<'_>, visitor: &Visitor) -> Result<Option<&'s Conversation>, Fault> {
    let Some(contact) = step.storage.contact_of(visitor.channel, &visitor.alias)? else { return Ok(None) };
    let Some(contact) = step.storage.contact(&contact)? else { return Ok(None) };
    step.load(&contact.latest)
}

fn tell(step: &mut Step<'_>, Visitor { channel, alias }: &Visitor, input: Input) -> Result<Option<Routed>, Fault> {
    let envelope = Envelope { channel: *channel, account: None, aliases: vec![alias.clone()], dedup_key: None, input };
    route(step, envelope, Address { user_id: Some(alias.clone()), phone: None })
}

fn keep_token(step: &mut Step<'_>, id: &ConversationId, Proof { identity, token }: &Proof) -> Result<(), Fault> {
    let Some(contact) = step.load(id)?.map(|state| state.contact.clone()) else { return Ok(()) };
    if step.storage.token(&contact, &identity.subject).ok().flatten().as_ref() == Some(token) {
        return Ok(());
    }
    step.write(Write::Token { contact: &contact, subject: &identity.subject, token })
}
