//! Turns a package's scoring rules into points and groups, and refuses what those cannot express.

use gavel_core::{Amount, TestCase};

use super::data::Group;
use super::error::Result;
use super::metadata::Metadata;
use super::yaml::{self, Settings};

const SAMPLE: &str = "sample";
const LEGACY_KEYS: &[&str] = &["accept_score", "grader_flags", "range"];
const CURRENT_KEYS: &[&str] = &["scoring", "max_score", "score_aggregation", "require_pass"];
const MAX_REQUIRED: usize = 32;
const DEFAULT_TOTAL: f64 = 100.0;

/// How the cases of a folder make up its score.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Aggregation {
    /// The folder earns everything if all its cases pass, and else nothing.
    PassFail,
    Min,
    Sum,
    /// The scores are summed, but each case is scored on the scale of the whole.
    Average,
}

pub(super) fn apply(data: &Group, metadata: &Metadata, cases: &mut [TestCase]) -> Result<()> {
    check_grader(data, metadata.is_scoring)?;
    if !metadata.is_scoring {
        return Ok(());
    }
    // Packages move to a new version and keep their groups' settings, or the other way round.
    let is_legacy = match (uses(data, LEGACY_KEYS), uses(data, CURRENT_KEYS)) {
        (legacy, current) if legacy != current => legacy,
        _ => metadata.is_legacy,
    };
    for group in &data.groups {
        if group.name == SAMPLE {
            allot(group, 0.0, Aggregation::PassFail, cases);
        } else if is_legacy {
            legacy(group, metadata, cases)?;
        } else {
            current(group, cases)?;
        }
    }
    // A legacy package stops at a failed sample unless it says otherwise.
    if let (true, [sample, secret]) = (is_legacy, &data.groups[..])
        && breaks(&data.own)
        && !has_flag(data, &["ignore_sample"])?
        && !has_flag(sample, &["always_accept", "accept_if_any_accepted"])?
    {
        cases[secret.cases.clone()].iter_mut().for_each(|it| it.requires.push(SAMPLE.to_owned()));
    }
    Ok(())
}

fn uses(group: &Group, keys: &[&str]) -> bool {
    keys.iter().any(|key| group.own.has(key)) || group.groups.iter().any(|it| uses(it, keys))
}

fn has_flag(group: &Group, wanted: &[&str]) -> Result<bool> {
    Ok(group.inherited.words("grader_flags")?.iter().any(|flag| wanted.contains(&flag.as_str())))
}

fn check_grader(group: &Group, is_scoring: bool) -> Result<()> {
    let own = &group.own;
    if own.text("grading").is_some_and(|grading| grading != "default") {
        return own.refuse("grading", "by a custom grader");
    }
    if own.amount("reject_score")?.is_some_and(|score| score != Amount::ZERO) {
        return own.refuse("reject_score", "other than 0");
    }
    for flag in own.words("grader_flags")? {
        match flag.as_str() {
            "worst_error" | "no_errors" | "first_error" | "sum" | "avg" | "min" => {}
            "always_accept" | "accept_if_any_accepted" | "ignore_sample" if is_scoring => {}
            _ => return own.refuse("grader_flags", &flag),
        }
    }
    group.groups.iter().try_for_each(|group| check_grader(group, is_scoring))
}

fn legacy(group: &Group, metadata: &Metadata, cases: &mut [TestCase]) -> Result<()> {
    let (settings, validator_scores) = (&group.inherited, metadata.validator_scores);
    let flags = settings.words("grader_flags")?;
    let mode = flags.iter().map(String::as_str).rfind(|it| ["sum", "avg", "min"].contains(it));
    if !group.groups.is_empty() {
        if has_own_cases(group) {
            return settings.refuse("scoring", "of a folder with both cases and groups");
        }
        if group.groups.len() > 1 && (breaks(settings) || mode.is_some_and(|it| it != "sum")) {
            return settings
                .refuse("scoring", "of groups other than by sum and on_reject: continue");
        }
        let lacks_range = |it: &Group| it.groups.is_empty() && !it.own.has("range");
        if validator_scores && group.groups.len() > 1 && group.groups.iter().any(lacks_range) {
            return settings.refuse("range", "that several groups share");
        }
        return group.groups.iter().try_for_each(|it| legacy(it, metadata, cases));
    }

    let each = settings.amount("accept_score")?.unwrap_or(Amount::ONE).get();
    let total = match (validator_scores, mode) {
        (true, _) => match settings.words("range")?.get(1).and_then(|most| yaml::amount(most)) {
            Some(most) => most.get(),
            None => return settings.refuse("range", "with no upper bound"),
        },
        (false, Some("min" | "avg")) => each,
        (false, _) => each * group.cases.len() as f64,
    };
    let scores_after_failing = has_flag(group, &["always_accept", "accept_if_any_accepted"])?;
    if scores_after_failing && breaks(settings) && mode != Some("min") && group.cases.len() > 1 {
        return settings.refuse("on_reject", "break in a group that scores although it failed");
    }
    let aggregation = match (mode, breaks(settings), validator_scores) {
        // After the legacy version, any validator may write scores.
        (Some("min"), ..) if validator_scores || !metadata.is_legacy => Aggregation::Min,
        (_, true, true) if group.cases.len() == 1 => Aggregation::Min,
        (Some("min"), _, false) | (_, true, false) => Aggregation::PassFail,
        (_, true, true) => return settings.refuse("on_reject", "break over a sum of scores"),
        (Some("avg"), false, _) => Aggregation::Average,
        (_, false, _) => Aggregation::Sum,
    };
    allot(group, total, aggregation, cases);
    Ok(())
}

fn breaks(settings: &Settings) -> bool {
    settings.text("on_reject") != Some("continue")
}

fn current(secret: &Group, cases: &mut [TestCase]) -> Result<()> {
    let whole = Rule::of(secret, Aggregation::Sum)?;
    let total = whole.most.unwrap_or(DEFAULT_TOTAL);
    let has_groups = secret.groups.iter().any(|group| !group.own.values.is_empty());
    if whole.requires.iter().any(|name| name != SAMPLE) {
        return secret.own.refuse("require_pass", "of anything but the samples");
    }
    whole.require(secret, cases);
    if !has_groups || whole.aggregation == Aggregation::PassFail {
        allot(secret, total, whole.aggregation, cases);
        return Ok(());
    }
    if whole.aggregation == Aggregation::Min || has_own_cases(secret) {
        return secret.own.refuse("scoring", "other than as a sum of groups");
    }

    let rules = secret.groups.iter().map(|group| Rule::of(group, Aggregation::PassFail));
    let rules = rules.collect::<Result<Vec<_>>>()?;
    // In the drafts, groups that name no score share what the others leave.
    let left = total - rules.iter().filter_map(|rule| rule.most).sum::<f64>();
    let share = left.max(0.0) / rules.iter().filter(|rule| rule.most.is_none()).count() as f64;
    for (group, rule) in secret.groups.iter().zip(&rules) {
        refuse_inner_rules(group)?;
        for name in rule.requires.iter().filter(|name| *name != SAMPLE) {
            let mut all = secret.groups.iter().zip(&rules);
            if !all.any(|(other, it)| other.name == *name && it.aggregation != Aggregation::Sum) {
                return group.own.refuse("require_pass", &format!("of {name:?}"));
            }
        }
        rule.require(group, cases);
        allot(group, rule.most.unwrap_or(share), rule.aggregation, cases);
    }
    require_indirectly(secret, cases);
    Ok(())
}

/// A group whose own requirements fail is never run, so it cannot satisfy another's.
fn require_indirectly(secret: &Group, cases: &mut [TestCase]) {
    let requires_of = |name: &str, cases: &[TestCase]| {
        let group = secret.groups.iter().find(|group| group.name == name)?;
        Some(cases[group.cases.clone()].first()?.requires.clone())
    };
    for group in &secret.groups {
        let mut all = requires_of(&group.name, cases).unwrap_or_default();
        let mut next = 0;
        while let Some(name) = all.get(next) {
            for further in requires_of(name, cases).unwrap_or_default() {
                if !all.contains(&further) {
                    all.push(further);
                }
            }
            next += 1;
        }
        cases[group.cases.clone()].iter_mut().for_each(|case| case.requires.clone_from(&all));
    }
}

fn refuse_inner_rules(group: &Group) -> Result<()> {
    for inner in &group.groups {
        if let Some(key) = CURRENT_KEYS.iter().find(|key| inner.own.has(key)) {
            return inner.own.refuse(key, "in a group inside a group");
        }
        refuse_inner_rules(inner)?;
    }
    Ok(())
}

struct Rule {
    most: Option<f64>,
    aggregation: Aggregation,
    requires: Vec<String>,
}

impl Rule {
    /// The drafts keep these keys in a map of their own, and name two of them differently.
    fn of(group: &Group, default: Aggregation) -> Result<Self> {
        let section = group.own.section("scoring");
        section.allow_only("score max_score aggregation require_pass require-pass")?;
        let settings = section.within(&group.own);
        let either = |key, old| if settings.has(key) { key } else { old };
        let most = either("max_score", "score");
        if settings.text(most) == Some("unbounded") {
            return settings.refuse(most, "unbounded");
        }
        let key = either("score_aggregation", "aggregation");
        let aggregation = match settings.text(key) {
            None => default,
            Some("pass-fail") => Aggregation::PassFail,
            Some("min") => Aggregation::Min,
            Some("sum") => Aggregation::Sum,
            Some(other) => return settings.refuse(key, other),
        };
        let requires = settings.words(either("require_pass", "require-pass"))?;
        if requires.len() > MAX_REQUIRED {
            return settings.refuse("require_pass", &format!("of over {MAX_REQUIRED} groups"));
        }
        Ok(Self { most: settings.amount(most)?.map(f64::from), aggregation, requires })
    }

    fn require(&self, group: &Group, cases: &mut [TestCase]) {
        for case in &mut cases[group.cases.clone()] {
            case.requires.extend(self.requires.iter().cloned());
        }
    }
}

fn has_own_cases(group: &Group) -> bool {
    group.cases.len() > group.groups.iter().map(|inner| inner.cases.len()).sum()
}

fn allot(group: &Group, total: f64, aggregation: Aggregation, cases: &mut [TestCase]) {
    let amount = |value| Amount::new(value).unwrap_or_default();
    for case in &mut cases[group.cases.clone()] {
        case.points = amount(total / group.cases.len() as f64);
        (case.group, case.full_score) = match aggregation {
            Aggregation::PassFail => (Some(group.name.clone()), Some(Amount::ZERO)),
            Aggregation::Min => (Some(group.name.clone()), Some(amount(total))),
            Aggregation::Sum => (None, None),
            Aggregation::Average => (None, Some(amount(total))),
        };
    }
}
