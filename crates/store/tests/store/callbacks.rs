use std::time::Duration;

use gavel_store::PendingCallback;

use crate::support::*;

async fn a_callback_is_recorded_with_its_result(db: &Database) {
    let token = db.add(calling("https://user:secret@Receiver/path?secret")).await;
    assert_eq!(db.pending_callbacks(&[], 10).await.unwrap(), []);
    let lease = db.take(token, &db.worker().await, LONG).await.lease;
    assert!(db.finish(lease, &printed("")).await.unwrap().unwrap().callback);
    let due =
        PendingCallback { token, receiver: "https://receiver".into(), due_in: Duration::ZERO };
    assert_eq!(db.pending_callbacks(&[], 10).await.unwrap(), [due]);
}

async fn a_blank_url_is_never_called(db: &Database) {
    db.add_finished(calling(" ")).await;
    assert_eq!(db.pending_callbacks(&[], 10).await.unwrap(), []);
}

async fn a_claimed_callback_is_nobody_elses_until_its_lease_ends(db: &Database) {
    let token = db.add_finished(calling("http://receiver/")).await;
    assert_eq!(db.claim_callbacks(&[token], Duration::ZERO).await.unwrap().len(), 1);
    assert_eq!(db.claim_callbacks(&[token], LONG).await.unwrap()[0].failures, 0);
    assert_eq!(db.claim_callbacks(&[token], LONG).await.unwrap(), []);
    assert!(db.pending_callbacks(&[], 10).await.unwrap()[0].due_in > LONG / 2);
    db.settle_callback(token).await.unwrap();
    assert_eq!(db.pending_callbacks(&[], 10).await.unwrap(), []);
}

async fn a_failure_is_counted_once(db: &Database) {
    let token = db.add_finished(calling("http://receiver/")).await;
    let claimed = db.claim_callbacks(&[token], LONG).await.unwrap().remove(0);
    db.postpone_callback(&claimed, Duration::ZERO).await.unwrap();
    db.postpone_callback(&claimed, LONG).await.unwrap();
    assert_eq!(db.claim_callbacks(&[token], LONG).await.unwrap()[0].failures, 1);
}

async fn busy_receivers_can_be_left_out(db: &Database) {
    for _ in 0..3 {
        db.add_finished(calling("http://slow/")).await;
    }
    let fast = db.add_finished(calling("http://fast/")).await;
    let pending = db.pending_callbacks(&["http://slow".to_owned()], 1).await.unwrap();
    assert_eq!(pending[0].token, fast);
}

on_both!(
    a_callback_is_recorded_with_its_result,
    a_blank_url_is_never_called,
    a_claimed_callback_is_nobody_elses_until_its_lease_ends,
    a_failure_is_counted_once,
    busy_receivers_can_be_left_out,
);
