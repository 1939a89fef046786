//! The PostgreSQL and Redis that `scripts/with-services` provides.

use std::{env, thread};

use reqwest::Url;
use sqlx::{AssertSqlSafe, Connection, PgConnection};

/// Deployments keep apart in one Redis, since its keys carry their database's identity.
pub fn redis_url() -> String {
    service("GAVEL_TEST_REDIS_URL")
}

fn service(variable: &str) -> String {
    env::var(variable)
        .unwrap_or_else(|_| panic!("{variable} is not set: use scripts/with-services"))
}

/// An empty database, which is dropped in the background with this value.
pub struct Database {
    name: String,
}

impl Database {
    pub async fn create() -> Self {
        let name = format!("gavel_test_{:016x}", fastrand::u64(..));
        administer(format!("CREATE DATABASE {name}")).await.unwrap();
        Self { name }
    }

    pub fn url(&self) -> String {
        let mut url = Url::parse(&service("GAVEL_TEST_DATABASE_URL")).unwrap();
        url.set_path(&self.name);
        url.into()
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let statement = format!("DROP DATABASE {} WITH (FORCE)", self.name);
        // Not waited for: PostgreSQL first waits for every connection that is being opened, and
        // one of those may belong to the runtime that this would block.
        thread::spawn(|| {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            if let Err(error) = runtime.unwrap().block_on(administer(statement)) {
                eprintln!("a test's database is left behind: {error}");
            }
        });
    }
}

async fn administer(statement: String) -> sqlx::Result<()> {
    let mut connection = PgConnection::connect(&service("GAVEL_TEST_DATABASE_URL")).await?;
    sqlx::raw_sql(AssertSqlSafe(statement)).execute(&mut connection).await?;
    connection.close().await
}
