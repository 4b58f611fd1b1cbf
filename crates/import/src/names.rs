//! Outside names and prose, made fit for a tool file.

use std::collections::BTreeSet;

use prusik_workspace::field_names::words;
use prusik_workspace::limits::NAME_CHARS_MAX;
use prusik_workspace::{FORGET, HANDOFF, KNOWLEDGE_LOOKUP, OFFER_CHOICES, REMEMBER, TERMINAL, is_name};

/// Gives each thing a name that models' APIs take, and that no other has.
#[derive(Default)]
pub(crate) struct Names {
    taken: BTreeSet<String>,
    /// Tools are files, and some disks take `getPet` and `getpet` for one.
    ignores_case: bool,
    /// The last number that was tried, so that many equal names take no longer than different ones.
    repeats: usize,
}

impl Names {
    pub fn of_tools() -> Self {
        let taken = [FORGET, HANDOFF, KNOWLEDGE_LOOKUP, OFFER_CHOICES, REMEMBER, TERMINAL].map(String::from).into();
        Self { taken, ignores_case: true, repeats: 1 }
    }

    pub fn has(&self, name: &str) -> bool {
        self.taken.contains(name)
    }

    pub fn take(&mut self, wanted: &str) -> String {
        let starts_well = |name: &str| name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
        let mut base = if is_name(wanted) && starts_well(wanted) { wanted.into() } else { words(wanted).join("_") };
        if !starts_well(&base) {
            base.insert(0, 'x');
        }
        let mut name = format!("{base:.NAME_CHARS_MAX$}");
        while !self.taken.insert(if self.ignores_case { name.to_lowercase() } else { name.clone() }) {
            self.repeats = self.repeats.max(1) + 1;
            let suffix = format!("_{}", self.repeats);
            name = format!("{base:.0$}{suffix}", NAME_CHARS_MAX - suffix.len());
        }
        name
    }
}

/// On one line, and without the characters that a model would read and a reviewer would not see.
pub(crate) fn prose(text: &str, chars_max: usize) -> String {
    let is_hidden = |c: &char| {
        (c.is_control() && !c.is_whitespace())
            || matches!(*c, '\u{200b}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
            || matches!(*c, '\u{e0000}'..='\u{e01ef}')
    };
    let visible: String = text.chars().filter(|c| !is_hidden(c)).collect();
    let line = Vec::from_iter(visible.split_whitespace()).join(" ");
    match line.char_indices().nth(chars_max) {
        Some((end, _)) => format!("{}…", line[..end].rsplit_once(' ').map_or(&line[..end], |(whole, _)| whole)),
        None => line,
    }
}
