//! SandboxFusion's `RunCodeRequest`.

use std::collections::BTreeMap;
use std::time::Duration;

use gavel_core::{Attachment, BuildLimits, FilePath, Kilobytes, Limits, Options, Request};
use gavel_languages::Language;
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::files::{Given, MAX_WANTED, Wanted};
use super::lowered::Lowered;
use crate::Config;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_TIMEOUT_SECONDS: f64 = 3600.0;
const DEFAULT_MEMORY_MB: f64 = 1024.0;
const MAX_MEMORY_MB: f64 = 1024.0 * 1024.0;
/// For each stream and each file. The API has no such limit, so it is far above honest use.
const OUTPUT_SIZE: Kilobytes = Kilobytes(16 * 1024);

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "RunCodeRequest")]
#[serde(expecting = "an object with language and code")]
pub struct Asked {
    pub language: String,
    code: String,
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
    #[schemars(with = "Option<BTreeMap<String, Option<String>>>")]
    files: Option<Given>,
    /// The paths to bring back.
    #[schemars(with = "Option<Vec<String>>", length(max = MAX_WANTED))]
    fetch_files: Option<Wanted>,
}

impl Asked {
    pub fn into_request(
        self,
        language: &Language,
        mut options: Options,
        config: &Config,
    ) -> Result<(Request, Wanted, Lowered), String> {
        let imposed = &config.maxima.imposed;
        let requested = self.limits(config)?;
        options.limits = imposed.lower(requested).with_whole_stack();
        let compile_time = timeout("compile_timeout", self.compile_timeout)?;
        // Past a ceiling, the build is left to its own rule, which knows what each compiler needs.
        let within =
            |most: Option<_>| most.is_none_or(|it| compile_time <= it).then_some(compile_time);
        options.build_limits.cpu_time = within(imposed.cpu_time);
        options.build_limits.wall_time = within(imposed.wall_time);

        let lowered = Lowered {
            requested,
            granted: options.limits,
            requested_build_time: compile_time,
            build_time_setting: match options.build_limits {
                BuildLimits { cpu_time: None, .. } => Some("MAX_CPU_TIME_LIMIT"),
                BuildLimits { wall_time: None, .. } => Some("MAX_WALL_TIME_LIMIT"),
                _ => None,
            },
        };
        let wanted = self.fetch_files.unwrap_or_default();
        options.output_files = wanted.patterns();
        let files = self.files.unwrap_or_default().allowed_by(config)?;
        options.source_name = name_beside(&files, language);

        // Without these, a wrong program would exit with 0: PHP would only print it.
        options.assertions = true;
        options.convention = gavel_core::Convention::Script;
        let lacks_tag = language.slug() == Some("php") && !self.code.contains("<?");
        let code = if lacks_tag { format!("<?php {}", self.code) } else { self.code };

        let stdin = self.stdin.map(Into::into);
        let request = Request { stdin, files, options, ..Request::new(language.id(), code) };
        Ok((request, wanted, lowered))
    }

    fn limits(&self, config: &Config) -> Result<Limits, String> {
        let time = timeout("run_timeout", self.run_timeout)?;
        // Clients send -1 for no limit of their own.
        let memory = self.memory_limit_mb.filter(|size| *size > 0.0).unwrap_or(DEFAULT_MEMORY_MB);
        if memory > MAX_MEMORY_MB {
            return Err(format!("memory_limit_MB must be at most {MAX_MEMORY_MB}"));
        }
        Ok(Limits {
            cpu_time: time,
            cpu_extra_time: Duration::ZERO,
            wall_time: time,
            memory: Kilobytes((memory.max(2.0) * 1024.0) as u64),
            stack: config.maxima.ceilings.stack,
            processes: config.maxima.ceilings.processes,
            file_size: OUTPUT_SIZE,
            output: None,
            open_files: None,
            ..Limits::default()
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

/// Another name for the code, if one of the files has the usual one. Callers do not know it.
fn name_beside(files: &[Attachment], language: &Language) -> Option<FilePath> {
    let usual = language.source_file().filter(|_| !language.names_its_source())?;
    let is_taken = files.iter().any(|file| file.path.as_str() == usual);
    FilePath::new(&format!("gavel_{usual}")).ok().filter(|_| is_taken)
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
    use serde_json::{Value, json};

    use super::*;
    use crate::json;
    use crate::testing::{any_json, seeded};

    static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| Catalogue::builtin().unwrap());

    fn request(body: &Value) -> Result<Request, String> {
        let asked: Asked = json::parse(body.to_string().as_bytes())?;
        let language = CATALOGUE.by_name(&asked.language).unwrap();
        Ok(asked.into_request(language, Options::default(), &Config::default())?.0)
    }

    fn options(field: &str, value: Value) -> Result<Options, String> {
        Ok(request(&json!({ "language": "python", "code": "", field: value }))?.options)
    }

    #[test]
    fn php_gets_an_opening_tag_if_it_has_none() {
        for code in ["exit(1);", "<?php exit(1);"] {
            let request = request(&json!({ "language": "php", "code": code })).unwrap();
            assert_eq!(request.source.unwrap(), "<?php exit(1);");
        }
    }

    #[test]
    fn the_built_in_maxima_of_other_doors_do_not_apply() {
        let limits = options("run_timeout", json!(90.5)).unwrap().limits;
        assert_eq!([limits.cpu_time, limits.wall_time], [Duration::from_millis(90_500); 2]);
        for (asked, megabytes) in [(json!(null), 1024), (json!(-1), 1024), (json!(4096), 4096)] {
            let limits = options("memory_limit_MB", asked).unwrap().limits;
            assert_eq!(limits.memory, Kilobytes(megabytes * 1024));
        }
    }

    #[test]
    fn numbers_may_be_sent_as_strings() {
        let wall_time = options("run_timeout", json!(" 2.5")).unwrap().limits.wall_time;
        assert_eq!(wall_time, Duration::from_millis(2500));
        assert_eq!(options("memory_limit_MB", json!("64")).unwrap().limits.memory.0, 64 * 1024);
        for wrong in ["", "five", "NaN", "inf"] {
            let cause = options("compile_timeout", json!(wrong)).unwrap_err();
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
                if let Err(cause) = options(field, value.clone()) {
                    prop_assert!(cause.starts_with(field), "{}", cause);
                }
            }
        }
    }
}
