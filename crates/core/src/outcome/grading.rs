//! Applies a problem's [`Scoring`]: which cases are skipped, and what each group earns.

use std::collections::BTreeSet;

use super::cases::{CaseResult, GroupResult, TestResults};
use super::verdict::Verdict;
use crate::{
    Amount, Grading, GradingRules, Group, Member, OnReject, ScoreRule, Scoring, TestCase, Tests,
    VerdictRule,
};

/// The verdicts of failures, from the worst.
const SEVERITY: [Verdict; 5] = [
    Verdict::RuntimeError,
    Verdict::MemoryLimitExceeded,
    Verdict::TimeLimitExceeded,
    Verdict::OutputLimitExceeded,
    Verdict::WrongAnswer,
];
/// A program writes its scores with few digits, so their sum may pass a maximum by this share.
const ROUNDING: f64 = 1e-5;

/// A case's result, with the fraction of its points that it earned.
pub type ScoredCase = (CaseResult, Amount);

/// What became of a case or a group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Grade {
    /// There is no verdict if it was skipped, or was cut short before anything in it failed.
    pub verdict: Option<Verdict>,
    pub score: Amount,
    fraction: Amount,
}

impl Grade {
    pub fn new(verdict: Verdict, score: Amount) -> Self {
        let fraction = if verdict == Verdict::Accepted { Amount::ONE } else { Amount::ZERO };
        Self { verdict: Some(verdict), score, fraction }
    }

    fn is_accepted(&self) -> bool {
        self.verdict == Some(Verdict::Accepted)
    }
}

/// Calls a grader program with its arguments and the grades of a group's members. It gives `None`
/// if the group cannot be graded.
pub type CallGrader<'a> = &'a mut dyn FnMut(&[String], &[Grade]) -> Option<Grade>;

impl TestResults {
    /// Scores the first cases of `tests`; the rest were skipped. Gives the verdict too, unless
    /// there is none because no case ran or the grader failed.
    pub fn graded(
        tests: &Tests,
        finished: Vec<ScoredCase>,
        grader: CallGrader,
    ) -> (Self, Option<Verdict>) {
        let verdicts = || finished.iter().filter_map(|(case, _)| Some(case.run.as_ref()?.verdict));
        let in_order = verdicts().find(|it| *it != Verdict::Accepted).or(verdicts().next());
        let Some(tree) = tests.scoring.tree() else {
            return (Self::new(&tests.cases, finished), in_order);
        };
        let mut walk =
            Walk { cases: &tests.cases, finished: &finished, grader, groups: Vec::new() };
        let root = walk.group(&tree.root, false);
        let mut groups = walk.groups;
        // The root's result is the submission's, and so is that of a mere wrapper of groups in it.
        let is_wrapper = |it: &&Group| it.members().all(|it| matches!(it, Member::Group(_)));
        let wrappers = Vec::from_iter(tree.root.groups.iter().filter(is_wrapper));
        groups.remove(0);
        groups.retain(|result| wrappers.iter().all(|group| group.name != result.name));

        let skipped = tests.cases.iter().skip(finished.len()).map(CaseResult::skipped);
        let cases = finished.into_iter().map(|(result, _)| result).chain(skipped).collect();
        let score = root.unwrap_or_default().score.rounded();
        let results = Self { cases, groups, score, max_score: tree.root.max_score };
        (results, root.and_then(|root| root.verdict.or(in_order)))
    }
}

struct Walk<'a, 'g> {
    cases: &'a [TestCase],
    finished: &'a [ScoredCase],
    grader: CallGrader<'g>,
    /// The results so far, each before those of the groups inside it.
    groups: Vec<GroupResult>,
}

impl Walk<'_, '_> {
    /// A group that `is_cut_off` comes after a break, so whatever ran of it does not count.
    fn group(&mut self, group: &Group, is_cut_off: bool) -> Option<Grade> {
        let (place, name, max_score) = (self.groups.len(), group.name.clone(), group.max_score);
        self.groups.push(GroupResult { name, verdict: None, score: Amount::ZERO, max_score });
        let (mut grades, mut is_cut_off) = (Vec::new(), is_cut_off);
        for member in group.members() {
            let grade = self.member(member, group, is_cut_off)?;
            if !is_cut_off && !is_ignored(member) {
                grades.push(grade);
                is_cut_off = group.on_reject == OnReject::Break && !grade.is_accepted();
            }
        }
        let failure = Grade::new(Verdict::JudgeError, Amount::ZERO);
        let grade = match &group.grading {
            _ if grades.iter().all(|grade| grade.verdict.is_none()) => Grade::default(),
            _ if grades.iter().any(|grade| grade.verdict == failure.verdict) => failure,
            Grading::Rules(rules) => by_rules(rules, group, &grades),
            Grading::Program(arguments) => (self.grader)(arguments, &grades)?,
        };
        let is_beyond = |most: Amount| grade.score.get() > most.get() * (1.0 + ROUNDING) + ROUNDING;
        let grade = if group.score_limit.is_some_and(is_beyond) { failure } else { grade };
        let result = &mut self.groups[place];
        (result.verdict, result.score) = (grade.verdict, grade.score.rounded());
        Some(grade)
    }

    fn member(&mut self, member: Member, of: &Group, is_cut_off: bool) -> Option<Grade> {
        let index = match member {
            Member::Group(group) => return self.group(group, is_cut_off),
            Member::Case(index) => index,
        };
        let ran = self.cases.get(index).zip(self.finished.get(index));
        let grade = ran.and_then(|(case, (result, fraction))| {
            let verdict = result.run.as_ref()?.verdict;
            let score = match verdict {
                Verdict::Accepted if case.scale.is_absolute() => result.points,
                Verdict::Accepted => case.points * *fraction,
                _ => of.reject_score,
            };
            Some(Grade { verdict: Some(verdict), score, fraction: *fraction })
        });
        Some(grade.unwrap_or_default())
    }
}

fn is_ignored(member: Member) -> bool {
    matches!(member, Member::Group(group) if group.is_ignored)
}

fn by_rules(rules: &GradingRules, group: &Group, grades: &[Grade]) -> Grade {
    let verdicts = grades.iter().filter_map(|grade| grade.verdict);
    let mut failures = verdicts.filter(|verdict| *verdict != Verdict::Accepted);
    let if_none_failed = grades.iter().all(Grade::is_accepted).then_some(Verdict::Accepted);
    let verdict = match rules.verdict {
        _ if rules.accepts_any && grades.iter().any(Grade::is_accepted) => Some(Verdict::Accepted),
        VerdictRule::AlwaysAccept => Some(Verdict::Accepted),
        VerdictRule::FirstError => failures.next().or(if_none_failed),
        VerdictRule::WorstError => failures
            .min_by_key(|verdict| SEVERITY.iter().position(|it| it == verdict))
            .or(if_none_failed),
    };
    let fraction = ScoreRule::LowestFraction.combine(grades.iter().map(|grade| grade.fraction));
    let score = match rules.score {
        ScoreRule::LowestFraction => group.max_score.bound().unwrap_or_default() * fraction,
        rule => rule.combine(grades.iter().map(|grade| grade.score)),
    };
    Grade { verdict, score, fraction }
}

/// Follows the results as they come in order, and says which cases need not run.
#[derive(Default)]
pub struct Skipping {
    failed_groups: BTreeSet<String>,
}

impl Skipping {
    /// The number of cases that are skipped straight after `finished`. It must be asked after each
    /// case that ran, and again after those that it skips.
    pub fn count(&mut self, tests: &Tests, finished: &[ScoredCase]) -> usize {
        let Some(next) = tests.cases.get(finished.len()) else { return 0 };
        match &tests.scoring {
            Scoring::Flat { on_reject: OnReject::Continue } => 0,
            Scoring::Flat { on_reject: OnReject::Break } => {
                if let Some((_, Amount::ZERO)) = finished.last() {
                    self.failed_groups.extend(tests.cases[finished.len() - 1].group.clone());
                }
                next.group.as_ref().is_some_and(|it| self.failed_groups.contains(it)).into()
            }
            Scoring::Tree(tree) => {
                let end = end_of_skipped(&tree.root, &tests.cases, finished);
                end.map_or(0, |end| end - finished.len())
            }
        }
    }
}

/// The end of the outermost group that is over before its case after `finished`.
///
/// No grader program runs until all cases have, so a group that needs one stops nothing here.
fn end_of_skipped(root: &Group, cases: &[TestCase], finished: &[ScoredCase]) -> Option<usize> {
    let has_failed = |member, of| {
        let mut walk = Walk { cases, finished, grader: &mut |_, _| None, groups: Vec::new() };
        walk.member(member, of, false).is_some_and(|grade| !grade.is_accepted())
    };
    let (next, mut group) = (finished.len(), root);
    loop {
        let member = group.member_at(next);
        let is_over = match member {
            _ if next == group.cases.start => (group.requires.iter())
                .filter_map(|name| root.find(name))
                .any(|required| has_failed(Member::Group(required), root)),
            Member::Group(inner) if inner.cases.start != next => false,
            _ => {
                let last = group.member_at(next - 1);
                group.on_reject == OnReject::Break && !is_ignored(last) && has_failed(last, group)
            }
        };
        match member {
            _ if is_over => return Some(group.cases.end),
            Member::Group(inner) => group = inner,
            Member::Case(_) => return None,
        }
    }
}
