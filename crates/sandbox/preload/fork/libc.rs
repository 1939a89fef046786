//! The parts of the C library that this one uses, as they are on x86-64 and arm64.

use core::ffi::{c_char, c_int, c_long, c_ulong, c_void};

pub const CLONE_VM: c_int = 0x100;
pub const CLONE_VFORK: c_int = 0x4000;
pub const CLONE_NEWNS: c_int = 0x2_0000;
pub const CLONE_NEWCGROUP: c_int = 0x200_0000;
pub const CLONE_NEWIPC: c_int = 0x800_0000;
pub const CLONE_NEWUSER: c_int = 0x1000_0000;
pub const CLONE_NEWPID: c_int = 0x2000_0000;
pub const EINTR: c_int = 4;
pub const EBUSY: c_int = 16;
pub const EINVAL: c_int = 22;
pub const MSG_CTRUNC: c_int = 0x8;
pub const MSG_TRUNC: c_int = 0x20;
pub const MSG_NOSIGNAL: c_int = 0x4000;
pub const O_WRONLY: c_int = 1;
pub const PR_SET_NO_NEW_PRIVS: c_int = 38;
pub const RTLD_NEXT: *mut c_void = -1isize as *mut c_void;
pub const SCM_RIGHTS: c_int = 1;
pub const SECCOMP_SET_MODE_FILTER: c_long = 1;
pub const SECCOMP_NEW_LISTENER: c_long = 8;
pub const SECCOMP_WAIT_KILLABLE_RECV: c_long = 32;
pub const SOL_SOCKET: c_int = 1;
pub const SYS_CLOSE_RANGE: c_long = 436;
pub const SYS_LANDLOCK_RESTRICT_SELF: c_long = 446;
pub const SYS_SECCOMP: c_long = if cfg!(target_arch = "aarch64") { 277 } else { 317 };
/// `__WALL`.
pub const WAIT_FOR_ANY_KIND: c_int = 0x4000_0000;

/// `struct iovec`.
#[repr(C)]
pub struct Buffer(pub *mut c_void, pub usize);

/// `struct msghdr`.
#[repr(C)]
pub struct Message {
    pub name: *mut c_void,
    pub name_length: u32,
    pub buffers: *mut Buffer,
    pub buffer_count: usize,
    pub control: *mut c_void,
    pub control_length: usize,
    pub flags: c_int,
}

/// `struct sock_fprog`.
#[repr(C)]
pub struct Filter(pub u16, pub *const u32);

/// The start of `ucontext_t`, and more room than the rest takes.
#[repr(C, align(16))]
pub struct Context {
    pub flags: c_ulong,
    pub link: *mut Self,
    pub stack: *mut c_void,
    pub stack_flags: c_int,
    pub stack_size: usize,
    pub rest: [u8; 8192],
}

#[link(name = "c")]
#[link(name = "dl")]
unsafe extern "C" {
    pub safe fn __errno_location() -> *mut c_int;
    pub safe fn _exit(code: c_int) -> !;
    pub safe fn close(descriptor: c_int) -> c_int;
    pub safe fn dup2(from: c_int, to: c_int) -> c_int;
    pub safe fn getpid() -> c_int;
    pub safe fn setns(namespace: c_int, kind: c_int) -> c_int;
    pub safe fn setsid() -> c_int;
    pub safe fn unshare(kinds: c_int) -> c_int;

    pub fn capset(header: *const [u32; 2], sets: *const [u32; 6]) -> c_int;
    pub fn chdir(path: *const c_char) -> c_int;
    pub fn clone(
        main: extern "C" fn(*mut c_void) -> c_int,
        stack: *mut c_void,
        flags: c_int,
        argument: *mut c_void,
        ...
    ) -> c_int;
    pub fn dlsym(from: *mut c_void, name: *const c_char) -> Option<extern "C" fn() -> c_int>;
    pub fn getcontext(context: *mut Context) -> c_int;
    pub fn getenv(name: *const c_char) -> *const c_char;
    pub fn makecontext(context: *mut Context, main: extern "C" fn() -> !, count: c_int, ...);
    pub fn open(path: *const c_char, flags: c_int, ...) -> c_int;
    pub fn prctl(option: c_int, ...) -> c_int;
    pub fn pwrite(to: c_int, bytes: *const u8, count: usize, offset: i64) -> isize;
    pub fn recvmsg(socket: c_int, message: *mut Message, flags: c_int) -> isize;
    pub fn sendmsg(socket: c_int, message: *const Message, flags: c_int) -> isize;
    pub fn setcontext(context: *const Context) -> c_int;
    pub fn setenv(name: *const c_char, value: *const c_char, overwrite: c_int) -> c_int;
    pub fn strchr(text: *const c_char, wanted: c_int) -> *const c_char;
    pub fn swapcontext(saved: *mut Context, next: *const Context) -> c_int;
    pub fn syscall(number: c_long, ...) -> c_long;
    pub fn unsetenv(name: *const c_char) -> c_int;
    #[link_name = "write"]
    fn write_bytes(to: c_int, bytes: *const u8, count: usize) -> isize;
    pub fn waitpid(child: c_int, status: *mut c_int, flags: c_int) -> c_int;
}

/// A call's result, or its error number.
pub type Result<T> = core::result::Result<T, c_int>;

pub fn check(result: impl TryInto<c_int>) -> Result<c_int> {
    match result.try_into() {
        Ok(number @ 0..) => Ok(number),
        // SAFETY: the C library gives the address of this thread's `errno`.
        _ => Err(unsafe { *__errno_location() }),
    }
}

/// Writes a whole value to a file of the kernel's.
pub fn write(file: c_int, value: &[u8]) -> Result<()> {
    // SAFETY: the kernel reads the bytes of `value`.
    check(unsafe { write_bytes(file, value.as_ptr(), value.len()) }).map(drop)
}
