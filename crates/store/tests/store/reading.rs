use std::time::Duration;

use bytes::Bytes;
use gavel_core::{
    Artifact, Attachment, Checker, Data, FilePath, Kilobytes, LanguageId, Options, Outcome,
    Request, Status, TestCase, TestResults, Tests, Token, Usage, Verdict,
};
use gavel_store::{NewSubmission, Parts};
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
    Request {
        language: LanguageId(89),
        source: Some(every_byte(1)),
        stdin: Some(every_byte(8000)),
        expected_output: Some(Bytes::new()),
        archive: Some(every_byte(2)),
        files: vec![Attachment {
            path: FilePath::new("é/b").unwrap(),
            content: Data::Inline(every_byte(1)),
            executable: true,
        }],
        tests: Tests { cases: cases(), checker: Checker::Exact, interactor: None },
        options: Options { arguments: Some("é\0'; --".to_owned()), runs: 3, ..Options::default() },
    }
}

fn full_outcome() -> Outcome {
    let (cpu_time, wall_time) = (Duration::from_nanos(1_234_567_891), Duration::from_secs(2));
    Outcome {
        verdict: Verdict::MemoryLimitExceeded,
        status: Status::NonZeroExit,
        stdout: every_byte(3),
        stderr: every_byte(4),
        compile_output: every_byte(5),
        message: Some("a\0é".to_owned()),
        exit_code: Some(137),
        exit_signal: Some(9),
        usage: Some(Usage { cpu_time, wall_time, memory: Kilobytes(5_000_000_000) }),
        language_version: Some("3.11.2".to_owned()),
        tests: Some(TestResults::new(&cases(), Vec::new())),
        artifacts: vec![Artifact { name: "é\0".to_owned(), content: every_byte(1) }],
        turns: vec![0, 1024, 768],
        build: Some(Box::new(Outcome { stderr: every_byte(1), ..Outcome::cancelled() })),
    }
}

async fn every_field_and_every_byte_comes_back(db: &Database) {
    let new = NewSubmission { request: full_request(), ..calling("http://receiver/é\0") };
    let token = db.add(new.clone()).await;
    db.abort(token, &full_outcome()).await.unwrap();
    let stored = db.get(token, Parts::ALL).await.unwrap().unwrap();
    assert_eq!(stored.request, new.request);
    assert_eq!(stored.callback, new.callback);
    assert_eq!(stored.outcome(), Some(&full_outcome()));
    assert!((OffsetDateTime::now_utc() - stored.created_at).abs() < LONG);
}

async fn only_the_parts_asked_for_are_loaded(db: &Database) {
    let token = db.add(NewSubmission { request: full_request(), ..new() }).await;
    db.abort(token, &full_outcome()).await.unwrap();
    let parts = Parts { source: true, stderr: true, ..Parts::NONE };
    let stored = db.get(token, parts).await.unwrap().unwrap();
    let request = Request {
        options: full_request().options,
        ..Request::new(full_request().language, full_request().source.unwrap())
    };
    assert_eq!(stored.request, request);
    let outcome = Outcome {
        stdout: Bytes::new(),
        compile_output: Bytes::new(),
        tests: None,
        artifacts: Vec::new(),
        turns: Vec::new(),
        build: None,
        ..full_outcome()
    };
    assert_eq!(stored.outcome(), Some(&outcome));
}

async fn many_come_back_in_order_with_repeats_and_gaps(db: &Database) {
    let (a, b) = (db.add(new()).await, db.add(new()).await);
    let found = db.get_many(&[b, Token::random(), a, b], Parts::NONE).await.unwrap();
    let found: Vec<_> = found.into_iter().map(|found| found.map(|it| it.token)).collect();
    assert_eq!(found, [Some(b), None, Some(a), Some(b)]);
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

async fn statistics_count_days_languages_and_statuses(db: &Database) {
    let old = db.add_finished(new()).await;
    db.place.sql("UPDATE gavel.submissions SET created_at = created_at - 2678400000").await;
    db.add_finished(NewSubmission { request: full_request(), ..new() }).await;
    db.add(new()).await;
    db.take(db.add(new()).await, &db.worker().await, LONG).await;
    let latest = db.list(0, 1, Parts::NONE).await.unwrap().submissions[0].created_at;

    let statistics = db.statistics().await.unwrap();
    assert_eq!(statistics.total, 4);
    assert_eq!(statistics.by_day[0].0, latest.date());
    assert_eq!(
        statistics.by_day.iter().map(|(_, count)| count).sum::<u64>(),
        3,
        "{old} is 31 days old"
    );
    assert_eq!(statistics.by_language, [(LanguageId(71), 3), (LanguageId(89), 1)]);
    assert_eq!(
        statistics.by_status,
        [(Status::Accepted, 2), (Status::InQueue, 1), (Status::Processing, 1)]
    );
    assert!(statistics.size_in_bytes > 10_000);
}

on_both!(
    every_field_and_every_byte_comes_back,
    only_the_parts_asked_for_are_loaded,
    many_come_back_in_order_with_repeats_and_gaps,
    pages_go_from_newest_to_oldest,
    statistics_count_days_languages_and_statuses,
);
