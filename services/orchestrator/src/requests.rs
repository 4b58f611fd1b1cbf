//! The requests that are commands as they are, the channels' inputs, and the pacing of sends.

use std::sync::{Arc, Mutex, PoisonError};

use prusik_bus::{Bus, Error, now};
use prusik_committer::Committer;
use prusik_conversation::{Envelope, Outcome, Payload};
use prusik_dispatch::Pacing;
use prusik_messages::{
    Act, Book, CancelScheduled, ChangeFact, Claim, EraseUnsent, Fault, File, ReadMemory, Report, Request, Role,
    SendMessage, SetConsent, Transmit, Verdict,
};
use prusik_partition::Command;
use prusik_partition::commands::Ingest;

use crate::shell::Shell;

/// Those that no conversation decides, so that they work on a stopped store.
pub(crate) async fn serve_upkeep(committer: &Committer, bus: &Bus) -> Result<(), Error> {
    serve::<CancelScheduled>(committer, bus).await?;
    serve::<ReadMemory>(committer, bus).await?;
    serve::<ChangeFact>(committer, bus).await?;
    serve::<EraseUnsent>(committer, bus).await
}

pub(crate) async fn serve_decisions(shell: &Arc<Shell>) -> Result<(), Error> {
    let (committer, bus) = (&shell.committer, &shell.bus);
    serve::<Verdict>(committer, bus).await?;
    bus.serve_with(committer, claim).await?;
    serve::<Report>(committer, bus).await?;
    bus.serve_with(shell, act).await?;
    bus.serve_with(shell, crate::callbacks::take).await?;
    serve::<SetConsent>(committer, bus).await?;
    serve::<SendMessage>(committer, bus).await?;
    let book = |pacing: Arc<Mutex<Pacing>>, booking: Book| async move {
        Ok(pacing.lock().unwrap_or_else(PoisonError::into_inner).book(&booking, now()))
    };
    bus.serve_with(&Arc::default(), book).await?;
    let committer = committer.clone();
    bus.consume(move |inputs| ingest(committer.clone(), inputs)).await
}

async fn serve<R: Request + Command<Reply = <R as Request>::Reply>>(
    committer: &Committer,
    bus: &Bus,
) -> Result<(), Error> {
    bus.serve_with(committer, |committer, command: R| committer.execute(command)).await
}

async fn act(shell: Arc<Shell>, act: Act) -> Result<Option<Outcome>, Fault> {
    let folder = shell.committer.store().folder();
    let room = act.file.as_ref().map(|file| shell.options.reserve.claim(folder, file.bytes.len()));
    if matches!(room, Some(None)) {
        return Ok(Some(Outcome::Refused { reason: "the disk has no room for files. Tell your developer".into() }));
    }
    shell.committer.execute(act).await
}

/// A file's bytes go only with a claim that was granted, so delivery can read no other.
async fn claim(committer: Committer, claim: Claim) -> Result<Option<Transmit>, Fault> {
    let mut granted = committer.execute(claim).await?;
    if let Some(Transmit { parcel, file, .. }) = &mut granted
        && let Payload::File(sent) = &parcel.payload
    {
        let (conversation, id) = (parcel.conversation.clone(), sent.media.id.clone());
        *file =
            committer.read_owned(move |store| Ok(store.file(&conversation, &id)?)).await?.map(|bytes| File { bytes });
    }
    Ok(granted)
}

async fn ingest(committer: Committer, inputs: Vec<(Role, Envelope)>) -> Result<(), Fault> {
    if !inputs.iter().all(|(_, envelope)| envelope.is_receipt()) {
        committer.refuse_if_overloaded()?;
    }
    let mut commands = Vec::new();
    for (role, envelope) in inputs {
        if role.may_publish(&envelope) {
            commands.push(Ingest(envelope));
        } else {
            tracing::error!(%role, "an input that this role may not publish was dropped");
        }
    }
    committer.execute_all(commands).await.map(drop)
}
