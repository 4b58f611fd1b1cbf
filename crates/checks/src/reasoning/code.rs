//! Where a draft shows code. The Markdown parser cannot tell, since it reads a model's tags as the start of HTML.

use std::ops::Range;

/// Fenced blocks and inline spans that are closed, in order.
pub struct Code(Vec<Range<usize>>);

impl Code {
    pub fn of(text: &str) -> Self {
        let (mut ranges, mut start) = (Vec::new(), 0);
        let mut fence: Option<(usize, &str)> = None;
        for line in text.split_inclusive('\n') {
            let bare = line.trim_start();
            let mark = if bare.starts_with('~') { '~' } else { '`' };
            let (run, rest) = bare.split_at(bare.len() - bare.trim_start_matches(mark).len());
            match fence {
                Some((from, opener)) if run.starts_with(opener) => {
                    ranges.push(from..start + line.len() - rest.len());
                    fence = None;
                }
                Some(_) => {}
                None if run.len() >= 3 && !rest.contains('`') => fence = Some((start, run)),
                None => spans(line, start, &mut ranges),
            }
            start += line.len();
        }
        Self(ranges)
    }

    pub fn holds(&self, at: usize) -> bool {
        self.0.get(self.0.partition_point(|range| range.end <= at)).is_some_and(|range| range.contains(&at))
    }

    /// The inside of the one piece of code that is all of `text`.
    pub fn whole<'a>(&self, text: &'a str) -> Option<&'a str> {
        let [range] = &self.0[..] else { return None };
        let is_all = text[..range.start].trim().is_empty() && text[range.end..].trim().is_empty();
        let inside = text[range.clone()].trim().trim_matches(['`', '~']);
        let is_label = |first: &str| first.trim().chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        is_all.then(|| inside.split_once('\n').filter(|(first, _)| is_label(first)).map_or(inside, |(_, rest)| rest))
    }
}

fn spans(line: &str, offset: usize, ranges: &mut Vec<Range<usize>>) {
    let (mut open, mut done): (Option<Range<usize>>, usize) = (None, 0);
    while let Some(start) = line[done..].find('`').map(|index| done + index) {
        let rest = line[start..].trim_start_matches('`');
        done = line.len() - rest.len();
        // A backtick that leads into a word starts code, so the one before it was a stray.
        let may_close = !rest.starts_with(|c: char| c.is_ascii_alphanumeric());
        match open.take() {
            Some(opener) if opener.len() == done - start && may_close => {
                ranges.push(offset + opener.start..offset + done)
            }
            _ => open = Some(start..done),
        }
    }
}
