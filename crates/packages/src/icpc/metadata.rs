//! `problem.yaml`, in every version of the format, and the files that DOMjudge adds to it.

use std::collections::BTreeMap;
use std::time::Duration;

use gavel_core::{ExcessStderr, Kilobytes, PartialLimits, shortened};

use super::error::{PackageError, Result, unsupported};
use super::tree::Tree;
use super::yaml::{self, Settings, Value};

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
    pub constants: Constants,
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
        if settings.words("languages")?.iter().any(|language| language != "all") {
            return settings.refuse("languages", "other than all");
        }
        let minimises = |section| settings.section(section).text("objective") == Some("min");
        if minimises("scoring") || minimises("grading") {
            return settings.refuse("objective", "min");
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
        let known = ["pass-fail", "scoring", "interactive", "default", "custom", "score"];
        if let Some(kind) = kinds.iter().find(|kind| !known.contains(&kind.as_str())) {
            return unsupported(format_args!("the problem type {kind:?}"));
        }
        let is = |kind: &str| kinds.iter().any(|it| it == kind);
        let has_validator = is("custom") || is("interactive");

        let grading = settings.section("grading");
        let score_keys = ["accept_score", "reject_score", "on_reject"];
        if let Some(key) = score_keys.into_iter().find(|key| is("scoring") && grading.has(key)) {
            return grading.refuse(key, "for all groups at once");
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
            validator_scores: is("score"),
            validator_flags,
            limits: limits(&settings.section("limits"), &domjudge)?,
            constants: Constants::of(&settings.section("constants")),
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
    let positive = |settings: &Settings, key| match settings.amount(key)? {
        Some(amount) if !(0.001..=1e6).contains(&amount.get()) => {
            settings.refuse(key, "outside 0.001 to 1,000,000")
        }
        amount => Ok(amount.map(f64::from)),
    };
    let megabytes = |key| positive(limits, key).map(|it| Some(Kilobytes((it? * 1024.0) as u64)));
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
        excess_stderr: Some(ExcessStderr::EndsRun),
        ..PartialLimits::default()
    })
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

/// What `{{name}}` stands for in programs and in groups' settings.
pub(super) struct Constants(BTreeMap<Vec<u8>, String>);

impl Constants {
    fn of(section: &Settings) -> Self {
        let mut constants = BTreeMap::new();
        for name in section.values.keys() {
            let forms = section.section(name);
            let plain = section.text(name).or(forms.text("value"));
            let others = forms.values.keys().map(|it| (format!("{name}.{it}"), forms.text(it)));
            let all = others.chain([(name.clone(), plain), (format!("{name}.value"), plain)]);
            constants.extend(all.filter_map(|(name, value)| Some((name.into(), value?.into()))));
        }
        Self(constants)
    }

    /// Reads a file that has at most `most` before and after its constants are filled in.
    pub(super) fn read(&self, tree: &mut Tree, path: &str, most: Kilobytes) -> Result<Vec<u8>> {
        let text = tree.read(path, most)?;
        let mut filled = Vec::with_capacity(text.len());
        let mut rest = &text[..];
        while !rest.is_empty() {
            let (piece, after) = self.at_start(rest).unwrap_or(rest.split_at(1));
            filled.extend(piece);
            rest = after;
            if filled.len() as u64 > most.bytes() {
                return Err(PackageError::invalid(path, format_args!("is larger than {most} KB")));
            }
        }
        Ok(filled)
    }

    /// The value of the constant that `text` starts with, and what follows it.
    fn at_start<'a>(&'a self, text: &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
        let text = text.strip_prefix(b"{{")?;
        let (name, rest) = text.split_at(text.iter().position(|byte| b"{}".contains(byte))?);
        Some((self.0.get(name)?.as_bytes(), rest.strip_prefix(b"}}")?))
    }
}
