//! Keeps libgit2 from crashing on a certificate that it refuses behind a proxy.
//!
//! libgit2 1.9 then frees the tunnel before the TLS stream within it, and OpenSSL writes its closing alert through the
//! freed pointer. A "quiet" shutdown writes nothing, and HTTP does not need the alert. libgit2 keeps its `SSL_CTX` to
//! itself, so the option is set from the hook that OpenSSL calls for each new one.
#![allow(unsafe_code)]

/// Call it once, before anything in this crate that uses git.
pub fn prepare_tls() {
    // On macOS libgit2 does not use OpenSSL for TLS.
    #[cfg(target_os = "linux")]
    openssl::shut_down_quietly();
}

#[cfg(target_os = "linux")]
mod openssl {
    use std::ffi::{c_int, c_long, c_void};
    use std::ptr::null_mut;

    const CRYPTO_EX_INDEX_SSL_CTX: c_int = 1;

    type Pointer = *mut c_void;
    type OnNew = unsafe extern "C" fn(Pointer, Pointer, Pointer, c_int, c_long, Pointer);

    unsafe extern "C" {
        fn CRYPTO_get_ex_new_index(
            class: c_int,
            argl: c_long,
            argp: Pointer,
            new: OnNew,
            dup: Pointer,
            free: Pointer,
        ) -> c_int;
        fn SSL_CTX_set_quiet_shutdown(context: Pointer, mode: c_int);
    }

    unsafe extern "C" fn on_new(context: Pointer, _: Pointer, _: Pointer, _: c_int, _: c_long, _: Pointer) {
        // SAFETY: OpenSSL passes the context that it is making, and this stores one integer in it.
        unsafe { SSL_CTX_set_quiet_shutdown(context, 1) }
    }

    pub(super) fn shut_down_quietly() {
        // First, so that OpenSSL starts with libgit2's options and does not clean up at exit under a running fetch.
        libgit2_sys::openssl_init();
        // SAFETY: the hook has the type `CRYPTO_EX_new`, and the other two may be null.
        unsafe {
            CRYPTO_get_ex_new_index(CRYPTO_EX_INDEX_SSL_CTX, 0, null_mut(), on_new, null_mut(), null_mut())
        };
    }
}
