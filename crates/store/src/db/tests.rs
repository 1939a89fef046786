use std::sync::Arc;

use futures_util::future::join_all;
use tempfile::TempDir;

use super::*;

const CHECKSUMS: Step = script("ALTER TABLE migrations ADD checksum text");
const NUMBERS: Step =
    script("CREATE TABLE numbers (id bigint PRIMARY KEY CHECK (id > 0), digits text)");
const INSERT: &str = "INSERT INTO gavel.numbers (id) VALUES ($1) RETURNING id";

const fn script(text: &'static str) -> Step {
    Step::Script(Sql { postgres: text, sqlite: text })
}

async fn open(folder: &TempDir) -> Arc<Db> {
    Db::sqlite(&folder.path().join("gavel.db"), &[&[CHECKSUMS, NUMBERS]]).await.unwrap()
}

/// All the inserts wait for the writer before any gets it. An error says whether it is temporary.
async fn insert_at_once(db: &Db, numbers: &[i64]) -> Vec<Result<u64, bool>> {
    let writer = db.writer(Durability::OnDisk).await.unwrap();
    let inserts = numbers.iter().map(async |&number| {
        let rows = db.write(db.query(INSERT).bind(number)).await;
        rows.map(|rows| rows.number().unwrap()).map_err(|it| it.is_unavailable())
    });
    tokio::join!(biased; join_all(inserts), async { drop(writer) }).0
}

#[tokio::test]
async fn waiting_changes_share_one_commit_and_each_gets_its_own_rows() {
    let folder = TempDir::new().unwrap();
    let db = open(&folder).await;
    assert_eq!(insert_at_once(&db, &[3, 1, 2]).await, [Ok(3), Ok(1), Ok(2)]);
    let pages = folder.path().join("gavel.db-wal").metadata().unwrap().len() / 4096;
    assert_eq!(pages, 2, "the table's page and its index's are each written once");
}

#[tokio::test]
async fn a_refused_change_undoes_the_others_which_may_be_tried_again() {
    let folder = TempDir::new().unwrap();
    let db = open(&folder).await;
    assert_eq!(insert_at_once(&db, &[1, -1, 2]).await, [Err(true), Err(false), Err(true)]);
    assert_eq!(insert_at_once(&db, &[1, 2]).await, [Ok(1), Ok(2)]);
}

/// SQLite may apply a pragma while it prepares it, and prepared statements are kept.
#[tokio::test]
async fn a_statement_that_is_run_again_has_its_own_durability_again() {
    let folder = TempDir::new().unwrap();
    let db = open(&folder).await;
    let levels = [(Durability::OnDisk, 2), (Durability::Lazy, 1)].repeat(3);
    for (id, (durability, level)) in (1_i64..).zip(levels) {
        let mut session = db.writer(durability).await.unwrap();
        session.fetch(db.query(INSERT).bind(id)).await.unwrap();
        let rows = session.fetch(db.query("PRAGMA gavel.synchronous")).await.unwrap();
        assert_eq!(rows.number().unwrap(), level);
    }
}

async fn a_rust_step_rewrites_every_row_or_none(
    open: impl AsyncFn(&'static [Migration]) -> Result<Arc<Db>, Error>,
) {
    const FILL: Step = script(
        "WITH RECURSIVE up (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < 100)
         INSERT INTO numbers SELECT n, CAST(n AS text) FROM up",
    );
    const ADD: Step = script("ALTER TABLE numbers ADD length bigint");
    const REWRITE: Step = Step::Rust(|session| {
        Box::pin(async {
            let rows = session.fetch(session.query("SELECT id, digits FROM numbers")).await?;
            let rows: Vec<(i64, String)> = rows.all()?;
            let set = "digits = numbers.digits || '!', length = new.length";
            let query = session.update("numbers", "id, length", set, &rows, |new, (id, digits)| {
                new.bind(*id).bind(int(digits.len()))
            });
            session.fetch(query).await.map(drop)
        })
    });
    const FIRST: Migration = &[CHECKSUMS, NUMBERS, FILL];
    const FAILING: &[Migration] = &[FIRST, &[ADD, REWRITE, script("SELECT missing")]];
    const WORKING: &[Migration] = &[FIRST, &[ADD, REWRITE]];

    open(&[FIRST]).await.unwrap();
    assert!(open(FAILING).await.is_err());
    let db = open(WORKING).await.unwrap();
    let sum = "SELECT CAST(sum(length) AS bigint) FROM gavel.numbers WHERE digits = id || '!'";
    assert_eq!(db.read(db.query(sum)).await.unwrap().number().unwrap(), 9 + 2 * 90 + 3);
}

#[tokio::test]
async fn a_rust_step_runs_on_sqlite() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("gavel.db");
    a_rust_step_rewrites_every_row_or_none(async |steps| Db::sqlite(&file, steps).await).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run under scripts/with-services"]
async fn a_rust_step_runs_on_postgres() {
    let admin = std::env::var("GAVEL_TEST_DATABASE_URL").expect("GAVEL_TEST_DATABASE_URL");
    let name = format!("store_{}", uuid::Uuid::new_v4().simple());
    let pool = Pool::postgres(&admin, 1).unwrap();
    let create = pool.query("CREATE DATABASE ").append(&name);
    pool.session().await.unwrap().with_long_timeout().fetch(create).await.unwrap();
    let url = format!("{}/{name}", admin.rsplit_once('/').unwrap().0);
    a_rust_step_rewrites_every_row_or_none(async |steps| Db::postgres(&url, steps).await).await;
}
