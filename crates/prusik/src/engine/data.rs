//! The small files through which commands find a data folder's keys and its running console.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Error, Result, bail};
use backon::{BlockingRetryable, ConstantBuilder};
use prusik_identity::SealingKey;
use prusik_store::{MasterKey, Store, write_private};
use secrecy::SecretString;

use crate::place::Place;

pub const MASTER_KEY: &str = "master.key";
const ADMIN_TOKEN: &str = "admin.token";
const CONSOLE_URL: &str = "console.url";
/// Signs the visitor tokens of `chat --as-subject`.
pub const IDENTITY_KEY: &str = "identity.key";
const ADVERTISE_RETRY: ConstantBuilder = ConstantBuilder::new().with_delay(Duration::from_millis(5)).with_max_times(10);

pub fn open_log(place: &Place, over_nats: bool) -> Result<Store> {
    let data = place.data()?;
    let is_new = !Store::exists(&data);
    let log = Store::open(&data, master_key(place, over_nats)?)?;
    if is_new {
        fs::write(data.join(".gitignore"), "*\n")
            .with_context(|| format!("{} cannot be written. Choose another with --data", data.display()))?;
    }
    // Opening it has resealed everything.
    if log.master().is_rotating() && place.settings.get("PRUSIK_MASTER_KEY").is_none() {
        write_master_key(&data, &log.master().current().clone().into())?;
    }
    Ok(log)
}

pub fn write_master_key(data: &Path, key: &MasterKey) -> Result<()> {
    let path = data.join(MASTER_KEY);
    write_private(&path, key.to_text().as_bytes()).with_context(|| {
        format!("{} cannot be written. Check its permissions and the disk's free space", path.display())
    })
}

/// Whether [`open_log`] failed because another process has the folder.
pub fn is_locked(error: &Error) -> bool {
    matches!(error.downcast_ref(), Some(prusik_store::Error::Locked(_)))
}

pub fn master_key(place: &Place, over_nats: bool) -> Result<MasterKey> {
    let data = place.data()?;
    let key = match place.settings.get("PRUSIK_MASTER_KEY") {
        Some(key) => key,
        None if over_nats => {
            bail!("with --nats, set PRUSIK_MASTER_KEY. Make one with `openssl rand -base64 32`, and keep it")
        }
        None => {
            let key = read_or_make(&data, MASTER_KEY, !Store::exists(&data))?;
            key.with_context(|| {
                format!(
                    "{} has no {MASTER_KEY}. Set PRUSIK_MASTER_KEY, or put back a copy of that file",
                    data.display()
                )
            })?
        }
    };
    MasterKey::parse(&key).map_err(Error::msg).context("PRUSIK_MASTER_KEY or master.key is not usable")
}

pub fn admin_token(place: &Place, make: bool) -> Result<SecretString> {
    let missing = "the console's token is unknown. Set PRUSIK_ADMIN_TOKEN as the server has it. A server without that \
        setting keeps its token in admin.token, in its data folder";
    let token = match place.settings.get("PRUSIK_ADMIN_TOKEN") {
        Some(token) => token,
        None => read_or_make(&place.data().ok().context(missing)?, ADMIN_TOKEN, make)?.context(missing)?,
    };
    Ok(token.into())
}

fn read_or_make(data: &Path, name: &str, make: bool) -> Result<Option<String>> {
    let path = data.join(name);
    let failed =
        || format!("{} cannot be used. Check its permissions, or choose another folder with --data", path.display());
    if make && !path.exists() {
        // Linked into place, so that of two processes that start at once, both end up with the same one.
        let draft = data.join(format!("{}.new", std::process::id()));
        write_private(&draft, SealingKey::generate().to_base64().as_bytes()).with_context(failed)?;
        let linked = fs::hard_link(&draft, &path).or_else(|error| if path.exists() { Ok(()) } else { Err(error) });
        linked.and(fs::remove_file(draft)).with_context(failed)?;
        fs::write(data.join(".gitignore"), "*\n").with_context(failed)?;
    }
    match fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => Ok(Some(read.with_context(failed)?.trim().into())),
    }
}

/// Its lock shows that the address is current. A crash leaves the file behind, and the port may be another's by then.
pub struct Advertised {
    _lock: File,
}

/// Gives nothing when another console on this data folder is advertised already.
pub fn advertise(data: &Path, url: &str) -> Result<Option<Advertised>> {
    let opening =
        fs::create_dir_all(data).and_then(|()| File::options().create(true).append(true).open(data.join(CONSOLE_URL)));
    let mut file =
        opening.with_context(|| format!("{} cannot be written. Choose another with --data", data.display()))?;
    // A command that is looking holds the lock for an instant.
    if (|| file.try_lock()).retry(ADVERTISE_RETRY).call().is_err() {
        return Ok(None);
    }
    file.set_len(0)?;
    file.write_all(url.as_bytes())?;
    Ok(Some(Advertised { _lock: file }))
}

pub fn advertised(data: &Path) -> Option<String> {
    let path = data.join(CONSOLE_URL);
    File::open(&path).ok()?.try_lock_shared().err()?;
    fs::read_to_string(path).ok().filter(|url| !url.is_empty())
}
