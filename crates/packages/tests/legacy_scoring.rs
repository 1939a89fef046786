//! Holds the scoring of legacy packages to a plain reading of the format's specification.
#![cfg(test)]

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use gavel_core::Verdict::*;
use gavel_core::{Amount, CaseResult, CaseRun, Kilobytes, Skipping, Step, TestResults, Verdict};
use gavel_languages::Catalogue;
use gavel_packages::{BlobFolder, read_package};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

const FLAGS: &[&str] = &[
    "worst_error",
    "first_error",
    "always_accept",
    "sum",
    "avg",
    "min",
    "max",
    "accept_if_any_accepted",
];
const WORST_FIRST: &[Verdict] =
    &[RuntimeError, MemoryLimitExceeded, TimeLimitExceeded, OutputLimitExceeded, WrongAnswer];

/// A folder's `testdata.yaml`.
#[derive(Clone, Debug, Default)]
struct Settings {
    on_reject: Option<&'static str>,
    flags: Option<Vec<&'static str>>,
    accept_score: Option<u8>,
    reject_score: Option<u8>,
}

#[derive(Clone, Debug)]
enum Item {
    /// What becomes of the case if it runs, and what its validator would write in `score.txt`.
    Case(Verdict, Option<u8>),
    Group(Settings, Vec<Item>),
}

fn settings() -> impl Strategy<Value = Settings> {
    let on_reject = option::of(select(&["break", "continue", "continue"][..]));
    (
        on_reject,
        option::of(vec(select(FLAGS), 1..4)),
        option::of(0..50_u8),
        option::weighted(0.2, 0..3_u8),
    )
        .prop_map(|(on_reject, flags, accept_score, reject_score)| Settings {
            on_reject,
            flags,
            accept_score,
            reject_score,
        })
}

fn group(depth: u32) -> BoxedStrategy<Item> {
    let verdict = prop_oneof![3 => Just(Accepted), 1 => select(WORST_FIRST)];
    let case =
        (verdict, option::of(0..70_u8)).prop_map(|(verdict, score)| Item::Case(verdict, score));
    let member =
        if depth == 0 { case.boxed() } else { prop_oneof![case, group(depth - 1)].boxed() };
    (settings(), vec(member, 1..4))
        .prop_map(|(settings, items)| Item::Group(settings, items))
        .boxed()
}

/// The verdict and the score of `item`. `ran` gets a mark for each of its cases.
fn reference(item: &Item, outer: &Settings, scores: bool, ran: &mut Vec<bool>) -> (Verdict, f64) {
    let (own, items) = match item {
        Item::Group(own, items) => (own, items),
        Item::Case(verdict, written) => {
            ran.push(true);
            let score = match verdict {
                Accepted => written.filter(|_| scores).or(outer.accept_score).unwrap_or(1),
                _ => outer.reject_score.unwrap_or(0),
            };
            return (*verdict, score.into());
        }
    };
    let settings = Settings {
        on_reject: own.on_reject.or(outer.on_reject),
        flags: own.flags.clone().or(outer.flags.clone()),
        accept_score: own.accept_score.or(outer.accept_score),
        reject_score: own.reject_score.or(outer.reject_score),
    };
    let (mut results, mut has_broken) = (Vec::new(), false);
    for (index, item) in items.iter().enumerate() {
        if has_broken {
            ran.extend(cases(item).iter().map(|_| false));
            continue;
        }
        let result = reference(item, &settings, scores, ran);
        if index > 0 || !own.flags.iter().flatten().any(|flag| *flag == "ignore_sample") {
            results.push(result);
            has_broken = result.0 != Accepted && settings.on_reject != Some("continue");
        }
    }

    let flags = settings.flags.unwrap_or_default();
    let last_of = |modes: &[&str]| flags.iter().copied().rfind(|flag| modes.contains(flag));
    let (verdicts, scores): (Vec<_>, Vec<_>) = results.into_iter().unzip();
    let failure = match last_of(&FLAGS[..3]) {
        _ if flags.contains(&"accept_if_any_accepted") && verdicts.contains(&Accepted) => None,
        Some("always_accept") => None,
        Some("first_error") => verdicts.iter().find(|verdict| **verdict != Accepted),
        _ => WORST_FIRST.iter().find(|verdict| verdicts.contains(verdict)),
    };
    let score = match last_of(&FLAGS[3..7]) {
        Some("avg") => scores.iter().sum::<f64>() / scores.len() as f64,
        Some("min") => scores.into_iter().fold(f64::MAX, f64::min),
        Some("max") => scores.into_iter().fold(0.0, f64::max),
        _ => scores.iter().sum(),
    };
    (failure.copied().unwrap_or(Accepted), score)
}

fn cases(item: &Item) -> Vec<(Verdict, Option<u8>)> {
    match item {
        Item::Case(verdict, score) => vec![(*verdict, *score)],
        Item::Group(_, items) => items.iter().flat_map(cases).collect(),
    }
}

fn write(item: &Item, path: &Path) {
    let Item::Group(Settings { on_reject, flags, accept_score, reject_score }, items) = item else {
        return ["in", "ans"].iter().for_each(|it| fs::write(path.with_extension(it), "").unwrap());
    };
    fs::create_dir(path).unwrap();
    let lines = [
        on_reject.map(|it| format!("on_reject: {it}\n")),
        flags.as_ref().map(|it| format!("grader_flags: {}\n", it.join(" "))),
        accept_score.map(|it| format!("accept_score: {it}\n")),
        reject_score.map(|it| format!("reject_score: {it}\n")),
    ];
    fs::write(path.join("testdata.yaml"), lines.into_iter().flatten().collect::<String>()).unwrap();
    let names = if path.ends_with("data") { ["sample", "secret", ""] } else { ["a", "b", "c"] };
    items.iter().zip(names).for_each(|(item, name)| write(item, &path.join(name)));
}

/// Reads the package, and settles its cases in order as a judge does.
fn judged(data: &Item, scores: bool) -> (TestResults, Option<Verdict>) {
    static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| Catalogue::builtin().unwrap());
    let (folder, blobs) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (folder, blobs) = (folder.path(), BlobFolder::new(blobs.path()));
    write(data, &folder.join("data"));
    let validation = if scores { "custom score" } else { "custom" };
    fs::write(folder.join("problem.yaml"), format!("type: scoring\nvalidation: {validation}"))
        .unwrap();
    fs::create_dir(folder.join("output_validators")).unwrap();
    fs::write(folder.join("output_validators/check.py"), "").unwrap();
    let tests = read_package(folder, &CATALOGUE, &blobs, Kilobytes(64)).unwrap().problem.tests;

    let (mut finished, mut skipping, mut to_skip) = (Vec::new(), Skipping::default(), 0);
    for (case, (verdict, written)) in tests.cases.iter().zip(cases(data)) {
        let fraction = if verdict == Accepted { Amount::ONE } else { Amount::ZERO };
        let result = CaseResult::new(case, &CaseRun::new(verdict, Step::default()), fraction);
        finished.push(match written.filter(|_| case.scale.is_absolute() && verdict == Accepted) {
            _ if to_skip > 0 => (CaseResult::skipped(case), Amount::ZERO),
            Some(score) => (result.worth(Amount::new(score.into()).unwrap()), fraction),
            None => (result, fraction),
        });
        to_skip = if to_skip > 1 { to_skip - 1 } else { skipping.count(&tests, &finished) };
    }
    TestResults::graded(&tests, finished, &mut |_, _| None)
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(21), cases: 400, ..Config::default() })]

    #[test]
    fn the_verdict_the_score_and_the_cases_that_run_are_the_specifications(
        mut root in settings(),
        sample in group(0),
        secret in group(2),
        ignores_sample: bool,
        scores: bool,
    ) {
        if ignores_sample {
            root.flags.get_or_insert_default().push("ignore_sample");
        }
        let (data, mut ran) = (Item::Group(root, vec![sample, secret]), Vec::new());
        let (verdict, score) = reference(&data, &Settings::default(), scores, &mut ran);

        let (results, found) = judged(&data, scores);
        prop_assert_eq!(found, Some(verdict));
        prop_assert!((results.score.get() - score).abs() < 1e-6, "{} for {score}", results.score);
        prop_assert_eq!(Vec::from_iter(results.cases.iter().map(|case| case.run.is_some())), ran);
    }
}
