//! Reads settings, with errors that name the setting and what it takes.

use std::ops::RangeInclusive;
use std::time::Duration;

const TIMEOUT_MS_MAX: u32 = 3_600_000;

#[derive(Clone, Copy)]
pub(crate) struct Settings<'a>(pub &'a dyn Fn(&str) -> Option<String>);

impl Settings<'_> {
    /// A blank value counts as unset, since Compose files and `.env` templates leave many of those.
    pub fn text(self, name: &str) -> Option<String> {
        (self.0)(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    pub fn number(self, name: &str, range: RangeInclusive<u32>, default: u32) -> Result<u32, String> {
        let Some(text) = self.text(name) else { return Ok(default) };
        text.parse().ok().filter(|number| range.contains(number)).ok_or_else(|| {
            let (low, high) = range.into_inner();
            format!("{name} is `{text}`. Set it to a whole number from {low} to {high}, or unset it for {default}.")
        })
    }

    pub fn timeout(self, name: &str, default_ms: u32) -> Result<Duration, String> {
        self.number(name, 1..=TIMEOUT_MS_MAX, default_ms).map(|ms| Duration::from_millis(ms.into()))
    }

    pub fn choice<T: Copy>(self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>, String> {
        let Some(text) = self.text(name) else { return Ok(None) };
        match choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(&text)) {
            Some((_, choice)) => Ok(Some(*choice)),
            // The value is not repeated: a name that ends in `_API` invites a pasted API key.
            None => {
                let words: Vec<&str> = choices.iter().map(|(word, _)| *word).collect();
                Err(format!("{name} has an unknown value. Set it to one of: {}.", words.join(", ")))
            }
        }
    }
}
