//! Transient submissions follow the protocol of any other, in tables that are never synced.

use std::time::Duration;

use futures_util::future::join_all;
use gavel_core::{Caller, LanguageId, Plan, Problem, Request, State, TestCase, Token};
use gavel_store::{Admission, Batch, NewSubmission, Parts};

use crate::support::*;

fn transient() -> NewSubmission {
    NewSubmission { token: Token::transient(), keep_for: Some(LONG), ..new() }
}

async fn a_job_outlives_its_worker_and_has_one_result(db: &Database) {
    let (dead, alive) = (db.worker().await, db.worker().await);
    let token = db.add(transient()).await;
    let lost = db.take(token, &dead, Duration::ZERO).await;
    assert_eq!(lost.request.unwrap(), transient().request);
    assert!(db.claim(token, &alive, LONG).await.unwrap().is_none());
    assert_eq!(db.expire_leases().await.unwrap(), [lost.ticket]);

    let faulty = db.take(token, &alive, LONG).await;
    assert!(db.hand_back(faulty.lease, true).await.unwrap().is_some());
    let last = db.take(token, &alive, Duration::ZERO).await;
    assert_eq!((last.lease.attempt, last.deaths, last.faults), (3, 1, 1));
    assert_eq!(db.renew(&[token], &alive, LONG).await.unwrap(), [token]);
    assert_eq!(db.expire_leases().await.unwrap(), []);
    assert_eq!(db.state(token).await, Some(State::Running));

    assert_eq!(db.finish(lost.lease, &printed("late")).await.unwrap(), None);
    assert!(!db.finish(last.lease, &printed("right")).await.unwrap().unwrap().callback);
    assert!(!db.cancel(token).await.unwrap());
    assert_eq!(db.outcome(token).await, Some(printed("right")));
    assert_eq!(db.list(0, 10, Parts::NONE).await.unwrap().total, 0);
    assert!(db.discard(token).await.unwrap());
    assert_eq!(db.state(token).await, None);
}

async fn both_kinds_share_the_order_and_the_counts(db: &Database) {
    let mut tokens = Vec::new();
    for new in [transient(), new(), transient(), transient(), new(), new(), transient()] {
        tokens.push(db.add(new).await);
    }
    let first = db.waiting_tickets(0, 4).await.unwrap();
    let rest = db.waiting_tickets(first[3].order, 4).await.unwrap();
    assert_eq!(Vec::from_iter(first.iter().chain(&rest).map(|it| it.token)), tokens);

    db.take(tokens[0], &db.worker().await, LONG).await;
    assert!(db.cancel(tokens[2]).await.unwrap());
    assert_eq!(db.queue_length().await.unwrap(), 5);
    db.correct_counts().await.unwrap();
    assert_eq!((db.queue_length().await.unwrap(), db.waiting().await.unwrap()), (5, 5));
    assert_eq!(db.backlog(None).await.unwrap().submissions, 5);
}

async fn both_kinds_share_the_caps(db: &Database) {
    let race = async |caller: &str, max_waiting, max_per_caller| {
        let admissions = (0..20).map(async |number| {
            let new = if number % 2 == 0 { transient() } else { new() };
            let (caller, batch) = (Caller::new(OURS, caller), batch_of(vec![new]));
            db.accept_provisionally(&Batch { caller, max_waiting, max_per_caller, ..batch }).await
        });
        let mut refusals = Vec::from_iter(join_all(admissions).await.into_iter().flatten());
        refusals.retain(|it| !matches!(it, Admission::Accepted(_)));
        refusals
    };
    assert_eq!(race("alice", 100, Some(7)).await, [const { Admission::CallerFull }; 13]);
    assert_eq!(race("bob", 12, Some(7)).await, [const { Admission::QueueFull }; 15]);
    assert_eq!(db.waiting().await.unwrap(), 12);
}

async fn what_its_server_left_expires_once_it_has_run(db: &Database) {
    let left = db.add(NewSubmission { keep_for: Some(Duration::ZERO), ..transient() }).await;
    let awaited = db.add_finished(transient()).await;
    assert_eq!(db.remove_expired(10).await.unwrap(), 0);
    assert!(db.cancel(left).await.unwrap());
    assert_eq!(db.remove_expired(10).await.unwrap(), 1);
    assert!(db.outcome(awaited).await.is_some());
}

async fn a_job_keeps_its_version_of_a_problem(db: &Database) {
    let mut problem = Problem::default();
    problem.tests.cases.push(TestCase::new("in", "out"));
    let (stored, _) = db.put_problem(OURS, "p", &problem, None, |_| unreachable!()).await.unwrap();
    let (version, mut new) = (stored.reference(), transient());
    new.request.plan = Plan::Problem { version: version.clone(), stop_on_failure: false };
    let token = db.add(new).await;
    db.delete_problem(OURS, "p").await.unwrap();
    db.place.sql("UPDATE gavel.problem_versions SET held_until = 0").await;
    assert!(!db.remove_unused_problem_data().await.unwrap());
    assert_eq!(db.problem_tests(&version).await.unwrap(), problem.tests);
    db.cancel(token).await.unwrap();
    assert!(db.remove_unused_problem_data().await.unwrap());
}

async fn what_would_have_to_last_is_refused(db: &Database) {
    let called_back = NewSubmission { callback: calling("http://a.test/").callback, ..transient() };
    let kept = NewSubmission { keep_for: None, ..transient() };
    for submissions in [vec![called_back], vec![kept], vec![new(), transient()]] {
        assert!(db.accept(&batch_of(submissions)).await.is_err());
    }
    assert_eq!(db.waiting().await.unwrap(), 0);
}

on_both!(
    a_job_outlives_its_worker_and_has_one_result,
    both_kinds_share_the_order_and_the_counts,
    both_kinds_share_the_caps,
    what_its_server_left_expires_once_it_has_run,
    a_job_keeps_its_version_of_a_problem,
    what_would_have_to_last_is_refused,
);

#[tokio::test]
async fn on_sqlite_only_a_worker_of_the_same_process_can_be_left_a_job() {
    let db = Database::sqlite().await;
    assert!(!db.takes_transient(false));
    let _worker = db.worker().await;
    assert!(db.takes_transient(false) && !db.takes_transient(true));
}

#[tokio::test]
async fn more_than_sqlites_cache_holds_is_read_back_and_changes_no_file() {
    let db = Database::sqlite().await;
    let worker = db.worker().await;
    let Place::Sqlite(folder) = &db.place else { panic!() };
    let log_size = || Place::file(folder).with_extension("db-wal").metadata().unwrap().len();
    let (log_before, mut added) = (log_size(), Vec::new());
    for number in 10..50 {
        let request = Request::new(LanguageId(71), format!("fleeting{number}").repeat(128 << 10));
        let new = NewSubmission { request: request.clone(), ..transient() };
        added.push((new.token, request));
        db.accept_provisionally(&batch_of(vec![new])).await.unwrap();
    }
    assert!(!db.place.holds("fleeting"));
    for (token, request) in added {
        let claim = db.take(token, &worker, LONG).await;
        assert!(claim.request.unwrap() == request);
        db.finish(claim.lease, &printed("done")).await.unwrap().unwrap();
        assert!(db.discard(token).await.unwrap());
    }
    assert_eq!(log_size(), log_before);
}
