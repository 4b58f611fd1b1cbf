//! A backup of a cluster. It is read from NATS, since no orchestrator need hold every partition.

use prusik_bus::now;
use prusik_messages::Fault;
use prusik_partition::PartitionSet;
use prusik_store::BackupFile;
use tokio::sync::mpsc;

use crate::reading::{Batch, Reader, Stopped};
use crate::replica::Replica;
use crate::snapshots::{Catalog, read_part};

/// Sends the file in pieces, and an empty one at its end. It stops when nobody takes them.
pub async fn back_up(replica: &Replica, piece_bytes: usize, pieces: mpsc::Sender<Result<Vec<u8>, Fault>>) {
    let written = write(replica, piece_bytes, &pieces).await.map_err(Stopped::fault);
    let _ = pieces.send(written.map(|()| Vec::new())).await;
}

async fn write(replica: &Replica, bytes: usize, pieces: &mpsc::Sender<Result<Vec<u8>, Fault>>) -> Result<(), Stopped> {
    let (journal, mut file) = (&replica.journal, BackupFile::begin(&replica.store, now())?);
    let (catalog, _) = Catalog::read(journal, &replica.store).await?;
    for name in catalog.parts(PartitionSet::ALL) {
        file.add(read_part(replica, &name).await?)?;
        send(&mut file, bytes, pieces).await?;
    }
    let mut reader = Reader::after(journal, catalog.first_needed().saturating_sub(1));
    let mut last = journal.extent().await?.last;
    while reader.position < last {
        let batch = Batch::open(replica, reader.next().await?, PartitionSet::ALL, |_| true).await?;
        if batch.lacks_keys {
            // The file must reach the entry that erases what they belonged to.
            last = journal.extent().await?.last;
        }
        file.add(batch.into_changes())?;
        send(&mut file, bytes, pieces).await?;
    }
    file.end()?;
    Ok(send(&mut file, bytes, pieces).await?)
}

async fn send(file: &mut BackupFile, bytes: usize, pieces: &mpsc::Sender<Result<Vec<u8>, Fault>>) -> Result<(), Fault> {
    while let piece = file.take(bytes)
        && !piece.is_empty()
    {
        pieces.send(Ok(piece)).await.map_err(|_| Fault::Stopped)?;
    }
    Ok(())
}
