//! What the web and the terminal ask for a visitor. Tokens are verified here, since that can need the network.

use std::sync::Arc;

use prusik_bus::{Bus, Error, now};
use prusik_committer::Committer;
use prusik_conversation::transcript::Transcript;
use prusik_conversation::{ConversationId, Env, Identity, Outcome};
use prusik_messages::{
    Authenticated, Denied, Download, EndChat, Fault, File, Identify, ListDownloads, OfferSignIn, Output, ReadChat,
    ReadTranscript, Request, Role, Say, StartOver, Visitor, WEB_CHANNEL,
};
use prusik_partition::commands::{self, Caller, Look, Proof, SignIn, Visible};

use crate::downloads::Downloads;
use crate::effects::note_network;
use crate::shell::Shell;
use crate::transcripts;

pub(crate) async fn serve(shell: &Arc<Shell>) -> Result<(), Error> {
    serve_own(&shell.bus, shell, |request: &Identify| &request.visitor, identify).await?;
    serve_own(&shell.bus, shell, |request: &StartOver| &request.0, |shell, request| shell.committer.execute(request))
        .await?;
    shell.bus.serve_with(shell, offer_sign_in).await?;

    serve_caller(shell, say).await?;
    serve_caller(shell, |shell, caller, EndChat| shell.committer.execute(commands::EndChat(caller))).await?;
    serve_look(shell, |shell, visible, ReadChat { after }| transcripts::read(shell.committer.clone(), visible, after))
        .await?;
    serve_look(shell, list_downloads).await?;
    serve_look(shell, download).await
}

/// A stopped store answers this too, so that `chat show` finds the current conversation.
pub(crate) async fn serve_transcripts(committer: &Committer, bus: &Bus) -> Result<(), Error> {
    serve_own(bus, committer, |request: &ReadTranscript| &request.visitor, transcript).await
}

/// Serves a request only to the role that speaks for its visitor's channel.
async fn serve_own<S: Clone + Send + Sync + 'static, R: Request, F>(
    bus: &Bus,
    state: &S,
    visitor: fn(&R) -> &Visitor,
    answer: fn(S, R) -> F,
) -> Result<(), Error>
where
    F: Future<Output = Result<R::Reply, Fault>> + Send + 'static,
{
    let shared = state.clone();
    let guarded = move |from: Role, request: R| {
        let answering = (from == Role::of(visitor(&request).channel)).then(|| answer(shared.clone(), request));
        let forbidden =
            move || Fault::Forbidden { role: from.to_string(), request: format!("{} for that channel", R::NAME) };
        async move { answering.ok_or_else(forbidden)?.await }
    };
    bus.serve(guarded).await
}

/// Serves a request that comes with a visitor's key and token.
async fn serve_caller<R: Send, T, F>(
    shell: &Arc<Shell>,
    answer: impl Fn(Arc<Shell>, Caller, R) -> F + Copy + Send + Sync + 'static,
) -> Result<(), Error>
where
    Authenticated<R>: Request<Reply = Result<T, Denied>>,
    F: Future<Output = Result<Result<T, Denied>, Fault>> + Send,
{
    let shared = shell.clone();
    let verified = move |_, Authenticated { alias, token, request }| {
        let shell = shared.clone();
        async move {
            let visitor = Visitor { channel: WEB_CHANNEL, alias };
            match verify(&shell, Env::Live, token).await?.transpose() {
                Ok(proof) => answer(shell, Caller { visitor, proof }, request).await,
                Err(reason) => Ok(Err(Denied::TokenRefused { reason })),
            }
        }
    };
    shell.bus.serve(verified).await
}

/// Serves one that reads from what its caller may see.
async fn serve_look<R: Send, T, F>(
    shell: &Arc<Shell>,
    answer: fn(Arc<Shell>, Option<Visible>, R) -> F,
) -> Result<(), Error>
where
    Authenticated<R>: Request<Reply = Result<T, Denied>>,
    F: Future<Output = Result<T, Fault>> + Send + 'static,
{
    let looking = move |shell: Arc<Shell>, caller, request| async move {
        match shell.committer.execute(Look(caller)).await? {
            Ok(visible) => answer(shell, visible, request).await.map(Ok),
            Err(denied) => Ok(Err(denied)),
        }
    };
    serve_caller(shell, looking).await
}

/// The inner error says why the token is refused.
async fn verify(shell: &Shell, env: Env, token: Option<String>) -> Result<Option<Result<Proof, String>>, Fault> {
    let Some(token) = token else { return Ok(None) };
    let version = shell.deployment.versions.current(env)?;
    let verifying = async {
        let verified = version.verifier()?.verify(&token, now() / 1000).await?;
        Ok(Identity { subject: verified.subject, expires_at: verified.expires_at_s.saturating_mul(1000) })
    };
    Ok(Some(verifying.await.map(|identity| Proof { identity, token })))
}

async fn identify(shell: Arc<Shell>, Identify { visitor, token }: Identify) -> Result<Outcome, Fault> {
    let env = shell.options.endpoints.get(visitor.channel).map_or(Env::Live, |it| it.env_of(&visitor.alias));
    let token = verify(&shell, env, token).await?;
    shell.committer.execute(SignIn { visitor, token }).await
}

async fn offer_sign_in(shell: Arc<Shell>, OfferSignIn { link, token }: OfferSignIn) -> Result<Outcome, Fault> {
    let token = ConversationId::owning(&link).map(|_| token);
    let outcome = match verify(&shell, Env::Live, token).await? {
        Some(Ok(proof)) => shell.committer.execute(commands::OfferSignIn { link, proof }).await?,
        Some(Err(reason)) => Some(Outcome::Refused { reason }),
        None => None,
    };
    let reason = "this sign-in link is unknown. Ask in the chat for a new one".into();
    Ok(outcome.unwrap_or(Outcome::Refused { reason }))
}

async fn say(
    shell: Arc<Shell>,
    caller: Caller,
    Say { message, file, network }: Say,
) -> Result<Result<(), Denied>, Fault> {
    if message.attachments.len() != usize::from(file.is_some()) {
        return Err(Fault::failed("a web message has an attachment exactly when it has a file"));
    }
    shell.committer.refuse_if_overloaded()?;
    let folder = shell.committer.store().folder();
    let claim = file.as_ref().map(|file| shell.options.reserve.claim(folder, file.bytes.len()));
    if matches!(claim, Some(None)) {
        return Ok(Err(Denied::NoRoom));
    }
    if let Some(network) = network.filter(|_| file.is_some()) {
        note_network(caller.visitor.alias.clone(), network);
    }
    shell.committer.execute(commands::Say { caller, message, file: file.map(|file| file.bytes) }).await
}

async fn transcript(
    committer: Committer,
    ReadTranscript { visitor, after }: ReadTranscript,
) -> Result<Transcript, Fault> {
    let visible = committer.execute(Look(Caller { visitor, proof: None })).await?;
    transcripts::read(committer, visible.ok().flatten(), after).await
}

async fn list_downloads(shell: Arc<Shell>, visible: Option<Visible>, _: ListDownloads) -> Result<Output, Fault> {
    Downloads::new(&shell.committer, &shell.sandbox).list(visible.and_then(|it| it.downloader)).await
}

async fn download(shell: Arc<Shell>, visible: Option<Visible>, request: Download) -> Result<Option<File>, Fault> {
    match request {
        Download::Sent(id) => transcripts::sent_file(shell.committer.clone(), visible, id).await,
        Download::Output(path) => {
            Downloads::new(&shell.committer, &shell.sandbox).read(visible.and_then(|it| it.downloader), path).await
        }
    }
}
