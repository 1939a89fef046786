//! SandboxFusion's `RunCodeRequest`.

use std::collections::BTreeMap;
use std::time::Duration;

use gavel_core::{BuildLimits, Convention, Kilobytes, Limits, Plan, Program, Request, SingleRun};
use gavel_service::Policy;
use gavel_service::policy::LEAST_MEMORY;
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::files::{self, MAX_WANTED, WantedFiles};
use super::lowered::LoweredLimits;
use crate::native::snippets::{Selected, name_beside};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_TIMEOUT_SECONDS: f64 = 3600.0;
const DEFAULT_MEMORY_MB: f64 = 1024.0;
const MAX_MEMORY_MB: f64 = 1024.0 * 1024.0;
/// This caps each stream and each file. The API has no such limit, so it is far above honest use.
const OUTPUT_SIZE: Kilobytes = Kilobytes(16 * 1024);

#[derive(Deserialize, JsonSchema)]
#[serde(expecting = "an object with language and code")]
pub struct RunCodeRequest {
    pub language: String,
    pub code: String,
    stdin: Option<String>,
    /// Seconds.
    #[schemars(range(min = 0.001, max = MAX_TIMEOUT_SECONDS), extend("default" = DEFAULT_TIMEOUT.as_secs()))]
    #[serde(default, deserialize_with = "number_or_text")]
    compile_timeout: Option<f64>,
    /// Seconds, of both CPU time and wall time.
    #[schemars(range(min = 0.001, max = MAX_TIMEOUT_SECONDS), extend("default" = DEFAULT_TIMEOUT.as_secs()))]
    #[serde(default, deserialize_with = "number_or_text")]
    run_timeout: Option<f64>,
    #[serde(rename = "memory_limit_MB", default, deserialize_with = "number_or_text")]
    #[schemars(range(max = MAX_MEMORY_MB), extend("default" = DEFAULT_MEMORY_MB))]
    memory_limit_mb: Option<f64>,
    /// Paths, and their contents in Base64.
    files: Option<BTreeMap<String, Option<String>>>,
    /// The paths to bring back.
    #[schemars(length(max = MAX_WANTED))]
    fetch_files: Option<Vec<String>>,
}

impl RunCodeRequest {
    pub fn translate(
        self,
        (language, version): Selected,
        policy: &Policy,
    ) -> Result<(Request, WantedFiles, LoweredLimits), String> {
        let (requested, configured) = (self.limits(policy)?, policy.maxima.configured);
        let build_time = timeout("compile_timeout", self.compile_timeout)?;
        let files =
            files::given(self.files.unwrap_or_default()).map_err(|it| format!("files: {it}"))?;
        policy.check_files(&files).map_err(|cause| format!("files {cause}"))?;
        let wanted = WantedFiles::new(self.fetch_files.unwrap_or_default());
        let wanted = wanted.map_err(|cause| format!("fetch_files: {cause}"))?;

        // Without its tag PHP would only print a wrong program, and exit with 0.
        let lacks_tag = language.slug() == Some("php") && !self.code.contains("<?");
        let code = if lacks_tag { format!("<?php {}", self.code) } else { self.code };
        let (source_name, program) =
            (name_beside(&files, language), Program::new(language.id(), code));
        let mut request = policy.request(Program { version, source_name, files, ..program });
        (request.program.build.convention, request.run.assertions) = (Convention::Script, true);
        let (input, output_patterns) = (self.stdin.map(Into::into), wanted.patterns());
        request.plan = Plan::Once(SingleRun { input, output_patterns, ..SingleRun::default() });
        let granted = configured.lower(requested).with_whole_stack();
        request.limits = granted;

        // Past a configured maximum, the build keeps its usual time, which is what its compiler needs.
        let (mut build, mut build_time_setting) = (policy.build_limits(language), None);
        for (time, most, setting) in [
            (&mut build.wall_time, configured.wall_time, "MAX_WALL_TIME_LIMIT"),
            (&mut build.cpu_time, configured.cpu_time, "MAX_CPU_TIME_LIMIT"),
        ] {
            match most {
                Some(most) if build_time > most => build_time_setting = Some(setting),
                _ => *time = build_time,
            }
        }
        request.build_limits = BuildLimits::Exactly(build);
        let memory_setting = "MAX_MEMORY_LIMIT";
        let lowered =
            LoweredLimits { requested, granted, memory_setting, build_time, build_time_setting };
        Ok((request, wanted, lowered))
    }

    fn limits(&self, policy: &Policy) -> Result<Limits, String> {
        let time = timeout("run_timeout", self.run_timeout)?;
        // Clients send -1 for no limit of their own.
        let memory = self.memory_limit_mb.filter(|size| *size > 0.0).unwrap_or(DEFAULT_MEMORY_MB);
        if memory > MAX_MEMORY_MB {
            return Err(format!("memory_limit_MB must be at most {MAX_MEMORY_MB}"));
        }
        Ok(Limits {
            cpu_time: time,
            kill_cpu_time: Duration::ZERO,
            wall_time: time,
            memory: Kilobytes((memory * 1024.0) as u64).max(LEAST_MEMORY),
            ..policy.maxima.limits.with_output_size(OUTPUT_SIZE)
        })
    }
}

/// SandboxFusion also takes a number that is sent as a string, as a value from a shell often is.
fn number_or_text<'a, D: Deserializer<'a>>(from: D) -> Result<Option<f64>, D::Error> {
    let number = match Value::deserialize(from)? {
        Value::Null => return Ok(None),
        Value::String(text) => text.trim().parse().ok(),
        other => other.as_f64(),
    };
    let number = number.filter(|number: &f64| number.is_finite());
    number.map(Some).ok_or_else(|| D::Error::custom("expected a number"))
}

fn timeout(field: &str, seconds: Option<f64>) -> Result<Duration, String> {
    match seconds {
        None => Ok(DEFAULT_TIMEOUT),
        Some(seconds @ 0.001..=MAX_TIMEOUT_SECONDS) => Ok(Duration::from_secs_f64(seconds)),
        Some(_) => Err(format!("{field} must be from 0.001 to {MAX_TIMEOUT_SECONDS} seconds")),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::LazyLock;

    use gavel_languages::Catalogue;
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::testing::{any_json, seeded};

    fn request(body: Value) -> Result<Request, String> {
        static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| Catalogue::builtin().unwrap());
        let sent: RunCodeRequest = crate::http::json::read(body)?;
        let language = CATALOGUE.by_name(&sent.language).unwrap();
        Ok(sent.translate((language, None), &Policy::default())?.0)
    }

    fn with(field: &str, value: Value) -> Result<Request, String> {
        request(json!({ "language": "python", "code": "", field: value }))
    }

    #[test]
    fn php_gets_an_opening_tag_if_it_has_none() {
        for code in ["exit(1);", "<?php exit(1);"] {
            let request = request(json!({ "language": "php", "code": code })).unwrap();
            assert_eq!(request.program.source.unwrap(), "<?php exit(1);");
        }
    }

    #[test]
    fn the_built_in_maxima_of_other_apis_do_not_apply() {
        let limits = with("run_timeout", json!(90.5)).unwrap().limits;
        assert_eq!([limits.cpu_time, limits.wall_time], [Duration::from_millis(90_500); 2]);
        for (asked, megabytes) in [(json!(null), 1024), (json!(-1), 1024), (json!(4096), 4096)] {
            let limits = with("memory_limit_MB", asked).unwrap().limits;
            assert_eq!(limits.memory, Kilobytes(megabytes * 1024));
        }
    }

    #[test]
    fn numbers_may_be_sent_as_strings() {
        let wall_time = with("run_timeout", json!(" 2.5")).unwrap().limits.wall_time;
        assert_eq!(wall_time, Duration::from_millis(2500));
        assert_eq!(with("memory_limit_MB", json!("64")).unwrap().limits.memory.0, 64 * 1024);
        for wrong in ["", "five", "NaN", "inf"] {
            let cause = with("compile_timeout", json!(wrong)).unwrap_err();
            assert!(cause.starts_with("compile_timeout: expected a number"), "{cause}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_value_is_read_or_refused_by_its_name(value in any_json()) {
            for field in
                ["stdin", "compile_timeout", "run_timeout", "memory_limit_MB", "files", "fetch_files"]
            {
                if let Err(cause) = with(field, value.clone()) {
                    prop_assert!(cause.starts_with(field), "{}", cause);
                }
            }
        }
    }
}
