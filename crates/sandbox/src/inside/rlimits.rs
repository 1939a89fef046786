//! The resource limits of the program process.

use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit, setrlimit};

use crate::error::{Error, Result, Step};
use crate::protocol::Setup;
use crate::{Level, Limits};

const OPEN_FILES: u64 = 512;
/// Queued signals and timers take kernel memory.
const PENDING_SIGNALS: u64 = 1024;
/// A larger stack moves the libraries out of the addresses where ThreadSanitizer expects them.
const LARGEST_STACK: u64 = 256 << 30;

/// Sets the limits that every run of a slot inherits. Only root may raise a hard limit that Gavel
/// was started under, so failure is no error.
pub fn apply_to_slot() {
    let _ = setrlimit(Resource::Stack, Rlimit { maximum: None, ..getrlimit(Resource::Stack) });
    // Too small for a core file, and unlike 0 it also stops a dump to the host's crash handler.
    let _ = setrlimit(Resource::Core, Rlimit { current: Some(1), maximum: Some(1) });
}

/// Sets the limits of `process`, or of this one. Both have inherited the slot's.
pub fn apply_to_program(process: Option<Pid>, setup: &Setup, limits: &Limits) -> Result<()> {
    let set = |resource: Resource, most: u64| {
        let limit = Rlimit { current: Some(most), maximum: Some(most) };
        let step = format_args!("set the {resource:?} limit to {most}");
        prlimit(process, resource, limit).step(step).map(drop)
    };
    let at_most =
        |resource, most: u64| set(resource, most.min(getrlimit(resource).maximum.unwrap_or(most)));
    for resource in [Resource::Memlock, Resource::Nice, Resource::Rtprio] {
        set(resource, 0)?;
    }
    at_most(Resource::Sigpending, PENDING_SIGNALS)?;
    at_most(
        Resource::Nofile,
        limits.open_files.map_or(OPEN_FILES, |most| OPEN_FILES.min(most.into())),
    )?;
    // The count is by user, so it is the run's own only where nobody else is that user.
    if setup.nest_user_namespace || setup.level == Level::Landlock {
        at_most(Resource::Nproc, limits.processes.into())?;
    }
    set(Resource::Fsize, limits.file_size)?;
    limit_stack(process, limits)?;
    limits.address_space.map_or(Ok(()), |bytes| set(Resource::As, bytes))
}

/// Sets only the soft limit. A program may raise that, since the memory limit bounds its stack.
pub fn limit_stack(process: Option<Pid>, limits: &Limits) -> Result<()> {
    // glibc reserves the soft limit as each thread's stack, and the kernel refuses a reservation
    // that is larger than the host's memory.
    let host = rustix::system::sysinfo();
    let host_memory = host.totalram.saturating_mul(host.mem_unit.into());
    let soft = limits.stack.min(host_memory / 2).min(LARGEST_STACK);
    let maximum = getrlimit(Resource::Stack).maximum;
    if let Some(hard) = maximum.filter(|&hard| hard < soft) {
        return Err(Error::Unusable {
            cause: format!("a stack of {soft} bytes is above Gavel's own hard limit of {hard}"),
            remedy: "Start Gavel with `ulimit -Hs unlimited`.".to_owned(),
        });
    }
    // No thread could reserve a stack as large as the address space. With no soft limit, that
    // space still bounds the main stack, and glibc gives threads a small default.
    let fills_address_space = limits.address_space.is_some_and(|bytes| soft >= bytes);
    let current = if fills_address_space && maximum.is_none() { None } else { Some(soft) };
    prlimit(process, Resource::Stack, Rlimit { current, maximum })
        .step("set the stack limit")
        .map(drop)
}
