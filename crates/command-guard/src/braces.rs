//! Brace expansion: `a{b,c}` is two words.

use crate::judge::Judge;
use crate::pieces::Piece;
use crate::value::SOME;

impl Judge {
    pub(crate) fn braces(&mut self, word: Vec<Piece>) -> Vec<Vec<Piece>> {
        let (mut waiting, mut words) = (vec![word], Vec::new());
        while let Some(word) = waiting.pop() {
            let Some((open, close, choices)) = first_group(&word) else {
                words.push(word);
                continue;
            };
            let weight: usize = word.iter().map(weight).sum();
            if !self.spend(weight * choices.len()) {
                break;
            }
            waiting.extend(choices.iter().rev().map(|choice| [&word[..open], choice, &word[close + 1..]].concat()));
        }
        words
    }
}

fn weight(piece: &Piece) -> usize {
    match piece {
        Piece::Bare(_) => 8,
        Piece::Quoted(text) | Piece::Arithmetic(text) => 8 + text.len(),
        Piece::Parameter { inside: text, .. } | Piece::Command { script: text, .. } => 8 + text.len(),
    }
}

fn first_group(word: &[Piece]) -> Option<(usize, usize, Vec<Vec<Piece>>)> {
    // For each open brace: where it and its commas are.
    let mut open: Vec<Vec<usize>> = Vec::new();
    for (at, piece) in word.iter().enumerate() {
        match (piece, open.last_mut()) {
            (Piece::Bare('{'), _) => open.push(vec![at]),
            (Piece::Bare(','), Some(cuts)) => cuts.push(at),
            (Piece::Bare('}'), Some(cuts)) => {
                cuts.push(at);
                let choices = match cuts[..] {
                    [start, end] => sequence(&word[start + 1..end]),
                    _ => Some(cuts.windows(2).map(|cut| word[cut[0] + 1..cut[1]].to_vec()).collect()),
                };
                if let Some(choices) = choices {
                    return Some((cuts[0], at, choices));
                }
                open.pop();
            }
            _ => {}
        }
    }
    None
}

fn sequence(inside: &[Piece]) -> Option<Vec<Vec<Piece>>> {
    let plain = |piece: &Piece| if let Piece::Bare(c @ ('-'..='z')) = piece { Some(*c) } else { None };
    let text: String = inside.iter().map(plain).collect::<Option<_>>()?;
    let mut ends = text.split("..");
    let (first, last) = (ends.next()?, ends.next()?);
    if first.parse::<i64>().is_ok() && last.parse::<i64>().is_ok() {
        return Some(vec![vec![Piece::Quoted(SOME.into())]]);
    }
    let letter = |end: &str| end.parse::<char>().ok().filter(char::is_ascii_alphabetic);
    let (first, last) = (letter(first)?, letter(last)?);
    Some((first.min(last)..=first.max(last)).map(|c| vec![Piece::Bare(c)]).collect())
}
