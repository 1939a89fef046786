//! What a template and its copies say to the sandbox. Both sides compile this file.
//!
//! Every message is one packet, and every number in one is a native 32-bit integer.
//!
//! 1. The template sends its keeper an empty [`Reply`] once it can be copied.
//! 2. An init sends the template a request: a word of flags, and then the system call filter. Its
//!    descriptors are a socket for the replies; the run's pid, mount and IPC namespaces; those that
//!    the flags announce; and then the files by which to join the run's cgroups.
//! 3. The template replies once the copy is the init's child. The copy replies once it is confined,
//!    with its filter's listener if it has one. These two come in either order.
//! 4. The init sends the copy its job: one word, with the three standard streams and any side pipes.

/// The template's socket, on which requests arrive.
pub const TEMPLATE_SOCKET: i32 = 102;
pub const SIDE_PIPES: [i32; 2] = [100, 101];
pub const MAX_FILTER_INSTRUCTIONS: usize = 1024;

/// A nested user namespace maps the program's one id to itself.
pub const ID_MAP: &[u8] = b"60000 60000 1";

/// The copy makes a user namespace of its own.
pub const NESTS_USER_NAMESPACE: u32 = 1;
/// A Landlock rule set follows the namespaces.
pub const HAS_LANDLOCK_RULES: u32 = 2;
/// The file `ns_last_pid` follows that.
pub const HAS_LAST_PID: u32 = 4;

/// The copy's process id, or 0 from the template; then an error number, or 0.
pub type Reply = [i32; 2];
