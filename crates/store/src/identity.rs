//! A name for the database that no other has, which keeps deployments apart in one Redis.

use std::os::unix::fs::MetadataExt;

use sha2::{Digest, Sha256};

use crate::Store;
use crate::db::{Error, Sql};

impl Store {
    /// Sixteen hexadecimal digits, which are the same by whatever address the database is reached.
    /// A restored backup has others, and so has the database after `pg_upgrade`.
    pub async fn identity(&self) -> Result<String, Error> {
        let sql =
            Sql { postgres: "SELECT gavel.identity()", sqlite: "SELECT id FROM gavel.deployment" };
        let (id,): (String,) = self.db.read_one(self.db.query(sql)).await?.one()?;
        let mut digest = Sha256::new_with_prefix(id);
        if let Some(file) = self.db.sqlite_file() {
            let missing = |cause| Error::Failed(format!("{}: {cause}", file.path.display()));
            digest.update(file.path.metadata().map_err(missing)?.ino().to_le_bytes());
        }
        Ok(digest.finalize()[..8].iter().map(|byte| format!("{byte:02x}")).collect())
    }
}
