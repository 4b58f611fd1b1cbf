//! What reports count of one conversation. Each fact keeps its time, so a report is exact from any millisecond on.
//!
//! Every conversation's facts stay in memory, so they are packed as variable-length integers: a few bytes each.

use prusik_conversation::prompt::Usage;
use prusik_conversation::{Millis, Rating};
use prusik_describe::ruling::Safeguard;
use serde::{Deserialize, Serialize};

/// A tool, an error key or a rule is given by its place in [`Facts`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Fact {
    /// Activity with nothing else to count, such as a staff reply.
    Active,
    Message,
    Reply {
        wait_ms: Option<Millis>,
    },
    Handoff,
    Block,
    Rule(i64),
    Tokens(Usage),
    Call {
        tool: i64,
        elapsed_ms: Millis,
    },
    Error {
        tool: i64,
        key: i64,
    },
    Refusal {
        tool: i64,
        key: i64,
    },
    Approval {
        tool: i64,
    },
    Verdict {
        tool: i64,
        rule: i64,
        word: i64,
    },
    /// Staff's first reply after a request for a person.
    HumanReply {
        wait_ms: Millis,
    },
    ModelFailure,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Facts {
    /// For each fact: the time since the one before, its kind, and its numbers.
    #[serde(with = "serde_bytes")]
    packed: Vec<u8>,
    names: Vec<String>,
    rules: Vec<(Safeguard, String)>,
    last_at: Millis,
    /// Later than `last_at` if the clock was set back.
    latest_at: Millis,
    /// The visitor has asked something.
    pub(super) asked: bool,
    pub(super) agent_replied: bool,
    /// A person was asked for, was needed, wrote or decided.
    pub(super) took_a_person: bool,
    pub(super) rating_asked: bool,
    pub(super) rating: Option<Rating>,
}

impl Facts {
    pub(super) fn push(&mut self, at: Millis, fact: Fact) {
        let numbers: &[i64] = match fact {
            Fact::Active => &[0],
            Fact::Message => &[1],
            Fact::Reply { wait_ms: None } => &[2],
            Fact::Reply { wait_ms: Some(wait_ms) } => &[3, wait_ms],
            Fact::Handoff => &[4],
            Fact::Block => &[5],
            Fact::Rule(rule) => &[6, rule],
            Fact::Tokens(Usage { input, output, cached }) => &[7, input as i64, output as i64, cached as i64],
            Fact::Call { tool, elapsed_ms } => &[8, tool, elapsed_ms],
            Fact::Error { tool, key } => &[9, tool, key],
            Fact::Refusal { tool, key } => &[10, tool, key],
            Fact::Approval { tool } => &[11, tool],
            Fact::Verdict { tool, rule, word } => &[12, tool, rule, word],
            Fact::HumanReply { wait_ms } => &[13, wait_ms],
            Fact::ModelFailure => &[14],
        };
        write(&mut self.packed, at.wrapping_sub(self.last_at));
        numbers.iter().for_each(|number| write(&mut self.packed, *number));
        (self.last_at, self.latest_at) = (at, self.latest_at.max(at));
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Millis, Fact)> {
        let (mut bytes, mut at) = (self.packed.iter(), Millis::default());
        std::iter::from_fn(move || {
            let mut next = || read(&mut bytes);
            at = at.wrapping_add(next()?);
            let fact = match next()? {
                0 => Fact::Active,
                1 => Fact::Message,
                2 => Fact::Reply { wait_ms: None },
                3 => Fact::Reply { wait_ms: Some(next()?) },
                4 => Fact::Handoff,
                5 => Fact::Block,
                6 => Fact::Rule(next()?),
                7 => Fact::Tokens(Usage { input: next()? as u64, output: next()? as u64, cached: next()? as u64 }),
                8 => Fact::Call { tool: next()?, elapsed_ms: next()? },
                9 => Fact::Error { tool: next()?, key: next()? },
                10 => Fact::Refusal { tool: next()?, key: next()? },
                11 => Fact::Approval { tool: next()? },
                12 => Fact::Verdict { tool: next()?, rule: next()?, word: next()? },
                13 => Fact::HumanReply { wait_ms: next()? },
                14 => Fact::ModelFailure,
                _ => return None,
            };
            Some((at, fact))
        })
    }

    pub(crate) fn bytes(&self) -> usize {
        self.packed.len()
    }

    pub(super) fn latest_at(&self) -> Millis {
        self.latest_at
    }

    pub(super) fn place_of_name(&mut self, name: &str) -> i64 {
        place_in(&mut self.names, name.into())
    }

    pub(super) fn place_of_rule(&mut self, rule: (Safeguard, String)) -> i64 {
        place_in(&mut self.rules, rule)
    }

    pub(super) fn name(&self, place: i64) -> &str {
        self.names.get(place as usize).map_or("", String::as_str)
    }

    pub(super) fn rule(&self, place: i64) -> Option<&(Safeguard, String)> {
        self.rules.get(place as usize)
    }
}

fn place_in<T: PartialEq>(known: &mut Vec<T>, value: T) -> i64 {
    let place = known.iter().position(|one| *one == value).unwrap_or(known.len());
    known.extend((place == known.len()).then_some(value));
    place as i64
}

/// Zigzag, then seven bits a byte, the lowest first.
fn write(bytes: &mut Vec<u8>, number: i64) {
    let mut rest = ((number << 1) ^ (number >> 63)) as u64;
    while rest >= 0x80 {
        bytes.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    bytes.push(rest as u8);
}

fn read(bytes: &mut std::slice::Iter<'_, u8>) -> Option<i64> {
    let (mut zigzag, mut shift) = (0, 0);
    loop {
        let byte = *bytes.next()?;
        zigzag |= u64::from(byte & 0x7f).checked_shl(shift)?;
        if byte < 0x80 {
            return Some((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64));
        }
        shift += 7;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn extreme_numbers_and_a_clock_that_was_set_back_are_kept() {
        let usage = Usage { input: u64::MAX, output: 128, cached: 0 };
        let written = [
            (Millis::MAX, Fact::Tokens(usage)),
            (-1, Fact::Reply { wait_ms: Some(Millis::MIN) }),
            (63, Fact::Call { tool: 64, elapsed_ms: -64 }),
        ];
        let mut facts = Facts::default();
        written.iter().for_each(|(at, fact)| facts.push(*at, *fact));
        assert_eq!((facts.iter().collect::<Vec<_>>(), facts.latest_at()), (written.to_vec(), Millis::MAX));
    }
}
