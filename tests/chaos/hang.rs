//! Hangs a process's disk. This file is built by itself, and loaded with `LD_PRELOAD`.

unsafe extern "C" {
    fn fsync(file: i32) -> i32;
}

/// Waits for as long as the file that `CHAOS_HANG` names is there.
#[unsafe(no_mangle)]
pub extern "C" fn fdatasync(file: i32) -> i32 {
    while std::env::var_os("CHAOS_HANG").is_some_and(|path| std::path::Path::new(&path).exists()) {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    // SAFETY: it takes any number, and no pointer.
    unsafe { fsync(file) }
}
