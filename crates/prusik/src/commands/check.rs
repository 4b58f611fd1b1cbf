//! `prusik check`

use anyhow::Result;
use prusik_workspace::{Severity, Workspace};
use serde_json::json;

use crate::output::{self, count};
use crate::place::Place;

pub fn run(place: &Place) -> Result<bool> {
    let loaded = match (
        Workspace::read(place.folder()?),
        prusik_evals::Suite::read(place.folder()?, &crate::engine::channels::CHANNELS),
    ) {
        (loaded, Ok(_)) => loaded,
        (loaded, Err(of_cases)) => Err([loaded.map_or_else(|problems| problems, |w| w.warnings), of_cases].concat()),
    };
    let problems = loaded.as_ref().map_or_else(|problems| problems, |workspace| &workspace.warnings);
    let errors = problems.iter().filter(|problem| problem.severity == Severity::Error).count();
    let verdict = match &loaded {
        Ok(workspace) => format!(
            "{} is valid: {}, {}, {}, {}.",
            workspace.slug,
            count(workspace.tool_files().count(), "tool"),
            count(workspace.knowledge.len(), "document"),
            count(workspace.allowed_urls.len(), "allowed URL"),
            count(problems.len(), "warning"),
        ),
        Err(_) => format!("{} and {}.", count(errors, "error"), count(problems.len() - errors, "warning")),
    };
    let listed: String =
        problems.iter().map(|problem| format!("{}\n\n", output::lines(&problem.to_string()))).collect();
    let version = loaded.as_ref().ok().map(|workspace| &workspace.version);
    output::report(
        place.json,
        &json!({"ok": loaded.is_ok(), "version": version, "problems": problems}),
        listed + &verdict,
    );
    Ok(loaded.is_ok())
}
