//! Fetches a blob piece by piece, and checks it against its digest.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use bytes::Bytes;
use gavel_core::Blob;
use rustix::fs::{MemfdFlags, memfd_create};
use sha2::{Digest, Sha256};

/// The largest blob that is held in memory when the disk cannot hold it.
const MAX_BYTES_IN_MEMORY: u64 = 128 << 20;

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error(transparent)]
    Fetching(io::Error),
    #[error(transparent)]
    Writing(#[from] io::Error),
}

/// `write` is given each piece with its offset.
pub(super) fn download(
    blob: Blob,
    fetch: impl Fn(u64) -> io::Result<Bytes>,
    write: impl Fn(&[u8], u64) -> io::Result<()>,
) -> Result<(), Failure> {
    let (mut size, mut digest) = (0, Sha256::new());
    while size < blob.size {
        let piece = fetch(size).map_err(Failure::Fetching)?;
        digest.update(&piece);
        write(&piece, size)?;
        size += piece.len() as u64;
    }
    if digest.finalize()[..] != blob.digest.0 {
        let cause = io::Error::other("the stored test data does not match its digest");
        return Err(Failure::Fetching(cause));
    }
    Ok(())
}

/// Gives a file that is on no disk, since the disk failed with `disk_error`.
pub(super) fn into_memory(
    blob: Blob,
    fetch: impl Fn(u64) -> io::Result<Bytes>,
    disk_error: &io::Error,
) -> io::Result<File> {
    let complaint = format!("the problem cache cannot hold {} bytes: {disk_error}", blob.size);
    if blob.size > MAX_BYTES_IN_MEMORY {
        return Err(io::Error::other(complaint));
    }
    tracing::warn!("{complaint}; they are read into memory");
    let file = File::from(memfd_create("test-data", MemfdFlags::CLOEXEC)?);
    download(blob, fetch, |piece, at| file.write_all_at(piece, at)).map_err(io::Error::other)?;
    Ok(file)
}
