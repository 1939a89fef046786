use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::PathBuf;

use gavel_core::{Blob, Digest};
use sha2::{Digest as _, Sha256};
use tempfile::NamedTempFile;

/// A folder of files, each named by the digest of its content.
#[derive(Clone, Debug)]
pub struct BlobFolder(PathBuf);

impl BlobFolder {
    /// The folder must exist.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self(folder.into())
    }

    /// Streams `content` into a file that only this user can read. It appears whole or not at all.
    pub fn put(&self, content: impl Read) -> io::Result<Blob> {
        let file = NamedTempFile::new_in(&self.0)?;
        let mut writer = BufWriter::new(Hashing { file, hasher: Sha256::new() });
        let size = io::copy(&mut BufReader::with_capacity(64 << 10, content), &mut writer)?;
        let writer = writer.into_inner()?;
        let blob = Blob { digest: Digest(writer.hasher.finalize().into()), size };
        writer.file.persist(self.path(blob))?;
        Ok(blob)
    }

    pub fn path(&self, blob: Blob) -> PathBuf {
        self.0.join(blob.digest.to_string())
    }

    pub fn open(&self, blob: Blob) -> io::Result<File> {
        File::open(self.path(blob))
    }
}

struct Hashing {
    file: NamedTempFile,
    hasher: Sha256,
}

impl Write for Hashing {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.file.write(bytes)?;
        self.hasher.update(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
