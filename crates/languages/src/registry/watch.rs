//! Waits for files and folders to change, without polling.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{self, PipeReader, PipeWriter};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

/// Changes come in bursts. One is over after this much quiet, or else after `LONGEST_BURST`.
const QUIET: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };
const LONGEST_BURST: Duration = Duration::from_secs(2);

pub(super) struct Watch {
    inotify: OwnedFd,
    stop: PipeReader,
    /// For each watched folder, the names that matter in it. `None` is all of them.
    names: HashMap<i32, Vec<Option<OsString>>>,
}

impl Watch {
    /// Dropping the second value ends any wait.
    pub(super) fn new() -> io::Result<(Self, PipeWriter)> {
        let inotify = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
        let (stop, stopper) = io::pipe()?;
        Ok((Self { inotify, stop, names: HashMap::new() }, stopper))
    }

    /// Watches each file, the contents of each folder, and the creation of each missing path. The
    /// caller must call this again after every change, and only then look at the disk.
    pub(super) fn set_paths(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        self.names.clear();
        for path in paths {
            let mut name = None;
            for ancestor in path.ancestors() {
                if let Ok(folder) = self.add(ancestor) {
                    self.names.entry(folder).or_default().push(name);
                    break;
                }
                name = ancestor.file_name().map(OsString::from);
            }
        }
    }

    fn add(&self, folder: &Path) -> rustix::io::Result<i32> {
        let changes = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
        let changes =
            changes | WatchFlags::CLOSE_WRITE | WatchFlags::ATTRIB | WatchFlags::MOVE_SELF;
        inotify::add_watch(&self.inotify, folder, changes | WatchFlags::ONLYDIR)
    }

    /// Waits for a burst of changes to pass. Returns false once the watch is stopped.
    pub(super) fn wait(&self) -> io::Result<bool> {
        let mut began: Option<Instant> = None;
        while began.is_none_or(|began| began.elapsed() < LONGEST_BURST) {
            let mut fds =
                [PollFd::new(&self.stop, PollFlags::IN), PollFd::new(&self.inotify, PollFlags::IN)];
            match poll(&mut fds, began.map(|_| &QUIET)) {
                Ok(0) => break,
                Ok(_) if !fds[0].revents().is_empty() => return Ok(false),
                Ok(_) | Err(Errno::INTR) => {}
                Err(error) => return Err(error.into()),
            }
            if self.has_changes()? {
                began.get_or_insert_with(Instant::now);
            }
        }
        Ok(true)
    }

    fn has_changes(&self) -> io::Result<bool> {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let (mut events, mut has_changes) =
            (inotify::Reader::new(&self.inotify, &mut buffer), false);
        loop {
            let event = match events.next() {
                Err(Errno::AGAIN) => return Ok(has_changes),
                event => event?,
            };
            let matters = |wanted: &Option<OsString>| match (wanted, event.file_name()) {
                (Some(wanted), Some(name)) => wanted.as_bytes() == name.to_bytes(),
                _ => true,
            };
            has_changes |= event.events().contains(ReadFlags::QUEUE_OVERFLOW)
                || self.names.get(&event.wd()).is_some_and(|names| names.iter().any(matters));
        }
    }
}
