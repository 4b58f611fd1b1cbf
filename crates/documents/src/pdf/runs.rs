//! A page's letters, gathered into runs: stretches of one line with no wide gap in them.

use pdf_extract::{MediaBox, OutputDev, OutputError, Transform};
use unicode_normalization::char::decompose_compatible;

/// These are in multiples of the type's size. A wider gap parts two words, or two cells.
const SPACE: f64 = 0.15;
const CELL_GAP: f64 = 0.9;
/// Justified text can stretch a space this far.
const STRETCHED_SPACE: f64 = 1.6;

#[derive(Debug, Clone)]
pub(super) struct Run {
    pub text: String,
    pub left: f64,
    pub right: f64,
    /// Of its baseline, from the top.
    pub y: f64,
    pub size: f64,
}

#[derive(Default)]
pub(super) struct Page {
    /// In the order in which they are drawn, which is nearly always that of reading.
    pub runs: Vec<Run>,
    pub number: u32,
    pub height: f64,
    top: f64,
    /// Where the last letter or space ended.
    end: f64,
    after_space: bool,
    letters: usize,
    unspelt: usize,
}

impl Page {
    pub fn numbered(number: u32) -> Self {
        Self { number, ..Self::default() }
    }

    pub fn is_unspelt(&self) -> bool {
        self.unspelt * 4 > self.letters
    }
}

impl OutputDev for Page {
    fn begin_page(&mut self, _: u32, media: &MediaBox, _: Option<(f64, f64, f64, f64)>) -> Result<(), OutputError> {
        (self.top, self.height) = (media.ury, media.ury - media.lly);
        Ok(())
    }

    fn output_character(
        &mut self,
        at: &Transform,
        width: f64,
        _: f64,
        size: f64,
        letter: &str,
    ) -> Result<(), OutputError> {
        // Along the line and across it, so that text on a turned page reads as any other.
        let scale = at.m11.hypot(at.m12).max(f64::MIN_POSITIVE);
        let (cos, sin) = (at.m11 / scale, at.m12 / scale);
        let (left, y) = (at.m31 * cos + at.m32 * sin, self.top - (at.m32 * cos - at.m31 * sin));
        let (right, size) = (left + width * size * scale, (size * at.m21.hypot(at.m22)).abs());
        if !letter.is_empty() && letter.trim().is_empty() {
            self.after_space = true;
            return Ok(());
        }
        self.letters += 1;
        let is_unspelt = letter.is_empty() || letter.contains(|c: char| c.is_control() || c == '\u{fffd}');
        self.unspelt += usize::from(is_unspelt);
        let mut text = String::new();
        for c in letter.chars().filter(|_| !is_unspelt) {
            match c {
                '\u{fb00}'..='\u{fb06}' => decompose_compatible(c, |part| text.push(part)),
                // Symbol fonts keep their bullets here.
                '\u{e000}'..='\u{f8ff}' => text.push('•'),
                _ => text.push(c),
            }
        }
        let (gap, after_space) =
            (left - std::mem::replace(&mut self.end, right), std::mem::take(&mut self.after_space));
        let gap_max = if after_space { STRETCHED_SPACE } else { CELL_GAP };
        match self.runs.last_mut() {
            Some(run) if (y - run.y).abs() < run.size.max(size) * 0.5 && (-size..size * gap_max).contains(&gap) => {
                // Cents are often set small and raised.
                let is_raised = size < run.size * 0.8 && run.y - y > run.size * 0.2;
                let starts_cents = is_raised && text.starts_with(char::is_numeric) && is_whole_price(&run.text);
                run.text.push_str(if starts_cents {
                    "."
                } else if after_space || gap > size * SPACE {
                    " "
                } else {
                    ""
                });
                run.text.push_str(&text);
                run.right = right;
            }
            _ => self.runs.push(Run { text, left, right, y, size }),
        }
        Ok(())
    }

    fn end_page(&mut self) -> Result<(), OutputError> {
        Ok(())
    }

    fn begin_word(&mut self) -> Result<(), OutputError> {
        Ok(())
    }

    fn end_word(&mut self) -> Result<(), OutputError> {
        Ok(())
    }

    fn end_line(&mut self) -> Result<(), OutputError> {
        Ok(())
    }
}

fn is_whole_price(text: &str) -> bool {
    let last = text.rsplit(' ').next().unwrap_or_default();
    last.ends_with(char::is_numeric) && !last.contains(['.', ',']) && crate::text::has_price(last)
}
