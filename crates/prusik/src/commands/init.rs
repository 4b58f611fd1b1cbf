//! `prusik init`

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde_json::json;

use crate::output;
use crate::place::Place;

#[derive(clap::Args)]
pub struct Args {
    /// Where to write it [default: the current folder]
    dir: Option<PathBuf>,
}

pub fn run(args: Args, place: &Place) -> Result<()> {
    let named = place.folder.clone().filter(|folder| prusik_workspace::find(folder).as_ref() != Some(folder));
    let dir = args.dir.or(named).unwrap_or_else(|| ".".into());
    let unwritable = || format!("{} cannot be written. Choose another folder", dir.display());
    fs::create_dir_all(&dir).with_context(unwritable)?;
    let full = dir.canonicalize().with_context(unwritable)?;
    if prusik_workspace::find(&full).as_ref() == Some(&full) {
        bail!("{} is a workspace already. Choose another folder", dir.display());
    }
    let slug = prusik_workspace::slug_for(&full.file_name().unwrap_or_default().to_string_lossy());
    let mut files = prusik_workspace::starter(&slug).to_strings();
    files.insert(".gitignore".into(), ".prusik/\n.env\n".into());
    files.retain(|path, _| !dir.join(path).exists());
    for (path, text) in &files {
        let path = dir.join(path);
        path.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| fs::write(&path, text))
            .with_context(unwritable)?;
    }
    let listed: String = files.keys().map(|path| format!("  {}\n", dir.join(path).display())).collect();
    let next = if dir.as_os_str() == "." { String::new() } else { format!("cd {} && ", dir.display()) };
    let report = json!({"workspace": slug, "folder": full, "files": files.keys().collect::<Vec<_>>()});
    output::report(place.json, &report, format!("Wrote\n{listed}\nTry it: {next}prusik chat"));
    Ok(())
}
