//! Answers the bus from the views: lists, search, figures and threads.

use std::sync::Arc;

use prusik_bus::Bus;
use prusik_messages::Request;
use prusik_store::{Error, Store};
use prusik_views::Views;

/// `catch_up` returns once the store holds what other orchestrators have committed.
pub(crate) async fn serve<F: Future<Output = ()> + Send + 'static>(
    store: Arc<Store>,
    bus: &Bus,
    catch_up: impl Fn() -> F + Clone + Send + Sync + 'static,
) -> Result<(), String> {
    let views = Views::start(store).map_err(|error| format!("no thread can be started for the views: {error}"))?;
    answer(bus, views.clone(), catch_up.clone(), Views::list).await?;
    answer(bus, views.clone(), catch_up.clone(), Views::candidates).await?;
    answer(bus, views.clone(), catch_up.clone(), Views::count).await?;
    answer(bus, views, catch_up, Views::conversation).await
}

async fn answer<R: Request, F: Future<Output = ()> + Send + 'static>(
    bus: &Bus,
    views: Arc<Views>,
    catch_up: impl Fn() -> F + Send + Sync + 'static,
    read: fn(&Views, &R) -> Result<R::Reply, Error>,
) -> Result<(), String> {
    let serving = bus.serve(move |_, request: R| {
        let (views, caught_up) = (views.clone(), catch_up());
        async move {
            caught_up.await;
            let reading = tokio::task::spawn_blocking(move || read(&views, &request));
            reading.await.map_err(|error| error.to_string())?.map_err(|error| error.to_string())
        }
    });
    serving.await.map_err(|error| error.to_string())
}
