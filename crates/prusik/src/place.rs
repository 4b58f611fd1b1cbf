//! Where a command works: its workspace, data folder and settings.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use jiff::tz::TimeZone;
use prusik_evals::{Suite, describe_problems};
use prusik_workspace::Workspace;

use crate::env_file;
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
    /// Takes the options of the command line, which come before settings.
    pub fn find(workspace: Option<PathBuf>, data: Option<PathBuf>, url: Option<String>, json: bool) -> Result<Self> {
        let here = std::env::current_dir().context("the current folder is gone. Change to another")?;
        let settings = Settings::default();
        env_file::load(&here)?;
        let named = workspace.or_else(|| settings.get("PRUSIK_WORKSPACE").map(PathBuf::from));
        let folder = named.or_else(|| prusik_workspace::find(&here));
        folder.as_deref().map(env_file::load).transpose()?;
        Ok(Self {
            folder,
            named_data: data.or_else(|| settings.get("PRUSIK_DATA").map(PathBuf::from)),
            url: url.or_else(|| settings.get("PRUSIK_URL")),
            settings,
            json,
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

    /// The folder's cases, or none where there is no folder.
    pub fn suite(&self) -> Result<Suite> {
        let read = self
            .folder
            .as_deref()
            .map_or_else(|| Ok(Suite::default()), |folder| Suite::read(folder, &crate::engine::channels::CHANNELS));
        read.map_err(|problems| anyhow!(describe_problems("the cases", &problems)))
    }

    /// The zone in which typed times are read.
    pub fn zone(&self) -> TimeZone {
        self.workspace().map_or_else(|_| TimeZone::system(), |workspace| workspace.business.timezone)
    }
}

pub fn read_workspace(folder: &Path) -> Result<Workspace> {
    let what = format!("the workspace in {}", folder.display());
    Workspace::read(folder).map_err(|problems| anyhow!(describe_problems(&what, &problems)))
}
