//! The limits of `/run`, which are clamped and never refused.

use std::time::Duration;

use gavel_core::{Kilobytes, Limits};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Config;
use crate::openapi::schema::Schema;

/// Each is clamped, never refused. Zero or less asks for the default.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[schemars(rename = "RunLimits")]
#[serde(rename_all = "camelCase", expecting = "an object of limits")]
pub struct Wishes {
    cpu_seconds: Option<f64>,
    memory_mb: Option<f64>,
    wall_clock_seconds: Option<f64>,
    max_processes: Option<f64>,
    max_output_bytes: Option<f64>,
}

impl Wishes {
    fn all(wish: Option<f64>) -> Self {
        Self {
            cpu_seconds: wish,
            memory_mb: wish,
            wall_clock_seconds: wish,
            max_processes: wish,
            max_output_bytes: wish,
        }
    }

    pub fn granted(self, config: &Config) -> Limits {
        let seconds = Duration::from_secs_f64;
        let limits = config.maxima.imposed.lower(Limits {
            cpu_time: seconds(clamp(self.cpu_seconds, 5.0, [0.001, 30.0])),
            cpu_extra_time: Duration::ZERO,
            wall_time: seconds(clamp(self.wall_clock_seconds, 10.0, [0.001, 60.0])),
            memory: Kilobytes((clamp(self.memory_mb, 256.0, [2.0, 1024.0]) * 1024.0) as u64),
            stack: config.defaults.limits.stack,
            processes: clamp(self.max_processes, 16.0, [1.0, 32.0]) as u32,
            file_size: config.maxima.file_size,
            output: Some(clamp(self.max_output_bytes, 200_000.0, [1.0, 1_000_000.0]) as u64),
            open_files: None,
            ..Limits::default()
        });
        limits.with_whole_stack()
    }
}

/// Adds to the request's schema what this server grants.
pub fn describe(request: Schema, config: &Config) -> Schema {
    let granted = |wish| {
        let limits = Wishes::all(wish).granted(config);
        [
            ("cpuSeconds", limits.cpu_time.as_secs_f64()),
            ("memoryMb", limits.memory.0 as f64 / 1024.0),
            ("wallClockSeconds", limits.wall_time.as_secs_f64()),
            ("maxProcesses", limits.processes.into()),
            ("maxOutputBytes", limits.output.unwrap_or_default() as f64),
        ]
    };
    let limits = granted(None).into_iter().zip(granted(Some(f64::MAX)));
    limits.fold(request, |request, ((name, default), (_, most))| {
        request.refine("RunLimits", name, |it| it.default(default).about(format!("Up to {most}.")))
    })
}

/// Clients send 0 or -1 for a limit that they leave to the server.
fn clamp(wish: Option<f64>, default: f64, [least, most]: [f64; 2]) -> f64 {
    wish.filter(|wish| *wish > 0.0).map_or(default, |wish| wish.clamp(least, most))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn granted(wish: Option<f64>) -> (f64, f64, u64, u32, Option<u64>) {
        let Limits { cpu_time, wall_time, memory, processes, output, .. } =
            Wishes::all(wish).granted(&Config::default());
        (cpu_time.as_secs_f64(), wall_time.as_secs_f64(), memory.0 / 1024, processes, output)
    }

    #[test]
    fn the_built_in_maxima_of_other_doors_do_not_apply() {
        for nothing in [None, Some(0.0), Some(-1.0)] {
            assert_eq!(granted(nothing), (5.0, 10.0, 256, 16, Some(200_000)));
        }
        assert_eq!(granted(Some(20.0)), (20.0, 20.0, 20, 20, Some(20)));
        assert_eq!(granted(Some(1e300)), (30.0, 60.0, 1024, 32, Some(1_000_000)));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn no_wish_gives_a_zero_which_would_mean_the_ceiling(wish in any::<f64>()) {
            let (cpu_time, wall_time, memory, processes, output) = granted(Some(wish));
            prop_assert!(cpu_time > 0.0 && wall_time > 0.0);
            prop_assert!(memory > 0 && processes > 0 && output > Some(0));
        }
    }
}
