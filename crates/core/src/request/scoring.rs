//! The rules by which the results of cases make up a verdict and a score.

use std::fmt;
use std::ops::Range;

use super::cases::JuryProgram;
use crate::Amount;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scoring {
    /// Each case has its points, and may name a group. A group earns the sum of its cases' points
    /// times the lowest fraction that one earned. The verdict is that of the first failure.
    Flat { on_reject: OnReject },
    /// The root's verdict and score are the submission's.
    Tree(Box<GroupTree>),
}

impl Default for Scoring {
    fn default() -> Self {
        Self::Flat { on_reject: OnReject::Continue }
    }
}

impl Scoring {
    pub fn tree(&self) -> Option<&GroupTree> {
        if let Self::Tree(tree) = self { Some(tree) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GroupTree {
    pub root: Group,
    /// The program that grades the groups with [`Grading::Program`].
    pub grader: Option<JuryProgram>,
}

/// Whether a group goes on after one of its members was not accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnReject {
    Continue,
    Break,
}

/// Cases that follow each other, and are graded together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    pub name: String,
    /// The indexes of all cases in and beneath it. There is at least one.
    pub cases: Range<usize>,
    /// These are in order. They and the cases outside them are the group's members.
    pub groups: Vec<Group>,
    pub on_reject: OnReject,
    pub grading: Grading,
    pub max_score: MaxScore,
    /// A higher score than this is a judge error.
    pub score_limit: Option<Amount>,
    /// The score of a case of its own that is not accepted.
    pub reject_score: Amount,
    /// The group is skipped unless these earlier groups were accepted.
    pub requires: Vec<String>,
    /// Whether the group around it is graded as if this one were not there.
    pub is_ignored: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Member<'a> {
    Case(usize),
    Group(&'a Group),
}

impl Group {
    /// A group that runs all of its cases, and has the verdict of the first that fails.
    pub fn new(name: &str, cases: Range<usize>, score: ScoreRule, max_score: MaxScore) -> Self {
        let rules = GradingRules { verdict: VerdictRule::FirstError, score, accepts_any: false };
        Self {
            name: name.to_owned(),
            cases,
            groups: Vec::new(),
            on_reject: OnReject::Continue,
            grading: Grading::Rules(rules),
            max_score,
            score_limit: None,
            reject_score: Amount::ZERO,
            requires: Vec::new(),
            is_ignored: false,
        }
    }

    /// The member that is, or holds, one of the group's cases.
    pub fn member_at(&self, case: usize) -> Member<'_> {
        let inner = self.groups.get(self.groups.partition_point(|it| it.cases.end <= case));
        inner.filter(|it| it.cases.contains(&case)).map_or(Member::Case(case), Member::Group)
    }

    pub fn members(&self) -> impl Iterator<Item = Member<'_>> {
        let at = |case| self.cases.contains(&case).then(|| self.member_at(case));
        std::iter::successors(at(self.cases.start), move |member| match member {
            Member::Case(case) => at(case + 1),
            Member::Group(group) => at(group.cases.end),
        })
    }

    /// This group or one beneath it, by its name.
    pub fn find(&self, name: &str) -> Option<&Self> {
        let inner = || self.groups.iter().find_map(|group| group.find(name));
        (self.name == name).then_some(self).or_else(inner)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Grading {
    Rules(GradingRules),
    /// The problem's grader is called with these arguments.
    Program(Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GradingRules {
    pub verdict: VerdictRule,
    pub score: ScoreRule,
    /// Whether one accepted member is enough for the group to be accepted.
    pub accepts_any: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VerdictRule {
    FirstError,
    WorstError,
    AlwaysAccept,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScoreRule {
    Sum,
    Average,
    Min,
    Max,
    /// The group earns its maximum times the lowest fraction that a member earned.
    LowestFraction,
}

impl ScoreRule {
    /// Combines scores. For the last rule these are fractions, and so is the result.
    pub fn combine(self, scores: impl ExactSizeIterator<Item = Amount>) -> Amount {
        let count = scores.len().max(1) as f64;
        match self {
            Self::Sum => scores.sum(),
            Self::Average => Amount::new(scores.sum::<Amount>().get() / count).unwrap_or_default(),
            Self::Min | Self::LowestFraction => scores.min().unwrap_or_default(),
            Self::Max => scores.max().unwrap_or_default(),
        }
    }
}

/// The most that can be earned. Every bound is less than no bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MaxScore {
    Bounded(Amount),
    Unbounded,
}

impl MaxScore {
    pub fn bound(self) -> Option<Amount> {
        if let Self::Bounded(amount) = self { Some(amount) } else { None }
    }

    /// The most that members with these maxima can earn under `rule`.
    pub fn under(rule: ScoreRule, members: &[Self]) -> Self {
        let bounds = Vec::from_iter(members.iter().filter_map(|it| it.bound()));
        let is_bounded =
            bounds.len() == members.len() || (rule == ScoreRule::Min && !bounds.is_empty());
        if is_bounded { rule.combine(bounds.into_iter()).into() } else { Self::Unbounded }
    }
}

impl Default for MaxScore {
    fn default() -> Self {
        Self::Bounded(Amount::ZERO)
    }
}

impl From<Amount> for MaxScore {
    fn from(amount: Amount) -> Self {
        Self::Bounded(amount.rounded())
    }
}

impl fmt::Display for MaxScore {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bounded(amount) => amount.fmt(formatter),
            Self::Unbounded => formatter.write_str("unbounded"),
        }
    }
}

/// What the number means with which a checker or an interactor scores a case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scale {
    /// The number is out of the case's full score, and zero rejects. A number of testlib's that
    /// is at most 1 is a fraction.
    #[default]
    Usual,
    /// The number is always out of the case's full score. Zero rejects only under testlib.
    Points,
    /// The number is the case's score, however large. Without one, the case earns its points.
    Open,
    /// The number is the case's score, and there must be one.
    Unbounded,
}

impl Scale {
    /// Whether the number is the score itself, and no share of anything.
    pub fn is_absolute(self) -> bool {
        matches!(self, Self::Open | Self::Unbounded)
    }
}
