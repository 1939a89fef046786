//! Scoring as in the legacy format, where every folder is a group that a grader grades.

use gavel_core::{
    Amount, Grading, GradingRules, Group, MaxScore, Member, OnReject, Scale, ScoreRule, TestCase,
    VerdictRule,
};

use super::data::Folder;
use super::metadata::Metadata;
use super::yaml::{self, Settings};
use crate::package_error::Result;

/// The groups of `data`. A pass-fail problem has none, unless it says how it is to be graded.
pub(super) fn root(
    data: &Folder,
    metadata: &Metadata,
    cases: &mut [TestCase],
) -> Result<Option<Group>> {
    if !metadata.is_scoring && !changes_grading(data)? {
        return Ok(None);
    }
    let mut root = group(data, metadata, cases)?;
    if let (Grading::Rules(_), [sample, _]) = (&root.grading, &mut root.groups[..]) {
        sample.is_ignored = flags(&data.inherited)?.iter().any(|flag| flag == "ignore_sample");
    }
    root.max_score = max_score(&root, cases);
    Ok(Some(root))
}

pub(super) fn needs_grader(group: &Group) -> bool {
    matches!(group.grading, Grading::Program(_)) || group.groups.iter().any(needs_grader)
}

fn changes_grading(folder: &Folder) -> Result<bool> {
    let usual = ["worst_error", "no_errors", "first_error", "sum", "avg", "min", "max"];
    let own = &folder.own;
    let is_unusual = own.has("on_reject")
        || own.text("grading").is_some_and(|grading| grading != "default")
        || flags(own)?.iter().any(|flag| !usual.contains(&flag.as_str()));
    folder.folders.iter().try_fold(is_unusual, |found, inner| Ok(found || changes_grading(inner)?))
}

fn flags(settings: &Settings) -> Result<Vec<String>> {
    settings.words("grader_flags")
}

fn group(folder: &Folder, metadata: &Metadata, cases: &mut [TestCase]) -> Result<Group> {
    let settings = &folder.inherited;
    let groups = folder.folders.iter().map(|inner| group(inner, metadata, cases));
    let mut group = Group {
        groups: groups.collect::<Result<_>>()?,
        on_reject: match settings.text("on_reject") {
            None | Some("break") => OnReject::Break,
            Some("continue") => OnReject::Continue,
            Some(other) => return settings.refuse("on_reject", other),
        },
        grading: grading(settings)?,
        reject_score: settings.amount("reject_score")?.unwrap_or_default(),
        ..Group::new(&folder.name, folder.cases.clone(), ScoreRule::Sum, MaxScore::Unbounded)
    };
    let points = settings.amount("accept_score")?.unwrap_or(Amount::ONE);
    for member in group.members() {
        let Member::Case(index) = member else { continue };
        let case = &mut cases[index];
        case.points = points;
        if metadata.validator_scores {
            (case.scale, case.full_score) = (Scale::Open, None);
        } else if metadata.is_scoring && !metadata.is_legacy {
            // After the legacy version, any validator may write scores.
            (case.scale, case.full_score) = (Scale::Points, None);
        }
    }
    // Where no program gives scores, the settings alone say what can be earned.
    if metadata.validator_scores || needs_grader(&group) {
        group.score_limit = settings.words("range")?.get(1).and_then(|most| yaml::amount(most));
    }
    group.max_score = max_score(&group, cases);
    Ok(group)
}

/// Of flags that conflict, the last holds.
fn grading(settings: &Settings) -> Result<Grading> {
    match settings.text("grading") {
        None | Some("default") => {}
        Some("custom") => return Ok(Grading::Program(flags(settings)?)),
        Some(other) => return settings.refuse("grading", other),
    }
    let mut rules = GradingRules {
        verdict: VerdictRule::WorstError,
        score: ScoreRule::Sum,
        accepts_any: false,
    };
    for flag in flags(settings)? {
        match flag.as_str() {
            "worst_error" | "no_errors" => rules.verdict = VerdictRule::WorstError,
            "first_error" => rules.verdict = VerdictRule::FirstError,
            "always_accept" => rules.verdict = VerdictRule::AlwaysAccept,
            "sum" => rules.score = ScoreRule::Sum,
            "avg" => rules.score = ScoreRule::Average,
            "min" => rules.score = ScoreRule::Min,
            "max" => rules.score = ScoreRule::Max,
            "accept_if_any_accepted" => rules.accepts_any = true,
            // It means something only at the root, though other folders inherit it.
            "ignore_sample" => {}
            _ => return settings.refuse("grader_flags", &flag),
        }
    }
    Ok(Grading::Rules(rules))
}

/// What a solution that passes every case can earn.
fn max_score(group: &Group, cases: &[TestCase]) -> MaxScore {
    let of_members = group.members().filter_map(|member| match member {
        Member::Case(index) if cases[index].scale.is_absolute() => Some(MaxScore::Unbounded),
        Member::Case(index) => Some(cases[index].points.into()),
        Member::Group(inner) => (!inner.is_ignored).then_some(inner.max_score),
    });
    let reachable = match group.grading {
        Grading::Rules(rules) => MaxScore::under(rules.score, &Vec::from_iter(of_members)),
        Grading::Program(_) => MaxScore::Unbounded,
    };
    group.score_limit.map_or(reachable, |limit| reachable.min(limit.into()))
}
