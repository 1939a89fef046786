//! A library that a program can preload, so that C's and C++'s standard output is not buffered.
//!
//! `build.rs` compiles it by itself. It only ever runs inside a program, with that program's rights.

#![no_std]

use core::ffi::{c_char, c_int, c_void};

const _IONBF: c_int = 2;

#[link(name = "c")]
unsafe extern "C" {
    static stdout: *mut c_void;
    fn setvbuf(stream: *mut c_void, buffer: *mut c_char, mode: c_int, size: usize) -> c_int;
    safe fn abort() -> !;
}

#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = unbuffer;

extern "C" fn unbuffer() {
    // SAFETY: libc is initialised before a library that needs it, and this mode takes no buffer.
    unsafe { setvbuf(stdout, core::ptr::null_mut(), _IONBF, 0) };
}

/// Stands in for libstdc++'s `std::ios_base::sync_with_stdio`, which would give `cout` a buffer of
/// its own. Says that the streams were in step, as they always are.
#[unsafe(export_name = "_ZNSt8ios_base15sync_with_stdioEb")]
extern "C" fn sync_with_stdio(_wanted: bool) -> bool {
    true
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    abort()
}
