//! `prusik auth`

use std::path::PathBuf;

use anyhow::{Context, Error, Result, bail};
use prusik_workspace::AuthKeys;
use serde_json::json;

use crate::engine::data::IDENTITY_KEY;
use crate::output;
use crate::place::Place;

const PUBLIC_KEY: &str = "identity.pub";
const TOKEN_LIFE_S: i64 = 3600;

#[derive(clap::Args)]
#[group(skip)]
#[command(group = clap::ArgGroup::new("action").required(true))]
pub struct Args {
    /// Write identity.pub into the workspace, and its private key into .prusik there
    #[arg(long, group = "action")]
    new_key: bool,
    /// Replace the pair that is there, which signs every visitor out
    #[arg(long, requires = "new_key")]
    force: bool,
    /// Print a visitor token for this subject, valid for an hour, to try the widget with
    #[arg(long, group = "action", value_name = "SUBJECT")]
    token: Option<String>,
}

pub fn run(args: &Args, place: &Place) -> Result<()> {
    if let Some(subject) = &args.token {
        let token = token_for(place, subject)?;
        output::report(place.json, &json!({"token": token}), &token);
        return Ok(());
    }
    if place.folder()?.join(PUBLIC_KEY).exists() && !args.force {
        bail!("{PUBLIC_KEY} exists, and tokens signed for it would stop working. Add --force to replace it");
    }
    let (public, private) = write_key_pair(place)?;
    let text = format!(
        "Wrote {} and {}.\nYour backend signs visitor tokens (RS256) with the second: keep it secret. The manifest needs:\n\n\
         auth:\n  public_key: {PUBLIC_KEY}",
        public.display(),
        private.display(),
    );
    output::report(place.json, &json!({"public_key": public, "private_key": private}), text);
    Ok(())
}

/// Beside the workspace and not in `--data`: it is the developer's, and the engine never needs it.
fn private_key_path(place: &Place) -> Result<PathBuf> {
    Ok(place.folder()?.join(".prusik").join(IDENTITY_KEY))
}

pub(super) fn write_key_pair(place: &Place) -> Result<(PathBuf, PathBuf)> {
    let (public, private) = (place.folder()?.join(PUBLIC_KEY), private_key_path(place)?);
    let pair = prusik_identity::new_key_pair().map_err(Error::msg)?;
    prusik_store::write_private(&private, pair.private_pem.as_bytes())
        .and_then(|()| std::fs::write(private.with_file_name(".gitignore"), "*\n"))
        .and_then(|()| std::fs::write(&public, pair.public_pem))
        .context("the keys cannot be written. Check the workspace folder's permissions")?;
    Ok((public, private))
}

pub(super) fn token_for(place: &Place, subject: &str) -> Result<String> {
    let auth = place
        .workspace()?
        .auth
        .context("the manifest has no `auth`. Run `prusik auth --new-key`, and add what it prints")?;
    let AuthKeys::Pem { algorithm, .. } = &auth.keys else {
        bail!("this workspace's tokens are signed elsewhere. Get one from there, and pass it with --visitor-token");
    };
    let path = private_key_path(place)?;
    let missing = || format!("there is no private key at {}. Put yours there, or pass --visitor-token", path.display());
    let (key, expires) =
        (std::fs::read_to_string(&path).with_context(missing)?, prusik_bus::now() / 1000 + TOKEN_LIFE_S);
    prusik_identity::sign_visitor_token(&key, algorithm, subject, &auth.audience, auth.issuer.as_deref(), expires)
        .map_err(Error::msg)
}
