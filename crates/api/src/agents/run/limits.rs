//! The limits of `/run`, which are clamped and never refused.

use std::time::Duration;

use gavel_core::{Kilobytes, Limits};
use gavel_service::Policy;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::http::openapi::schema::Schema;

/// Each is clamped, never refused. Zero or less asks for the default.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[schemars(rename = "RunLimits")]
#[serde(rename_all = "camelCase", expecting = "an object of limits")]
pub struct RequestedLimits {
    cpu_seconds: Option<f64>,
    memory_mb: Option<f64>,
    wall_clock_seconds: Option<f64>,
    max_processes: Option<f64>,
    max_output_bytes: Option<f64>,
}

impl RequestedLimits {
    fn all(asked: Option<f64>) -> Self {
        Self {
            cpu_seconds: asked,
            memory_mb: asked,
            wall_clock_seconds: asked,
            max_processes: asked,
            max_output_bytes: asked,
        }
    }

    pub fn granted(self, policy: &Policy) -> Limits {
        let seconds = Duration::from_secs_f64;
        let limits = policy.maxima.configured.lower(Limits {
            cpu_time: seconds(clamp(self.cpu_seconds, 5.0, [0.001, 30.0])),
            kill_cpu_time: Duration::ZERO,
            wall_time: seconds(clamp(self.wall_clock_seconds, 10.0, [0.001, 60.0])),
            memory: Kilobytes((clamp(self.memory_mb, 256.0, [2.0, 1024.0]) * 1024.0) as u64),
            processes: clamp(self.max_processes, 16.0, [1.0, 32.0]) as u32,
            file_size: policy.maxima.limits.file_size,
            output_bytes: clamp(self.max_output_bytes, 200_000.0, [1.0, 1_000_000.0]) as u64,
            ..Limits::default()
        });
        limits.with_whole_stack()
    }
}

/// Adds to the request's schema what this server grants.
pub fn describe(request: Schema, policy: &Policy) -> Schema {
    let granted = |asked| {
        let limits = RequestedLimits::all(asked).granted(policy);
        [
            ("cpuSeconds", limits.cpu_time.as_secs_f64()),
            ("memoryMb", limits.memory.0 as f64 / 1024.0),
            ("wallClockSeconds", limits.wall_time.as_secs_f64()),
            ("maxProcesses", limits.processes.into()),
            ("maxOutputBytes", limits.output_bytes as f64),
        ]
    };
    let limits = granted(None).into_iter().zip(granted(Some(f64::MAX)));
    limits.fold(request, |request, ((name, default), (_, most))| {
        request.refine("RunLimits", name, |it| it.default(default).about(format!("Up to {most}.")))
    })
}

/// Clients send 0 or -1 for a limit that they leave to the server.
fn clamp(asked: Option<f64>, default: f64, [least, most]: [f64; 2]) -> f64 {
    asked.filter(|asked| *asked > 0.0).map_or(default, |asked| asked.clamp(least, most))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn granted(asked: Option<f64>) -> (f64, f64, u64, u32, u64) {
        let Limits { cpu_time, wall_time, memory, processes, output_bytes, .. } =
            RequestedLimits::all(asked).granted(&Policy::default());
        (cpu_time.as_secs_f64(), wall_time.as_secs_f64(), memory.0 / 1024, processes, output_bytes)
    }

    #[test]
    fn the_built_in_maxima_of_other_apis_do_not_apply() {
        for nothing in [None, Some(0.0), Some(-1.0)] {
            assert_eq!(granted(nothing), (5.0, 10.0, 256, 16, 200_000));
        }
        assert_eq!(granted(Some(20.0)), (20.0, 20.0, 20, 20, 20));
        assert_eq!(granted(Some(1e300)), (30.0, 60.0, 1024, 32, 1_000_000));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn no_request_gets_a_limit_of_zero(asked in any::<f64>()) {
            let (cpu_time, wall_time, memory, processes, output) = granted(Some(asked));
            prop_assert!(cpu_time > 0.0 && wall_time > 0.0);
            prop_assert!(memory > 0 && processes > 0 && output > 0);
        }
    }
}
