//! The counts that let admission cost the same for any queue.

use std::time::Duration;

use gavel_core::Caller;
use gavel_store::{Admission, Batch, Parts};
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use crate::support::*;

async fn the_queues_length_follows_a_job_through_its_life(db: &Database) {
    let expect = async |waiting| {
        assert_eq!(
            (db.queue_length().await.unwrap(), db.waiting().await.unwrap()),
            (waiting, waiting)
        );
    };
    let (worker, three) = (db.worker().await, batch(3));
    let [a, b, c] = tokens(&three)[..] else { panic!() };
    db.accept(&three).await.unwrap();
    expect(3).await;
    db.take(a, &worker, LONG).await;
    let again = db.take(a, &worker, LONG).await;
    db.take(b, &worker, Duration::ZERO).await;
    expect(1).await;
    db.hand_back(again.lease, true).await.unwrap();
    db.expire_leases().await.unwrap();
    expect(3).await;
    db.finish(db.take(a, &worker, LONG).await.lease, &printed("")).await.unwrap();
    db.cancel(c).await.unwrap();
    expect(1).await;
    db.delete(a).await.unwrap();
    db.correct_counts().await.unwrap();
    expect(1).await;
    assert_eq!(db.list(0, 1, Parts::NONE).await.unwrap().total, 2);
}

on_both!(the_queues_length_follows_a_job_through_its_life);

async fn connect(db: &Database) -> PgConnection {
    let Place::Postgres(url) = &db.place else { panic!() };
    PgConnection::connect(url).await.unwrap()
}

async fn run(connection: &mut PgConnection, sql: &str) {
    sqlx::raw_sql(AssertSqlSafe(sql)).execute(connection).await.unwrap();
}

async fn number(connection: &mut PgConnection, sql: &str) -> i64 {
    sqlx::query_scalar(AssertSqlSafe(sql)).fetch_one(connection).await.unwrap()
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run under scripts/with-services"]
async fn a_wrong_length_is_mended_but_a_change_under_way_is_left_alone() {
    let db = Database::postgres().await;
    let mut other = connect(&db).await;
    let corrected = async || {
        db.correct_counts().await.unwrap();
        db.queue_length().await.unwrap()
    };
    db.accept(&batch(2)).await.unwrap();
    db.accept(&batch(3)).await.unwrap();
    for sequence in ["entries", "exits"] {
        run(&mut other, &format!("SELECT setval('gavel.queue_{sequence}', 1000 + 9 * last_value) FROM gavel.queue_entries")).await;
        assert_ne!(db.queue_length().await.unwrap(), 5);
        assert_eq!(corrected().await, 5);
    }
    assert_eq!(number(&mut other, "SELECT count(*) FROM gavel.tally").await, 1);

    for (ending, waiting) in [("ROLLBACK", 5), ("COMMIT", 0)] {
        run(&mut other, "BEGIN; UPDATE gavel.jobs SET worker = 'other'").await;
        assert_eq!(corrected().await, 0);
        run(&mut other, ending).await;
        assert_eq!(db.queue_length().await.unwrap(), 0);
        assert_eq!(corrected().await, waiting);
    }
}

/// The pages and the rows that PostgreSQL has read in Gavel's tables and their indexes.
async fn reads(db: &Database) -> [i64; 2] {
    // A connection reports what it has read when it ends.
    db.close().await;
    let mut connection = connect(db).await;
    let open = "SELECT count(*) FROM pg_stat_activity
        WHERE datname = current_database() AND application_name = 'gavel'";
    while number(&mut connection, open).await > 0 {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    // Before version 15, the reports go through a process that publishes them twice a second.
    if connection.server_version_num() < Some(150_000) {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    let pages = "SELECT sum(heap_blks_hit + heap_blks_read
        + coalesce(idx_blks_hit + idx_blks_read, 0))::bigint FROM pg_statio_user_tables";
    let rows = "SELECT (SELECT sum(seq_tup_read) FROM pg_stat_user_tables)::bigint
        + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes)::bigint";
    [number(&mut connection, pages).await, number(&mut connection, rows).await]
}

/// What 50 submissions of a new caller read, with both caps in force and the queue nearly full.
async fn cost_of_admission(db: &Database, caller: &str) -> [i64; 2] {
    let max_waiting = db.waiting().await.unwrap() + 50;
    let before = reads(db).await;
    for _ in 0..50 {
        let caller = Caller::new(OURS, caller);
        let capped = Batch { caller, max_waiting, max_per_caller: Some(100), ..batch(1) };
        assert!(matches!(db.accept(&capped).await.unwrap(), Admission::Accepted(_)));
    }
    let after = reads(db).await;
    [after[0] - before[0], after[1] - before[1]]
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run under scripts/with-services"]
async fn admission_reads_no_more_behind_ten_thousand_jobs_or_beside_a_backup() {
    let db = Database::postgres().await;
    // A vacuum's reads would be counted too.
    for table in ["submissions", "jobs", "results", "tally"] {
        db.place.sql(&format!("ALTER TABLE gavel.{table} SET (autovacuum_enabled = off)")).await;
    }
    // With fewer, the indexes would be a level lower.
    db.accept(&batch(500)).await.unwrap();
    let short = cost_of_admission(&db, "first").await;

    for _ in 0..2 {
        db.accept(&batch(5000)).await.unwrap();
    }
    let long = cost_of_admission(&db, "second").await;

    // Like `pg_dump`, this keeps every later version of every row from being removed.
    let mut backup = connect(&db).await;
    run(&mut backup, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1").await;
    let worker = db.worker().await;
    for _ in 0..200 {
        let claim = db.take(db.add(new()).await, &worker, LONG).await;
        db.finish(claim.lease, &printed("")).await.unwrap();
    }
    let Place::Postgres(url) = &db.place else { panic!() };
    let counted = Place::Postgres(format!("{url}?application_name=gavel"));
    counted.sql("UPDATE gavel.jobs SET worker = 'other'; DELETE FROM gavel.jobs").await;
    let beside_backup = cost_of_admission(&db, "third").await;

    println!(
        "pages and rows: {short:?} at first, {long:?} behind 10,000, {beside_backup:?} beside a backup"
    );
    assert!(short[0] > 50, "nothing was measured");
    for [pages, rows] in [long, beside_backup] {
        assert!(pages <= short[0] * 5 / 4 && rows <= short[1] * 5 / 4);
    }
}
