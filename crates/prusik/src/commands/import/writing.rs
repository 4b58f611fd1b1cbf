//! Listing what can be imported, writing the chosen tool files, and saying what changed.

use std::collections::BTreeSet;

use anyhow::{Context, Result, anyhow, bail};
use prusik_import::{BASELINES, Offer, Plan, ToolFile, Unfit};
use prusik_replay::printable;
use prusik_workspace::limits::{OUTLINE_BYTES_MAX, TOOLS_MAX};
use prusik_workspace::{Workspace, tool_name};
use serde::Serialize;
use serde_json::json;
use similar::TextDiff;

use super::choices::Choices;
use crate::commands::editing::{self, put_on_list, replace};
use crate::output::{self, Usage, count};
use crate::place::Place;

pub(super) struct Import<'a> {
    pub offers: Vec<&'a Offer>,
    /// By the offer's index.
    pub make: &'a dyn Fn(usize) -> Result<ToolFile, Unfit>,
    pub noun: &'static str,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
struct Outcome {
    name: String,
    /// Its method and path, or the server's name for it.
    source: String,
    change: Change,
    path: Option<String>,
    /// Why it was skipped or kept.
    reason: Option<String>,
    /// What changed at the source.
    diff: Option<String>,
    notes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Change {
    Added,
    Changed,
    Unchanged,
    /// The source changed, and the file was left as it is.
    Kept,
    Skipped,
}

pub(super) fn read(place: &Place) -> Result<Workspace> {
    Workspace::stored(editing::read(place)?.outline()).map_err(|error| anyhow!("{error}. Run `prusik check`"))
}

/// A file as it was last imported. Git may have changed its line ends.
pub(super) fn baseline(place: &Place, name: &str) -> Option<String> {
    let path = place.folder().ok()?.join(BASELINES).join(format!("{name}.yml"));
    std::fs::read_to_string(path).ok().map(|text| text.replace("\r\n", "\n"))
}

fn source_of(offer: &Offer) -> String {
    offer.route.clone().or(offer.id.clone()).unwrap_or_default()
}

impl Import<'_> {
    pub fn list(&self, place: &Place) -> bool {
        let reasons =
            Vec::from_iter((0..self.offers.len()).map(|index| (self.make)(index).err().map(|it| it.to_string())));
        let effect = |offer: &Offer| if offer.is_write { "write" } else { "read" };
        let listed = Vec::from_iter(self.offers.iter().zip(&reasons).map(|(offer, reason)| {
            let Offer { name, id, route, summary, .. } = offer;
            json!({"name": name, "id": id, "route": route, "effect": effect(offer), "summary": summary, "reason": reason})
        }));
        let rows = self.offers.iter().zip(&reasons).map(|(offer, reason)| {
            let about = reason.as_ref().map_or(offer.summary.clone(), |reason| format!("Cannot be imported: {reason}"));
            [offer.name.clone(), effect(offer).into(), source_of(offer), about]
        });
        let table = output::table(["NAME", "EFFECT", "SOURCE", "ABOUT"], rows, &format!("It has no {}s.", self.noun));
        let next = if listed.is_empty() {
            ""
        } else {
            "\n\nRun this again with the names that the agent needs, or with --all."
        };
        output::report(place.json, &listed, table + next);
        true
    }

    fn choose(
        &self,
        named: &[String],
        gone: &[String],
        Choices { all, prefix, .. }: &Choices,
    ) -> Result<BTreeSet<usize>> {
        let find = |wanted: &String| {
            let wanted = Vec::from_iter(wanted.split_whitespace()).join(" ");
            let is_route =
                |offer: &&Offer| offer.route.as_ref().is_some_and(|route| route.eq_ignore_ascii_case(&wanted));
            let by_id = || self.offers.iter().position(|offer| offer.id.as_ref() == Some(&wanted));
            let by_name = || {
                self.offers.iter().position(|offer| offer.name == wanted || offer.name == format!("{prefix}{wanted}"))
            };
            by_name().or_else(by_id).or_else(|| self.offers.iter().position(is_route)).ok_or_else(|| {
                let nearest = self.offers.iter().min_by_key(|offer| strsim::damerau_levenshtein(&offer.name, &wanted));
                let nearest = nearest.map(|offer| format!("The nearest is {}. ", offer.name)).unwrap_or_default();
                Usage(format!(
                    "there is no {} {wanted}, so nothing was written. {nearest}Name none to list them",
                    self.noun
                ))
            })
        };
        let chosen = named.iter().filter(|name| !gone.contains(name)).map(find).collect::<Result<BTreeSet<_>, _>>()?;
        Ok(if *all { (0..self.offers.len()).collect() } else { chosen })
    }

    /// The tool files that came from this source, which no longer offers them. A name may have a prefix.
    fn gone(&self, prefix: &str, workspace: &Workspace, place: &Place) -> Vec<String> {
        let Some(any) = (0..self.offers.len()).find_map(|index| (self.make)(index).ok()) else { return Vec::new() };
        let is_offered = |name: &str| {
            self.offers.iter().any(|offer| offer.name.strip_prefix(prefix).is_some_and(|own| name.ends_with(own)))
        };
        let is_from_here =
            |name: &str| baseline(place, name).is_some_and(|text| text.lines().next() == any.text.lines().next());
        let names = workspace.source.files.keys().filter_map(|path| tool_name(path));
        names.filter(|name| !is_offered(name) && is_from_here(name)).map(String::from).collect()
    }

    /// Gives whether something could be imported, and no change was held back.
    pub fn write(mut self, named: &[String], choices: &Choices, workspace: &Workspace, place: &Place) -> Result<bool> {
        let (mut outcomes, mut writes, mut secrets, mut listed) = (Vec::new(), Vec::new(), BTreeSet::new(), Vec::new());
        let (files, mut growth) = (&workspace.source.files, 0);
        let gone = self.gone(&choices.prefix, workspace, place);
        for name in gone.iter().filter(|name| choices.all || named.contains(name)) {
            let reason = Some(
                "its source no longer has it, or has renamed it. Remove the file, and take it off agent.tools".into(),
            );
            let (name, source, path) = (name.clone(), "gone".into(), Some(format!("tools/{name}.yml")));
            outcomes.push(Outcome { name, source, change: Change::Kept, path, reason, diff: None, notes: Vec::new() });
        }
        for index in self.choose(named, &gone, choices)? {
            let (name, source) = (self.offers[index].name.clone(), source_of(self.offers[index]));
            let bare = Outcome {
                name: name.clone(),
                source,
                change: Change::Skipped,
                path: None,
                reason: None,
                diff: None,
                notes: Vec::new(),
            };
            let file = match (self.make)(index) {
                Ok(file) => file,
                Err(unfit) => {
                    outcomes.push(Outcome { reason: Some(unfit.to_string()), ..bare });
                    continue;
                }
            };
            let existing =
                files.iter().find(|(path, _)| tool_name(path).is_some_and(|it| it.eq_ignore_ascii_case(&name)));
            let path = existing.map_or_else(|| format!("tools/{name}.yml"), |(path, _)| path.clone());
            let (existing, baseline) = (existing.map(|(_, text)| text.to_string()), baseline(place, &name));
            let plan = Plan::of(existing.as_deref(), baseline.as_deref(), &file.text, choices.edits());
            let before = if plan == Plan::Taken { &existing } else { &baseline };
            let diff = before
                .as_deref()
                .filter(|_| !matches!(plan, Plan::Add | Plan::Unchanged))
                .map(|it| diff(it, &file.text));
            let (change, text, reason) = match plan {
                Plan::Add => (Change::Added, Some(file.text.clone()), None),
                Plan::Replace(text) => (Change::Changed, Some(text), None),
                Plan::Unchanged | Plan::Acknowledge => (Change::Unchanged, None, None),
                Plan::Edited => (
                    Change::Kept,
                    None,
                    Some(
                        "you edited it, and its source has changed. Take the change with --merge, or pass it over with --keep",
                    ),
                ),
                Plan::Conflict => (
                    Change::Kept,
                    None,
                    Some(
                        "your edit and the change touch the same or neighbouring lines. Make the change by hand, then run this with --keep",
                    ),
                ),
                Plan::Taken => (
                    Change::Kept,
                    None,
                    Some(
                        "it was not imported from here, and differs. Remove it, give the new tools a --prefix, or accept it with --keep",
                    ),
                ),
            };
            if reason.is_none() && baseline.as_ref() != Some(&file.text) {
                writes.push((format!("{BASELINES}/{name}.yml"), file.text));
            }
            if let Some(text) = text {
                growth += text.len().saturating_sub(existing.map_or(0, |existing| existing.len()));
                // Before its baseline, or a stop between the two would hide the change for good.
                writes.insert(0, (path.clone(), text));
                secrets.extend(file.secrets);
            }
            listed.extend(
                (change != Change::Kept && !choices.all && workspace.tool(&name).is_none())
                    .then_some((name, file.names_a_person)),
            );
            let notes = if matches!(change, Change::Added | Change::Changed) { file.notes } else { Vec::new() };
            outcomes.push(Outcome { change, path: Some(path), reason: reason.map(String::from), diff, notes, ..bare });
        }
        if files.values().map(|text| text.len()).sum::<usize>() + growth > OUTLINE_BYTES_MAX {
            bail!(
                "the tool files would be over their limit of {} MiB, so nothing was written. Name fewer",
                OUTLINE_BYTES_MAX >> 20
            );
        }
        for (path, text) in &writes {
            replace(&place.folder()?.join(path), text)
                .with_context(|| format!("{path} cannot be written. Check its permissions, and the disk"))?;
        }
        self.notes.retain(|_| growth > 0);
        self.offer_to_agent(&listed, workspace, place)?;
        Ok(self.report(&outcomes, &secrets, place))
    }

    fn offer_to_agent(&mut self, added: &[(String, bool)], workspace: &Workspace, place: &Place) -> Result<()> {
        if !added.is_empty() && workspace.tools.len() + added.len() > TOOLS_MAX {
            self.notes.push(format!(
                "An agent has {TOOLS_MAX} tools at most, so none was added to agent.tools. Choose there."
            ));
            return Ok(());
        }
        for (name, names_a_person) in added {
            self.notes.extend(match names_a_person {
                true => Some(format!(
                    "{name} names a user, so it was not added to agent.tools. Add it once you have seen to that."
                )),
                false => put_on_list(place, "tools", name)?,
            });
        }
        Ok(())
    }

    fn report(&self, outcomes: &[Outcome], secrets: &BTreeSet<String>, place: &Place) -> bool {
        let of = |change| outcomes.iter().filter(|outcome| outcome.change == change).count();
        let ok = of(Change::Kept) == 0 && (outcomes.is_empty() || of(Change::Skipped) < outcomes.len());
        let mut lines = Vec::new();
        for Outcome { name, source, change, path, reason, diff, notes } in outcomes {
            let reason = reason.as_ref().map(|reason| format!(": {reason}.")).unwrap_or_default();
            lines.push(format!("{:9} {} ({source}){reason}", output::word(change), path.as_ref().unwrap_or(name)));
            lines.extend(notes.iter().map(|note| format!("    Check: {note}")));
            lines.extend(diff.iter().flat_map(|diff| diff.lines()).map(|line| format!("    {line}")));
        }
        lines.extend(self.notes.iter().cloned());
        lines.extend(secrets.iter().map(|name| format!("It needs the secret {name}: `prusik secrets set {name}`.")));
        let [changed, unchanged, kept, skipped] =
            [Change::Changed, Change::Unchanged, Change::Kept, Change::Skipped].map(of);
        let added = count(of(Change::Added), "tool");
        lines.push(format!("{added} added, {changed} changed, {unchanged} unchanged, {kept} kept, {skipped} skipped."));
        if of(Change::Added) > 0 {
            lines.push(format!("Read the files, run `prusik doctor`, and commit {BASELINES}/ with them. The agent uses those in agent.tools."));
        }
        let text = Vec::from_iter(lines.iter().map(|line| printable(line))).join("\n");
        output::report(
            place.json,
            &json!({"ok": ok, "tools": outcomes, "secrets": secrets, "notes": self.notes}),
            text,
        );
        ok
    }
}

fn diff(before: &str, after: &str) -> String {
    let lines = TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(before, after);
    lines.unified_diff().context_radius(2).to_string()
}
