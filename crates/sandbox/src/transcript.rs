//! The start and the end of a command's output, in bounded memory.

use std::collections::VecDeque;

pub(crate) struct Transcript {
    start: Vec<u8>,
    end: VecDeque<u8>,
    half_bytes: usize,
    pub total_bytes: u64,
}

impl Transcript {
    pub fn new(kept_bytes: usize) -> Self {
        Self { start: Vec::new(), end: VecDeque::new(), half_bytes: kept_bytes / 2, total_bytes: 0 }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.total_bytes += bytes.len() as u64;
        let (start, rest) = bytes.split_at(bytes.len().min(self.half_bytes - self.start.len()));
        self.start.extend(start);
        self.end.extend(rest);
        self.end.drain(..self.end.len().saturating_sub(self.half_bytes));
    }

    pub fn into_text(mut self) -> String {
        let left_out = self.total_bytes - (self.start.len() + self.end.len()) as u64;
        if left_out > 0 {
            self.start.extend(format!("\n[{left_out} bytes left out]\n").bytes());
        }
        self.start.extend(self.end);
        String::from_utf8_lossy(&self.start).into_owned()
    }
}
