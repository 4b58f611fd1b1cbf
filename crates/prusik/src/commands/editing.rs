//! Changing the files of the workspace folder, for the commands that import.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use prusik_evals::describe_problems;
use prusik_workspace::Source;

use crate::place::Place;

/// The manifest need not be valid: it may list the very thing that is about to be imported.
pub fn read(place: &Place) -> Result<Source> {
    Source::read(place.folder()?).map_err(|problems| anyhow!(describe_problems("the workspace", &problems)))
}

/// All at once, since a running engine follows the folder.
pub fn replace(file: &Path, text: &str) -> std::io::Result<()> {
    let draft = file.with_extension("tmp");
    file.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    std::fs::write(&draft, text).and_then(|()| std::fs::rename(&draft, file))
}

/// Gives what the user should be told.
pub fn put_on_list(place: &Place, list: &str, name: &str) -> Result<Option<String>> {
    let source = read(place)?;
    match source.manifest_listing(list, name) {
        Some((path, text)) if *source.files[&path] == text => Ok(None),
        Some((path, text)) => {
            std::fs::write(place.folder()?.join(&path), text)
                .with_context(|| format!("{path} cannot be written. Check its permissions"))?;
            Ok(Some(format!("{path} now lists {name} in agent.{list}.")))
        }
        None => Ok(Some(format!("Check that the manifest lists {name} in agent.{list}."))),
    }
}
