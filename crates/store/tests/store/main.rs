//! One suite, run against both stores.
#![cfg(test)]

/// Makes each `async fn NAME(&Database)` a test on SQLite and a test on PostgreSQL.
macro_rules! on_both {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn sqlite() {
                super::$name(&crate::support::Database::sqlite().await).await;
            }

            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            #[ignore = "needs PostgreSQL: run under scripts/with-services"]
            async fn postgres() {
                super::$name(&crate::support::Database::postgres().await).await;
            }
        }
    )*};
}

/// The same for each `async fn NAME(Place)`, which opens the store itself.
macro_rules! on_both_places {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            #[tokio::test]
            async fn sqlite() {
                super::$name(crate::support::Place::sqlite()).await;
            }

            #[tokio::test]
            #[ignore = "needs PostgreSQL: run under scripts/with-services"]
            async fn postgres() {
                super::$name(crate::support::Place::postgres().await).await;
            }
        }
    )*};
}

mod accepting;
mod activity;
mod callbacks;
mod counting;
mod erasure;
mod leases;
mod opening;
mod problems;
mod reading;
mod removal;
mod searching;
mod support;
mod tenants;
mod transient;
mod upgrading;
mod workers;
