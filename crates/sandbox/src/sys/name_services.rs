//! Keeps a static glibc from loading the host's libraries.

/// In a static build, has names looked up only in `/etc/hosts` and the DNS, and users only in
/// `/etc/passwd` and `/etc/group`. Call it at the start of `main`.
///
/// Those services are linked in. For any other that `/etc/nsswitch.conf` names, glibc would load the
/// host's module and with it a second C library, which can crash unless their versions are equal.
pub fn use_built_in_name_services() {
    #[cfg(target_env = "gnu")]
    if cfg!(target_feature = "crt-static") {
        use std::ffi::{c_char, c_int};

        unsafe extern "C" {
            fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
        }
        for (database, services) in [
            (c"hosts", c"files dns"),
            (c"passwd", c"files"),
            (c"group", c"files"),
            (c"initgroups", c"files"),
        ] {
            // SAFETY: both strings end in a NUL and live for ever. It fails only for an unknown
            // database, or with no memory.
            unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
        }
    }
}
