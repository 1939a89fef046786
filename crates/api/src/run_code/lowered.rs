//! The limits that the operator's settings made smaller than a request asked for.
//!
//! A program that breaks one of them might have passed under its own, so it has no result.

use std::time::Duration;

use gavel_core::{Limits, Outcome, Verdict};

pub struct Lowered {
    pub requested: Limits,
    pub granted: Limits,
    pub requested_build_time: Duration,
    /// The setting that bounds the build's time, if one is below what was requested.
    pub build_time_setting: Option<&'static str>,
}

impl Lowered {
    /// Says which lowered limit stopped the build or the run, if one did.
    pub fn blame(&self, outcome: &Outcome) -> Option<String> {
        let (step, setting) = match outcome.build.as_deref() {
            Some(build) if outcome.verdict == Verdict::CompileError => {
                ("build", self.setting_behind_build(build))
            }
            _ => ("program", self.setting_behind_run(outcome)),
        };
        setting.map(|setting| {
            format!("the {step} broke a limit that this server lowered; raise {setting}")
        })
    }

    fn setting_behind_run(&self, run: &Outcome) -> Option<&'static str> {
        let Self { requested, granted, .. } = self;
        let used = run.usage.unwrap_or_default();
        let (setting, was_lowered) = match run.verdict {
            Verdict::TimeLimitExceeded if used.cpu_time >= granted.cpu_time => {
                ("MAX_CPU_TIME_LIMIT", granted.cpu_time < requested.cpu_time)
            }
            Verdict::TimeLimitExceeded => {
                ("MAX_WALL_TIME_LIMIT", granted.wall_time < requested.wall_time)
            }
            Verdict::MemoryLimitExceeded => ("MAX_MEMORY_LIMIT", granted.memory < requested.memory),
            Verdict::OutputLimitExceeded => {
                ("MAX_MAX_FILE_SIZE", granted.file_size < requested.file_size)
            }
            _ => return None,
        };
        was_lowered.then_some(setting)
    }

    fn setting_behind_build(&self, build: &Outcome) -> Option<&'static str> {
        let used = build.usage.unwrap_or_default();
        match build.verdict {
            // A compiler may be given more than the setting allows, and so all that was requested.
            Verdict::TimeLimitExceeded if used.wall_time < self.requested_build_time => {
                self.build_time_setting
            }
            Verdict::MemoryLimitExceeded if self.granted.memory < self.requested.memory => {
                Some("MAX_MEMORY_LIMIT")
            }
            _ => None,
        }
    }
}
