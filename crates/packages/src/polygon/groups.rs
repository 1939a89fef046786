//! The points, groups and dependencies of a Polygon package.

use std::collections::{BTreeMap, BTreeSet};

use gavel_core::{
    Amount, Group, GroupTree, MaxScore, OnReject, Scale, ScoreRule, Scoring, TestCase,
};

use super::testset::points;
use super::xml::{Element, FILE};
use crate::package_error::{PackageError, Result};

const MAX_GROUPS: usize = 1000;
const MAX_DEPENDENCIES: usize = 100;

/// The tests of one group, or one test that is in none.
struct Part<'a> {
    name: Option<String>,
    described: Option<&'a Element>,
    cases: Vec<TestCase>,
    /// The groups that it depends on, less some that are known to be placed.
    awaited: Vec<&'a str>,
}

impl Part<'_> {
    fn is_free(&mut self, unplaced: &BTreeSet<String>) -> bool {
        while self.awaited.pop_if(|name| !unplaced.contains(*name)).is_some() {}
        self.awaited.is_empty()
    }
}

/// Puts the cases in an order in which each group is together, and after those that it depends on.
pub(super) fn arrange(
    testset: &Element,
    mut cases: Vec<TestCase>,
    in_percent: bool,
) -> Result<(Vec<TestCase>, Scoring)> {
    let described = testset.all("groups/group");
    if described.len() > MAX_GROUPS {
        return Err(PackageError::TooMany { most: MAX_GROUPS, what: "groups" });
    }
    let of_groups = described.iter().map(|it| points(it)).collect::<Result<Vec<_>>>()?;
    let mut all_points =
        cases.iter().map(|case| case.points).chain(of_groups.into_iter().flatten());
    if all_points.all(|points| points == Amount::ZERO) {
        for case in &mut cases {
            (case.points, case.group) = (Amount::ONE, None);
            if in_percent {
                (case.scale, case.full_score) = (Scale::Points, Amount::new(100.0).ok());
            }
        }
        return Ok((cases, Scoring::default()));
    }

    let mut pending = parts(cases, &described);
    if pending.iter().any(|part| part.awaited.len() > MAX_DEPENDENCIES) {
        return Err(PackageError::TooMany {
            most: MAX_DEPENDENCIES,
            what: "dependencies of one group",
        });
    }
    let (mut cases, mut groups) = (Vec::new(), Vec::<Group>::new());
    let mut unplaced: BTreeSet<_> = pending.iter().filter_map(|part| part.name.clone()).collect();
    while !pending.is_empty() {
        let free = pending.iter_mut().position(|part| part.is_free(&unplaced));
        let circle = || PackageError::invalid(FILE, "has groups that depend on each other");
        let mut part = pending.remove(free.ok_or_else(circle)?);
        let group = group(&mut part, cases.len(), in_percent)?;
        part.name.iter().for_each(|name| _ = unplaced.remove(name));
        groups.extend(group);
        cases.extend(part.cases);
    }
    let max_score = cases.iter().map(|case| case.points).sum::<Amount>().into();
    let root = Group { groups, ..Group::new("", 0..cases.len(), ScoreRule::Sum, max_score) };
    Ok((cases, Scoring::Tree(Box::new(GroupTree { root, grader: None }))))
}

fn parts<'a>(cases: Vec<TestCase>, described: &[&'a Element]) -> Vec<Part<'a>> {
    let (mut parts, mut places) = (Vec::new(), BTreeMap::new());
    for mut case in cases {
        let name = case.group.take();
        let place = name.clone().map_or(parts.len(), |it| *places.entry(it).or_insert(parts.len()));
        if place == parts.len() {
            let is_its =
                |group: &&&Element| name.is_some() && group.attribute("name") == name.as_deref();
            let described = described.iter().find(is_its).copied();
            let awaited = dependencies(described).collect();
            parts.push(Part { name, described, cases: Vec::new(), awaited });
        }
        parts[place].cases.push(case);
    }
    parts
}

fn dependencies(described: Option<&Element>) -> impl Iterator<Item = &str> {
    let listed = described.map(|it| it.all("dependencies/dependency")).unwrap_or_default();
    listed.into_iter().filter_map(|dependency| dependency.attribute("group"))
}

/// Settles what each of the part's cases is worth. They begin at the index `first`.
fn group(part: &mut Part, first: usize, in_percent: bool) -> Result<Option<Group>> {
    let policy = part.described.and_then(|group| group.attribute("points-policy"));
    let is_all_or_nothing = policy == Some("complete-group");
    let of_cases: Amount = part.cases.iter().map(|case| case.points).sum();
    let stated = part.described.map(points).transpose()?.flatten().filter(|_| is_all_or_nothing);
    let (total, count) = (stated.unwrap_or(of_cases), part.cases.len());
    for case in &mut part.cases {
        // A checker scores a test out of its own points or, where only its group has any, of those.
        case.full_score = match case.points {
            _ if in_percent => Amount::new(100.0).ok(),
            Amount::ZERO if is_all_or_nothing => Some(total),
            own => Some(own),
        };
        case.scale = Scale::Points;
        if total != of_cases {
            case.points = Amount::new(total.get() / count as f64).unwrap_or_default();
        }
    }
    let Some(name) = &part.name else { return Ok(None) };
    let requires = Vec::from_iter(dependencies(part.described).map(String::from));
    let (score, on_reject) = match is_all_or_nothing {
        true => (ScoreRule::LowestFraction, OnReject::Break),
        false => (ScoreRule::Sum, OnReject::Continue),
    };
    let group = Group::new(name, first..first + count, score, MaxScore::from(total));
    Ok(Some(Group { on_reject, requires, ..group }))
}
