use futures_util::future::join_all;
use gavel_core::Caller;
use gavel_store::{Admission, Batch, Idempotency, Parts};

use crate::support::*;

fn keyed(len: usize, key: &str, fingerprint: u8) -> Batch {
    let idempotency = Idempotency { key: key.to_owned(), fingerprint: [fingerprint; 32] };
    Batch { idempotency: Some(idempotency), ..batch(len) }
}

fn from_bob(batch: Batch) -> Batch {
    Batch { caller: Caller::new(OURS, "bob"), ..batch }
}

fn accepted(admission: &Admission) -> bool {
    matches!(admission, Admission::Accepted(_))
}

/// Offers the batches all at once, through two stores as two servers would.
async fn race(db: &Database, batches: Vec<Batch>) -> Vec<Admission> {
    let stores = [db.place.open().await.unwrap(), db.place.open().await.unwrap()];
    let offers =
        batches.iter().zip(stores.iter().cycle()).map(|(batch, store)| store.accept(batch));
    join_all(offers).await.into_iter().map(Result::unwrap).collect()
}

async fn the_largest_batch_gets_its_tickets_in_order(db: &Database) {
    let largest = batch(Batch::MAX_LEN);
    let Admission::Accepted(tickets) = db.accept(&largest).await.unwrap() else { panic!() };
    assert_eq!(tickets.iter().map(|ticket| ticket.token).collect::<Vec<_>>(), tokens(&largest));
    assert!(tickets.is_sorted_by(|a, b| a.order < b.order));
    assert_eq!(db.waiting_tickets(tickets[9].order, 5).await.unwrap(), tickets[10..15]);
    assert!(!db.accept(&batch(Batch::MAX_LEN + 1)).await.unwrap_err().is_unavailable());
}

async fn a_batch_that_would_pass_the_cap_leaves_nothing(db: &Database) {
    let capped = |len| Batch { max_waiting: 5, ..batch(len) };
    let first = capped(3);
    assert!(accepted(&db.accept(&first).await.unwrap()));
    assert_eq!(db.accept(&capped(3)).await.unwrap(), Admission::QueueFull);
    assert_eq!(db.list(0, 10, Parts::NONE).await.unwrap().total, 3);

    db.take(tokens(&first)[0], &db.worker().await, LONG).await;
    assert!(accepted(&db.accept(&capped(3)).await.unwrap()), "running jobs do not count");
    assert_eq!(db.waiting().await.unwrap(), 5);
}

async fn the_queue_cap_holds_in_a_race(db: &Database) {
    let admissions =
        race(db, (0..60).map(|_| Batch { max_waiting: 50, ..batch(3) }).collect()).await;
    assert_eq!(admissions.iter().filter(|admission| accepted(admission)).count(), 16);
    assert_eq!(db.waiting().await.unwrap(), 48);
}

async fn the_callers_cap_holds_in_a_race_and_counts_running_jobs(db: &Database) {
    let capped = || Batch { max_per_caller: Some(7), ..batch(1) };
    let admissions = race(db, (0..40).map(|_| capped()).collect()).await;
    assert_eq!(admissions.iter().filter(|admission| accepted(admission)).count(), 7);
    assert!(accepted(&db.accept(&from_bob(capped())).await.unwrap()));

    let oldest = db.waiting_tickets(0, 1).await.unwrap()[0].token;
    let claim = db.take(oldest, &db.worker().await, LONG).await;
    assert_eq!(db.accept(&capped()).await.unwrap(), Admission::CallerFull);
    db.finish(claim.lease, &printed("")).await.unwrap();
    assert!(accepted(&db.accept(&capped()).await.unwrap()));
}

async fn a_key_replays_its_tokens_even_when_the_queue_is_full(db: &Database) {
    let first = keyed(2, "k\0'", 1);
    assert!(accepted(&db.accept(&first).await.unwrap()));
    let again = Batch { max_waiting: 0, ..keyed(2, "k\0'", 1) };
    assert_eq!(db.accept(&again).await.unwrap(), Admission::Replayed(tokens(&first)));
    assert_eq!(db.accept(&keyed(2, "k\0'", 2)).await.unwrap(), Admission::KeyReused);
    assert_eq!(db.waiting().await.unwrap(), 2);
    assert!(accepted(&db.accept(&from_bob(keyed(2, "k\0'", 1))).await.unwrap()));
}

async fn a_refused_batch_does_not_use_up_its_key(db: &Database) {
    let refused = Batch { max_waiting: 0, ..keyed(1, "k", 1) };
    assert_eq!(db.accept(&refused).await.unwrap(), Admission::QueueFull);
    assert!(accepted(&db.accept(&keyed(1, "k", 2)).await.unwrap()));
}

async fn one_of_many_racing_with_a_key_is_stored(db: &Database) {
    let admissions = race(db, (0..30).map(|_| keyed(1, "k", 1)).collect()).await;
    let stored = db.waiting_tickets(0, 100).await.unwrap();
    assert_eq!(stored.len(), 1);
    let replay = Admission::Replayed(vec![stored[0].token]);
    assert_eq!(admissions.iter().filter(|admission| **admission == replay).count(), 29);
}

async fn a_key_lasts_a_day(db: &Database) {
    let pass = |minutes| {
        format!("UPDATE gavel.idempotency_keys SET expires_at = expires_at - {minutes} * 60000")
    };
    db.accept(&keyed(1, "k", 1)).await.unwrap();
    db.accept(&keyed(1, "unused", 1)).await.unwrap();
    db.place.sql(&pass(23 * 60 + 50)).await;
    assert_eq!(db.accept(&keyed(1, "k", 2)).await.unwrap(), Admission::KeyReused);

    db.place.sql(&pass(10)).await;
    let second = keyed(1, "k", 2);
    assert!(accepted(&db.accept(&second).await.unwrap()));
    assert_eq!(db.remove_expired(10).await.unwrap(), 1);
    assert_eq!(db.accept(&keyed(1, "k", 2)).await.unwrap(), Admission::Replayed(tokens(&second)));
}

async fn a_provisional_submission_can_be_synced_until_it_is_gone(db: &Database) {
    let batch = batch(1);
    let token = tokens(&batch)[0];
    assert!(!db.sync_to_disk(token).await.unwrap());
    assert!(accepted(&db.accept_provisionally(&batch).await.unwrap()));
    assert!(db.sync_to_disk(token).await.unwrap());
    assert!(db.abort(token, &printed("done")).await.unwrap());
    assert!(db.sync_to_disk(token).await.unwrap());
    assert!(db.delete(token).await.unwrap());
    assert!(!db.sync_to_disk(token).await.unwrap());
}

on_both!(
    a_provisional_submission_can_be_synced_until_it_is_gone,
    the_largest_batch_gets_its_tickets_in_order,
    a_batch_that_would_pass_the_cap_leaves_nothing,
    the_queue_cap_holds_in_a_race,
    the_callers_cap_holds_in_a_race_and_counts_running_jobs,
    a_key_replays_its_tokens_even_when_the_queue_is_full,
    a_refused_batch_does_not_use_up_its_key,
    one_of_many_racing_with_a_key_is_stored,
    a_key_lasts_a_day,
);

#[tokio::test]
#[ignore = "needs PostgreSQL: run under scripts/with-services"]
async fn repeating_an_insert_whose_reply_was_lost_stores_it_once() {
    let (db, batch) = (Database::postgres().await, batch(2));
    db.accept(&batch).await.unwrap();
    assert!(accepted(&db.accept(&batch).await.unwrap()));
    assert_eq!(db.list(0, 10, Parts::NONE).await.unwrap().total, 2);
}
