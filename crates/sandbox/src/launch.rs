//! The command line that builds the sandbox.

use std::fs;
use std::io::{self, PipeReader, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::os::unix::process::CommandExt;
use std::path::{Path, absolute};
use std::process::{Child, Command};

use rustix::fs::OFlags;

use crate::folder::Folders;
use crate::{Limits, filter};

/// The first byte of output once the sandbox stands. Anything else is a complaint from the programs that build it.
pub(crate) const READY: u8 = 1;
const NOBODY: u32 = 65534;
const OPEN_FILES_MAX: u32 = 256;

const ENVIRONMENT: [(&str, &str); 4] = [
    ("PATH", "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"),
    ("HOME", "/desk"),
    ("TMPDIR", "/tmp"),
    ("LANG", "C.UTF-8"),
];

/// Programs and libraries, and the parts of `/etc` that they need and that hold no secret.
const SYSTEM: &str = "/usr /bin /sbin /lib /lib64 /etc/alternatives /etc/ld.so.cache /etc/fonts";

const ISOLATION: &str = "--unshare-user --unshare-pid --unshare-net --unshare-ipc --unshare-uts --unshare-cgroup-try \
    --disable-userns --uid 1000 --gid 1000 --hostname sandbox --cap-drop ALL --new-session --die-with-parent \
    --as-pid-1 --seccomp 0";

/// The kernel exempts root from the process limit, even inside a user namespace, so root hands over to `nobody`.
/// That user cannot reach into the data folder: a private mount namespace brings the two folders within reach.
const LEAVE_ROOT: &str = r#"mount -n -t tmpfs -o mode=755 none /mnt && mkdir /mnt/desk /mnt/output &&
mount -n --bind "$1" /mnt/desk && mount -n --bind "$2" /mnt/output && user=$3 && shift 3 &&
exec setpriv --reuid "$user" --regid "$user" --clear-groups "$@""#;

/// Stays as process 1, so that the kernel kills whatever is left when the command ends.
/// If the engine died before bubblewrap could tie the sandbox to it, `printf` fails and nothing runs.
const FIRST_PROCESS: &str = r#"printf '\001' && "$@" </dev/null; exit $?"#;

/// The user that commands run as, when that is not the engine's own.
pub(crate) fn stand_in_user() -> io::Result<Option<u32>> {
    Ok((fs::metadata("/proc/self")?.uid() == 0).then_some(NOBODY))
}

pub(crate) fn cannot_start(cause: &str) -> String {
    format!(
        "The sandbox cannot start, so no command runs: {}. It needs Linux 5.14 or later, bubblewrap 0.8 or later \
         (apt-get install bubblewrap), and a host or container that lets unprivileged users make user namespaces. \
         On Ubuntu 24.04, load the AppArmor profile in deploy/apparmor.",
        cause.split_whitespace().collect::<Vec<_>>().join(" ")
    )
}

/// Returns bubblewrap's process, and a pipe that never blocks with all that the sandbox prints.
pub(crate) fn start(
    folders: &Folders,
    command: &str,
    limits: &Limits,
    file_bytes: u64,
) -> io::Result<(Child, PipeReader)> {
    let (filter, mut filter_writer) = io::pipe()?;
    filter_writer.write_all(&filter::program()?)?;
    drop(filter_writer);
    let (output, output_writer) = io::pipe()?;
    rustix::fs::fcntl_setfl(&output, OFlags::NONBLOCK)?;
    let user = stand_in_user()?;
    // Opening /dev/stdout takes the pipe's owner.
    fchown(&output_writer, user, user)?;

    let (mut work, mut shared) = (absolute(&folders.work)?, absolute(&folders.output)?);
    let mut line = Command::new("nice");
    if let Some(user) = user {
        line.args(["unshare", "--mount", "sh", "-c", LEAVE_ROOT, "sh"]).args([&work, &shared]).arg(user.to_string());
        (work, shared) = ("/mnt/desk".into(), "/mnt/output".into());
    }
    line.arg("bwrap").args(ISOLATION.split_whitespace());
    mounts(&mut line, &work, &shared, limits);
    line.args(["--", "/bin/sh", "-c", FIRST_PROCESS, "sh", "prlimit", "--core=0", "--msgqueue=0"]);
    // One for process 1, and one so that the supervisor can see the limit passed and name it.
    line.arg(format!("--nproc={}", limits.processes.saturating_add(2)));
    line.args([format!("--data={}", limits.memory_bytes), format!("--fsize={file_bytes}")]);
    line.arg(format!("--nofile={OPEN_FILES_MAX}")).args(["bash", "--norc", "-c", "--", command]);
    line.env_clear().envs(ENVIRONMENT).current_dir("/").process_group(0);
    let child = line.stdin(filter).stdout(output_writer.try_clone()?).stderr(output_writer).spawn()?;
    Ok((child, output))
}

fn mounts(line: &mut Command, work: &Path, output: &Path, limits: &Limits) {
    for path in SYSTEM.split_whitespace() {
        line.args(["--ro-bind-try", path, path]);
    }
    line.args(["--proc", "/proc", "--dev", "/dev"]);
    for path in ["/tmp", "/dev/shm"] {
        line.args(["--size", &limits.temporary_bytes.to_string(), "--tmpfs", path]);
    }
    line.arg("--bind").arg(work).arg("/desk").arg("--bind").arg(output).args(["/output", "--chdir", "/desk"]);
    for path in ["/proc", "/dev", "/"] {
        line.args(["--remount-ro", path]);
    }
}
