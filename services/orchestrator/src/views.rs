//! Answers the bus from the views: lists, search, figures and threads.

use std::sync::Arc;

use futures::future::join_all;
use prusik_bus::{Bus, Error};
use prusik_committer::Committer;
use prusik_messages::{Fault, Part, ReadConversation, Request};
use prusik_partition::PartitionSet;
use prusik_views::{Gathered, Views};

type Read<R> = fn(&Views, &R, PartitionSet) -> Result<<R as Request>::Reply, prusik_store::Error>;

#[derive(Clone)]
struct Reader {
    views: Arc<Views>,
    committer: Committer,
    bus: Bus,
}

pub(crate) async fn serve(committer: &Committer, bus: &Bus) -> Result<(), Fault> {
    let views = Views::start(committer.store().clone())
        .map_err(|error| format!("no thread can be started for the views: {error}"));
    let reader = Reader { views: views.map_err(Fault::Failed)?, committer: committer.clone(), bus: bus.clone() };
    reader.serve_gathered(Views::list).await?;
    reader.serve_gathered(Views::candidates).await?;
    reader.serve_gathered(Views::count).await?;
    reader.serve_gathered(Views::misses).await?;
    let conversation = |Reader { views, committer, .. }, request: ReadConversation| async move {
        committer.read_in(request.partition(), move |_| Ok(views.conversation(&request)?)).await
    };
    Ok(bus.serve_with(&reader, conversation).await?)
}

impl Reader {
    async fn serve_gathered<R: Gathered>(&self, read: Read<R>) -> Result<(), Error>
    where
        Part<R>: Request<Reply = R::Reply>,
    {
        let reader = self.clone();
        self.bus.serve(move |_, request| reader.clone().gather(request, read)).await?;
        let reader = self.clone();
        let answer_part = move |_, Part { request, partition }| {
            let Self { views, committer, .. } = reader.clone();
            let only = PartitionSet::only(partition);
            async move { committer.read_in(partition, move |_| Ok(read(&views, &request, only)?)).await }
        };
        self.bus.serve::<Part<R>, _>(answer_part).await
    }

    /// Answers for the partitions that this orchestrator stores, and asks the owners of the rest.
    async fn gather<R: Gathered>(self, request: R, read: Read<R>) -> Result<R::Reply, Fault>
    where
        Part<R>: Request<Reply = R::Reply>,
    {
        let (Self { views, committer, bus }, ours) = (self, request.clone());
        let held = committer.held();
        let others = Vec::from_iter(PartitionSet::ALL.without(held).without(PartitionSet::SHARED).iter());
        let (bus, in_cluster) = (&bus, committer.replica().is_some());
        let asking = join_all(others.iter().filter(|_| in_cluster).map(|&partition| {
            let part = Part { request: request.clone(), partition };
            async move { (partition, bus.request(&part).await) }
        }));
        let (own, answers) = tokio::join!(committer.read(move |_| Ok(read(&views, &ours, held)?)), asking);
        // One that was dropped meanwhile may have been half gone.
        let (mut parts, mut lacking) =
            (vec![own?], PartitionSet::from_iter(others).and(held.without(committer.held())));
        for (partition, answer) in answers {
            match answer {
                Ok(part) => {
                    parts.push(part);
                    lacking = lacking.without(PartitionSet::only(partition));
                }
                Err(error) => tracing::warn!(partition, %error, "a partition is left out of a list or a report"),
            }
        }
        Ok(request.join(parts, lacking.iter().collect()))
    }
}
