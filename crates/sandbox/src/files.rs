//! Uploads going in and downloads coming out.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::ops::ControlFlow;
use std::os::unix::fs::fchown;

use rustix::fs::{AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;

use crate::folder::{self, Folders};
use crate::{Limits, launch};

const STEM_BYTES_MAX: usize = 100;
const ENDING_BYTES_MAX: usize = 16;
const SAME_NAME_MAX: usize = 1000;
const LISTED_FILES_MAX: usize = 1000;
const PATH_BYTES_MAX: usize = 1024;

pub(crate) fn put_upload(folders: &Folders, name: &str, bytes: &[u8], limits: &Limits) -> io::Result<String> {
    let work = folders.open(c"work")?.ok_or(ErrorKind::NotFound)?;
    let (stem, ending) = harmless(name);
    let room = limits.disk_bytes.saturating_sub(folders.usage(limits.disk_bytes)?.bytes);
    for copy in 1..=SAME_NAME_MAX {
        let name = if copy == 1 { format!("{stem}{ending}") } else { format!("{stem}-{copy}{ending}") };
        if let Some(file) = folder::open_file(&work, name.as_ref())? {
            if file.metadata()?.len() == bytes.len() as u64 && read(file, bytes.len() as u64)? == bytes {
                return Ok(name);
            }
            continue;
        }
        if folder::charge(bytes.len() as u64, 0) > room {
            return Err(io::Error::new(ErrorKind::StorageFull, "The work folder is full. Delete some files first."));
        }
        // EXCL follows no link, and writes into nothing that a command has put there.
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let file = match rustix::fs::openat(&work, &name, flags, Mode::RUSR | Mode::WUSR) {
            Err(Errno::EXIST) => continue,
            file => File::from(file?),
        };
        if let Err(error) = fill(file, bytes) {
            rustix::fs::unlinkat(&work, &name, AtFlags::empty())?;
            return Err(error);
        }
        return work.sync_all().map(|()| name);
    }
    Err(io::Error::new(ErrorKind::AlreadyExists, "Too many uploads have this name. Rename the file."))
}

pub(crate) fn list_output(folders: &Folders) -> io::Result<Vec<(String, u64)>> {
    let mut files = Vec::new();
    folders.walk(c"output", &mut |path, stat| {
        if FileType::from_raw_mode(stat.st_mode).is_file()
            && let Ok(parts) = path.iter().map(|part| part.to_str()).collect::<Result<Vec<_>, _>>()
            && is_offered(&parts.join("/"))
        {
            files.push((parts.join("/"), stat.st_size as u64));
        }
        if files.len() < LISTED_FILES_MAX { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    files.sort();
    Ok(files)
}

pub(crate) fn read_output(folders: &Folders, path: &str, limits: &Limits) -> io::Result<Option<Vec<u8>>> {
    let Some(output) = folders.open(c"output")?.filter(|_| is_offered(path)) else { return Ok(None) };
    let Some(file) = folder::open_file(&output, path.as_ref())? else { return Ok(None) };
    let size = file.metadata()?.len();
    if size > limits.disk_bytes {
        return Err(io::Error::new(ErrorKind::FileTooLarge, "The file is over the disk limit. Make a smaller one."));
    }
    read(file, size).map(Some)
}

fn is_offered(path: &str) -> bool {
    path.len() <= PATH_BYTES_MAX && !path.contains(char::is_control) && path.split('/').all(|part| part != "..")
}

fn fill(mut file: File, bytes: &[u8]) -> io::Result<()> {
    let user = launch::stand_in_user()?;
    fchown(&file, user, user)?;
    file.write_all(bytes)?;
    file.sync_all()
}

fn read(file: File, size: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(size).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A stem and an ending that need no quoting in a shell, and make neither an option nor a hidden file.
fn harmless(name: &str) -> (String, String) {
    let name = name.rsplit(['/', '\\']).next().unwrap_or_default().trim_start_matches(['.', '-']);
    let (stem, ending) = name.split_at(name.rfind('.').unwrap_or(name.len()));
    let clean = |text: &str, bytes_max: usize| -> String {
        let kept = text.char_indices().take_while(|(at, c)| at + c.len_utf8() <= bytes_max);
        kept.map(|(_, c)| if c.is_alphanumeric() || matches!(c, '.' | '-') { c } else { '_' }).collect()
    };
    (clean(if stem.is_empty() { "upload" } else { stem }, STEM_BYTES_MAX), clean(ending, ENDING_BYTES_MAX))
}
