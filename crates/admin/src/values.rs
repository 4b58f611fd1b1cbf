//! The tools' secrets and signing key, and the console's own values, such as staff accounts.

use std::sync::Arc;

use prusik_committer::Committer;
use prusik_conversation::Env;
use prusik_deployment::{ReplaceSigningKey, StoreSecret};
use prusik_messages::{
    CompareAndSwap, Fault, ListSecrets, ReadRotation, ReadValues, RotateSigningKey, Rotated, Rotation, SecretName,
    SetSecret,
};
use prusik_store::{Edit, Error, Table, Transaction};
use serde_json::Value;

use crate::admin::Admin;

pub(crate) async fn secrets(admin: Arc<Admin>, _: ListSecrets) -> Result<Vec<SecretName>, Fault> {
    // With no workspace, none is in use.
    let used = admin.versions().current(Env::Live).map(|live| live.workspace.secret_names());
    Ok(admin.secrets().names(&used.unwrap_or_default()))
}

pub(crate) async fn set_secret(admin: Arc<Admin>, change: SetSecret) -> Result<bool, Fault> {
    let existed = admin.committer.edit(StoreSecret(change)).await?;
    admin.read(move |admin| Ok(admin.secrets().reload().map(|()| existed)?)).await
}

pub(crate) async fn rotate_signing_key(admin: Arc<Admin>, _: RotateSigningKey) -> Result<Rotated, Fault> {
    let rotated = admin.committer.edit(ReplaceSigningKey::new(prusik_bus::now())?).await?;
    admin.read(move |admin| admin.deployment.signing_keys.reload().map(|()| rotated)).await
}

pub(crate) async fn read(
    committer: Committer,
    ReadValues { prefix }: ReadValues,
) -> Result<Vec<(String, Value)>, Fault> {
    committer.read(move |store| store.table(Table::Console, &prefix).map(|entry| Ok(entry?)).collect()).await
}

pub(crate) async fn compare_and_swap(committer: Committer, swap: CompareAndSwap) -> Result<bool, Fault> {
    committer.edit(Swap(swap)).await
}

struct Swap(CompareAndSwap);

impl Edit for Swap {
    type Reply = bool;

    fn apply(self, transaction: &mut Transaction<'_>) -> Result<bool, Error> {
        let Self(CompareAndSwap { name, expected, value }) = self;
        let unchanged = transaction.value::<Value>(Table::Console, &name)? == expected;
        match value {
            Some(value) if unchanged => transaction.insert(Table::Console, &name, &value)?,
            None if unchanged => transaction.remove(Table::Console, &name),
            _ => {}
        }
        Ok(unchanged)
    }
}

pub(crate) async fn rotation(committer: Committer, _: ReadRotation) -> Result<Rotation, Fault> {
    let store = committer.store();
    let is_resealed = match committer.replica() {
        _ if !store.master().is_rotating() => return Ok(Rotation::NotBegun),
        Some(replica) => prusik_replication::is_resealed(replica).await?,
        None if store.membership()?.is_some() => return Err(prusik_store::Error::Joined.into()),
        None => true,
    };
    Ok(if is_resealed { Rotation::Resealed } else { Rotation::Resealing })
}
