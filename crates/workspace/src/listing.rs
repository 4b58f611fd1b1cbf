//! Adding a name to one of `agent`'s lists in a manifest's text, so that its comments and layout survive.

use serde_json::{Value, json};

use crate::Source;
use crate::layout::MANIFESTS;
use crate::syntax::yaml::{self, Bounds};

impl Source {
    /// The manifest's path and its text with `name` in `agent.LIST`. `None` if no small edit does that.
    pub fn manifest_listing(&self, list: &str, name: &str) -> Option<(String, String)> {
        let (path, text) = MANIFESTS.iter().find_map(|name| self.files.get_key_value(*name))?;
        let (root, _) = yaml::parse(path, text, Bounds::CEILINGS).ok()?;
        let mut wanted = root.to_json();
        let names = wanted.get_mut("agent")?.as_object_mut()?.entry(list).or_insert(json!([])).as_array_mut()?;
        if names.contains(&Value::from(name)) {
            return Some((path.clone(), text.to_string()));
        }
        names.push(name.into());

        let (agent, lines) = (&root.entry("agent")?.value, Vec::from_iter(text.split_inclusive('\n')));
        let entry = agent.entry(list).or(agent.entries().first().map(|(_, first)| *first))?;
        let first = entry.key_line.checked_sub(1)?;
        let indent = |line: &str| line[..line.len() - line.trim_start_matches(' ').len()].to_owned();
        // Each line from the key's on is tried, and the edit that reads back right is taken.
        let edits = lines.iter().enumerate().skip(first).flat_map(|(index, line)| {
            let in_brackets = line.split_once(']').map(|(before, after)| {
                let is_first = before.trim_end().ends_with(['[', ',']);
                format!("{}{}{name}]{after}", before.trim_end(), if is_first { "" } else { ", " })
            });
            let below = format!("{}\n{}- {name}\n", line.trim_end(), indent(line));
            let new = (index == first).then(|| format!("{}{list}: [{name}]\n{line}", indent(line)));
            let (before, after) = (lines[..index].concat(), lines[index + 1..].concat());
            new.into_iter().chain(in_brackets).chain([below]).map(move |edited| format!("{before}{edited}{after}"))
        });
        let reads_back = |edited: &String| {
            yaml::parse(path, edited, Bounds::CEILINGS)
                .is_ok_and(|(root, problems)| problems.is_empty() && root.to_json() == wanted)
        };
        Some((path.clone(), edits.take(EDITS_TRIED_MAX).find(reads_back)?))
    }
}

const EDITS_TRIED_MAX: usize = 400;
