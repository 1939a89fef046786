use std::time::Duration;

use futures_util::future::join_all;
use gavel_core::{Outcome, State, Submission, Timeline};
use gavel_store::{Finished, Parts};

use crate::support::*;

/// A lease that has run out as soon as it is taken.
const NONE: Duration = Duration::ZERO;

async fn a_job_goes_from_queued_through_running_to_finished(db: &Database) {
    let submission = new();
    let token = db.add(submission.clone()).await;
    assert_eq!(db.state(token).await, Some(State::Queued));

    let worker = db.worker().await;
    let claim = db.take(token, &worker, LONG).await;
    assert_eq!(claim.request.unwrap(), submission.request);
    assert_eq!(db.state(token).await, Some(State::Running));
    assert_eq!(db.expire_leases().await.unwrap(), []);

    let finished = db.finish(claim.lease, &printed("1")).await.unwrap();
    let Submission { created_at, started_at, finished_at, .. } =
        db.get(OURS, token, Parts::NONE).await.unwrap().unwrap();
    let timeline = Timeline { created_at, started_at, finished_at };
    assert_eq!(finished, Some(Finished { callback: false, timeline }));
    let stored = db.get(OURS, token, Parts::ALL).await.unwrap().unwrap();
    assert!([Some(stored.created_at), stored.started_at, stored.finished_at].is_sorted());
    assert!(db.claim(token, &worker, LONG).await.unwrap().is_none());
    assert_eq!(db.finish(claim.lease, &printed("2")).await.unwrap(), None);
    assert_eq!(db.outcome(token).await, Some(printed("1")));
}

async fn one_of_many_racing_workers_gets_the_job(db: &Database) {
    let token = db.add(new()).await;
    let mut workers = Vec::new();
    for _ in 0..10 {
        workers.push(db.worker().await);
    }
    let claims = join_all(workers.iter().map(|worker| db.claim(token, worker, LONG))).await;
    assert_eq!(claims.into_iter().filter_map(Result::unwrap).count(), 1);
}

async fn a_finish_is_refused_once_a_newer_attempt_has_claimed(db: &Database) {
    let token = db.add(calling("http://receiver/")).await;
    let (frozen, other) = (db.worker().await, db.worker().await);
    let old = db.take(token, &frozen, NONE).await;
    assert_eq!(db.expire_leases().await.unwrap()[0].token, token);
    assert_eq!(db.state(token).await, Some(State::Queued));
    let new = db.take(token, &other, LONG).await;

    assert_eq!(db.renew(&[token], &frozen, LONG).await.unwrap(), []);
    assert_eq!(db.hand_back(old.lease, false).await.unwrap(), None);
    assert_eq!(db.finish(old.lease, &printed("old")).await.unwrap(), None);
    assert_eq!(db.pending_callbacks(&[], 10).await.unwrap(), []);
    assert!(db.finish(new.lease, &printed("new")).await.unwrap().is_some());
    assert_eq!(db.outcome(token).await, Some(printed("new")));
}

async fn a_late_result_counts_if_nobody_else_has_claimed(db: &Database) {
    let (expired, forgotten) = (db.add(new()).await, db.add(new()).await);
    let worker = db.worker().await;
    let claims = [db.take(expired, &worker, NONE).await, db.take(forgotten, &worker, NONE).await];
    db.expire_leases().await.unwrap();
    db.place.sql(&format!("UPDATE gavel.jobs SET attempt = 0 WHERE token = '{forgotten}'")).await;
    for claim in claims {
        assert!(db.finish(claim.lease, &printed("late")).await.unwrap().is_some());
    }
    assert_eq!(db.waiting().await.unwrap(), 0);
}

async fn renewing_keeps_a_lease(db: &Database) {
    let (token, worker) = (db.add(new()).await, db.worker().await);
    db.take(token, &worker, NONE).await;
    assert_eq!(db.renew(&[token], &worker, LONG).await.unwrap(), [token]);
    assert_eq!(db.expire_leases().await.unwrap(), []);
}

async fn only_true_deaths_are_counted(db: &Database) {
    let (token, worker) = (db.add(new()).await, db.worker().await);
    let counts_after_expiry = async || {
        db.expire_leases().await.unwrap();
        let claim = db.take(token, &worker, NONE).await;
        ((claim.deaths, claim.faults), claim.lease)
    };
    let (_, lease) = counts_after_expiry().await;
    db.hand_back(lease, false).await.unwrap().unwrap();
    let (counts, lease) = counts_after_expiry().await;
    assert_eq!(counts, (0, 0));
    db.hand_back(lease, true).await.unwrap().unwrap();
    assert_eq!(counts_after_expiry().await.0, (0, 1));
    assert_eq!(counts_after_expiry().await.0, (1, 1));
    db.pardon(token).await.unwrap();
    assert_eq!(counts_after_expiry().await.0, (1, 1));
    assert_eq!(counts_after_expiry().await.0, (2, 1));

    let (counts, lease) = counts_after_expiry().await;
    assert_eq!(counts, (2, 1), "it was still waiting to run alone");
    db.mark_alone(lease).await.unwrap();
    assert_eq!(counts_after_expiry().await.0, (3, 1));
}

async fn of_a_cancel_and_a_finish_exactly_one_wins(db: &Database) {
    let worker = db.worker().await;
    for _ in 0..30 {
        let token = db.add(new()).await;
        let (lease, ran) = (db.take(token, &worker, LONG).await.lease, printed("ran"));
        let (cancelled, finished) = tokio::join!(db.cancel(token), db.finish(lease, &ran));
        let cancelled = cancelled.unwrap();
        assert_eq!(finished.unwrap().is_none(), cancelled);
        assert_eq!(
            db.outcome(token).await,
            Some(if cancelled { Outcome::cancelled() } else { ran })
        );
        assert!(!db.cancel(token).await.unwrap());
    }
}

async fn an_unreadable_request_is_claimed_so_that_it_can_be_failed(db: &Database) {
    let token = db.add(new()).await;
    db.place.sql("UPDATE gavel.submissions SET options = '{'").await;
    assert!(db.take(token, &db.worker().await, LONG).await.request.is_err());
}

on_both!(
    a_job_goes_from_queued_through_running_to_finished,
    one_of_many_racing_workers_gets_the_job,
    a_finish_is_refused_once_a_newer_attempt_has_claimed,
    a_late_result_counts_if_nobody_else_has_claimed,
    renewing_keeps_a_lease,
    only_true_deaths_are_counted,
    of_a_cancel_and_a_finish_exactly_one_wins,
    an_unreadable_request_is_claimed_so_that_it_can_be_failed,
);
