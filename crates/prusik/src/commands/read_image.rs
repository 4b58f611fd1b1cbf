//! `prusik read-image`: the decoder runs in this process of its own, within the limits of the PDF parser.

use std::io::Write;

use anyhow::Result;

/// Writes nothing if the picture can go to the model as it is.
pub fn run(as_is_bytes_max: usize) -> Result<bool> {
    let shrunk = prusik_photo::shrink(&super::read_pdf::confined_input()?, as_is_bytes_max)?;
    let mut out = std::io::stdout();
    out.write_all(&shrunk.unwrap_or_default())?;
    out.flush()?;
    Ok(true)
}
