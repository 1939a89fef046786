//! A slot's head starts: which commands each one serves, and how long it is kept.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::thread;
use std::time::{Duration, Instant};

use super::TRIAL_LIMITS;
use super::slot::Prepared;
use crate::channel::Channel;
use crate::error::Result;
use crate::head_start::LATE_FILES_BYTES;
use crate::protocol::Start;
use crate::{Bundle, Command, HeadStart, Input, Limits, Method, SIDE_PIPES};

const MOST_IN_A_SLOT: usize = 4;
/// This leaves room for the highest descriptor that a copy is given.
const FEWEST_OPEN_FILES: u32 = SIDE_PIPES[1].cast_unsigned() + 1;
/// Copies of a template have its hash seed and its address layout, and the libraries that it has
/// loaded. This bounds for how long. A head start that failed is tried again after as long.
const LONGEST_LIFE: Duration = Duration::from_secs(300);
/// A runtime that was started this long ago has most likely got ready.
const TIME_TO_GET_READY: Duration = Duration::from_secs(1);

/// All that a runtime is started with. A head start serves the commands that have its plan.
#[derive(Debug, PartialEq, Eq)]
pub struct Plan {
    head_start: HeadStart,
    env: Vec<OsString>,
    toolchain: Vec<PathBuf>,
    limits: Limits,
    stderr_to_stdout: bool,
    /// Which file the program is, so that an upgrade takes effect at once.
    program: Option<(u64, u64)>,
}

impl Plan {
    /// Gives `None` where a runtime that was started ahead would differ from a cold one.
    pub fn of(command: &Command<'_>, start: &Start) -> Option<Self> {
        let head_start = command.head_start.as_ref().filter(|it| it.replaces == command.argv)?;
        // A runtime looks at the kind of its streams when it starts.
        if command.network || matches!(command.stdin, Input::Pipe(_)) || command.stdout.is_some() {
            return None;
        }
        let own = command.limits;
        let (limits, stderr_to_stdout) = match head_start.method {
            // What a template has loaded would take some of the program's address space.
            Method::Fork if own.address_space.is_some() => return None,
            // A copy receives its streams after its limits apply, so they must fit in this limit.
            Method::Fork if own.open_files.is_some_and(|most| most < FEWEST_OPEN_FILES) => {
                return None;
            }
            Method::Fork => (Limits { stack: own.stack, ..TRIAL_LIMITS }, false),
            Method::Wait if command.side_pipes.is_some() || !has_room_for(&command.files) => {
                return None;
            }
            // These limits are kept by the init or the caller, and only once the job has come.
            Method::Wait => {
                let Limits { cpu_time, wall_time, output, .. } = TRIAL_LIMITS;
                (Limits { cpu_time, wall_time, output, ..own }, command.stderr_to_stdout)
            }
        };
        if command.env.iter().any(|(name, _)| head_start.env.iter().any(|(own, _)| own == name)) {
            return None;
        }
        let env = command.env.iter().chain(&head_start.env);
        let program = Path::new(head_start.argv.first()?).metadata().ok();
        Some(Self {
            head_start: head_start.clone(),
            env: env.map(super::slot::assignment).collect(),
            toolchain: start.toolchain.clone(),
            limits,
            stderr_to_stdout,
            program: program.map(|file| (file.dev(), file.ino())),
        })
    }

    pub fn method(&self) -> Method {
        self.head_start.method
    }

    /// The command that starts the runtime, and its files.
    pub fn start(&self) -> Result<(Start, Bundle)> {
        let mut files = Bundle::builder()?;
        for (name, content) in &self.head_start.files {
            files.file(name, content, false)?;
        }
        let start = Start {
            argv: self.head_start.argv.clone(),
            env: self.env.clone(),
            toolchain: self.toolchain.clone(),
            stderr_to_stdout: self.stderr_to_stdout,
            ..super::slot::start_message(&Command::new([""; 0], self.limits))
        };
        Ok((start, files.finish()?))
    }
}

fn has_room_for(files: &[Bundle]) -> bool {
    let needed: Result<u64> = files.iter().map(Bundle::space_needed).sum();
    needed.is_ok_and(|bytes| bytes <= LATE_FILES_BYTES)
}

#[derive(Debug)]
pub struct KeptStart {
    // The next sandbox is dropped before the keeper that made it.
    pub next: Option<Prepared>,
    /// Closing this channel ends the template.
    pub keeper: Option<Channel>,
    pub plan: Plan,
    pub has_failed: bool,
    made: Instant,
    last_used: Instant,
    _place: Arc<()>,
}

/// Bounds the head starts of all slots together, since no run's limit covers their memory.
#[derive(Debug)]
pub struct Places {
    /// Each head start holds a clone.
    taken: Arc<()>,
    most: usize,
}

impl Places {
    pub fn new(most: usize) -> Self {
        Self { taken: Arc::default(), most }
    }

    fn take(&self) -> Option<Arc<()>> {
        Some(Arc::clone(&self.taken)).filter(|place| Arc::strong_count(place) - 1 <= self.most)
    }
}

/// While there are any, a thread lets go of those that have been idle for too long.
#[derive(Debug)]
pub struct HeadStarts {
    state: Arc<Mutex<State>>,
    idle_time: Duration,
}

#[derive(Debug, Default)]
struct State {
    /// The longest unused comes first.
    kept: Vec<KeptStart>,
    has_thread: bool,
}

impl HeadStarts {
    pub fn new(idle_time: Duration) -> Self {
        Self { state: Arc::default(), idle_time }
    }

    /// Takes out the head start for `plan`, or makes room for a new one that has started nothing.
    /// Gives `None` if other slots have all the places.
    pub fn take(&self, plan: Plan, places: &Places) -> Option<KeptStart> {
        let kept = &mut lock(&self.state).kept;
        let found = kept.iter().position(|it| it.plan == plan).map(|index| kept.remove(index));
        if let Some(found) = found.filter(|it| it.made.elapsed() < LONGEST_LIFE) {
            return Some(found);
        }
        let free = places.take().filter(|_| kept.len() < MOST_IN_A_SLOT);
        let _place = free.or_else(|| (!kept.is_empty()).then(|| kept.remove(0)._place))?;
        let (made, has_failed) = (Instant::now(), false);
        Some(KeptStart {
            next: None,
            keeper: None,
            plan,
            has_failed,
            made,
            last_used: made,
            _place,
        })
    }

    pub fn put_back(&self, used: KeptStart) {
        let mut state = lock(&self.state);
        if !state.has_thread {
            let (weak, idle_time) = (Arc::downgrade(&self.state), self.idle_time);
            let thread = thread::Builder::new().name("head-starts".to_owned());
            state.has_thread = thread.spawn(move || let_go_when_idle(&weak, idle_time)).is_ok();
        }
        if state.has_thread {
            state.kept.push(KeptStart { last_used: Instant::now(), ..used });
        }
    }

    /// Whether any has been left alone for long enough to be ready.
    pub fn are_ready(&self) -> bool {
        // The lock is held for a moment while processes end, and no caller should wait for that.
        self.state.try_lock().is_ok_and(|state| {
            state.kept.iter().any(|it| !it.has_failed && it.last_used.elapsed() > TIME_TO_GET_READY)
        })
    }

    pub fn clear(&self) {
        lock(&self.state).kept.clear();
    }
}

impl Drop for HeadStarts {
    fn drop(&mut self) {
        // The thread may hold the state just now, but the processes must end before their slot's.
        self.clear();
    }
}

fn let_go_when_idle(state: &Weak<Mutex<State>>, idle_time: Duration) {
    let pause = || {
        let state = state.upgrade()?;
        let mut state = lock(&state);
        state.kept.retain(|it| it.last_used.elapsed() < idle_time);
        state.has_thread = !state.kept.is_empty();
        Some(idle_time.saturating_sub(state.kept.first()?.last_used.elapsed()))
    };
    while let Some(time) = pause() {
        thread::sleep(time);
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_is_free_again_once_it_is_dropped() {
        let places = Places::new(2);
        let (first, second) = (places.take(), places.take());
        assert!(first.is_some() && second.is_some() && places.take().is_none());
        drop(first);
        assert!(places.take().is_some());
    }
}
