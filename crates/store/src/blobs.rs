//! Test data, kept once by its digest, and moved in and out a chunk at a time.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use bytes::Bytes;
use gavel_core::{Blob, Digest};

use crate::db::{Row, Session, params};
use crate::{Error, Store};

const CHUNK_BYTES: u64 = 1024 * 1024;
/// Small blobs are written this many to a statement.
const CHUNKS_AT_ONCE: usize = 100;
/// One step of removal frees about this much, so that other writers get in between.
const REMOVED_BYTES_AT_ONCE: u64 = 32 * CHUNK_BYTES;

struct Chunk {
    digest: String,
    file: PathBuf,
    start: u64,
    size: u64,
}

impl Chunk {
    fn read(&self) -> io::Result<Vec<u8>> {
        let mut data = vec![0; self.size as usize];
        File::open(&self.file)?.read_exact_at(&mut data, self.start)?;
        Ok(data)
    }
}

/// Records that `version` uses `blobs`, which keeps them from the sweep. They must be in order, so
/// that two uploads cannot deadlock.
pub(crate) async fn use_blobs(
    session: &mut Session<'_>,
    version: &str,
    blobs: impl IntoIterator<Item = Blob>,
) -> Result<(), Error> {
    let (counted, used): (Vec<_>, Vec<_>) = (blobs.into_iter())
        .map(|Blob { digest, size }| {
            (params![digest.to_string(), size, 1_u32], params![version, digest.to_string()])
        })
        .unzip();
    let count = "ON CONFLICT (digest) DO UPDATE SET uses = blobs.uses + 1";
    session.insert("gavel.blobs (digest, size, uses)", &counted, count).await?;
    session.insert("gavel.problem_blobs (version, digest)", &used, "").await.map(drop)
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
        for row in self.db.read(sql, &params![version]).await? {
            let blob = blob(&row)?;
            for start in (0..blob.size).step_by(CHUNK_BYTES as usize) {
                let size = CHUNK_BYTES.min(blob.size - start);
                let digest = blob.digest.to_string();
                pending.push(Chunk { digest, file: file_of(blob), start, size });
                pending_bytes += size;
                if pending_bytes >= CHUNK_BYTES || pending.len() == CHUNKS_AT_ONCE {
                    self.write_chunks(std::mem::take(&mut pending)).await?;
                    pending_bytes = 0;
                }
            }
        }
        self.write_chunks(pending).await
    }

    async fn write_chunks(&self, chunks: Vec<Chunk>) -> Result<(), Error> {
        let read = tokio::task::spawn_blocking(|| {
            chunks.into_iter().map(|chunk| Ok((chunk.read()?, chunk))).collect()
        });
        let read: io::Result<Vec<_>> = read.await.unwrap_or_else(|panic| Err(panic.into()));
        let read =
            read.map_err(|cause| Error::Failed(format!("cannot read test data: {cause}")))?;
        let rows: Vec<_> = (read.iter())
            .map(|(data, chunk)| params![chunk.digest.as_str(), chunk.start, &data[..]])
            .collect();
        let into = "gavel.blob_chunks (digest, start, data)";
        self.db.writer().await?.insert(into, &rows, "ON CONFLICT DO NOTHING").await.map(drop)
    }

    /// The piece of a blob that begins at `start`: at zero, or where the piece before it ended.
    pub async fn blob_chunk(&self, digest: Digest, start: u64) -> Result<Bytes, Error> {
        let sql = "SELECT data FROM gavel.blob_chunks WHERE digest = $1 AND start = $2";
        let row = self.db.read(sql, &params![digest.to_string(), start]).await?.pop();
        let data = row.map(|row| row.bytes("data")).transpose()?.flatten();
        data.filter(|data| !data.is_empty())
            .ok_or_else(|| Error::Failed("the database lacks some of the test data".to_owned()))
    }

    /// Those of `blobs` that have been removed from the store.
    pub async fn removed_blobs(&self, blobs: &[Blob]) -> Result<Vec<Blob>, Error> {
        let digests: Vec<_> = blobs.iter().map(|blob| blob.digest.to_string()).collect();
        let sql = "SELECT digest, size FROM gavel.blobs WHERE digest = ANY($1)";
        let rows = self.db.read(sql, &params![&digests[..]]).await?;
        let stored = rows.iter().map(blob).collect::<Result<HashSet<_>, _>>()?;
        Ok(blobs.iter().filter(|blob| !stored.contains(blob)).copied().collect())
    }

    /// Removes some of the blobs that no problem uses, and says whether there were any.
    pub(crate) async fn remove_unused_blobs(&self) -> Result<bool, Error> {
        let unused = "SELECT digest, size FROM gavel.blobs WHERE uses = 0 LIMIT 200";
        let (mut digests, mut bytes) = (Vec::new(), 0);
        for row in self.db.read(unused, &[]).await? {
            if bytes < REMOVED_BYTES_AT_ONCE {
                let blob = blob(&row)?;
                digests.push(blob.digest.to_string());
                bytes += blob.size;
            }
        }
        if digests.is_empty() {
            return Ok(false);
        }
        let remove = "DELETE FROM gavel.blobs WHERE digest IN (SELECT digest FROM gavel.blobs
            WHERE digest = ANY($1) AND uses = 0 FOR UPDATE SKIP LOCKED)";
        self.db.writer().await?.patient().fetch(remove, &params![&digests[..]]).await?;
        Ok(true)
    }
}

fn blob(row: &Row) -> Result<Blob, Error> {
    let digest = row.get::<&str>("digest")?.parse().map_err(|_| Error::corrupt("digest"))?;
    Ok(Blob { digest, size: row.number("size")? })
}
