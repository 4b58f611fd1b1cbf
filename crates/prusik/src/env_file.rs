//! Loads a folder's `.env` into the environment.

use std::path::Path;

use anyhow::{Context, Result, bail};

/// Variables that are set already win.
pub fn load(folder: &Path) -> Result<()> {
    let path = folder.join(".env");
    if !path.is_file() {
        return Ok(());
    }
    let text = std::fs::read_to_string(&path)
        .with_context(|| format!("{} cannot be read. Save it as UTF-8", path.display()))?;
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    if let Some(line) = text.lines().position(|line| loses_a_dollar(line, &text)) {
        bail!(
            "{}:{} has a $ that would be read as an unset variable. Put single quotes around the value",
            path.display(),
            line + 1
        );
    }
    match dotenvy::from_read(text.as_bytes()) {
        Ok(()) => Ok(()),
        // The library's message quotes the line, which may hold a secret.
        Err(dotenvy::Error::LineParse(bad, _)) => {
            let line = text.find(bad.trim()).map_or(1, |at| text[..at].matches('\n').count() + 1);
            bail!("{}:{line} is not NAME=value. Put quotes around a value with spaces", path.display())
        }
        Err(error) => bail!("{} cannot be read: {error}. Write one NAME=value a line", path.display()),
    }
}

/// Such a value would be cut short without a word, and passwords often hold a `$`.
fn loses_a_dollar(line: &str, file: &str) -> bool {
    let Some((_, value)) = line.split_once('=').filter(|_| !line.trim_start().starts_with('#')) else { return false };
    let value = value.split(" #").next().unwrap_or(value).trim().replace("\\$", "");
    let unset = |after: &str| {
        let name: String =
            after.trim_start_matches('{').chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect();
        let defines =
            |line: &str| line.split_once('=').is_some_and(|(key, _)| key.trim_start_matches("export ").trim() == name);
        name.is_empty() || (std::env::var_os(&name).is_none() && !file.lines().any(defines))
    };
    !value.starts_with('\'') && value.split('$').skip(1).any(unset)
}
