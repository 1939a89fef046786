//! A tree of files in one sealed memory file: the only way files enter or leave a sandbox.
//!
//! Each entry is a header (kind, path length, content length), its path, then its content.

mod transfer;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::FileExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};

use crate::error::{Error, Result, Step};

const HEADER_BYTES: usize = 1 + 2 + 8;

/// Files that nobody can change, so any number of runs may share them. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Bundle(Arc<File>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BundleEntry {
    /// The path is relative, with no `.` or `..`.
    pub path: PathBuf,
    pub kind: EntryKind,
    pub size: u64,
    offset: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    File,
    Executable,
    Folder,
    /// A symbolic link that a run made. Its content is the target.
    Link,
}

impl EntryKind {
    const ALL: [Self; 4] = [Self::File, Self::Executable, Self::Folder, Self::Link];
}

impl Bundle {
    pub fn builder() -> Result<BundleBuilder> {
        Ok(BundleBuilder(memory_file().step("make a bundle")?))
    }

    /// The memory it takes, in bytes.
    pub fn size(&self) -> Result<u64> {
        Ok(self.0.metadata().step("measure a bundle")?.len())
    }

    /// The most that its files take on a tmpfs, which gives each file whole pages.
    pub(crate) fn space_needed(&self) -> Result<u64> {
        const LARGEST_PAGE: u64 = 64 << 10;
        Ok(self.entries()?.iter().map(|entry| entry.size.next_multiple_of(LARGEST_PAGE)).sum())
    }

    pub fn entries(&self) -> Result<Vec<BundleEntry>> {
        let (mut entries, mut offset, end) = (Vec::new(), 0, self.size()?);
        while offset < end {
            let entry = self.entry_at(offset, end).step("read a bundle")?;
            offset = entry.offset + entry.size;
            entries.push(entry);
        }
        Ok(entries)
    }

    pub fn read(&self, entry: &BundleEntry) -> Result<Vec<u8>> {
        self.bytes_at(entry.offset, entry.size).step("read a bundle")
    }

    fn entry_at(&self, offset: u64, end: u64) -> io::Result<BundleEntry> {
        let mut header = [0; HEADER_BYTES];
        self.0.read_exact_at(&mut header, offset)?;
        let [kind, low, high, size @ ..] = header;
        let (path_length, size) =
            (u16::from_le_bytes([low, high]).into(), u64::from_le_bytes(size));
        let offset = offset + HEADER_BYTES as u64;
        let path = PathBuf::from(OsString::from_vec(self.bytes_at(offset, path_length)?));
        let offset = offset + path_length;
        match EntryKind::ALL.get(usize::from(kind)) {
            Some(&kind) if size <= end - offset && stays_inside(&path) => {
                Ok(BundleEntry { path, kind, size, offset })
            }
            _ => Err(io::ErrorKind::InvalidData.into()),
        }
    }

    fn bytes_at(&self, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length as usize];
        self.0.read_exact_at(&mut bytes, offset)?;
        Ok(bytes)
    }

    pub(crate) fn from_descriptor(sealed: OwnedFd) -> Self {
        Self(Arc::new(sealed.into()))
    }

    pub(crate) fn descriptor(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

#[derive(Debug)]
pub struct BundleBuilder(File);

impl BundleBuilder {
    /// Adds a file. The folders above it are made as needed.
    pub fn file(&mut self, path: impl AsRef<Path>, content: &[u8], executable: bool) -> Result<()> {
        self.file_from(path, content, content.len() as u64, executable)
    }

    /// Adds a file of the next `size` bytes that `content` gives.
    pub fn file_from(
        &mut self,
        path: impl AsRef<Path>,
        content: impl Read,
        size: u64,
        executable: bool,
    ) -> Result<()> {
        let kind = if executable { EntryKind::Executable } else { EntryKind::File };
        self.add(kind, path.as_ref(), content, size)
    }

    pub fn folder(&mut self, path: impl AsRef<Path>) -> Result<()> {
        self.add(EntryKind::Folder, path.as_ref(), io::empty(), 0)
    }

    /// Adds a symbolic link. Unpacking never follows one.
    pub fn link(&mut self, path: impl AsRef<Path>, target: &str) -> Result<()> {
        self.add(EntryKind::Link, path.as_ref(), target.as_bytes(), target.len() as u64)
    }

    pub fn finish(self) -> Result<Bundle> {
        seal(&self.0).step("seal a bundle")?;
        Ok(Bundle(Arc::new(self.0)))
    }

    fn add(&mut self, kind: EntryKind, path: &Path, content: impl Read, size: u64) -> Result<()> {
        if !stays_inside(path) {
            return Err(Error::fault(format!("the path {path:?} leaves the box")));
        }
        let step = format_args!("add {path:?} to a bundle");
        self.begin(kind, path, size).step(step)?;
        let copied = io::copy(&mut content.take(size), &mut self.0).step(step)?;
        (copied == size).then_some(()).ok_or("it ends early").step(step)
    }

    fn append(&mut self, kind: EntryKind, path: &Path, content: &[u8]) -> io::Result<()> {
        self.begin(kind, path, content.len() as u64)?;
        self.0.write_all(content)
    }

    /// Starts an entry; exactly `size` bytes must follow.
    fn begin(&mut self, kind: EntryKind, path: &Path, size: u64) -> io::Result<()> {
        let path = path.as_os_str().as_bytes();
        let length = u16::try_from(path.len()).map_err(io::Error::other)?;
        self.0.write_all(
            &[&[kind as u8][..], &length.to_le_bytes(), &size.to_le_bytes(), path].concat(),
        )
    }
}

fn stays_inside(path: &Path) -> bool {
    path.file_name().is_some() && path.components().all(|part| matches!(part, Component::Normal(_)))
}

pub(crate) fn memory_file() -> io::Result<File> {
    Ok(memfd_create("gavel", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?.into())
}

pub(crate) fn seal(file: &File) -> io::Result<()> {
    let unchangeable = SealFlags::WRITE | SealFlags::GROW | SealFlags::SHRINK | SealFlags::SEAL;
    Ok(fcntl_add_seals(file, unchangeable)?)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn paths_that_leave_the_box_are_refused() {
        for path in ["", ".", "..", "../a", "a/../../b", "/etc/passwd"] {
            assert!(Bundle::builder().unwrap().file(path, b"", false).is_err(), "{path:?}");
        }
    }

    #[test]
    fn a_finished_bundle_cannot_be_changed() {
        let mut builder = Bundle::builder().unwrap();
        builder.file("a", b"content", false).unwrap();
        let bundle = builder.finish().unwrap();
        assert!(bundle.0.write_at(b"x", 0).is_err());
        assert!(bundle.0.set_len(0).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn files_come_back_as_they_went_in(
            files in prop::collection::vec(("[a-z]{1,8}(/[a-z ]{1,8}){0,3}", any::<Vec<u8>>()), 0..8)
        ) {
            let mut builder = Bundle::builder().unwrap();
            for (path, content) in &files {
                builder.file(path, content, false).unwrap();
            }
            let bundle = builder.finish().unwrap();
            let read = |entry: &BundleEntry| (entry.path.display().to_string(), bundle.read(entry).unwrap());
            prop_assert_eq!(bundle.entries().unwrap().iter().map(read).collect::<Vec<_>>(), files);
        }

        #[test]
        fn any_bytes_are_refused_or_stay_inside(bytes in prop::collection::vec(prop_oneof![8 => 0u8..3, 1 => Just(b'.'), 1 => Just(b'/')], 0..40)) {
            let mut file = memory_file().unwrap();
            file.write_all(&bytes).unwrap();
            let bundle = Bundle::from_descriptor(file.into());
            for entry in bundle.entries().unwrap_or_default() {
                prop_assert!(entry.path.is_relative() && bundle.read(&entry).is_ok());
            }
        }
    }
}
