//! `prusik read-pdf`: the parser runs in this process of its own, within limits that it cannot raise.

use std::io::{Read, Write};

use anyhow::Result;
use prusik_conversation::MEDIA_BYTES_MAX;
use rlimit::Resource;

const MEMORY_BYTES_MAX: u64 = 768 * 1024 * 1024;
const CPU_SECONDS_MAX: u64 = 15;
/// More than the engine passes on, which is how it knows that there was more.
const TEXT_CHARS_MAX: usize = 50_000;

pub fn run() -> Result<bool> {
    let text: String = pdf_extract::extract_text_from_mem(&confined_input()?)?.chars().take(TEXT_CHARS_MAX).collect();
    std::io::stdout().write_all(text.as_bytes())?;
    Ok(true)
}

/// Limits this process, and then reads the file.
pub(super) fn confined_input() -> Result<Vec<u8>> {
    // macOS has no limit on address space; there the time limit alone holds.
    let _ = Resource::AS.set(MEMORY_BYTES_MAX, MEMORY_BYTES_MAX);
    Resource::CPU.set(CPU_SECONDS_MAX, CPU_SECONDS_MAX)?;
    Resource::CORE.set(0, 0)?;
    let mut bytes = Vec::new();
    std::io::stdin().take(MEDIA_BYTES_MAX as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}
