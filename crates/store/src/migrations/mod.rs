//! The built-in migrations, oldest first. The schema's version is the number that were applied.

mod old_requests;
mod old_results;
mod schema_10;
mod schema_6;

use crate::db::{Migration, Sql, Step};

/// The step that runs the file `$name` from each database's folder in `migrations/`.
macro_rules! script {
    ($name:literal) => {
        Step::Script(Sql {
            postgres: include_str!(concat!("../../../../migrations/postgres/", $name, ".sql")),
            sqlite: include_str!(concat!("../../../../migrations/sqlite/", $name, ".sql")),
        })
    };
}

pub(crate) const MIGRATIONS: &[Migration] = &[
    &[script!("0001_submissions")],
    &[script!("0002_problems")],
    &[script!("0003_details")],
    &[script!("0004_installs")],
    &[script!("0005_activity")],
    &[
        script!("0006_plans_and_endings"),
        Step::Rust(|session| Box::pin(schema_6::convert(session))),
    ],
    &[script!("0007_load")],
    &[script!("0008_transient")],
    &[script!("0009_verifications")],
    &[script!("0010_tenants"), Step::Rust(|session| Box::pin(schema_10::convert(session)))],
];
