//! What is deleted cannot be read from SQLite's files.

use std::fs;
use std::time::{Duration, Instant};

use gavel_core::{Blob, Data, Digest, LanguageId, Problem, Request, TestCase, Token};
use gavel_store::NewSubmission;
use sqlx::{Connection, SqliteConnection};

use crate::support::*;

const SECRET: &str = "a-secret-";

fn is_readable(db: &Database) -> bool {
    db.place.holds(SECRET)
}

async fn until_erased(db: &Database) {
    let started = Instant::now();
    while is_readable(db) {
        assert!(started.elapsed() < Duration::from_secs(60), "it is still readable");
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

/// The source fits in its row, and the output takes pages of its own.
async fn add_secret(db: &Database, keep_for: Option<Duration>) -> Token {
    db.add_finished(new()).await;
    let request = Request::new(LanguageId(71), SECRET);
    let token = db.add(NewSubmission { request, keep_for, ..new() }).await;
    let outcome = printed(&SECRET.repeat(5000));
    db.abort(token, &outcome).await.unwrap();
    assert!(is_readable(db));
    token
}

#[tokio::test]
async fn a_deletion_is_erased_and_in_the_main_file_when_it_returns() {
    let db = Database::sqlite().await;
    assert!(db.delete(add_secret(&db, None).await).await.unwrap());
    assert!(!is_readable(&db));
    let Place::Sqlite(folder) = &db.place else { panic!() };
    assert_eq!(Place::file(folder).with_extension("db-wal").metadata().unwrap().len(), 0);
}

#[tokio::test]
async fn what_is_discarded_expired_or_too_old_is_erased() {
    let db = Database::sqlite().await;
    assert!(db.discard(add_secret(&db, Some(LONG)).await).await.unwrap());
    until_erased(&db).await;

    add_secret(&db, Some(Duration::ZERO)).await;
    assert_eq!(db.remove_expired(10).await.unwrap(), 1);
    until_erased(&db).await;

    add_secret(&db, None).await;
    tokio::time::sleep(Duration::from_millis(5)).await;
    db.remove_old(Some(Duration::ZERO), 10).await.unwrap();
    until_erased(&db).await;
}

#[tokio::test]
async fn a_deleted_problem_is_erased() {
    let (db, file) = (Database::sqlite().await, tempfile::NamedTempFile::new().unwrap());
    fs::write(&file, SECRET).unwrap();
    let blob = Blob { digest: Digest([1; 32]), size: SECRET.len() as u64 };
    let mut problem = Problem { name: Some(SECRET.to_owned()), ..Problem::default() };
    problem.tests.cases.push(TestCase::new(Data::Stored(blob), ""));
    db.put_problem(OURS, "a", &problem, None, |_| file.path().into()).await.unwrap();
    assert!(is_readable(&db) && db.removed_blobs(&[(OURS, blob)]).await.unwrap().is_empty());

    db.delete_problem(OURS, "a").await.unwrap();
    db.place.sql("UPDATE gavel.problem_versions SET held_until = 0").await;
    while db.remove_unused_problem_data().await.unwrap() {}
    assert_eq!(db.removed_blobs(&[(OURS, blob)]).await.unwrap(), [(OURS, blob)]);
    until_erased(&db).await;
}

#[tokio::test]
async fn a_long_reader_delays_the_erasure_but_not_the_deletion() {
    let db = Database::sqlite().await;
    let token = add_secret(&db, None).await;
    let Place::Sqlite(folder) = &db.place else { panic!() };
    let mut reader =
        SqliteConnection::connect(Place::file(folder).to_str().unwrap()).await.unwrap();
    sqlx::raw_sql("BEGIN; SELECT count(*) FROM results").execute(&mut reader).await.unwrap();
    assert!(db.delete(token).await.unwrap() && is_readable(&db));
    db.add(new()).await;
    reader.close().await.unwrap();
    until_erased(&db).await;
}

#[tokio::test]
async fn what_an_older_version_deleted_is_erased_by_the_upgrade() {
    let place = Place::sqlite();
    let Place::Sqlite(folder) = &place else { panic!() };
    let released = "/../../tests/fixtures/storage/schema-5/data/gavel.db";
    fs::create_dir(folder.path().join("data")).unwrap();
    fs::copy(format!("{}{released}", env!("CARGO_MANIFEST_DIR")), Place::file(folder)).unwrap();
    let text = SECRET.repeat(5000);
    place.sql(&format!("CREATE TABLE gone AS SELECT '{text}' AS text; DROP TABLE gone")).await;
    assert!(place.holds(SECRET));
    let _store = place.open().await.unwrap();
    assert!(!place.holds(SECRET));
}
