use std::os::unix::fs::PermissionsExt;

use futures_util::future::join_all;
use gavel_core::{LanguageId, Problem, Request};
use gavel_store::{NewSubmission, Store};

use crate::support::*;

async fn many_open_at_once(place: Place) {
    for store in join_all((0..8).map(|_| place.open())).await {
        store.unwrap().accept(&batch(1)).await.unwrap();
    }
    assert_eq!(place.open().await.unwrap().waiting().await.unwrap(), 8);
}

on_both_places!(many_open_at_once);

async fn a_schema_from_a_later_version_is_refused(db: &Database) {
    db.place.sql("INSERT INTO gavel.migrations (version) VALUES (1000)").await;
    let error = db.place.open().await.err().unwrap();
    assert!(error.to_string().ends_with("upgrade it"), "{error}");
}

async fn a_migration_that_was_applied_with_another_text_is_refused(db: &Database) {
    db.place.open().await.unwrap();
    db.place.sql("UPDATE gavel.migrations SET checksum = 'another' WHERE version = 2").await;
    let error = db.place.open().await.err().unwrap();
    assert!(error.to_string().starts_with("migration 2 was applied with another text"), "{error}");
}

on_both!(
    a_schema_from_a_later_version_is_refused,
    a_migration_that_was_applied_with_another_text_is_refused,
);

#[tokio::test]
async fn sqlite_files_are_private_and_fold_into_one_when_closed() {
    let db = Database::sqlite().await;
    db.add(new()).await;
    let Place::Sqlite(folder) = &db.place else { panic!() };
    let modes = || -> Vec<_> {
        let files = Place::file(folder).parent().unwrap().read_dir().unwrap();
        files.map(|file| file.unwrap().metadata().unwrap().permissions().mode() & 0o777).collect()
    };
    assert_eq!(modes(), [0o600; 3]);
    db.close().await;
    assert_eq!(modes(), [0o600]);
}

#[tokio::test]
async fn a_file_that_is_no_database_is_refused_and_left_alone() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let text = "not a database\n".repeat(100);
    std::fs::write(&file, &text).unwrap();
    assert!(!Store::sqlite(file.path()).await.err().unwrap().is_unavailable());
    assert_eq!(std::fs::read_to_string(&file).unwrap(), text);
}

#[tokio::test]
async fn postgres_that_is_down_opens_and_is_unavailable() {
    // Bound but not listening, so it refuses connections and nobody else can have the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("postgres://gavel@{}/gavel", socket.local_addr().unwrap());
    let store = Store::postgres(&url).await.unwrap();
    assert!(store.accept(&batch(1)).await.unwrap_err().is_unavailable());
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run under scripts/with-services"]
async fn a_wrong_password_stops_the_start_and_is_not_quoted() {
    let Place::Postgres(url) = Place::postgres().await else { panic!() };
    let error = Store::postgres(&format!("{url}?password=hunter2")).await.err().unwrap();
    assert!(!error.is_unavailable());
    assert!(error.to_string().contains("password") && !format!("{error:?}").contains("hunter2"));
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run under scripts/with-services"]
async fn connections_that_were_cut_while_idle_cost_no_request() {
    let db = Database::postgres().await;
    join_all((0..5).map(|_| db.add(new()))).await;
    let cut = "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
        WHERE datname = current_database() AND application_name = 'gavel'";
    db.place.sql(cut).await;
    join_all((0..5).map(|_| db.add(new()))).await;
    // A large statement is not kept for a second try, so its connection is tested first.
    db.place.sql(cut).await;
    let request = Request::new(LanguageId(71), vec![b' '; 1 << 20]);
    db.add(NewSubmission { request, ..new() }).await;
    assert_eq!(db.waiting().await.unwrap(), 11);
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run under scripts/with-services"]
async fn what_is_acknowledged_waits_for_the_disk_and_a_lease_does_not() {
    let db = Database::postgres().await;
    let expect = |table, event, setting| {
        format!(
            "CREATE CONSTRAINT TRIGGER expect_{event} AFTER {event} ON gavel.{table}
             INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION expect('{setting}');"
        )
    };
    let function = "CREATE FUNCTION expect() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        ASSERT current_setting('synchronous_commit') = TG_ARGV[0]; RETURN NULL; END $$;";
    let triggers = [
        ("jobs", "INSERT", "on"),
        ("jobs", "UPDATE", "off"),
        ("results", "INSERT", "on"),
        ("submissions", "UPDATE", "on"),
        ("submissions", "DELETE", "on"),
        ("problems", "INSERT", "on"),
        ("problems", "UPDATE", "on"),
        ("problems", "DELETE", "on"),
    ];
    let triggers = triggers.map(|(table, event, setting)| expect(table, event, setting)).concat();
    db.place.sql(&format!("{function} {triggers}")).await;

    let claim = db.take(db.add(new()).await, &db.worker().await, LONG).await;
    assert!(db.finish(claim.lease, &printed("")).await.unwrap().is_some());
    assert!(db.delete(claim.lease.token).await.unwrap());

    let unfinished = db.add(new()).await;
    assert!(db.delete(unfinished).await.unwrap() && db.cancel(unfinished).await.unwrap());
    for replaces in [false, true] {
        let put = db.put_problem(OURS, "a", &Problem::default(), None, |_| unreachable!()).await;
        assert_eq!(put.unwrap().1, replaces);
    }
    assert!(db.delete_problem(OURS, "a").await.unwrap());
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run under scripts/with-services"]
async fn a_database_that_takes_no_more_connections_is_served_through_those_it_has() {
    let db = Database::postgres().await;
    let Place::Postgres(url) = &db.place else { panic!() };
    let (server, name) = url.rsplit_once('/').unwrap();
    let refuse = format!("ALTER DATABASE {name} ALLOW_CONNECTIONS false");
    Place::Postgres(format!("{server}/postgres")).sql(&refuse).await;
    join_all((0..30).map(|_| db.add(new()))).await;
    assert_eq!(db.waiting().await.unwrap(), 30);
}

/// Runs a statement in the server's first database, with `{}` for the name of this one.
async fn administer(place: &Place, sql: &str) -> String {
    let Place::Postgres(url) = place else { panic!() };
    let (server, name) = url.rsplit_once('/').unwrap();
    Place::Postgres(format!("{server}/postgres")).sql(&sql.replace("{}", name)).await;
    url.clone()
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run under scripts/with-services"]
async fn a_database_that_is_not_utf8_is_refused() {
    let create = "CREATE DATABASE {}_latin ENCODING LATIN1 TEMPLATE template0";
    let url = administer(&Place::postgres().await, create).await + "_latin";
    for error in [Store::postgres(&url).await.err(), Store::try_postgres(&url).await.err()] {
        assert!(error.unwrap().to_string().contains("encoding is LATIN1, but Gavel needs UTF8"));
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run under scripts/with-services"]
async fn trying_a_database_changes_nothing_and_fails_if_it_is_read_only() {
    let place = Place::postgres().await;
    let try_both_ways = async || {
        let url =
            administer(&place, "ALTER DATABASE {} SET default_transaction_read_only = on").await;
        let error = Store::try_postgres(&url).await.unwrap_err();
        assert!(error.to_string().contains("read-only"), "{error}");
        administer(&place, "ALTER DATABASE {} RESET ALL").await;
        assert!(!Store::try_postgres(&url).await.unwrap().is_behind_pooler);
    };
    try_both_ways().await;
    place.sql("CREATE SCHEMA gavel").await;
    try_both_ways().await;
    place.sql("DROP SCHEMA gavel RESTRICT").await;
    place.open().await.unwrap();
    try_both_ways().await;
}

async fn a_copy_of_a_database_has_an_identity_of_its_own(place: Place) {
    let identity = async |place: &Place| {
        let store = place.open().await.unwrap();
        let identity = store.identity().await.unwrap();
        store.close().await;
        identity
    };
    let original = identity(&place).await;
    assert_eq!(identity(&place).await, original);
    let copy = match &place {
        Place::Sqlite(folder) => {
            let copy = tempfile::TempDir::new().unwrap();
            std::fs::create_dir(copy.path().join("data")).unwrap();
            std::fs::copy(Place::file(folder), Place::file(&copy)).unwrap();
            Place::Sqlite(copy)
        }
        Place::Postgres(_) => Place::Postgres(
            administer(&place, "CREATE DATABASE {}_copy TEMPLATE {}").await + "_copy",
        ),
    };
    assert_ne!(identity(&copy).await, original);
}

on_both_places!(a_copy_of_a_database_has_an_identity_of_its_own);
