//! Test data, stored once under its digest, and moved in and out a chunk at a time.
//!
//! Tenants share none of it. The time that an upload takes would tell whether another has the data.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use bytes::Bytes;
use gavel_core::{Blob, Digest, TenantId};

use crate::Store;
use crate::db::{Durability, Error, Session, Sql, int};

const CHUNK_BYTES: u64 = 1024 * 1024;
const ROWS_AT_ONCE: usize = 100;
/// One step of removal frees about this much, so that other writers get in between the steps.
const REMOVED_BYTES_AT_ONCE: u64 = 32 * CHUNK_BYTES;

struct Chunk {
    key: String,
    file: PathBuf,
    start: u64,
    size: u64,
}

impl Chunk {
    fn read(self) -> io::Result<(Self, Vec<u8>)> {
        let mut data = vec![0; self.size as usize];
        File::open(&self.file)?.read_exact_at(&mut data, self.start)?;
        Ok((self, data))
    }
}

/// Records that `version` uses `blobs`, so that the sweep keeps them. The blobs must be sorted, or
/// two uploads could deadlock.
pub(crate) async fn use_blobs(
    session: &mut Session<'_>,
    tenant: TenantId,
    version: &str,
    blobs: &[Blob],
) -> Result<(), Error> {
    for blobs in blobs.chunks(ROWS_AT_ONCE) {
        let count = (session.query("INSERT INTO gavel.blobs (digest, size, uses) VALUES"))
            .values(blobs, |row, it| {
                row.bind(key(tenant, it.digest)).bind(int(it.size)).bind(1_i64)
            })
            .append(" ON CONFLICT (digest) DO UPDATE SET uses = blobs.uses + 1");
        session.fetch(count).await?;
        let link = (session.query("INSERT INTO gavel.problem_blobs (version, digest) VALUES"))
            .values(blobs, |row, blob| row.bind(version).bind(key(tenant, blob.digest)));
        session.fetch(link).await?;
    }
    Ok(())
}

impl Store {
    /// Copies in those of the version's blobs that the store does not have in full.
    pub(crate) async fn fill_blobs(
        &self,
        version: &str,
        file_of: impl Fn(Blob) -> PathBuf,
    ) -> Result<(), Error> {
        let sql = "SELECT digest, size FROM gavel.problem_blobs JOIN gavel.blobs USING (digest)
            WHERE version = $1 AND size > (SELECT coalesce(sum(length(data)), 0)
                FROM gavel.blob_chunks WHERE blob_chunks.digest = blobs.digest)
            ORDER BY digest";
        let (mut pending, mut pending_bytes) = (Vec::new(), 0);
        for (key, blob) in self.db.read(self.db.query(sql).bind(version)).await?.map(blob)? {
            for start in (0..blob.size).step_by(CHUNK_BYTES as usize) {
                let size = CHUNK_BYTES.min(blob.size - start);
                pending.push(Chunk { key: key.clone(), file: file_of(blob), start, size });
                pending_bytes += size;
                if pending_bytes >= CHUNK_BYTES || pending.len() == ROWS_AT_ONCE {
                    self.write_chunks(std::mem::take(&mut pending)).await?;
                    pending_bytes = 0;
                }
            }
        }
        if pending.is_empty() { Ok(()) } else { self.write_chunks(pending).await }
    }

    async fn write_chunks(&self, chunks: Vec<Chunk>) -> Result<(), Error> {
        let read = tokio::task::spawn_blocking(|| chunks.into_iter().map(Chunk::read).collect());
        let read: io::Result<Vec<_>> = read.await.unwrap_or_else(|panic| Err(panic.into()));
        let read =
            read.map_err(|cause| Error::Failed(format!("cannot read test data: {cause}")))?;
        let insert = (self.db.query("INSERT INTO gavel.blob_chunks (digest, start, data) VALUES"))
            .values(read, |row, (chunk, data)| {
                row.bind(chunk.key).bind(int(chunk.start)).bind_bytes(Some(&data))
            })
            .append(" ON CONFLICT DO NOTHING");
        self.db.writer(Durability::OnDisk).await?.fetch(insert).await.map(drop)
    }

    /// The chunk of a blob that begins at `start`, which is zero or the end of the chunk before.
    pub async fn blob_chunk(
        &self,
        tenant: TenantId,
        digest: Digest,
        start: u64,
    ) -> Result<Bytes, Error> {
        let sql = "SELECT data FROM gavel.blob_chunks WHERE digest = $1 AND start = $2";
        let query = self.db.query(sql).bind(key(tenant, digest)).bind(int(start));
        match self.db.read_one(query).await?.first::<(Vec<u8>,)>()? {
            Some((data,)) if !data.is_empty() => Ok(data.into()),
            _ => Err(Error::Failed("the database lacks some of the test data".to_owned())),
        }
    }

    /// Those of `blobs` that have been removed from the store.
    pub async fn removed_blobs(
        &self,
        blobs: &[(TenantId, Blob)],
    ) -> Result<Vec<(TenantId, Blob)>, Error> {
        let sql = Sql {
            postgres: "SELECT digest, size FROM gavel.blobs WHERE digest = ANY($1)",
            sqlite: "SELECT digest, size FROM gavel.blobs
                WHERE digest IN (SELECT value FROM json_each($1))",
        };
        let keys = Vec::from_iter(blobs.iter().map(|(tenant, blob)| key(*tenant, blob.digest)));
        let stored = self.db.read(self.db.query(sql).bind_texts(&keys)).await?.map(blob)?;
        let stored: HashSet<_> = stored.into_iter().map(|(key, _)| key).collect();
        let removed = blobs.iter().zip(keys).filter(|(_, key)| !stored.contains(key));
        Ok(removed.map(|(blob, _)| *blob).collect())
    }

    /// Removes some of the blobs that no problem uses, and says whether there were any.
    pub(crate) async fn remove_unused_blobs(&self) -> Result<bool, Error> {
        let unused = self.db.query("SELECT digest, size FROM gavel.blobs WHERE uses = 0 LIMIT 200");
        let (mut digests, mut bytes) = (Vec::new(), 0);
        for (key, blob) in self.db.read(unused).await?.map(blob)? {
            if bytes < REMOVED_BYTES_AT_ONCE {
                digests.push(key);
                bytes += blob.size;
            }
        }
        if digests.is_empty() {
            return Ok(false);
        }
        let remove = Sql {
            postgres: "DELETE FROM gavel.blobs WHERE digest IN (SELECT digest FROM gavel.blobs
                WHERE digest = ANY($1) AND uses = 0 FOR UPDATE SKIP LOCKED)",
            sqlite: "DELETE FROM gavel.blobs
                WHERE digest IN (SELECT value FROM json_each($1)) AND uses = 0",
        };
        let mut session = self.db.writer(Durability::OnDisk).await?.with_long_timeout();
        session.fetch(session.query(remove).bind_texts(&digests)).await?;
        if let Some(file) = self.db.sqlite_file() {
            file.erase_soon();
        }
        Ok(true)
    }
}

/// The value of the column `digest`. The default tenant's is the digest alone.
fn key(tenant: TenantId, digest: Digest) -> String {
    match tenant {
        TenantId::DEFAULT => digest.to_string(),
        other => format!("{other}:{digest}"),
    }
}

/// Gives the blob with its [`key`].
fn blob((key, size): (String, i64)) -> Result<(String, Blob), Error> {
    let digest = key.split_once(':').map_or(&*key, |(_, digest)| digest);
    let parsed = digest.parse().ok().zip(size.try_into().ok());
    let (digest, size) = parsed.ok_or_else(|| Error::corrupt("blob"))?;
    Ok((key, Blob { digest, size }))
}
