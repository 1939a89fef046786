use std::time::Duration;

use bytes::Bytes;
use gavel_core::{
    Argument, Artifact, Attachment, Checker, Data, Ending, FilePath, Kilobytes, LanguageId, Limit,
    Outcome, Plan, Program, Request, SingleRun, Step, TestCase, TestResults, Tests, Token, Usage,
    Verdict,
};
use gavel_store::{NewSubmission, Parts, Tally};
use time::OffsetDateTime;

use crate::support::*;

fn every_byte(times: usize) -> Bytes {
    (0..=255).cycle().take(256 * times).collect()
}

fn cases() -> Vec<TestCase> {
    vec![TestCase {
        name: Some("é\0".to_owned()),
        ..TestCase::new(Data::Inline(every_byte(1)), "")
    }]
}

fn full_request() -> Request {
    let (path, content) = (FilePath::new("é/b").unwrap(), Data::Inline(every_byte(1)));
    let program = Program {
        archive: Some(every_byte(2)),
        files: vec![Attachment { path, content, executable: true }],
        arguments: vec![Argument::literal("é\0'; --")],
        ..Program::new(LanguageId(89), every_byte(1))
    };
    let (input, answer) = (Some(every_byte(8000)), Some(Bytes::new()));
    Request {
        program,
        plan: Plan::Once(SingleRun {
            input,
            answer,
            output_patterns: vec!["*".to_owned()],
            ..Default::default()
        }),
        tests: Tests { cases: cases(), checker: Checker::Exact, ..Tests::default() },
        ..new().request
    }
}

fn full_step(size: usize) -> Step {
    let (cpu_time, wall_time) = (Duration::from_nanos(1_234_567_891), Duration::from_secs(2));
    Step {
        ending: Ending::Exited(-1),
        usage: Some(Usage { cpu_time, wall_time, memory: Kilobytes(5_000_000_000) }),
        stdout: every_byte(size),
        stderr: every_byte(size + 1),
        turns: vec![0, size],
        is_concealed: true,
    }
}

fn full_outcome() -> Outcome {
    Outcome {
        verdict: Verdict::MemoryLimitExceeded,
        message: Some("a\0é".to_owned()),
        build: Some(full_step(5)),
        run: Some(full_step(3)),
        language_version: Some("3.11.2".to_owned()),
        tests: Some(TestResults::new(&cases(), Vec::new())),
        artifacts: vec![Artifact { name: "é\0".to_owned(), content: every_byte(1) }],
    }
}

fn ended(ending: Ending) -> Outcome {
    Outcome { run: Some(Step { ending, ..Step::default() }), ..Outcome::new(Verdict::RuntimeError) }
}

async fn every_field_and_every_byte_comes_back(db: &Database) {
    let verbatim = [("a".to_owned(), Some("é\0".to_owned())), ("b".to_owned(), None)].into();
    let new =
        NewSubmission { request: full_request(), verbatim, ..calling("http://receiver/é\0") };
    let token = db.add(new.clone()).await;
    db.abort(token, &full_outcome()).await.unwrap();
    let stored = db.get(OURS, token, Parts::ALL).await.unwrap().unwrap();
    assert_eq!(stored.request, new.request);
    assert_eq!((&stored.callback, &stored.verbatim), (&new.callback, &new.verbatim));
    assert_eq!(stored.outcome(), Some(&full_outcome()));
    assert!((OffsetDateTime::now_utc() - stored.created_at).abs() < LONG);
}

async fn every_ending_comes_back_and_an_empty_step_is_not_a_missing_one(db: &Database) {
    use Ending::*;
    use Limit::*;
    let limits = [CpuTime, WallTime, Memory, Stdout, Stderr, FileSize].map(Exceeded);
    let others = [Exited(0), Signalled(9), NotStarted(8), NothingToRun, Overruled, Unknown];
    let only_built = Outcome { build: Some(Step::default()), ..Outcome::cancelled() };
    let outcomes = limits.into_iter().chain(others).map(ended);
    for outcome in outcomes.chain([only_built, Outcome::cancelled()]) {
        let token = db.add(new()).await;
        db.abort(token, &outcome).await.unwrap();
        assert_eq!(db.outcome(token).await, Some(outcome));
    }
}

async fn only_the_parts_asked_for_are_loaded(db: &Database) {
    let token = db.add(NewSubmission { request: full_request(), ..new() }).await;
    db.abort(token, &full_outcome()).await.unwrap();
    let parts = Parts { source: true, stderr: true, ..Parts::NONE };
    let stored = db.get(OURS, token, parts).await.unwrap().unwrap();
    let request = Request {
        program: Program { archive: None, files: Vec::new(), ..full_request().program },
        plan: Plan::Once(SingleRun { output_patterns: vec!["*".to_owned()], ..Default::default() }),
        ..new().request
    };
    assert_eq!(stored.request, request);
    let run = Some(Step { stdout: Bytes::new(), turns: Vec::new(), ..full_step(3) });
    let outcome =
        Outcome { run, build: None, tests: None, artifacts: Vec::new(), ..full_outcome() };
    assert_eq!(stored.outcome(), Some(&outcome));

    let mut with_cases = new();
    with_cases.request.tests.cases = cases();
    let stored = db.get(OURS, db.add(with_cases).await, Parts::NONE).await.unwrap().unwrap();
    assert_eq!((stored.request.plan, stored.case_count), (new().request.plan, 1));
}

async fn many_come_back_in_order_with_repeats_and_gaps(db: &Database) {
    let (a, b) = (db.add(new()).await, db.add(new()).await);
    let found = db.preview(OURS, &[b, Token::random(), a, b], Parts::NONE).await.unwrap();
    let found: Vec<_> = found.into_iter().map(|found| found.map(|it| it.token)).collect();
    assert_eq!(found, [Some(b), None, Some(a), Some(b)]);
}

async fn a_preview_measures_a_large_submission_without_loading_it(db: &Database) {
    let mut large = new();
    large.request.program.source = Some(vec![0; 300_000].into());
    let token = db.add(large).await;
    let seen = async |parts, most| {
        let found = match most {
            Some(most) => db.preview_up_to(OURS, &[token], parts, most).await,
            None => db.preview(OURS, &[token], parts).await,
        };
        let found = found.unwrap().remove(0).unwrap();
        (found.size, found.submission.map(|it| it.request.program.source.map(|it| it.len())))
    };
    let source = Parts { source: true, ..Parts::NONE };
    assert_eq!(seen(source, None).await, (300_000, None));
    assert_eq!(seen(source, Some(299_999)).await, (300_000, None));
    assert_eq!(seen(source, Some(300_000)).await, (300_000, Some(Some(300_000))));
    assert_eq!(seen(Parts::OUTPUT, None).await, (0, Some(None)));
}

async fn pages_go_from_newest_to_oldest(db: &Database) {
    let stored = batch(5);
    db.accept(&stored).await.unwrap();
    let [a, b, c, d, e] = tokens(&stored)[..] else { panic!() };
    db.place.sql(&format!("UPDATE gavel.submissions SET created_at = 1 WHERE token = '{e}'")).await;
    for (offset, expected) in [(0, &[d, c][..]), (2, &[b, a]), (4, &[e]), (u64::MAX, &[])] {
        let page = db.list(offset, 2, Parts::NONE).await.unwrap();
        assert_eq!(page.submissions.iter().map(|it| it.token).collect::<Vec<_>>(), expected);
        assert_eq!(page.total, 5);
    }
}

async fn statistics_count_days_languages_and_results(db: &Database) {
    let old = db.add_finished(new()).await;
    db.place.sql("UPDATE gavel.submissions SET created_at = created_at - 2678400000").await;
    db.add_finished(NewSubmission { request: full_request(), ..new() }).await;
    db.add(new()).await;
    db.take(db.add(new()).await, &db.worker().await, LONG).await;
    let latest = db.list(0, 1, Parts::NONE).await.unwrap().submissions.remove(0);
    let latest = latest.submission.unwrap().created_at;

    let statistics = db.statistics(OURS).await.unwrap();
    assert_eq!(statistics.total, 4);
    assert_eq!(statistics.by_day[0].0, latest.date());
    assert_eq!(
        statistics.by_day.iter().map(|(_, count)| count).sum::<u64>(),
        3,
        "{old} is 31 days old"
    );
    assert_eq!(statistics.by_language, [(LanguageId(71), 3), (LanguageId(89), 1)]);
    let (verdict, ending) = (Verdict::Accepted, Ending::Unknown);
    let accepted = Tally::Finished { verdict, ending, imported_status: None };
    assert_eq!(statistics.by_result, [(accepted, 2), (Tally::Queued, 1), (Tally::Running, 1)]);
    assert!(db.size().await.unwrap() > 10_000);
}

async fn statistics_tell_neither_exit_codes_nor_concealed_endings_apart(db: &Database) {
    let mut outcomes = [3, 4, 5].map(|code| ended(Ending::Exited(code))).to_vec();
    outcomes.extend([8, 9, 11].map(|signal| ended(Ending::Signalled(signal))));
    outcomes[3..5].iter_mut().flat_map(|it| &mut it.run).for_each(|run| run.is_concealed = true);
    for outcome in &outcomes {
        db.abort(db.add(new()).await, outcome).await.unwrap();
    }
    let verdict = Verdict::RuntimeError;
    let counts = [(Ending::Exited(1), 3), (Ending::Unknown, 2), (Ending::Signalled(11), 1)]
        .map(|(ending, count)| (Tally::Finished { verdict, ending, imported_status: None }, count));
    assert_eq!(db.statistics(OURS).await.unwrap().by_result, counts);
}

on_both!(
    every_ending_comes_back_and_an_empty_step_is_not_a_missing_one,
    statistics_tell_neither_exit_codes_nor_concealed_endings_apart,
    every_field_and_every_byte_comes_back,
    only_the_parts_asked_for_are_loaded,
    many_come_back_in_order_with_repeats_and_gaps,
    a_preview_measures_a_large_submission_without_loading_it,
    pages_go_from_newest_to_oldest,
    statistics_count_days_languages_and_results,
);
