//! Has glibc's allocator give large buffers back.
//!
//! Left alone, it raises both thresholds to fit the largest buffer that was ever freed. A daemon's pages of lists and
//! tables of steps then stay with whichever thread last used them.

/// Call it before any thread is started.
#[allow(unsafe_code)]
pub fn fix_thresholds() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for (setting, bytes) in [(libc::M_MMAP_THRESHOLD, 1 << 20), (libc::M_TRIM_THRESHOLD, 2 << 20)] {
        // SAFETY: the process has only this thread, and a setting that is refused stays as it was.
        unsafe { libc::mallopt(setting, bytes) };
    }
}
