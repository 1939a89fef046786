//! Starts and ends the sandbox's own processes.

use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{self, Stdio};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::channel::Channel;
use crate::error::{Result, Step};

/// How long a sandbox process may take over any step but the run itself, on the busiest host.
pub const STEP_TIMEOUT: Duration = Duration::from_secs(60);
const TIME_TO_CLEAN_UP: Timespec = Timespec { tv_sec: 5, tv_nsec: 0 };

/// A fresh start of this program, which ends when this is dropped.
#[derive(Debug)]
pub struct HelperProcess {
    child: process::Child,
    pub channel: Channel,
}

/// The new process gets no environment, no arguments and no descriptor but its channel, so it holds
/// no secret.
pub fn start_self(name: &str) -> Result<HelperProcess> {
    let (channel, theirs) = Channel::pair()?;
    channel.set_timeout(STEP_TIMEOUT)?;
    let child = process::Command::new("/proc/self/exe")
        .arg0(name)
        .env_clear()
        .current_dir("/")
        // Ctrl-C is for the caller, which may want its runs to finish.
        .process_group(0)
        .stdin(OwnedFd::from(theirs))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .step(format_args!("start {name}"))?;
    Ok(HelperProcess { child, channel })
}

impl Drop for HelperProcess {
    fn drop(&mut self) {
        self.channel.hang_up();
        let _ = poll(&mut [PollFd::new(&self.channel, PollFlags::HUP)], Some(&TIME_TO_CLEAN_UP));
        // Root without the capability to kill may not signal another user; never wait on that.
        if self.child.kill().is_ok() {
            let _ = self.child.wait();
        } else {
            std::thread::sleep(Duration::from_millis(50));
            let _ = self.child.try_wait();
        }
    }
}
