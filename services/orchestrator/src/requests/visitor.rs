//! What the web and the terminal ask for a visitor: signing in, and their own transcript.

use std::sync::Arc;

use prusik_bus::{Error, now};
use prusik_conversation::transcript::{Item, Presence, Transcript};
use prusik_conversation::{
    Address, CloseReason, Conversation, ConversationId, Env, Envelope, Identity, Input, Outcome,
};
use prusik_messages::{Identify, OfferSignIn, ReadTranscript, Request, Role, StartOver, Visitor};
use prusik_store::Table;

use super::answer;
use crate::committer::Committer;
use crate::engine::Engine;
use crate::routing::Routed;
use crate::secrets::token_name;

/// Serves a request only to the role that speaks for its visitor's channel.
async fn answer_own<R: Request, F>(
    engine: &Arc<Engine>,
    visitor: fn(&R) -> &Visitor,
    handler: fn(Arc<Engine>, R) -> F,
) -> Result<(), Error>
where
    F: Future<Output = Result<R::Reply, String>> + Send + 'static,
{
    let shared = engine.clone();
    let guarded = move |from: Role, request: R| {
        let answering = (from == Role::of(visitor(&request).channel)).then(|| handler(shared.clone(), request));
        async move { answering.ok_or_else(|| format!("{from} does not speak for that channel"))?.await }
    };
    engine.bus.serve(guarded).await
}

pub(super) async fn serve_reads(engine: &Arc<Engine>) -> Result<(), Error> {
    answer_own(engine, |request: &ReadTranscript| &request.visitor, transcript).await
}

pub(super) async fn serve_decisions(engine: &Arc<Engine>) -> Result<(), Error> {
    answer_own(engine, |request: &Identify| &request.visitor, identify).await?;
    answer_own(
        engine,
        |request: &StartOver| &request.0,
        |engine, StartOver(visitor)| {
            engine.commit_for_contact(move |committer| {
                tell(committer, &visitor, Input::Close { reason: CloseReason::New }).map(drop)
            })
        },
    )
    .await?;
    answer(engine, offer_sign_in).await
}

fn envelope(visitor: &Visitor, input: Input) -> Envelope {
    Envelope { channel: visitor.channel, aliases: vec![visitor.alias.clone()], dedup_key: None, input }
}

pub(super) fn tell(
    committer: &mut Committer<'_>,
    visitor: &Visitor,
    input: Input,
) -> Result<Option<Routed>, prusik_store::Error> {
    committer.route(envelope(visitor, input), Address { user_id: Some(visitor.alias.clone()), phone: None })
}

pub(super) async fn verify(engine: &Engine, env: Env, token: &str) -> Result<Identity, String> {
    let verified = engine.versions.current(env).verifier()?.verify(token, now() / 1000).await?;
    Ok(Identity { subject: verified.subject, expires_at: verified.expires_at_s.saturating_mul(1000) })
}

pub(super) fn keep_token(
    committer: &mut Committer<'_>,
    id: &ConversationId,
    subject: &str,
    token: &str,
) -> Result<(), prusik_store::Error> {
    let Some(contact) = committer.load(id)?.map(|live| live.state.contact.clone()) else { return Ok(()) };
    let name = token_name(&committer.engine.log, &contact, subject);
    let kept = committer.transaction.value::<String>(Table::Tokens, &name).ok().flatten();
    if kept.as_deref() == Some(token) { Ok(()) } else { committer.transaction.insert(Table::Tokens, &name, &token) }
}

async fn identify(engine: Arc<Engine>, Identify { visitor, token }: Identify) -> Result<Outcome, String> {
    let endpoint = engine.options.endpoints.named(visitor.channel.name()).map_err(|unknown| unknown.to_string())?;
    let env = envelope(&visitor, Input::Wake).env(endpoint);
    let (input, signed_in) = match token {
        None => (Input::SignedOut, None),
        Some(token) => match verify(&engine, env, &token).await {
            Ok(identity) => (Input::SignedIn(identity.clone()), Some((identity.subject, token))),
            Err(reason) => (Input::TokenRejected { reason }, None),
        },
    };
    let deciding = engine.commit_for_contact(move |committer| {
        let Some(Routed { conversation, outcome }) = tell(committer, &visitor, input)? else {
            return Ok(Outcome::Stale);
        };
        if let (Outcome::Accepted, Some((subject, token))) = (&outcome, signed_in) {
            keep_token(committer, &conversation, &subject, &token)?;
        }
        Ok(outcome)
    });
    deciding.await
}

async fn offer_sign_in(engine: Arc<Engine>, OfferSignIn { link, token }: OfferSignIn) -> Result<Outcome, String> {
    let unknown = || Outcome::Refused { reason: "this sign-in link is unknown. Ask in the chat for a new one".into() };
    let Some(id) = ConversationId::owning(&link) else { return Ok(unknown()) };
    let identity = match verify(&engine, Env::Live, &token).await {
        Ok(identity) => identity,
        Err(reason) => return Ok(Outcome::Refused { reason }),
    };
    let deciding = engine.commit_for_contact(move |committer| {
        let subject = identity.subject.clone();
        let outcome = committer.decide(&id, Input::SignInOffered { link, identity })?;
        if let Some(Outcome::SignInCode { .. }) = outcome {
            keep_token(committer, &id, &subject, &token)?;
        }
        Ok(outcome.unwrap_or_else(unknown))
    });
    deciding.await
}

/// What a visitor could see of their latest conversation at one moment.
pub(super) struct Visible {
    id: ConversationId,
    shown: u32,
    presence: Presence,
}

impl Visible {
    pub fn of(state: &Conversation) -> Option<Self> {
        (!state.is_left_behind()).then(|| Self { id: state.id.clone(), shown: state.shown, presence: state.presence() })
    }
}

pub(super) fn latest<'a>(
    committer: &'a mut Committer<'_>,
    visitor: &Visitor,
) -> Result<Option<&'a Conversation>, prusik_store::Error> {
    let Some(contact) = committer.transaction.contact_of(visitor.channel, &visitor.alias)? else { return Ok(None) };
    let Some(contact) = committer.transaction.contact(&contact)? else { return Ok(None) };
    Ok(committer.load(&contact.latest)?.map(|live| &live.state))
}

async fn transcript(
    engine: Arc<Engine>,
    ReadTranscript { visitor, after }: ReadTranscript,
) -> Result<Transcript, String> {
    let finding = engine.commit_for_contact(move |committer| Ok(latest(committer, &visitor)?.and_then(Visible::of)));
    read_visible(&engine, finding.await?, after).await
}

pub(super) async fn read_visible(
    engine: &Arc<Engine>,
    visible: Option<Visible>,
    after: Option<(ConversationId, u32)>,
) -> Result<Transcript, String> {
    let Some(Visible { id, shown, presence }) = visible else { return Ok(Transcript::default()) };
    let seen = after.filter(|(conversation, _)| *conversation == id).map_or(0, |(_, index)| index);
    let mut transcript = Transcript { conversation: Some(id.clone()), items: Vec::new(), presence };
    // The state says whether there is anything new, which spares most calls a read of the whole log.
    if seen >= shown {
        return Ok(transcript);
    }
    let reading = engine.read(move |engine| {
        let records = engine.log.read(&id)?.map(|(_, records)| records).unwrap_or_default();
        // Later items are left out, since somebody may have signed in meanwhile.
        let wanted = |item: &Item| (seen + 1..=shown).contains(&item.index);
        Conversation::fold_showing(&records, |item| transcript.items.extend(wanted(&item).then_some(item)));
        Ok(transcript)
    });
    reading.await
}
