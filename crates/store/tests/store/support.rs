use std::ops::Deref;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use gavel_core::{
    Callback, Caller, LanguageId, Outcome, Request, State, Step, TenantId, Token, Verdict,
};
use gavel_store::{
    Admission, Batch, Claim, Error, Filter, NewSubmission, Parts, Preview, Quota, Start, Store,
    WorkerId,
};
use sqlx::{AssertSqlSafe, Connection, PgConnection, SqliteConnection};
use tempfile::TempDir;

pub const OURS: TenantId = TenantId::DEFAULT;
pub const LONG: Duration = Duration::from_secs(600);
pub const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// A database of a test's own, and a store on it.
pub struct Database {
    pub place: Place,
    store: Store,
}

pub struct Page {
    pub submissions: Vec<Preview>,
    pub total: u64,
}

pub enum Place {
    Sqlite(TempDir),
    Postgres(String),
}

impl Place {
    pub fn sqlite() -> Self {
        Self::Sqlite(TempDir::new().unwrap())
    }

    pub async fn postgres() -> Self {
        let admin = std::env::var("GAVEL_TEST_DATABASE_URL").expect("GAVEL_TEST_DATABASE_URL");
        let name = format!("store_{}", Token::random().0.simple());
        let (server, _) = admin.rsplit_once('/').unwrap();
        let url = format!("{server}/{name}");
        Self::Postgres(admin).sql(&format!("CREATE DATABASE {name}")).await;
        Self::Postgres(url)
    }

    pub fn file(folder: &TempDir) -> PathBuf {
        folder.path().join("data/gavel.db")
    }

    pub async fn open(&self) -> Result<Store, Error> {
        match self {
            Self::Sqlite(folder) => Store::sqlite(&Self::file(folder)).await,
            Self::Postgres(url) => Store::postgres(url).await,
        }
    }

    /// Another process searches SQLite's files, since closing them here would drop its locks.
    pub fn holds(&self, text: &str) -> bool {
        let Self::Sqlite(folder) = self else { panic!() };
        Command::new("grep").args(["-rq", text]).arg(folder.path()).status().unwrap().success()
    }

    /// Goes behind the store's back, mostly to move the clock.
    pub async fn sql(&self, sql: &str) {
        match self {
            Self::Sqlite(folder) => {
                let file = Self::file(folder);
                let mut db = SqliteConnection::connect(file.to_str().unwrap()).await.unwrap();
                sqlx::raw_sql(AssertSqlSafe(sql.replace("gavel.", "")))
                    .execute(&mut db)
                    .await
                    .unwrap();
                db.close().await.unwrap();
            }
            Self::Postgres(url) => {
                let mut db = PgConnection::connect(url).await.unwrap();
                sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut db).await.unwrap();
            }
        }
    }
}

impl Database {
    pub async fn sqlite() -> Self {
        Self::at(Place::sqlite()).await
    }

    pub async fn postgres() -> Self {
        Self::at(Place::postgres().await).await
    }

    pub async fn at(place: Place) -> Self {
        Self { store: place.open().await.unwrap(), place }
    }

    pub async fn add(&self, new: NewSubmission) -> Token {
        let token = new.token;
        let admission = self.accept(&batch_of(vec![new])).await.unwrap();
        assert!(matches!(admission, Admission::Accepted(_)), "{admission:?}");
        token
    }

    pub async fn add_finished(&self, new: NewSubmission) -> Token {
        let token = self.add(new).await;
        assert!(self.abort(token, &printed("done")).await.unwrap());
        token
    }

    /// A page of the default tenant's submissions.
    pub async fn list(&self, offset: u64, limit: u32, parts: Parts) -> Result<Page, Error> {
        let search = self.search(OURS, &Filter::default()).await?;
        let matches = self.matches(&search, Start::Offset(offset), limit).await?;
        let found =
            self.preview(OURS, &Vec::from_iter(matches.iter().map(|it| it.token)), parts).await?;
        let submissions = found.into_iter().map(Option::unwrap).collect();
        Ok(Page { submissions, total: self.count_matches(&search).await? })
    }

    pub async fn worker(&self) -> WorkerId {
        self.enlist().await.unwrap()
    }

    pub async fn take(&self, token: Token, worker: &WorkerId, lease_time: Duration) -> Claim {
        self.claim(token, worker, lease_time).await.unwrap().expect("the job is free")
    }

    pub async fn state(&self, token: Token) -> Option<State> {
        self.get(OURS, token, Parts::NONE).await.unwrap().map(|submission| submission.state)
    }

    pub async fn outcome(&self, token: Token) -> Option<Outcome> {
        self.get(OURS, token, Parts::OUTPUT).await.unwrap().unwrap().outcome().cloned()
    }
}

impl Deref for Database {
    type Target = Store;

    fn deref(&self) -> &Store {
        &self.store
    }
}

pub fn new() -> NewSubmission {
    let request = Request::new(LanguageId(71), "print(1)");
    NewSubmission {
        token: Token::random(),
        request,
        verbatim: Default::default(),
        filing: Default::default(),
        callback: None,
        keep_for: None,
    }
}

pub fn calling(url: &str) -> NewSubmission {
    NewSubmission { callback: Some(Callback { url: url.to_owned(), allow_private: true }), ..new() }
}

pub fn batch(len: usize) -> Batch {
    batch_of(std::iter::repeat_with(new).take(len).collect())
}

pub fn batch_of(submissions: Vec<NewSubmission>) -> Batch {
    let caller = Caller::new(OURS, "alice");
    Batch {
        caller,
        submissions,
        max_waiting: u64::MAX,
        max_per_caller: None,
        quota: Quota::default(),
        idempotency: None,
    }
}

/// A batch of one submission from a tenant's only key.
pub fn batch_from(tenant: TenantId, new: NewSubmission) -> Batch {
    Batch { caller: Caller::new(tenant, format!("key:{tenant}")), ..batch_of(vec![new]) }
}

pub fn tokens(batch: &Batch) -> Vec<Token> {
    batch.submissions.iter().map(|new| new.token).collect()
}

pub fn printed(stdout: &str) -> Outcome {
    let run = Step { stdout: stdout.to_owned().into(), ..Step::default() };
    Outcome { run: Some(run), ..Outcome::new(Verdict::Accepted) }
}
