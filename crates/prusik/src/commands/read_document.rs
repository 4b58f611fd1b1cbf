//! `prusik read-document`: a conversion for `kb add` runs in this process of its own, within limits that it cannot raise.

use std::io::{Read, Write};
use std::process::Stdio;

use anyhow::Result;
use prusik_documents::{Conversion, Converted, Problem};
use rlimit::Resource;
use tokio::io::AsyncWriteExt;

const MEMORY_BYTES_MAX: u64 = 4 << 30;
const CPU_SECONDS_MAX: u64 = 120;
const STACK_BYTES: usize = 64 << 20;

pub fn run(conversion: &str) -> Result<bool> {
    // macOS has no limit on address space; there the time limit alone holds.
    let _ = Resource::AS.set(MEMORY_BYTES_MAX, MEMORY_BYTES_MAX);
    let _ = Resource::CPU.set(CPU_SECONDS_MAX, CPU_SECONDS_MAX);
    Resource::CORE.set(0, 0)?;
    let (conversion, mut bytes) = (serde_json::from_str(conversion)?, Vec::new());
    std::io::stdin().read_to_end(&mut bytes)?;
    let converting = std::thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(move || prusik_documents::convert(&conversion, &bytes));
    let Ok(converted) = converting?.join() else { return Ok(false) };
    // On a line of its own, since a parser may have printed something.
    writeln!(std::io::stdout(), "\n{}", serde_json::to_string(&converted)?)?;
    Ok(true)
}

pub(super) async fn convert(conversion: Conversion, bytes: Vec<u8>) -> Converted {
    let converting = async {
        let mut command = tokio::process::Command::new(std::env::current_exe().ok()?);
        command.args(["read-document", &serde_json::to_string(&conversion).ok()?]).kill_on_drop(true);
        // The allocator would otherwise reserve more address space at once than the parser may have.
        command.env_clear().env("MIMALLOC_ARENA_RESERVE", "0");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
        child.stdin.take()?.write_all(&bytes).await.ok()?;
        let output = child.wait_with_output().await.ok()?.stdout;
        serde_json::from_slice(output.trim_ascii_end().rsplit(|byte| *byte == b'\n').next()?).ok()
    };
    converting.await.unwrap_or_else(|| Err(Problem::Unconvertible).into())
}
