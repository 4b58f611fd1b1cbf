//! Answers the bus from the views: lists, search, figures and threads.

use std::sync::Arc;

use prusik_bus::Bus;
use prusik_committer::Committer;
use prusik_messages::{Fault, Request};
use prusik_store::Error;
use prusik_views::Views;

pub(crate) async fn serve(committer: &Committer, bus: &Bus) -> Result<(), Fault> {
    let views = Views::start(committer.store().clone())
        .map_err(|error| format!("no thread can be started for the views: {error}"));
    let reader = (views.map_err(Fault::Failed)?, committer.clone());
    answer(bus, &reader, Views::list).await?;
    answer(bus, &reader, Views::candidates).await?;
    answer(bus, &reader, Views::count).await?;
    answer(bus, &reader, Views::conversation).await
}

async fn answer<R: Request>(
    bus: &Bus,
    reader: &(Arc<Views>, Committer),
    read: fn(&Views, &R) -> Result<R::Reply, Error>,
) -> Result<(), Fault> {
    let reader = reader.clone();
    let reading = move |_, request: R| {
        let (views, committer) = reader.clone();
        async move { committer.read(move |_| Ok(read(&views, &request)?)).await }
    };
    Ok(bus.serve(reading).await?)
}
