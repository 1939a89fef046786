//! Scoring as in the 2025-09 format and its drafts, where a group has a maximum score.

use gavel_core::{Amount, Group, MaxScore, OnReject, Scale, ScoreRule, TestCase};

use super::data::Folder;
use super::metadata::Metadata;
use super::yaml::Settings;
use crate::package_error::Result;

const SAMPLE: &str = "sample";
const LEGACY_KEYS: &[&str] = &["accept_score", "grader_flags", "range", "grading"];
const KEYS: &[&str] = &["scoring", "max_score", "score_aggregation", "require_pass"];
const MAX_REQUIRED: usize = 32;
const DEFAULT_TOTAL: f64 = 100.0;

/// Packages move to a new version and keep their groups' settings, or the other way round.
pub(super) fn applies_to(data: &Folder, metadata: &Metadata) -> bool {
    metadata.is_scoring
        && match (uses(data, LEGACY_KEYS), uses(data, KEYS)) {
            (legacy, current) if legacy != current => current,
            _ => !metadata.is_legacy,
        }
}

/// Whether groups were given scores that count for nothing, since the problem is not a scoring one.
pub(super) fn has_unused_scores(data: &Folder, metadata: &Metadata) -> bool {
    !metadata.is_scoring && uses(data, &["scoring", "max_score", "accept_score"])
}

fn uses(folder: &Folder, keys: &[&str]) -> bool {
    keys.iter().any(|key| folder.own.has(key)) || folder.folders.iter().any(|it| uses(it, keys))
}

pub(super) fn root(data: &Folder, cases: &mut [TestCase], has_validator: bool) -> Result<Group> {
    for case in &mut *cases {
        (case.points, case.scale) = (Amount::ZERO, Scale::Points);
    }
    let mut root = Group::new("", data.cases.clone(), ScoreRule::Sum, MaxScore::default());
    let mut builder = Builder { cases, has_validator, earlier: vec![SAMPLE.to_owned()] };
    for folder in &data.folders {
        root.groups.push(if folder.name == SAMPLE {
            Group::new(SAMPLE, folder.cases.clone(), ScoreRule::Sum, MaxScore::default())
        } else {
            let rule = Rule::of(folder, Aggregation::Sum)?;
            let secret =
                builder.group(folder, &rule, rule.most.unwrap_or(share(DEFAULT_TOTAL, 1)))?;
            root.max_score = secret.max_score;
            secret
        });
    }
    Ok(root)
}

fn share(total: f64, parts: usize) -> MaxScore {
    MaxScore::Bounded(Amount::new(total / parts as f64).unwrap_or_default())
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Aggregation {
    PassFail,
    Min,
    Sum,
}

struct Builder<'a> {
    cases: &'a mut [TestCase],
    has_validator: bool,
    /// The groups that a later one may require.
    earlier: Vec<String>,
}

impl Builder<'_> {
    fn group(&mut self, folder: &Folder, rule: &Rule, most: MaxScore) -> Result<Group> {
        if let Some(name) = rule.requires.iter().find(|name| !self.earlier.contains(name)) {
            return folder
                .own
                .refuse("require_pass", &format!("of {name:?}, which is no earlier group"));
        }
        // Beneath `secret`, any settings make a folder a group. Further down, only a score does.
        let is_group = |inner: &Folder| match folder.name.contains('/') {
            true => uses(inner, KEYS),
            false => !inner.own.values.is_empty(),
        };
        let has_groups = folder.folders.iter().any(is_group);
        let group = match has_groups && rule.aggregation != Aggregation::PassFail {
            true => self.of_groups(folder, rule.aggregation, most)?,
            false => self.of_cases(folder, rule.aggregation, most)?,
        };
        self.earlier.push(folder.name.clone());
        Ok(Group { requires: rule.requires.clone(), ..group })
    }

    fn of_groups(&mut self, folder: &Folder, by: Aggregation, most: MaxScore) -> Result<Group> {
        if folder.cases.len() > folder.folders.iter().map(|inner| inner.cases.len()).sum() {
            return folder.own.refuse("scoring", "of a folder with both cases and groups");
        }
        let rules = folder.folders.iter().map(|inner| Rule::of(inner, Aggregation::PassFail));
        let rules = rules.collect::<Result<Vec<_>>>()?;
        // In the drafts, groups that name no score share what the others leave.
        let named: Amount = rules.iter().filter_map(|rule| rule.most?.bound()).sum();
        let unnamed = rules.iter().filter(|rule| rule.most.is_none()).count();
        let (score, default) = match (by, most) {
            (Aggregation::Min, _) => (ScoreRule::Min, most),
            (_, MaxScore::Unbounded) => (ScoreRule::Sum, most),
            (_, MaxScore::Bounded(total)) => {
                (ScoreRule::Sum, share(total.get() - named.get(), unnamed))
            }
        };
        let groups = (folder.folders.iter().zip(&rules))
            .map(|(inner, rule)| self.group(inner, rule, rule.most.unwrap_or(default)))
            .collect::<Result<Vec<_>>>()?;
        let maxima = Vec::from_iter(groups.iter().map(|group| group.max_score));
        let (max_score, score_limit) = match MaxScore::under(score, &maxima) {
            MaxScore::Unbounded => (most, most.bound()),
            reachable => (reachable, None),
        };
        let group = Group::new(&folder.name, folder.cases.clone(), score, max_score);
        Ok(Group { groups, score_limit, ..group })
    }

    fn of_cases(&mut self, folder: &Folder, by: Aggregation, most: MaxScore) -> Result<Group> {
        let (score, scale, full_score) = match (by, most.bound()) {
            (Aggregation::PassFail, Some(_)) => {
                (ScoreRule::LowestFraction, Scale::Points, Some(Amount::ZERO))
            }
            (Aggregation::Min, total @ Some(_)) => {
                (ScoreRule::LowestFraction, Scale::Points, total)
            }
            (Aggregation::Sum, Some(_)) => (ScoreRule::Sum, Scale::Points, None),
            (Aggregation::Min, None) if self.has_validator => {
                (ScoreRule::Min, Scale::Unbounded, None)
            }
            (Aggregation::Sum, None) if self.has_validator => {
                (ScoreRule::Sum, Scale::Unbounded, None)
            }
            (_, None) => {
                return folder.own.refuse("max_score", "unbounded where no validator scores");
            }
        };
        let points = share(most.bound().unwrap_or_default().get(), folder.cases.len());
        for case in &mut self.cases[folder.cases.clone()] {
            (case.scale, case.full_score) = (scale, full_score);
            case.points = points.bound().unwrap_or_default();
        }
        // Once a case has failed, only a sum can still grow.
        let on_reject = if by == Aggregation::Sum { OnReject::Continue } else { OnReject::Break };
        Ok(Group { on_reject, ..Group::new(&folder.name, folder.cases.clone(), score, most) })
    }
}

struct Rule {
    most: Option<MaxScore>,
    aggregation: Aggregation,
    requires: Vec<String>,
}

impl Rule {
    /// The drafts keep these keys in a map of their own, and name two of them differently.
    fn of(folder: &Folder, default: Aggregation) -> Result<Self> {
        let section = folder.own.section("scoring");
        section.allow_only("score max_score aggregation require_pass require-pass")?;
        let settings: Settings = section.within(&folder.own);
        let either = |key, old| if settings.has(key) { key } else { old };
        let key = either("max_score", "score");
        let most = match settings.text(key) {
            Some("unbounded") => Some(MaxScore::Unbounded),
            _ => settings.amount(key)?.map(MaxScore::Bounded),
        };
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
        Ok(Self { most, aggregation, requires })
    }
}
