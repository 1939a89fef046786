//! `problem.yaml`, in every version of the format, and the files that DOMjudge adds to it.

use std::collections::BTreeMap;
use std::time::Duration;

use gavel_core::{
    Amount, ExcessStderr, Kilobytes, PartialLimits, Remark, StepLimits, Terms, Timing, shortened,
};

use super::yaml::{self, Settings, Value};
use crate::constants::Constants;
use crate::package_error::{PackageError, Result, unsupported};
use crate::tree::Tree;

pub(super) const FILE: &str = "problem.yaml";
const DOMJUDGE_FILE: &str = "domjudge-problem.ini";
const TIME_LIMIT_FILE: &str = ".timelimit";

const KEYS: &str = "problem_format_version type name limits validation validator validator_flags \
    scoring grading languages constants allow_file_writing uuid version credits author authors \
    source source_url license rights_owner embargo_until embargo-until keywords title short_name \
    validator_args ans_is_output verified comment";
const LIMIT_KEYS: &str = "time_limit memory output code time_multiplier time_multipliers \
    time_safety_margin time_resolution compilation_time compilation_memory validation_time \
    validation_memory validation_output validation_passes generator_time visualizer_time";

const LEGACY_TIME_MULTIPLIER: f64 = 5.0;
/// The most that a package may state for a build or for a run of its validator.
const MAX_STEP_SECONDS: f64 = 3600.0;
const MAX_STEP_OUTPUT_MEGABYTES: f64 = 1024.0;

/// The format's default limits on memory and output.
const MEMORY: Kilobytes = Kilobytes(2048 * 1024);
pub(super) const OUTPUT: Kilobytes = Kilobytes(8 * 1024);

pub(super) struct Metadata {
    pub name: Option<String>,
    pub is_legacy: bool,
    pub is_scoring: bool,
    pub is_interactive: bool,
    /// Whether there is an output validator, if the file says so.
    pub has_validator: Option<bool>,
    /// Whether a legacy validator writes scores.
    pub validator_scores: bool,
    pub validator_flags: Vec<String>,
    pub limits: PartialLimits,
    /// These lack the languages' terms, which need more than this file.
    pub terms: Terms,
    pub timing: Timing,
    /// The codes of the languages that may be used. All may if there are none.
    pub languages: Vec<String>,
    /// The settings that the oldest packages give here for all groups.
    pub group_defaults: Settings,
    pub constants: Constants,
    pub warnings: Vec<Remark>,
}

impl Metadata {
    pub(super) fn read(tree: &mut Tree) -> Result<Self> {
        let settings = Settings::read(tree, FILE)?;
        let is_legacy = match settings.text("problem_format_version").unwrap_or("legacy") {
            "legacy" | "legacy-icpc" => true,
            "2023-07-draft" | "2023-07" | "2025-09-draft" | "2025-09" | "draft" => false,
            other => return unsupported(format_args!("problem_format_version {other:?}")),
        };
        settings.allow_only(KEYS)?;
        let mut languages = settings.words("languages")?;
        if languages.iter().any(|language| language == "all") {
            languages.clear();
        }
        let mut warnings = Vec::new();
        let minimises = |section| settings.section(section).text("objective") == Some("min");
        if minimises("scoring") || minimises("grading") {
            warnings
                .push(Remark::new("The problem's objective is min, so a lower score is better"));
        }

        let flags_key =
            if settings.has("validator_flags") { "validator_flags" } else { "validator_args" };
        let mut validator_flags = settings.words(flags_key)?;
        let mut kinds = [settings.words("type")?, validation(&settings)?].concat();
        // The oldest packages have one key for the kind of validator and for its flags.
        for word in settings.words("validator")? {
            let is_kind = ["default", "custom", "interactive"].contains(&word.as_str());
            if is_kind { &mut kinds } else { &mut validator_flags }.push(word);
        }
        let known =
            ["pass-fail", "scoring", "interactive", "multi-pass", "default", "custom", "score"];
        if let Some(kind) = kinds.iter().find(|kind| !known.contains(&kind.as_str())) {
            return unsupported(format_args!("the problem type {kind:?}"));
        }
        let is = |kind: &str| kinds.iter().any(|it| it == kind);
        let has_validator = is("custom") || is("interactive") || is("multi-pass");

        if is_legacy && !has_validator && !tree.list("output_validators")?.is_empty() {
            let text =
                "output_validators/ is not used, since problem.yaml has no `validation: custom`";
            warnings.push(Remark::new(text));
        }

        let domjudge = domjudge_settings(tree)?;
        let names = settings.section("name");
        let first_name = names.values.keys().next().and_then(|language| names.text(language));
        let name = settings.text("name").or(names.text("en")).or(first_name);
        if !has_validator
            && let Some(key) = ["special_run", "special_compare"].iter().find(|it| domjudge.has(it))
            && tree.list("output_validator")?.is_empty()
        {
            return domjudge.refuse(key, "in place of an output validator");
        }
        Ok(Self {
            name: name.or(domjudge.text("name")).map(|name| shortened(name, 200).to_owned()),
            is_legacy,
            is_scoring: is("scoring"),
            is_interactive: is("interactive"),
            has_validator: (has_validator || is("default")).then_some(has_validator),
            validator_scores: is("score") && is("scoring"),
            validator_flags,
            limits: limits(&settings.section("limits"), &domjudge)?,
            terms: terms(&settings.section("limits"), is("multi-pass"))?,
            timing: timing(&settings.section("limits"), is_legacy)?,
            languages,
            group_defaults: group_defaults(settings.section("grading"), is("scoring")),
            constants: constants(&settings.section("constants")),
            warnings,
        })
    }
}

/// The kinds of validation. Early drafts give them as a map of flags, and legacy packages as words.
fn validation(settings: &Settings) -> Result<Vec<String>> {
    let Some(Value::Map(flags)) = settings.values.get("validation") else {
        return settings.words("validation");
    };
    let section = settings.section("validation");
    let set = flags.keys().filter(|key| section.flag(key) != Some(false)).cloned();
    Ok(set.chain(["custom".to_owned()]).collect())
}

fn limits(limits: &Settings, domjudge: &Settings) -> Result<PartialLimits> {
    limits.allow_only(LIMIT_KEYS)?;
    let positive = |settings, key| within(settings, key, 1e6);
    let megabytes = |key| megabytes(limits, key, 1e6);
    let seconds = match positive(limits, "time_limit")? {
        None => positive(domjudge, "timelimit")?,
        seconds => seconds,
    };
    let memory = Some(megabytes("memory")?.unwrap_or(MEMORY));
    Ok(PartialLimits {
        cpu_time: seconds.map(Duration::from_secs_f64),
        memory,
        // Contests let the stack take all of the memory.
        stack: memory,
        file_size: megabytes("output")?,
        // The format counts standard error as output.
        excess_stderr: Some(ExcessStderr::CountsAsOutput),
        ..PartialLimits::default()
    })
}

fn within(settings: &Settings, key: &str, most: f64) -> Result<Option<f64>> {
    match settings.amount(key)? {
        Some(amount) if !(0.001..=most).contains(&amount.get()) => {
            settings.refuse(key, &format!("outside 0.001 to {most}"))
        }
        amount => Ok(amount.map(f64::from)),
    }
}

fn megabytes(limits: &Settings, key: &str, most: f64) -> Result<Option<Kilobytes>> {
    Ok(within(limits, key, most)?.map(|size| Kilobytes((size * 1024.0) as u64)))
}

fn terms(limits: &Settings, is_multi_pass: bool) -> Result<Terms> {
    let step = |name: &str| {
        let cpu_time = within(limits, &format!("{name}_time"), MAX_STEP_SECONDS)?;
        Ok::<_, PackageError>(StepLimits {
            cpu_time: cpu_time.map(Duration::from_secs_f64),
            memory: megabytes(limits, &format!("{name}_memory"), 1e6)?,
            output: megabytes(limits, &format!("{name}_output"), MAX_STEP_OUTPUT_MEGABYTES)?,
        })
    };
    let passes = within(limits, "validation_passes", Terms::MAX_PASSES.into())?;
    Ok(Terms {
        passes: is_multi_pass.then(|| passes.map_or(2, |passes| passes as u32)),
        code_size: within(limits, "code", 1e6)?.map(|size| Kilobytes(size as u64)),
        compilation: step("compilation")?,
        validation: step("validation")?,
        ..Terms::default()
    })
}

/// Packages keep the key of one version when they move to the other, so both are read.
fn timing(limits: &Settings, is_legacy: bool) -> Result<Timing> {
    let current = within(&limits.section("time_multipliers"), "ac_to_time_limit", 1e6)?;
    let multiplier = current.or(within(limits, "time_multiplier", 1e6)?);
    let multiplier = multiplier.or(is_legacy.then_some(LEGACY_TIME_MULTIPLIER));
    let (resolution, usual) = (within(limits, "time_resolution", 1e6)?, Timing::default());
    Ok(Timing {
        multiplier: multiplier.and_then(|it| Amount::new(it).ok()).unwrap_or(usual.multiplier),
        resolution: resolution.map_or(usual.resolution, Duration::from_secs_f64),
    })
}

fn group_defaults(mut grading: Settings, is_scoring: bool) -> Settings {
    let keys = ["accept_score", "reject_score", "range", "on_reject"];
    grading.values.retain(|key, _| is_scoring && keys.contains(&key.as_str()));
    let on_reject = grading.text("on_reject").map(|policy| match policy {
        "first_error" => "break".to_owned(),
        "worst_error" | "grade" => "continue".to_owned(),
        other => other.to_owned(),
    });
    grading.values.extend(on_reject.map(|policy| ("on_reject".to_owned(), Value::Text(policy))));
    grading
}

fn domjudge_settings(tree: &mut Tree) -> Result<Settings> {
    let mut text = |file| match tree.has_file(file)? {
        true => Ok(String::from_utf8_lossy(&tree.read(file, yaml::MAX_SIZE)?).into_owned()),
        false => Ok::<_, PackageError>(String::new()),
    };
    let (assignments, time_limit) = (text(DOMJUDGE_FILE)?, text(TIME_LIMIT_FILE)?);
    let pairs = assignments.lines().filter_map(|line| line.split_once('='));
    let values = pairs
        .chain([("timelimit", time_limit.as_str())])
        .map(|(key, value)| (key.trim(), value.trim().trim_matches(['"', '\''])))
        .filter(|(_, value)| !value.is_empty())
        .map(|(key, value)| (key.to_owned(), Value::Text(value.to_owned())));
    Ok(Settings { file: format!("{DOMJUDGE_FILE} or {TIME_LIMIT_FILE}"), values: values.collect() })
}

fn constants(section: &Settings) -> Constants {
    let mut constants = BTreeMap::new();
    for name in section.values.keys() {
        let forms = section.section(name);
        let plain = section.text(name).or(forms.text("value"));
        let others = forms.values.keys().map(|it| (format!("{name}.{it}"), forms.text(it)));
        let all = others.chain([(name.clone(), plain), (format!("{name}.value"), plain)]);
        constants.extend(all.filter_map(|(name, value)| Some((name.into(), value?.into()))));
    }
    Constants(constants)
}
