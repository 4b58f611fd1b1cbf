//! A web visitor's requests. A browser outlasts its user, so a key alone never reaches a signed-in conversation.
//!
//! The subject is checked in the same job as the work, so no sign-in or sign-out can come between the two.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use prusik_bus::Error;
use prusik_conversation::{Address, CloseReason, Conversation, Env, Envelope, Identity, Input};
use prusik_messages::{Authenticated, Denied, Download, EndChat, ListDownloads, ReadChat, Say, Visitor, WEB_CHANNEL};

use super::visitor::{Visible, keep_token, latest, read_visible, tell, verify};
use super::{BACKLOG_MAX, answer};
use crate::committer::Committer;
use crate::engine::{Engine, random};
use crate::{effects, terminal};

const OVERLOADED: &str = "the orchestrator is overloaded. Try again shortly";

/// The outer error is the machinery's.
type Served<T> = Result<Result<T, Denied>, String>;

struct Caller {
    visitor: Visitor,
    /// With its token.
    identity: Option<(Identity, String)>,
}

impl Caller {
    async fn verified(engine: &Engine, alias: String, token: Option<String>) -> Result<Self, Denied> {
        let mut caller = Self { visitor: Visitor { channel: WEB_CHANNEL, alias }, identity: None };
        if let Some(token) = token {
            let identity = verify(engine, Env::Live, &token).await.map_err(|reason| Denied::TokenRefused { reason })?;
            caller.identity = Some((identity, token));
        }
        Ok(caller)
    }

    fn may_write(&self, state: Option<&Conversation>) -> Result<(), Denied> {
        match (self.identity.as_ref().map(|(it, _)| it.subject.as_str()), state.and_then(Conversation::bound_to)) {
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

pub(super) async fn serve_reads(engine: &Arc<Engine>) -> Result<(), Error> {
    answer(engine, |engine, Authenticated { alias, token, request: ReadChat { after } }| async move {
        match look(&engine, alias, token, Visible::of).await? {
            Ok(visible) => read_visible(&engine, visible, after).await.map(Ok),
            Err(denied) => Ok(Err(denied)),
        }
    })
    .await?;
    answer(engine, |engine, Authenticated { alias, token, request: ListDownloads }| async move {
        match look(&engine, alias, token, downloader).await? {
            Ok(subject) => terminal::list_output(&engine, subject).await.map(Ok),
            Err(denied) => Ok(Err(denied)),
        }
    })
    .await?;
    answer(engine, |engine, Authenticated { alias, token, request: Download { path } }| async move {
        match look(&engine, alias, token, downloader).await? {
            Ok(subject) => terminal::read_output(&engine, subject, path).await.map(Ok),
            Err(denied) => Ok(Err(denied)),
        }
    })
    .await
}

pub(super) async fn serve_decisions(engine: &Arc<Engine>) -> Result<(), Error> {
    answer(engine, say).await?;
    answer(engine, |engine, Authenticated { alias, token, request: EndChat }| async move {
        let ending = as_caller(&engine, alias, token, |committer, caller| {
            let allowed = caller.may_read(latest(committer, &caller.visitor)?);
            if allowed.is_ok() {
                tell(committer, &caller.visitor, Input::Close { reason: CloseReason::New })?;
            }
            Ok(allowed)
        });
        ending.await
    })
    .await
}

async fn as_caller<T: Send + 'static>(
    engine: &Engine,
    alias: String,
    token: Option<String>,
    work: impl FnOnce(&mut Committer<'_>, Caller) -> Result<Result<T, Denied>, prusik_store::Error> + Send + 'static,
) -> Served<T> {
    match Caller::verified(engine, alias, token).await {
        Ok(caller) => engine.commit_for_contact(move |committer| work(committer, caller)).await,
        Err(denied) => Ok(Err(denied)),
    }
}

async fn look<T: Send + 'static>(
    engine: &Engine,
    alias: String,
    token: Option<String>,
    see: fn(&Conversation) -> Option<T>,
) -> Served<Option<T>> {
    let looking = as_caller(engine, alias, token, move |committer, caller| {
        let state = latest(committer, &caller.visitor)?;
        Ok(caller.may_read(state).map(|()| state.and_then(see)))
    });
    looking.await
}

/// The caller has just proved the subject, so it does not matter if the token that is kept has run out.
fn downloader(state: &Conversation) -> Option<(Env, String)> {
    let subject = state.bound_to().filter(|_| state.presence().signed_in && !state.is_left_behind())?;
    Some((state.env, subject.into()))
}

async fn say(engine: Arc<Engine>, Authenticated { alias, token, request }: Authenticated<Say>) -> Served<()> {
    let (Say { mut message, file, network }, media) = (request, format!("u{:016x}", random() as u64));
    if message.attachments.len() != usize::from(file.is_some()) {
        return Err("a web message has an attachment exactly when it has a file".into());
    }
    if engine.backlog.load(Ordering::Relaxed) > BACKLOG_MAX {
        return Err(OVERLOADED.into());
    }
    let claim = file.as_ref().map(|file| engine.options.reserve.claim(engine.log.folder(), file.bytes.len()));
    if matches!(claim, Some(None)) {
        return Ok(Err(Denied::NoRoom));
    }
    message.attachments.iter_mut().for_each(|attachment| attachment.source = Some(media.clone()));
    message.address = Address { user_id: Some(alias.clone()), phone: None };
    let envelope = Envelope {
        channel: WEB_CHANNEL,
        // With the alias in it, one visitor's ids cannot suppress another's messages.
        dedup_key: message.external_id.as_ref().map(|id| format!("{alias}:{id}")),
        aliases: vec![alias.clone()],
        input: Input::Message(message),
    };
    let taking = as_caller(&engine, alias, token, move |committer, caller| {
        if committer.runner.busy() >= committer.engine.options.slots.conversations {
            return Ok(Ok(false));
        }
        if let Err(denied) = admit(committer, caller)? {
            return Ok(Err(denied));
        }
        if let (Some(routed), Some(file)) = (committer.ingest(envelope)?, file)
            && let Some(key) = committer.load(&routed.conversation)?.map(|live| live.key.clone())
        {
            committer.transaction.put_media(key.seal_media(&media, &file.bytes));
            if let Some(network) = network {
                effects::note_network(routed.conversation, network);
            }
        }
        Ok(Ok(true))
    });
    match taking.await? {
        Ok(false) => Err(OVERLOADED.into()),
        taken => Ok(taken.map(drop)),
    }
}

/// A token that outlasts the one that is kept takes its place.
fn admit(committer: &mut Committer<'_>, caller: Caller) -> Result<Result<(), Denied>, prusik_store::Error> {
    let renews = match latest(committer, &caller.visitor) {
        // Nothing of it is shown or carried on: the message opens another.
        Err(prusik_store::Error::Damaged(_)) => true,
        Err(error) => return Err(error),
        Ok(state) => {
            if let Err(denied) = caller.may_write(state) {
                return Ok(Err(denied));
            }
            state
                .zip(caller.identity.as_ref())
                .is_some_and(|(state, (new, _))| state.subject(new.expires_at - 1).is_none())
        }
    };
    if let Some((identity, token)) = caller.identity.filter(|_| renews)
        && let Some(routed) = tell(committer, &caller.visitor, Input::SignedIn(identity.clone()))?
    {
        keep_token(committer, &routed.conversation, &identity.subject, &token)?;
    }
    Ok(Ok(()))
}
