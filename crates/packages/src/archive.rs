use std::cell::Cell;
use std::collections::BTreeMap;
use std::io::{self, Cursor, Read, Seek, SeekFrom};

use bytes::Bytes;
use gavel_core::{File, FileKind, FilePath, InvalidPath, Kilobytes, shortened};
use zip::ZipArchive;
use zip::read::ZipFileEntry;

use crate::ArchiveError;

/// The most files and folders that a zip may hold, folders that are only implied included.
pub const MAX_ENTRIES: usize = 4096;

/// The zip crate loads a whole table of contents before it can be counted, so its size is capped.
const MAX_TABLE_BYTES: usize = MAX_ENTRIES * 512;

const TYPE_BITS: u32 = 0o170_000;
const TYPE_FILE: u32 = 0o100_000;
const TYPE_FOLDER: u32 = 0o040_000;
pub(crate) const EXECUTE_BITS: u32 = 0o111;

/// Unpacks a zip in memory, to at most `cap` in total.
///
/// The files come sorted by path. Every folder is listed, before what it holds.
pub fn read_zip(zip: &[u8], cap: Kilobytes) -> Result<Vec<File>, ArchiveError> {
    let allowance = Cell::new(MAX_TABLE_BYTES);
    let mut archive = open(Metered { bytes: Cursor::new(zip), allowance: &allowance })?;
    // Entries can share their data. An honest zip is read about once, plus some read-ahead.
    allowance.set(zip.len().saturating_mul(2).saturating_add(MAX_TABLE_BYTES));

    let mut tree = Tree::default();
    let mut room = cap.bytes();
    for index in 0..archive.len() {
        let entry = archive.by_index_data(index).map_err(broken)?;
        let Some((path, kind)) = describe(&entry)? else { continue };
        let content = match kind {
            FileKind::Folder => Vec::new(),
            FileKind::Regular | FileKind::Executable => {
                unpack(&mut archive, index, room.saturating_add(1)).map_err(|error| {
                    ArchiveError::Unreadable { path: path.clone(), cause: error.to_string() }
                })?
            }
        };
        room = room.checked_sub(content.len() as u64).ok_or(ArchiveError::TooLarge(cap))?;
        tree.add(File { path, kind, content: content.into() })?;
    }
    Ok(tree.0.into_values().collect())
}

fn open(reader: InMemory) -> Result<ZipArchive<InMemory>, ArchiveError> {
    let allowance = reader.allowance;
    match ZipArchive::new(reader) {
        _ if allowance.get() == 0 => Err(ArchiveError::TooManyEntries),
        Ok(archive) if archive.len() > MAX_ENTRIES => Err(ArchiveError::TooManyEntries),
        Ok(archive) if archive.has_duplicate_names() => Err(ArchiveError::Duplicate),
        opened => opened.map_err(broken),
    }
}

fn broken(error: zip::result::ZipError) -> ArchiveError {
    ArchiveError::Broken(error.to_string())
}

/// An entry's path and kind, or nothing for one that is no part of what the sender packed.
fn describe(entry: &ZipFileEntry) -> Result<Option<(FilePath, FileKind)>, ArchiveError> {
    let name = entry.name().map_err(broken)?;
    let path = match FilePath::new(&name) {
        Ok(path) => path,
        Err(InvalidPath::Empty) if entry.is_dir() => return Ok(None),
        Err(reason) => {
            let path = shortened(&name, FilePath::MAX_NAME_LENGTH).to_owned();
            return Err(ArchiveError::Path { path, reason });
        }
    };
    if path.names().any(|name| matches!(name, "__MACOSX" | ".DS_Store")) {
        return Ok(None);
    }
    let mode = entry.unix_mode().unwrap_or(0);
    let kind = match mode & TYPE_BITS {
        0 | TYPE_FILE if entry.is_dir() => FileKind::Folder,
        TYPE_FOLDER => FileKind::Folder,
        0 | TYPE_FILE if mode & EXECUTE_BITS != 0 => FileKind::Executable,
        0 | TYPE_FILE => FileKind::Regular,
        _ => return Err(ArchiveError::Special(path)),
    };
    Ok(Some((path, kind)))
}

fn unpack(archive: &mut ZipArchive<InMemory>, index: usize, most: u64) -> io::Result<Vec<u8>> {
    let mut content = Vec::new();
    archive.by_index(index)?.take(most).read_to_end(&mut content)?;
    Ok(content)
}

/// Files by path, with every folder that leads to one.
#[derive(Default)]
struct Tree(BTreeMap<FilePath, File>);

impl Tree {
    fn add(&mut self, file: File) -> Result<(), ArchiveError> {
        for path in file.path.parents() {
            self.insert(File { path, kind: FileKind::Folder, content: Bytes::new() })?;
        }
        self.insert(file)
    }

    fn insert(&mut self, file: File) -> Result<(), ArchiveError> {
        let is_folder = |file: &File| file.kind == FileKind::Folder;
        match self.0.get(&file.path) {
            Some(earlier) if is_folder(earlier) != is_folder(&file) => {
                Err(ArchiveError::FileAndFolder(file.path))
            }
            Some(earlier) if is_folder(earlier) => Ok(()),
            Some(_) => Err(ArchiveError::Duplicate),
            None if self.0.len() == MAX_ENTRIES => Err(ArchiveError::TooManyEntries),
            None => {
                self.0.insert(file.path.clone(), file);
                Ok(())
            }
        }
    }
}

/// A reader that fails once its allowance of bytes is spent.
pub(crate) struct Metered<'a, R> {
    pub bytes: R,
    pub allowance: &'a Cell<usize>,
}

type InMemory<'a> = Metered<'a, Cursor<&'a [u8]>>;

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        self.allowance.set(self.allowance.get().saturating_sub(count));
        match self.allowance.get() {
            0 => Err(io::Error::other("its entries overlap")),
            _ => Ok(count),
        }
    }
}

impl<R: Seek> Seek for Metered<'_, R> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.bytes.seek(position)
    }
}
