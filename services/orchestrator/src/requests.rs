//! The requests that are commands as they are, and the channels' inputs.

use prusik_bus::{Bus, Error};
use prusik_committer::Committer;
use prusik_conversation::Envelope;
use prusik_messages::{
    Act, CancelScheduled, Claim, EraseUnsent, Fault, Report, Request, Role, SendMessage, SetConsent, Verdict,
};
use prusik_partition::Command;
use prusik_partition::commands::{Ingest, Ingested};

/// Those that no conversation decides, so that they work on a stopped store.
pub(crate) async fn serve_upkeep(committer: &Committer, bus: &Bus) -> Result<(), Error> {
    serve::<CancelScheduled>(committer, bus).await?;
    serve::<EraseUnsent>(committer, bus).await
}

pub(crate) async fn serve_decisions(committer: &Committer, bus: &Bus) -> Result<(), Error> {
    serve::<Verdict>(committer, bus).await?;
    serve::<Claim>(committer, bus).await?;
    serve::<Report>(committer, bus).await?;
    serve::<Act>(committer, bus).await?;
    serve::<SetConsent>(committer, bus).await?;
    serve::<SendMessage>(committer, bus).await?;
    let (committer, forwarder) = (committer.clone(), bus.clone());
    bus.consume(move |inputs| ingest(committer.clone(), forwarder.clone(), inputs)).await
}

async fn serve<R: Request + Command<Reply = <R as Request>::Reply>>(
    committer: &Committer,
    bus: &Bus,
) -> Result<(), Error> {
    bus.serve_with(committer, |committer, command: R| committer.execute(command)).await
}

async fn ingest(committer: Committer, bus: Bus, inputs: Vec<(Role, Envelope)>) -> Result<(), Fault> {
    if !inputs.iter().all(|(_, envelope)| envelope.is_receipt()) {
        committer.refuse_if_overloaded()?;
    }
    let (mut roles, mut commands) = (Vec::new(), Vec::new());
    for (role, envelope) in inputs {
        if role.may_publish(&envelope) {
            roles.push(role);
            commands.push(Ingest(envelope));
        } else {
            tracing::error!(%role, "an input that this role may not publish was dropped");
        }
    }
    let strays = roles.into_iter().zip(committer.execute_all(commands).await?).filter_map(|ingested| match ingested {
        (role, Ingested::Forward(home, envelope)) => Some((role, home, *envelope)),
        (_, Ingested::Taken) => None,
    });
    Ok(bus.forward(&Vec::from_iter(strays)).await?)
}
