//! `prusik backup` and `prusik restore`

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, bail};
use prusik_store::{MasterKey, Store};
use reqwest::Method;
use serde_json::json;

use super::{reading, require_data};
use crate::client::Client;
use crate::engine::data::{MASTER_KEY, write_master_key};
use crate::output;
use crate::place::Place;

const TRIES_MAX: usize = 3;
const RETRY_PAUSE: std::time::Duration = std::time::Duration::from_secs(1);

#[derive(clap::Args)]
pub struct BackupArgs {
    /// The file to write. One that exists is replaced once the new one is whole
    file: PathBuf,
}

#[derive(clap::Args)]
pub struct RestoreArgs {
    /// A file that `prusik backup` wrote
    file: PathBuf,
    /// A copy of master.key, for an installation without PRUSIK_MASTER_KEY
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,
}

pub async fn backup(BackupArgs { file }: BackupArgs, place: &Place) -> Result<()> {
    require_data(place)?;
    if file.is_dir() {
        bail!("{} is a folder. Name a file, such as shop.backup", file.display());
    }
    let download = async |client: &Client| {
        Ok((download_whole(client, &file).await?, client.source(place), client.data_folder(place)))
    };
    let (bytes, source, data) = reading(place, download).await?;
    let own_key = data.map(|data| data.join(MASTER_KEY)).filter(|path| path.exists());
    let own_key = own_key.filter(|_| place.settings.get("PRUSIK_MASTER_KEY").is_none());
    let servers = || format!("the server's {MASTER_KEY} or PRUSIK_MASTER_KEY");
    let key = own_key.map_or_else(servers, |path| path.display().to_string());
    let text = format!(
        "Wrote {} ({bytes} bytes) from {source}.\nOnly the master key opens it, and that is not in it. Keep a copy of \
         {key} in another place.",
        file.display()
    );
    output::report(place.json, &json!({"file": file.display().to_string(), "bytes": bytes, "master_key": key}), text);
    Ok(())
}

/// A stream cannot say why it ends. If it met damage, the next try is refused with the reason. In a cluster, it also
/// ends when its orchestrator hands over.
async fn download_whole(client: &Client, file: &Path) -> Result<usize> {
    for _ in 0..TRIES_MAX {
        if let Some(bytes) = download(client, file).await.context("nothing was written")? {
            return Ok(bytes);
        }
        tokio::time::sleep(RETRY_PAUSE).await;
    }
    bail!("the backup broke off, and nothing was written. See the console's log, and try again")
}

/// Gives nothing if it broke off.
async fn download(client: &Client, file: &Path) -> Result<Option<usize>> {
    let unwritable = || format!("{} cannot be written. Check its folder and the free space", file.display());
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut draft = tempfile::NamedTempFile::new_in(folder).with_context(unwritable)?;
    let (mut response, mut bytes) = (client.open(client.request(Method::GET, "/backup")).await?, 0);
    loop {
        let piece = match response.chunk().await {
            Ok(Some(piece)) => piece,
            Ok(None) => break,
            Err(_) => return Ok(None),
        };
        draft.write_all(&piece).with_context(unwritable)?;
        bytes += piece.len();
    }
    draft.as_file().sync_all().with_context(unwritable)?;
    draft.persist(file).with_context(unwritable)?;
    std::fs::File::open(folder).and_then(|folder| folder.sync_all()).with_context(unwritable)?;
    Ok(Some(bytes))
}

pub fn restore(RestoreArgs { file, key_file }: RestoreArgs, place: &Place) -> Result<()> {
    let data = place.data()?;
    let key = match &key_file {
        Some(path) => std::fs::read_to_string(path)
            .with_context(|| format!("{} cannot be read. Give --key-file a copy of master.key", path.display()))?,
        None => place.settings.get("PRUSIK_MASTER_KEY").context(
            "a backup opens only with its master key. Set PRUSIK_MASTER_KEY, or give --key-file a copy of master.key",
        )?,
    };
    let master = MasterKey::parse(&key).map_err(Error::msg).context("the master key is not usable")?;
    let restored = Store::restore(&file, &data, master.clone(), prusik_bus::now())?;
    let unwritable = || format!("{} cannot be written. Check the disk's free space", data.display());
    std::fs::write(data.join(".gitignore"), "*\n").with_context(unwritable)?;
    if key_file.is_some() {
        write_master_key(&data, &master)?;
    }
    let text = format!(
        "Restored {} conversations into {}, as they were at {}.\nWhat was unfinished then may have happened since, so \
         it is not repeated: {} owed event webhooks are dropped, and the first start drops unfinished turns, sends \
         and writes. `prusik conversations --error` then lists those conversations.\nAll that came after that time is \
         gone: repeat any erasure, opt-out or settling of a write, and look in your backend for later writes.",
        restored.conversations,
        data.display(),
        output::time(restored.backed_up_at, &place.zone()),
        restored.dropped_webhooks
    );
    output::report(place.json, &restored, text);
    Ok(())
}
