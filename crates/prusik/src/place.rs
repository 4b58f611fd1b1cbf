//! Where a command works: its workspace, data folder and settings.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use jiff::tz::TimeZone;
use prusik_workspace::Workspace;

use crate::cli::Cli;
use crate::settings::Settings;

#[derive(Clone)]
pub struct Place {
    pub folder: Option<PathBuf>,
    /// A data folder that was named, and not derived from the workspace.
    pub named_data: Option<PathBuf>,
    pub url: Option<String>,
    pub settings: Settings,
    pub json: bool,
}

impl Place {
    pub fn find(cli: &Cli) -> Result<Self> {
        let here = std::env::current_dir().context("the current folder is gone. Change to another")?;
        let settings = Settings::default();
        load_env_file(&here)?;
        let named = cli.workspace.clone().or_else(|| settings.get("PRUSIK_WORKSPACE").map(PathBuf::from));
        let folder = named.or_else(|| prusik_workspace::find(&here));
        folder.as_deref().map(load_env_file).transpose()?;
        Ok(Self {
            folder,
            named_data: cli.data.clone().or_else(|| settings.get("PRUSIK_DATA").map(PathBuf::from)),
            url: cli.url.clone().or_else(|| settings.get("PRUSIK_URL")),
            settings,
            json: cli.json,
        })
    }

    pub fn with(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }

    pub fn folder(&self) -> Result<&Path> {
        self.folder
            .as_deref()
            .context("there is no prusik.yml here or above. Run `prusik init`, or pass --workspace DIR")
    }

    pub fn data(&self) -> Result<PathBuf> {
        self.named_data.clone().map_or_else(|| Ok(self.folder()?.join(".prusik")), Ok)
    }

    pub fn workspace(&self) -> Result<Workspace> {
        read_workspace(self.folder()?)
    }

    /// The zone in which typed times are read.
    pub fn zone(&self) -> TimeZone {
        self.workspace().map_or_else(|_| TimeZone::system(), |workspace| workspace.business.timezone)
    }
}

pub fn read_workspace(folder: &Path) -> Result<Workspace> {
    Workspace::read(folder).map_err(|problems| {
        let problems: String = problems.iter().map(|problem| format!("\n{problem}")).collect();
        anyhow!("the workspace in {} cannot be loaded:{problems}", folder.display())
    })
}

/// Variables that are set already win.
fn load_env_file(folder: &Path) -> Result<()> {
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
