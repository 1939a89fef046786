//! The library that makes a template of a runtime, by standing in for its `fork`.
//!
//! A runtime that is ready to be copied sets the variable `GAVEL_TEMPLATE_IS_READY` and calls
//! `fork`. In the template that call never returns: it serves the inits of runs. It returns 0 in each
//! copy, once that is confined in a run's sandbox and has its job. Every other `fork` is the C
//! library's. `build.rs` compiles this by itself.

#![no_std]

#[path = "fork/confine.rs"]
mod confine;
#[path = "fork/libc.rs"]
mod libc;
#[path = "fork/socket.rs"]
mod socket;
#[path = "fork/wire.rs"]
mod wire;

use core::ffi::{CStr, c_int, c_void};
use core::mem::MaybeUninit;
use core::ptr;

use libc::{Context, Result, check};
use socket::Descriptors;

const READY: &CStr = c"GAVEL_TEMPLATE_IS_READY";
/// The keeper puts one entry of its own at the front of each of these lists.
const EXTENDED_VARIABLES: [&CStr; 2] = [c"LD_PRELOAD", c"GLIBC_TUNABLES"];
const STACK_BYTES: usize = 128 << 10;

#[repr(align(16))]
struct Stack(#[allow(dead_code)] [u8; STACK_BYTES]);

// The template has one thread, and waits while its helper runs, so these have one user at a time.
static mut SERVER_STACK: Stack = Stack([0; STACK_BYTES]);
static mut HELPER_STACK: Stack = Stack([0; STACK_BYTES]);
static mut SERVER: MaybeUninit<Context> = MaybeUninit::zeroed();
/// The runtime's call of `fork`, which each copy resumes.
static mut CALLER: MaybeUninit<Context> = MaybeUninit::zeroed();
static mut REAL_FORK: Option<extern "C" fn() -> c_int> = None;

/// What an init asks for. `wire.rs` describes the parts.
struct Request<'a> {
    replies: c_int,
    pid_namespace: c_int,
    mount_namespace: c_int,
    ipc_namespace: c_int,
    landlock_rules: Option<c_int>,
    last_pid: Option<c_int>,
    join_files: &'a [c_int],
    nests_user_namespace: bool,
    filter: &'a [u32],
}

impl<'a> Request<'a> {
    fn read(words: &'a [u32], descriptors: &'a [c_int]) -> Option<Self> {
        let (&flags, filter) = words.split_first()?;
        let mut rest = descriptors.iter();
        let mut next = || rest.next().copied();
        Some(Self {
            replies: next()?,
            pid_namespace: next()?,
            mount_namespace: next()?,
            ipc_namespace: next()?,
            landlock_rules: if flags & wire::HAS_LANDLOCK_RULES == 0 {
                None
            } else {
                Some(next()?)
            },
            last_pid: if flags & wire::HAS_LAST_PID == 0 { None } else { Some(next()?) },
            join_files: rest.as_slice(),
            nests_user_namespace: flags & wire::NESTS_USER_NAMESPACE != 0,
            filter,
        })
    }
}

#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = restore_environment;

/// Gives the runtime, and whatever it starts, the environment of a cold start.
extern "C" fn restore_environment() {
    for name in EXTENDED_VARIABLES.map(CStr::as_ptr) {
        // SAFETY: no other thread exists before `main`, and every string ends in a NUL.
        unsafe {
            let value = libc::getenv(name);
            let colon = if value.is_null() { value } else { libc::strchr(value, b':'.into()) };
            if colon.is_null() {
                libc::unsetenv(name)
            } else {
                libc::setenv(name, colon.add(1), 1)
            };
        }
    }
    // SAFETY: the next library's `fork` has this type, and no other thread exists yet.
    unsafe { REAL_FORK = libc::dlsym(libc::RTLD_NEXT, c"fork".as_ptr()) };
}

fn real_fork() -> c_int {
    // SAFETY: it is written only before `main`. Another library's constructor may fork sooner.
    let real = unsafe { REAL_FORK.or_else(|| libc::dlsym(libc::RTLD_NEXT, c"fork".as_ptr())) };
    real.map_or(-1, |fork| fork())
}

#[unsafe(no_mangle)]
extern "C" fn fork() -> c_int {
    // SAFETY: the name ends in a NUL.
    if unsafe { libc::getenv(READY.as_ptr()) }.is_null() {
        return real_fork();
    }
    let (server, caller) = ((&raw mut SERVER).cast::<Context>(), (&raw mut CALLER).cast());
    // SAFETY: the server gets a stack of its own, and never returns. So the caller's stack stays as
    // it is, and `swapcontext` returns once in each copy and never in the template.
    unsafe {
        libc::unsetenv(READY.as_ptr());
        libc::getcontext(server);
        ((*server).stack, (*server).stack_size) = ((&raw mut SERVER_STACK).cast(), STACK_BYTES);
        libc::makecontext(server, serve, 0);
        libc::swapcontext(caller, server)
    }
}

extern "C" fn serve() -> ! {
    let mut words = [0; 1 + 2 * wire::MAX_FILTER_INSTRUCTIONS];
    let mut descriptors = Descriptors::NONE;
    let mut serve_all = || -> Result<()> {
        socket::reply(wire::TEMPLATE_SOCKET, [0, 0], None)?;
        loop {
            let count = socket::receive(wire::TEMPLATE_SOCKET, &mut words, &mut descriptors)?;
            let request = words.get(..count).and_then(|it| Request::read(it, descriptors.all()));
            let request = request.ok_or(libc::EINVAL)?;
            // An init that has gone no longer wants its copy.
            let _ = socket::reply(request.replies, [0, copy(&request).err().unwrap_or(0)], None);
            descriptors.all().iter().for_each(|&descriptor| _ = libc::close(descriptor));
        }
    };
    libc::_exit(serve_all().is_err().into())
}

/// An init adopts only the orphans of its own pid namespace. So a helper enters that, forks and
/// ends. It borrows the template's memory, so that the memory is copied only once.
fn copy(request: &Request) -> Result<()> {
    check(libc::setns(request.pid_namespace, libc::CLONE_NEWPID))?;
    let stack = (&raw mut HELPER_STACK).wrapping_add(1).cast();
    let (flags, argument) = (libc::CLONE_VM | libc::CLONE_VFORK, ptr::from_ref(request).cast_mut());
    // SAFETY: the stack is the helper's alone, and this process sleeps until the helper has ended.
    let helper = check(unsafe { libc::clone(fork_and_end, stack, flags, argument.cast()) })?;
    let mut status = 0;
    // SAFETY: the kernel writes one integer.
    check(unsafe { libc::waitpid(helper, &mut status, libc::WAIT_FOR_ANY_KIND) })?;
    if status == 0 { Ok(()) } else { Err((status >> 8).max(1)) }
}

/// The helper's exit code is an error number.
extern "C" fn fork_and_end(request: *mut c_void) -> c_int {
    // SAFETY: `copy` passes a request that outlives the helper, and a copy has its own copy of it.
    let request = unsafe { &*request.cast::<Request>() };
    // The init has made the helper process 3, so that the copy can be process 2 as in a cold start.
    if let Some(file) = request.last_pid {
        // SAFETY: the kernel reads one byte.
        unsafe { libc::pwrite(file, b"1".as_ptr(), 1, 0) };
    }
    match check(real_fork()) {
        Ok(0) => {
            confine::confine_and_wait(request);
            // SAFETY: `fork` saved this context, and its stack has not been used since.
            unsafe { libc::setcontext((&raw const CALLER).cast()) };
            libc::_exit(127)
        }
        forked => libc::_exit(forked.err().unwrap_or(0)),
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    libc::_exit(127)
}
