//! The limit on open files. Most systems start a program with 1,024, and every watch is a connection.

/// Some systems report no hard limit, and yet refuse more than this.
const MOST: libc::rlim_t = 1 << 20;

/// Raises the soft limit as far as it will go.
#[allow(unsafe_code)]
pub fn raise_limit() {
    let mut limits = limits();
    limits.rlim_cur = limits.rlim_max.min(MOST).max(limits.rlim_cur);
    // SAFETY: it only reads the value. If it fails the limit stays, which `limit` tells.
    unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &limits) };
}

pub fn limit() -> usize {
    limits().rlim_cur.try_into().unwrap_or(usize::MAX)
}

#[allow(unsafe_code)]
fn limits() -> libc::rlimit {
    let mut limits = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: it only writes to the value.
    unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &mut limits) };
    limits
}
