//! What `submissions.yaml` says will become of a submission.

use std::ops::Range;

use gavel_core::Verdict::{Accepted, TimeLimitExceeded, WrongAnswer};
use gavel_core::{CaseExpectation, Expectation, ScoreExpectation, TestCase, Verdict};

use super::globs::Glob;
use super::yaml::{self, Settings, Value};
use crate::package_error::{PackageError, Result};

pub(super) const FILE: &str = "submissions/submissions.yaml";
const KEYS: [&str; 9] = [
    "language",
    "entrypoint",
    "authors",
    "model_solution",
    "permitted",
    "required",
    "score",
    "message",
    "use_for_time_limit",
];
pub(super) const ANY: &str = "AC WA TLE RTE";
/// The verdicts that each of the usual folders permits, and those of which it requires one.
const FOLDERS: [(&str, &str, &str); 6] = [
    ("accepted", "AC", ANY),
    ("rejected", ANY, "WA TLE RTE"),
    ("wrong_answer", "AC WA", "WA"),
    ("time_limit_exceeded", "AC TLE", "TLE"),
    ("run_time_error", "AC RTE", "RTE"),
    ("brute_force", "AC TLE RTE", "TLE RTE"),
];
/// Each pattern is matched against every case or submission, so there may be only so many.
const MAX_PATTERNS: usize = 1024;

/// What one pattern says of the submissions that it matches.
pub(super) struct Entry {
    pub pattern: String,
    pub glob: Glob,
    pub settings: Settings,
    pub expectations: Vec<Expectation>,
    /// The cases that it says to use for the time limit, or not to use.
    pub timing: Vec<(Vec<Range<usize>>, bool)>,
}

pub(super) fn entries(file: &Settings, cases: &[TestCase]) -> Result<Vec<Entry>> {
    let mut room = MAX_PATTERNS;
    let mut glob = |pattern: &str| {
        let glob = Glob::new(pattern).filter(|glob| glob.alternatives() <= room);
        room -= glob.as_ref().map_or(0, Glob::alternatives);
        glob.ok_or(PackageError::TooMany {
            most: MAX_PATTERNS,
            what: "patterns in submissions.yaml",
        })
    };
    let mut entries = Vec::new();
    for pattern in file.values.keys() {
        let mut settings = file.section(pattern);
        if let Some((_, permitted, required)) = FOLDERS.iter().find(|(name, ..)| name == pattern) {
            for (key, default) in [("permitted", permitted), ("required", required)] {
                settings.values.entry(key.to_owned()).or_insert(Value::Text((*default).to_owned()));
            }
        }
        let (expectations, timing) = (Vec::new(), Vec::new());
        let mut entry = Entry {
            pattern: pattern.clone(),
            glob: glob(pattern)?,
            settings,
            expectations,
            timing,
        };
        entry.add(&entry.settings.clone(), None, Vec::from_iter(Some(0..cases.len())))?;
        for name in file.section(pattern).values.keys().filter(|it| !KEYS.contains(&it.as_str())) {
            let glob = glob(name)?;
            let matched =
                ranges(cases.iter().map(|it| glob.matches(it.name.as_deref().unwrap_or_default())));
            entry.add(&entry.settings.section(name), Some(name), matched)?;
        }
        entries.push(entry);
    }
    Ok(entries)
}

impl Entry {
    /// Adds what `settings` say of some `cases`, which are those of `group` if there is one.
    fn add(
        &mut self,
        settings: &Settings,
        group: Option<&str>,
        cases: Vec<Range<usize>>,
    ) -> Result<()> {
        let listed = |key, default: &str| {
            let codes =
                if settings.has(key) { settings.words(key)?.join(" ") } else { default.to_owned() };
            verdicts(codes.split(' '))
                .map_or_else(|| settings.refuse(key, "with an unknown verdict"), Ok)
        };
        let use_for_limit = settings.text("use_for_time_limit");
        let permitted =
            listed("permitted", if use_for_limit == Some("lower") { "AC WA RTE" } else { ANY })?;
        let required =
            listed("required", if use_for_limit == Some("upper") { "TLE" } else { ANY })?;
        if use_for_limit.is_some_and(|it| it.eq_ignore_ascii_case("false")) {
            self.timing.push((cases.clone(), false));
        } else if !permitted.contains(&TimeLimitExceeded) {
            self.timing.push((cases.clone(), true));
        }
        if ["permitted", "required", "message", "use_for_time_limit"]
            .iter()
            .any(|it| settings.has(it))
        {
            let message = settings.text("message").filter(|it| !it.is_empty()).map(String::from);
            self.expectations.push(Expectation::Cases(CaseExpectation {
                cases,
                permitted,
                required,
                message,
            }));
        }
        let bounds: Option<Vec<_>> =
            settings.words("score")?.iter().map(|it| yaml::amount(it)).collect();
        let (least, most) = match bounds.as_deref() {
            Some([]) => return Ok(()),
            Some(&[only]) => (only, only),
            Some(&[least, most]) => (least, most),
            _ => return settings.refuse("score", "that is neither a number nor two"),
        };
        let group = group.filter(|name| *name != "secret").map(String::from);
        self.expectations.push(Expectation::Score(ScoreExpectation { group, least, most }));
        Ok(())
    }
}

pub(super) fn verdicts<'a>(codes: impl Iterator<Item = &'a str>) -> Option<Vec<Verdict>> {
    let of_code = |code| match code {
        "AC" => Some(&[Accepted][..]),
        "WA" => Some(&[WrongAnswer][..]),
        "TLE" => Some(&[TimeLimitExceeded][..]),
        "RTE" => Some(&Expectation::CRASHES[..]),
        _ => None,
    };
    codes.map(of_code).collect::<Option<Vec<_>>>().map(|lists| lists.concat())
}

/// The stretches of indexes that are marked.
pub(super) fn ranges(marks: impl Iterator<Item = bool>) -> Vec<Range<usize>> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    for (index, _) in marks.enumerate().filter(|(_, is_marked)| *is_marked) {
        match ranges.last_mut() {
            Some(last) if last.end == index => last.end += 1,
            _ => ranges.push(index..index + 1),
        }
    }
    ranges
}
