use gavel_core::{State, Verdict};
use gavel_store::{NewSubmission, Parts};

use crate::support::*;

async fn listed(db: &Database) -> (usize, u64) {
    let page = db.list(0, 100, Parts::NONE).await.unwrap();
    (page.submissions.len(), page.total)
}

async fn a_finished_submission_is_deleted_outright(db: &Database) {
    let (token, _other) = (db.add_finished(new()).await, db.add_finished(new()).await);
    assert!(db.delete(token).await.unwrap());
    assert!(!db.delete(token).await.unwrap());
    assert_eq!(db.get_for_callback(token).await.unwrap(), None);
    assert_eq!(listed(db).await, (1, 1));
}

async fn a_deleted_submission_still_runs_and_is_called_back(db: &Database) {
    let (token, _other) = (db.add(calling("http://receiver/")).await, db.add(new()).await);
    assert!(db.delete(token).await.unwrap());
    assert!(!db.delete(token).await.unwrap());
    assert_eq!(db.state(token).await, None);
    assert_eq!(listed(db).await, (1, 1));
    assert_eq!(db.remove_expired(10).await.unwrap(), 0);

    db.abort(token, &printed("")).await.unwrap();
    assert_eq!(db.remove_expired(10).await.unwrap(), 0);
    assert_eq!(
        db.get_for_callback(token).await.unwrap().unwrap().outcome().unwrap().verdict,
        Verdict::Accepted
    );

    db.settle_callback(token).await.unwrap();
    assert_eq!(db.remove_expired(10).await.unwrap(), 1);
    assert_eq!(db.get_for_callback(token).await.unwrap(), None);
    assert_eq!(listed(db).await, (1, 1));
}

async fn one_that_is_not_to_be_kept_goes_when_its_time_is_up(db: &Database) {
    let token = db.add_finished(NewSubmission { keep_for: Some(LONG), ..new() }).await;
    assert_eq!(db.remove_expired(10).await.unwrap(), 0);
    assert!(matches!(db.state(token).await, Some(State::Finished(_))));
    db.place.sql("UPDATE gavel.submissions SET expires_at = expires_at - 600000").await;
    assert_eq!(db.remove_expired(10).await.unwrap(), 1);
}

async fn retention_takes_only_what_finished_long_ago_in_steps(db: &Database) {
    for _ in 0..3 {
        db.add_finished(new()).await;
    }
    let (unfinished, finished_late) = (db.add(new()).await, db.add(new()).await);
    let undelivered = db.add_finished(calling("http://receiver/")).await;
    db.place
        .sql(
            "UPDATE gavel.submissions SET created_at = created_at - 172800000;
        UPDATE gavel.results SET finished_at = finished_at - 172800000",
        )
        .await;
    db.abort(finished_late, &printed("")).await.unwrap();

    assert_eq!(db.remove_old(Some(3 * DAY), 2).await.unwrap(), 0);
    for expected in [2, 1, 0] {
        assert_eq!(db.remove_old(Some(DAY), 2).await.unwrap(), expected);
    }
    let kept =
        db.preview(OURS, &[unfinished, finished_late, undelivered], Parts::NONE).await.unwrap();
    assert!(kept.iter().all(Option::is_some));
    assert_eq!(listed(db).await, (3, 3));
}

on_both!(
    a_finished_submission_is_deleted_outright,
    a_deleted_submission_still_runs_and_is_called_back,
    one_that_is_not_to_be_kept_goes_when_its_time_is_up,
    retention_takes_only_what_finished_long_ago_in_steps,
);
