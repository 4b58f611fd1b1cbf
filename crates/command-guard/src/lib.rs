//! The dangerous command block: says whether a shell command is blocked, asked or run.
//!
//! Everything here is pure. The command is parsed as bash, and its tree is followed as the shell would run it, along
//! every way it could go (`flow`). What each program would delete (`programs`) is held against the places that must
//! survive (`places`). What only running could tell stays marked as unknown (`value`), and is never guessed.

mod braces;
mod builtins;
mod expand;
mod find;
mod flow;
mod judge;
mod options;
mod parse;
mod pieces;
mod places;
mod printers;
mod programs;
mod scripts;
mod simple;
mod state;
#[cfg(test)]
mod tests;
mod value;
mod wrappers;

use judge::{Concern, Judge};
pub use parse::COMMAND_BYTES_MAX;

/// The work folder: also `HOME`, where a command starts and where uploads appear.
pub const WORK: &str = "/desk";
/// The folder that the visitor and staff download from.
pub const OUTPUT: &str = "/output";

/// Which commands get an approval card. No choice lifts a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Asking {
    Risky,
    Always,
    Off,
}

/// A reason is one line, and names the path or program that it is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Run,
    Ask {
        reason: String,
    },
    Blocked {
        reason: String,
    },
    /// It cannot be judged: it does not parse, is past a limit, or is a recursive delete of an unknown target with
    /// nobody to ask.
    Refused {
        reason: String,
    },
}

pub fn classify(command: &str, asking: Asking) -> Verdict {
    match (Judge::concern_about(command), asking) {
        (Some((Concern::Blocked, reason)), _) => Verdict::Blocked { reason },
        (Some((Concern::Unreadable, reason)), _) => Verdict::Refused { reason },
        (Some((Concern::BlindDelete, reason)), Asking::Off) => {
            Verdict::Refused { reason: format!("{reason} Write out the path to delete.") }
        }
        (Some((Concern::BlindDelete | Concern::Risky, reason)), Asking::Risky | Asking::Always) => {
            Verdict::Ask { reason }
        }
        (None, Asking::Always) => Verdict::Ask { reason: "Every command needs approval here.".into() },
        (None, Asking::Risky | Asking::Off) | (Some((Concern::Risky, _)), Asking::Off) => Verdict::Run,
    }
}
