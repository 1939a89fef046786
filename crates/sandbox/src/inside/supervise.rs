//! Watches a run until it ends or breaks a limit, then kills all that is left of it.

use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

use super::identity::KillScope;
use super::live_endpoint::LiveEndpoint;
use super::loopback::Loopback;
use super::scratch::Scratch;
use super::watchdog::{self, Watchdog};
use super::{processes, trace};
use crate::cgroup::Meter;
use crate::channel::Channel;
use crate::error::{Error, Result, Step};
use crate::live::Instruction;
use crate::protocol::Finished;
use crate::sys::{self, ChildEvent, Reaped, Usage};
use crate::{Exit, Limit, Limits, Sample};

const SHORTEST_PAUSE: Duration = Duration::from_millis(2);
/// How soon the rest of a run is ended after cgroup v1 has killed one process for memory.
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

pub enum UsageSource<'a> {
    Cgroup { meter: Meter, spent_preparing: Duration },
    Watchdog(Watchdog<'a>),
}

impl UsageSource<'_> {
    pub fn cgroup(meter: Meter) -> Result<Self> {
        Ok(Self::Cgroup { spent_preparing: meter.cpu_time()?, meter })
    }

    /// The run's CPU time, given that of the processes which the init has collected.
    fn cpu_time(&mut self, collected: Duration, limits: &Limits) -> Result<Duration> {
        match self {
            Self::Cgroup { meter, spent_preparing } => {
                Ok(meter.cpu_time()?.saturating_sub(*spent_preparing))
            }
            Self::Watchdog(watchdog) => watchdog.look(collected, limits.memory),
        }
    }

    fn out_of_memory(&self, limits: &Limits) -> Result<bool> {
        match self {
            Self::Cgroup { meter, .. } => meter.out_of_memory(limits.memory),
            Self::Watchdog(watchdog) => Ok(watchdog.out_of_memory(limits.memory)),
        }
    }

    fn peak_memory_so_far(&self, limits: &Limits) -> Result<u64> {
        let resident = || {
            let each = processes::descendants().into_iter().map(|process| process.memory());
            each.map(|memory| memory.private + memory.shared).sum()
        };
        match self {
            Self::Cgroup { meter, .. } => Ok(meter.peak_memory()?.unwrap_or_else(resident)),
            Self::Watchdog(watchdog) => Ok(watchdog.peak_memory().min(limits.memory)),
        }
    }

    /// The final figure, for when every process is dead.
    fn peak_memory(&mut self, largest_resident: u64, limits: &Limits) -> Result<u64> {
        match self {
            Self::Cgroup { meter, .. } => Ok(meter.peak_memory()?.unwrap_or(largest_resident)),
            Self::Watchdog(watchdog) => {
                watchdog.finish(largest_resident, limits.memory)?;
                Ok(watchdog.peak_memory().min(limits.memory))
            }
        }
    }

    fn longest_pause(&self, elapsed: Duration) -> Duration {
        match self {
            Self::Cgroup { .. } => LONGEST_PAUSE,
            // The first looks come sooner, so that a short run is seen at all.
            Self::Watchdog(_) => elapsed.clamp(SHORTEST_PAUSE, watchdog::INTERVAL),
        }
    }
}

pub struct Supervisor<'a> {
    pub limits: Limits,
    pub cores: u32,
    /// The run ends when this process does.
    pub main: i32,
    pub usage: UsageSource<'a>,
    pub kill_scope: KillScope,
    pub child_signals: OwnedFd,
    pub caller: &'a Channel,
    pub live: Option<LiveEndpoint>,
    pub loopback: Option<Loopback>,
    pub scratch: &'a Scratch,
}

/// The children that the init has waited for.
#[derive(Default)]
struct Collected {
    main: Option<Reaped>,
    /// The time of the main thread on a core, and its time waiting for one.
    main_scheduling: Option<(Duration, Duration)>,
    usage: Usage,
}

/// The stretch of a run that the time limits apply to. Most runs are one lap.
#[derive(Default)]
struct Lap {
    /// This is `None` between two laps, when the program waits for the caller.
    began: Option<Instant>,
    /// The CPU time of the laps before this one, and their time waiting for a core.
    earlier_cpu_time: Duration,
    earlier_held_up: Duration,
    /// Whether the caller waits for this lap's figures.
    is_ending: bool,
}

impl Lap {
    fn wall_time(&self) -> Duration {
        self.began.map_or(Duration::ZERO, |began| began.elapsed())
    }

    fn end(&mut self, cpu_time: Duration, held_up: Duration) {
        (self.began, self.is_ending) = (None, false);
        self.earlier_cpu_time += cpu_time;
        self.earlier_held_up += held_up;
    }
}

impl Supervisor<'_> {
    /// If the main process `has_waited` for its job, what it took to get there is not the run's.
    pub fn run(mut self, has_waited: bool, start: impl FnOnce() -> Result<()>) -> Result<Finished> {
        let mut collected = Collected::default();
        let mut lap = if has_waited { self.after_head_start() } else { Lap::default() };
        lap.began = Some(Instant::now());
        let watched = start().and_then(|()| self.watch(&mut lap, &mut collected));
        let wall_time = lap.wall_time();
        self.kill_scope.kill_all();
        self.collect(&mut collected, true)?;

        let broken = watched?;
        let main = collected.main.ok_or_else(|| Error::fault("the program process was lost"))?;
        let largest_process = collected.usage.largest_resident_bytes;
        let memory = self.usage.peak_memory(largest_process, &self.limits)?;
        // The peak leaves out the sockets, which may be what broke the limit.
        let memory = if broken == Some(Limit::Memory) && self.uses_loopback() {
            self.limits.memory
        } else {
            memory
        };
        let cpu_time = if self.limits.main_process_time_only {
            main.usage.cpu_time
        } else {
            self.usage.cpu_time(collected.usage.cpu_time, &self.limits)?
        };
        let held_up = held_up_by_host(collected.main_scheduling, cpu_time);
        let held_up = held_up.saturating_sub(lap.earlier_held_up);
        let cpu_time = cpu_time.saturating_sub(lap.earlier_cpu_time);
        let exceeded = if self.usage.out_of_memory(&self.limits)? {
            Some(Limit::Memory)
        } else {
            broken.or((cpu_time > self.limits.cpu_time).then_some(Limit::CpuTime))
        };
        let exit =
            main.status.code().map_or(Exit::Signal(main.status.signal().unwrap_or(0)), Exit::Code);
        let waits = main.usage.waits;
        Ok(Finished {
            exit,
            exceeded,
            cpu_time,
            wall_time,
            held_up,
            memory,
            largest_process,
            waits,
        })
    }

    fn after_head_start(&self) -> Lap {
        // A cgroup's count has been taken from here already.
        let is_counted =
            self.limits.main_process_time_only || matches!(self.usage, UsageSource::Watchdog(_));
        let spent = sys::process_cpu_time(self.main).filter(|_| is_counted);
        let waited = processes::scheduling(self.main).map(|(_, waited)| waited);
        Lap {
            earlier_cpu_time: spent.unwrap_or_default(),
            earlier_held_up: waited.unwrap_or_default(),
            ..Lap::default()
        }
    }

    /// Returns when the main process has ended, the caller has hung up, or a limit is broken.
    fn watch(&mut self, lap: &mut Lap, collected: &mut Collected) -> Result<Option<Limit>> {
        let (limits, started) = (self.limits, Instant::now());
        let (mut cpu_time, mut allowance) = (Duration::ZERO, Duration::ZERO);
        loop {
            let to_sample = self.live.as_ref().map(|it| it.time_to_sample(started.elapsed()));
            let wall_limit = self.limits.wall_time.saturating_add(allowance);
            // Only a look finds too many sockets, whatever else a cgroup holds.
            let to_count_sockets = self.uses_loopback().then_some(watchdog::INTERVAL);
            // No limit can be broken sooner than this, even with every core busy.
            let pause = (limits.cpu_time.saturating_sub(cpu_time) / self.cores.max(1))
                .min(wall_limit.saturating_sub(lap.wall_time()))
                .min(to_sample.unwrap_or(Duration::MAX))
                .min(to_count_sockets.unwrap_or(Duration::MAX))
                .clamp(SHORTEST_PAUSE, self.usage.longest_pause(started.elapsed()));
            if self.wait_for_end(pause, lap, collected)? {
                return Ok(None);
            }
            let whole_run = self.usage.cpu_time(collected.usage.cpu_time, &limits)?;
            cpu_time = if limits.main_process_time_only {
                sys::process_cpu_time(self.main).unwrap_or_default()
            } else {
                whole_run
            };
            cpu_time = cpu_time.saturating_sub(lap.earlier_cpu_time);
            if self.usage.out_of_memory(&limits)? || self.sockets_break_memory_limit()? {
                return Ok(Some(Limit::Memory));
            }
            if cpu_time > limits.cpu_time {
                return Ok(Some(Limit::CpuTime));
            }
            if let Some(live) = &mut self.live
                && (lap.is_ending || live.time_to_sample(started.elapsed()).is_zero())
            {
                let memory = self.usage.peak_memory_so_far(&limits)?;
                let held_up = held_up_by_host(processes::scheduling(self.main), whole_run);
                let held_up = held_up.saturating_sub(lap.earlier_held_up);
                let (wall_time, ends_lap) = (lap.wall_time(), lap.is_ending);
                live.send(
                    Sample { cpu_time, wall_time, held_up, memory, ends_lap },
                    started.elapsed(),
                );
                if ends_lap {
                    lap.end(cpu_time, held_up);
                    (cpu_time, allowance) = (Duration::ZERO, Duration::ZERO);
                }
            }
            let wall_limit = self.limits.wall_time;
            if lap.began.is_some() && lap.wall_time() >= wall_limit.saturating_add(allowance) {
                let processes = processes::descendants();
                let threads = processes.iter().flat_map(|process| process.scheduling());
                let held_up = held_up_by_host(threads, whole_run);
                allowance = held_up.saturating_sub(lap.earlier_held_up).min(wall_limit);
                if lap.wall_time() >= wall_limit.saturating_add(allowance) {
                    return Ok(Some(Limit::WallTime));
                }
            }
        }
    }

    fn uses_loopback(&self) -> bool {
        self.loopback.as_ref().is_some_and(Loopback::is_in_use)
    }

    fn sockets_break_memory_limit(&self) -> Result<bool> {
        let sockets = self.loopback.as_ref().map_or(Ok(0), Loopback::memory)?;
        let room = self.limits.memory.saturating_sub(sockets);
        if sockets == 0 || room == 0 {
            return Ok(sockets > 0);
        }
        if let UsageSource::Cgroup { meter, .. } = &self.usage {
            return Ok(meter.held_memory()? > room);
        }
        // The peak is cheap to read, but it may be long past.
        if self.usage.peak_memory_so_far(&self.limits)? <= room {
            return Ok(false);
        }
        let processes = processes::descendants();
        let each: Vec<_> = processes
            .iter()
            .map(|process| process.proportional_memory().unwrap_or_else(|| process.memory()))
            .collect();
        Ok(watchdog::total(&each, self.scratch.bytes_used()?.unwrap_or(0)) > room)
    }

    /// Waits out `pause` however many orphans die meanwhile, unless the lap ends or the loopback is
    /// made. Says whether the run is over.
    fn wait_for_end(
        &mut self,
        pause: Duration,
        lap: &mut Lap,
        collected: &mut Collected,
    ) -> Result<bool> {
        let until = Instant::now() + pause;
        loop {
            let left = until.saturating_duration_since(Instant::now());
            let channel = self.live.as_ref().map(|live| live.channel.as_fd());
            let requests = self.loopback.as_ref().and_then(Loopback::requests);
            let mut watched: Vec<_> = [self.caller.as_fd(), self.child_signals.as_fd()]
                .into_iter()
                .chain(requests)
                .chain(channel)
                .map(|descriptor| PollFd::from_borrowed_fd(descriptor, PollFlags::IN))
                .collect();
            let has_work = self.loopback.as_ref().is_some_and(Loopback::owes_an_answer);
            let timeout = if has_work { Duration::ZERO } else { left };
            match poll(&mut watched, Timespec::try_from(timeout).ok().as_ref()) {
                Ok(0) if !has_work => return Ok(false),
                Ok(_) | Err(Errno::INTR) => {}
                Err(error) => return Err(error).step("wait for the program"),
            }
            let has_hung_up = !watched[0].revents().is_empty();
            let requested = requests.map_or(PollFlags::empty(), |_| watched[2].revents());
            let used_loopback = self.uses_loopback();
            self.loopback.iter_mut().try_for_each(|loopback| loopback.serve(requested))?;
            let is_first_socket = self.uses_loopback() && !used_loopback;
            match self.live.as_ref().and_then(LiveEndpoint::instruction) {
                // `main` has not been collected, so its id is not another's. It leads a session of
                // its own, so it cannot leave its group and the init is never in it.
                Some(Instruction::Signal(signal)) => sys::signal_group(self.main, signal),
                Some(Instruction::EndLap) => lap.is_ending = true,
                Some(Instruction::BeginLap { wall_time }) => {
                    (lap.began, self.limits.wall_time) = (Some(Instant::now()), wall_time);
                }
                None => {}
            }
            let _ = rustix::io::read(&self.child_signals, &mut [0u8; 256]);
            self.collect(collected, false)?;
            let over = collected.main.is_some() || has_hung_up;
            if over || left.is_zero() || lap.is_ending || is_first_socket {
                return Ok(over);
            }
        }
    }

    /// Collects every child, or those now dead, and resumes traced threads. Of those now dead it
    /// takes a bounded number, so that a stream of them cannot keep the init from looking at the
    /// limits.
    fn collect(&mut self, collected: &mut Collected, all: bool) -> Result<()> {
        for _ in 0..if all { u32::MAX } else { self.limits.processes.saturating_add(1) } {
            let pid = match sys::peek_at_children(all).step("wait for a process")? {
                None => break,
                Some(ChildEvent::Died(pid)) => pid,
                Some(ChildEvent::TraceeStopped { thread, status }) => {
                    trace::resume(thread, status);
                    continue;
                }
            };
            if let UsageSource::Watchdog(watchdog) = &mut self.usage {
                watchdog.cpu.record(pid);
            }
            if pid == self.main && collected.main.is_none() {
                collected.main_scheduling = processes::scheduling(pid);
            }
            let Some(child) = sys::reap(pid).step("collect a process")? else { continue };
            let Usage { cpu_time, largest_resident_bytes, .. } = &mut collected.usage;
            *cpu_time += child.usage.cpu_time;
            *largest_resident_bytes =
                child.usage.largest_resident_bytes.max(*largest_resident_bytes);
            if child.pid == self.main && collected.main.is_none() {
                collected.main = Some(child);
            }
        }
        Ok(())
    }
}

/// The longest that any thread waited for a core, less what the run's other threads can explain.
fn held_up_by_host(
    threads: impl IntoIterator<Item = (Duration, Duration)>,
    run_cpu_time: Duration,
) -> Duration {
    let unexplained = |(ran, waited): (Duration, Duration)| {
        waited.saturating_sub(run_cpu_time.saturating_sub(ran))
    };
    threads.into_iter().map(unexplained).max().unwrap_or_default()
}
