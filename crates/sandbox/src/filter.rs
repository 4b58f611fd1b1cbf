//! The seccomp program: it refuses the system calls that would get around a limit or a namespace.

use std::io;

use libc::{BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_LD, BPF_RET, BPF_W, c_long};

/// Offsets into `struct seccomp_data`.
const NUMBER: u32 = 0;
const ARCHITECTURE: u32 = 4;
const FIRST_ARGUMENT: u32 = 16;
/// From here on, numbers belong to the x32 interface, which has all the calls again.
const X32_CALLS: u32 = 0x4000_0000;

const REFUSED: [(c_long, i32); 12] = [
    // It would take any amount of disk at once. On this error, callers write the blocks instead.
    (libc::SYS_fallocate, libc::EOPNOTSUPP),
    // These hold memory that no process is charged for.
    (libc::SYS_memfd_create, libc::ENOSYS),
    (libc::SYS_memfd_secret, libc::ENOSYS),
    (libc::SYS_shmget, libc::ENOSYS),
    (libc::SYS_msgget, libc::ENOSYS),
    (libc::SYS_semget, libc::ENOSYS),
    // Its operations are not filtered.
    (libc::SYS_io_uring_setup, libc::ENOSYS),
    // These could change the first process, whose death ends all the others.
    (libc::SYS_ptrace, libc::EPERM),
    (libc::SYS_process_vm_writev, libc::EPERM),
    // The engine's key ring is inherited.
    (libc::SYS_keyctl, libc::ENOSYS),
    (libc::SYS_add_key, libc::ENOSYS),
    (libc::SYS_request_key, libc::ENOSYS),
];

/// The instructions as `bwrap --seccomp` reads them.
pub(crate) fn program() -> io::Result<Vec<u8>> {
    let architecture = match std::env::consts::ARCH {
        "x86_64" => 0xc000_003e,
        "aarch64" => 0xc000_00b7,
        _ => return Err(io::Error::other("the processor is neither x86-64 nor 64-bit Arm")),
    };
    let load = |offset| instruction(BPF_LD | BPF_W | BPF_ABS, 0, 0, offset);
    let refuse = |error: i32| instruction(BPF_RET, 0, 0, libc::SECCOMP_RET_ERRNO | error as u32);
    let when = |test, value, following| instruction(BPF_JMP | test, 0, following, value);
    let unless = |value| instruction(BPF_JMP | BPF_JEQ, 1, 0, value);

    let mut program = vec![load(ARCHITECTURE), unless(architecture), refuse(libc::ENOSYS)];
    program.extend([load(NUMBER), when(BPF_JGE, X32_CALLS, 1), refuse(libc::ENOSYS)]);
    for (call, error) in REFUSED {
        program.extend([when(BPF_JEQ, call as u32, 1), refuse(error)]);
    }
    // A virtual machine's sockets to its host belong to no network namespace.
    program.extend([when(BPF_JEQ, libc::SYS_socket as u32, 3), load(FIRST_ARGUMENT)]);
    program.extend([when(BPF_JEQ, libc::AF_VSOCK as u32, 1), refuse(libc::EAFNOSUPPORT)]);
    program.push(instruction(BPF_RET, 0, 0, libc::SECCOMP_RET_ALLOW));
    Ok(program.concat())
}

fn instruction(code: u32, skip_if_true: u8, skip_if_false: u8, value: u32) -> Vec<u8> {
    [&(code as u16).to_ne_bytes()[..], &[skip_if_true, skip_if_false], &value.to_ne_bytes()].concat()
}
