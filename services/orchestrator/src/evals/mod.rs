//! Flags, eval runs and the publish gate. They run here because the model and the secrets never leave this service.

pub(crate) mod cases;
mod flags;
mod gate;
mod world;

use std::sync::Arc;

pub(crate) use gate::Gate;
use prusik_bus::Error;
use prusik_messages::{ListFlags, OrRefusal, Refusal, Request};

use crate::engine::Engine;
use crate::requests::answer;
use crate::versions::Version;

/// Lets `?` pass on both a refusal and a failure of the machinery.
pub(crate) enum Stop {
    Refused(Refusal),
    Failed(String),
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<String> for Stop {
    fn from(failure: String) -> Self {
        Self::Failed(failure)
    }
}

pub(crate) async fn answer_or_refuse<T, R: Request<Reply = OrRefusal<T>>, F>(
    engine: &Arc<Engine>,
    handler: fn(Arc<Engine>, R) -> F,
) -> Result<(), Error>
where
    F: Future<Output = Result<T, Stop>> + Send + 'static,
{
    let shared = engine.clone();
    let answering = move |_, request| {
        let handling = handler(shared.clone(), request);
        async move {
            match handling.await {
                Ok(reply) => Ok(Ok(reply)),
                Err(Stop::Refused(refusal)) => Ok(Err(refusal)),
                Err(Stop::Failed(failure)) => Err(failure),
            }
        }
    };
    engine.bus.serve(answering).await
}

pub(crate) async fn serve(engine: &Arc<Engine>) -> Result<(), Error> {
    answer(engine, |engine, ListFlags| async move {
        Ok(engine.read(flags::all).await?.into_iter().map(|kept| kept.flag).collect())
    })
    .await?;
    answer_or_refuse(engine, flags::add).await?;
    answer_or_refuse(engine, flags::remove).await?;
    answer_or_refuse(engine, flags::export).await?;
    answer_or_refuse(engine, cases::list).await?;
    if !engine.options.passive {
        answer_or_refuse(engine, cases::run_one).await?;
    }
    Ok(())
}

/// `live`, `preview` or a version's id.
pub(crate) async fn version(engine: &Arc<Engine>, name: &str) -> Result<Arc<Version>, Stop> {
    let wanted = name.to_owned();
    let unknown = || Refusal::Unknown(format!("there is no version {name:.40}. See `prusik status`"));
    Ok(engine.read(move |engine| engine.versions.named(&wanted)).await?.ok_or_else(unknown)?)
}
