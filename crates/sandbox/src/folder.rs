//! An owner's folders, seen from the host.
//!
//! A command can rearrange everything below `work` and `output` at any moment, so nothing there is opened by a host
//! path. Each name is opened within a folder that is already open, and no link is followed.

use std::ffi::{CStr, CString, OsStr};
use std::fs::{self, DirBuilder, File, Permissions};
use std::io;
use std::ops::ControlFlow;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, chown};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags, Stat};
use rustix::io::Errno;

use crate::launch;

pub(crate) const FOLDER_DEPTH_MAX: usize = 64;
/// Makes the disk limit a limit on the number of files too.
pub(crate) const ENTRY_BYTES_MIN: u64 = 4096;

pub(crate) struct Folders {
    owner: PathBuf,
    pub work: PathBuf,
    pub output: PathBuf,
}

#[derive(Default)]
pub(crate) struct Usage {
    pub bytes: u64,
    pub too_deep: bool,
}

impl Folders {
    pub fn new(root: &Path, owner: &str) -> Self {
        let owner = root.join(owner);
        Self { work: owner.join("work"), output: owner.join("output"), owner }
    }

    pub fn create(&self) -> io::Result<()> {
        for folder in [&self.work, &self.output] {
            DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
            // The last command may have locked itself out.
            fs::set_permissions(folder, Permissions::from_mode(0o700))?;
            let user = launch::stand_in_user()?;
            chown(folder, user, user)?;
        }
        Ok(())
    }

    /// Counting ends once it passes `ceiling_bytes`.
    pub fn usage(&self, ceiling_bytes: u64) -> io::Result<Usage> {
        let mut usage = Usage::default();
        for name in [c"work", c"output"] {
            self.walk(name, &mut |path, stat| {
                usage.bytes = usage.bytes.saturating_add(charge(stat.st_size as u64, stat.st_blocks as u64));
                usage.too_deep |= path.len() > FOLDER_DEPTH_MAX;
                if usage.bytes > ceiling_bytes { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })?;
        }
        Ok(usage)
    }

    /// Opens `work` or `output`, if it has been made.
    pub fn open(&self, name: &CStr) -> io::Result<Option<File>> {
        self.open_owner()?.map_or(Ok(None), |owner| open_folder(&owner, name))
    }

    /// Shows `visit` everything in `work` or `output`, down to one level past `FOLDER_DEPTH_MAX`.
    pub fn walk(&self, name: &CStr, visit: &mut Visit) -> io::Result<()> {
        self.open(name)?.map_or(Ok(()), |folder| walk(&folder, &mut Vec::new(), visit).map(drop))
    }

    /// Lifts each subfolder to the top before emptying it, so that no depth exhausts the stack or the descriptors.
    pub fn erase(&self) -> io::Result<()> {
        let Some(top) = self.open_owner()? else { return Ok(()) };
        let mut waiting = names(&top)?.collect::<io::Result<Vec<_>>>()?;
        while let Some(name) = waiting.pop() {
            let Some(folder) = open_folder(&top, &name)? else {
                rustix::fs::unlinkat(&top, &name, AtFlags::empty())?;
                continue;
            };
            for child in names(&folder)? {
                let child = child?;
                let Some(subfolder) = open_folder(&folder, &child)? else {
                    rustix::fs::unlinkat(&folder, &child, AtFlags::empty())?;
                    continue;
                };
                let lifted = CString::new(subfolder.metadata()?.ino().to_string())?;
                rustix::fs::renameat(&folder, &child, &top, &lifted)?;
                waiting.push(lifted);
            }
            rustix::fs::unlinkat(&top, &name, AtFlags::REMOVEDIR)?;
        }
        fs::remove_dir(&self.owner)
    }

    fn open_owner(&self) -> io::Result<Option<File>> {
        match File::open(&self.owner) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            opened => opened.map(Some),
        }
    }
}

/// A sparse file counts in full, since a download would be that long.
pub(crate) fn charge(size: u64, blocks: u64) -> u64 {
    size.max(blocks.saturating_mul(512)).max(ENTRY_BYTES_MIN)
}

/// Opens a regular file for reading. A pipe or a socket is never opened, so nothing can make this wait.
pub(crate) fn open_file(folder: &File, path: &OsStr) -> io::Result<Option<File>> {
    match locate(folder, path)? {
        Some(found) if found.metadata()?.is_file() => reopen(&found, 0o400).map(Some),
        _ => Ok(None),
    }
}

fn open_folder(parent: &File, name: &CStr) -> io::Result<Option<File>> {
    match locate(parent, OsStr::from_bytes(name.to_bytes()))? {
        Some(found) if found.metadata()?.is_dir() => reopen(&found, 0o700).map(Some),
        _ => Ok(None),
    }
}

/// One name at a time, since `openat2` is denied wherever systemd's `RestrictSUIDSGID` is in force. A link is opened
/// as itself, and so is neither a file nor a folder.
fn locate(folder: &File, path: &OsStr) -> io::Result<Option<File>> {
    let mut found: Option<File> = None;
    for name in path.as_bytes().split(|byte| *byte == b'/') {
        if name == b".." {
            return Ok(None);
        }
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        match rustix::fs::openat(found.as_ref().unwrap_or(folder), name, flags, Mode::empty()) {
            Ok(next) => found = Some(next.into()),
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP | Errno::NAMETOOLONG) => return Ok(None),
            Err(error) => return Err(error.into()),
        }
    }
    Ok(found)
}

/// Opens the very file that was located, first restoring permissions that a command took away to hide it.
fn reopen(found: &File, needed: u32) -> io::Result<File> {
    let path = format!("/proc/self/fd/{}", found.as_raw_fd());
    let mode = found.metadata()?.mode();
    if mode & needed != needed {
        fs::set_permissions(&path, Permissions::from_mode(mode | needed))?;
    }
    // Without NONBLOCK, a lease on the file would hold the open up.
    Ok(rustix::fs::open(path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?.into())
}

type Visit<'a> = dyn FnMut(&[CString], &Stat) -> ControlFlow<()> + 'a;

fn walk(folder: &File, path: &mut Vec<CString>, visit: &mut Visit) -> io::Result<ControlFlow<()>> {
    for name in names(folder)? {
        let name = name?;
        let stat = match rustix::fs::statat(folder, &name, AtFlags::SYMLINK_NOFOLLOW) {
            Err(Errno::NOENT) => continue,
            stat => stat?,
        };
        let descend = FileType::from_raw_mode(stat.st_mode).is_dir() && path.len() < FOLDER_DEPTH_MAX;
        let subfolder = if descend { open_folder(folder, &name)? } else { None };
        path.push(name);
        let mut flow = visit(path, &stat);
        if let (Some(subfolder), ControlFlow::Continue(())) = (subfolder, flow) {
            flow = walk(&subfolder, path, visit)?;
        }
        path.pop();
        if flow.is_break() {
            return Ok(flow);
        }
    }
    Ok(ControlFlow::Continue(()))
}

fn names(folder: &File) -> io::Result<impl Iterator<Item = io::Result<CString>> + use<>> {
    let names = Dir::new(folder.try_clone()?)?.map(|entry| Ok(entry?.file_name().to_owned()));
    Ok(names
        .filter(|name: &io::Result<CString>| !name.as_ref().is_ok_and(|name| matches!(name.to_bytes(), b"." | b".."))))
}
