//! A package's files, in a folder or a zip, with links followed as long as they stay inside.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use gavel_core::{
    BYTE_ORDER_MARK, Blob, Data, FilePath, InvalidPath, Kilobytes, UnfitData, shortened,
};
use zip::ZipArchive;

use crate::BlobFolder;
use crate::archive::{EXECUTE_BITS, Metered};
use crate::line_ends::UnixLines;
use crate::package_error::{PackageError, Result, unsupported};

const MAX_ENTRIES: usize = 65_536;
/// The zip crate loads a whole table of contents before it can be counted.
const MAX_TABLE_BYTES: usize = MAX_ENTRIES * 256;
const MAX_REPORTED_NAMES: usize = 10;
const MAX_LINK_HOPS: usize = 16;
/// Links to folders can make a small tree endless.
const MAX_LISTED: usize = 16 * MAX_ENTRIES;

pub(crate) struct Tree<'a> {
    /// The key is the path from the top, which is itself the empty path.
    nodes: BTreeMap<String, Node>,
    /// The folder that paths are taken from.
    root: String,
    zip: Option<ZipArchive<Metered<'a, BufReader<File>>>>,
    stored: BTreeMap<String, Blob>,
    listed: Cell<usize>,
    ignores_irregular_names: bool,
    cap: Kilobytes,
    room: u64,
}

enum Node {
    Folder(BTreeSet<String>),
    File { place: Place, executable: bool },
    Link(String),
}

#[derive(Clone)]
enum Place {
    Zip(usize),
    Disk(PathBuf),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LineEnds {
    Kept,
    Unix,
}

/// What a name in a folder leads to.
pub(crate) struct Child {
    pub name: String,
    pub path: String,
    pub is_folder: bool,
    pub executable: bool,
}

impl<'a> Tree<'a> {
    /// Opens a package, of which at most `cap` is read. `allowance` meters the reading of a zip.
    pub(crate) fn open(path: &Path, cap: Kilobytes, allowance: &'a Cell<usize>) -> Result<Self> {
        let mut tree = Self {
            nodes: BTreeMap::from([(String::new(), Node::Folder(BTreeSet::new()))]),
            root: String::new(),
            zip: None,
            stored: BTreeMap::new(),
            listed: Cell::new(0),
            ignores_irregular_names: false,
            cap,
            room: cap.bytes(),
        };
        if path.is_dir() {
            tree.add_folder(path, "")?;
        } else {
            tree.add_zip(File::open(path)?, allowance)?;
        }
        while let [Child { name, is_folder: true, .. }] = &tree.list("")?[..]
            && name != "data"
        {
            tree.root = join(&tree.root, name);
        }
        tree.enter_only_package()?;
        Ok(tree)
    }

    /// A package with other files beside it must not be taken for a plain folder of tests.
    fn enter_only_package(&mut self) -> Result<()> {
        let marks = ["problem.yaml", "problem.xml", "data/secret"];
        if marks.iter().any(|mark| self.nodes.contains_key(&join(&self.root, mark))) {
            return Ok(());
        }
        let roots = self.nodes.keys().filter_map(|path| {
            marks.iter().find_map(|mark| path.strip_suffix(mark)?.strip_suffix('/'))
        });
        match Vec::from_iter(BTreeSet::from_iter(roots))[..] {
            [] => {}
            [only] => self.root = only.to_owned(),
            [one, other, ..] => {
                return unsupported(format_args!("several problems together ({one}/, {other}/)"));
            }
        }
        Ok(())
    }

    fn add_folder(&mut self, folder: &Path, prefix: &str) -> Result<()> {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let (name, metadata) = (entry.file_name(), entry.metadata()?);
            let name = name.to_string_lossy();
            let path = join(prefix, &name);
            if metadata.is_dir() && !is_ignored(&name) {
                self.add(&path, Node::Folder(BTreeSet::new()))?;
                self.add_folder(&entry.path(), &path)?;
            } else if metadata.is_symlink() {
                let target = fs::read_link(entry.path())?;
                self.add(&path, Node::Link(target.to_string_lossy().into_owned()))?;
            } else if metadata.is_file() {
                let executable = metadata.permissions().mode() & EXECUTE_BITS != 0;
                self.add(&path, Node::File { place: Place::Disk(entry.path()), executable })?;
            }
        }
        Ok(())
    }

    fn add_zip(&mut self, file: File, allowance: &'a Cell<usize>) -> Result<()> {
        let broken = |cause: &dyn ToString| PackageError::Broken(cause.to_string());
        let length = usize::try_from(file.metadata()?.len()).unwrap_or(usize::MAX);
        allowance.set(MAX_TABLE_BYTES);
        let mut zip = match ZipArchive::new(Metered { bytes: BufReader::new(file), allowance }) {
            _ if allowance.get() == 0 => return Err(broken(&"no table of contents of usual size")),
            Ok(zip) if zip.has_duplicate_names() => return Err(broken(&"a path is in it twice")),
            opened => opened.map_err(|cause| broken(&cause))?,
        };
        // Entries can share their data. An honest zip is read about once.
        allowance.set(length.saturating_mul(4).saturating_add(MAX_TABLE_BYTES));
        for index in 0..zip.len() {
            let entry = zip.by_index_data(index).map_err(|cause| broken(&cause))?;
            let name = entry.name().map_err(|cause| broken(&cause))?.into_owned();
            let executable = entry.unix_mode().unwrap_or(0) & EXECUTE_BITS != 0;
            let node = if entry.is_dir() {
                Node::Folder(BTreeSet::new())
            } else if entry.is_symlink() {
                let mut target = String::new();
                let link = zip.by_index(index).map_err(|cause| broken(&cause))?;
                let read = link.take(FilePath::MAX_LENGTH as u64).read_to_string(&mut target);
                read.map_err(|cause| broken(&cause))?;
                Node::Link(target)
            } else {
                Node::File { place: Place::Zip(index), executable }
            };
            self.add(&name, node)?;
        }
        self.zip = Some(zip);
        Ok(())
    }

    fn add(&mut self, name: &str, node: Node) -> Result<()> {
        let path = match FilePath::new(name) {
            Ok(path) => path,
            Err(InvalidPath::Empty) => return Ok(()),
            Err(reason) => return Err(PackageError::invalid(shortened(name, 255), reason)),
        };
        let clash = || PackageError::invalid(path.as_str(), "clashes with another entry");
        let mut folder = String::new();
        for name in path.names() {
            let empty = || Node::Folder(BTreeSet::new());
            match self.nodes.entry(folder.clone()).or_insert_with(empty) {
                Node::Folder(names) => names.insert(name.to_owned()),
                _ => return Err(clash()),
            };
            folder = join(&folder, name);
        }
        match (self.nodes.get(&folder), &node) {
            (Some(Node::Folder(_)), Node::Folder(_)) => {}
            (Some(_), _) => return Err(clash()),
            (None, _) => drop(self.nodes.insert(folder, node)),
        }
        (self.nodes.len() <= MAX_ENTRIES).then_some(()).ok_or_else(too_many)
    }

    /// The node that `path` leads to, with its own path.
    fn find(&self, path: &str) -> Result<Option<(&String, &Node)>> {
        let stray =
            || PackageError::invalid(path, "is a link that leads to nothing in the package");
        let full = join(&self.root, path);
        let mut ahead: Vec<&str> = full.rsplit('/').collect();
        let (mut here, mut hops) = (Vec::new(), 0);
        while let Some(name) = ahead.pop() {
            match name {
                "" | "." => {}
                ".." => drop(here.pop().ok_or_else(stray)?),
                _ => here.push(name),
            }
            if let Some(Node::Link(target)) = self.nodes.get(&here.join("/")) {
                hops += 1;
                if hops > MAX_LINK_HOPS {
                    let what = "links in a row";
                    return Err(PackageError::TooMany { most: MAX_LINK_HOPS, what });
                }
                if target.starts_with('/') {
                    return Err(stray());
                }
                here.pop();
                ahead.extend(target.rsplit('/'));
            }
        }
        Ok(self.nodes.get_key_value(&here.join("/")))
    }

    pub(crate) fn has_file(&self, path: &str) -> Result<bool> {
        Ok(matches!(self.find(path)?, Some((_, Node::File { .. }))))
    }

    /// What a folder holds, by name; nothing if there is no such folder. A link that leads nowhere
    /// is listed as a file, and refused only if it is read.
    pub(crate) fn list(&self, folder: &str) -> Result<Vec<Child>> {
        let Some((_, Node::Folder(names))) = self.find(folder)? else { return Ok(Vec::new()) };
        self.listed.set(self.listed.get() + names.len());
        let depth = folder.split('/').count() + self.root.split('/').count();
        if self.listed.get() > MAX_LISTED || depth > FilePath::MAX_DEPTH {
            return Err(too_many());
        }
        let child = |name: &String| {
            let path = join(folder, name);
            let node = match self.find(&path) {
                Err(PackageError::Invalid { .. }) => None,
                found => found?.map(|(_, node)| node),
            };
            let is_folder = matches!(node, Some(Node::Folder(_)));
            let executable = matches!(node, Some(Node::File { executable: true, .. }));
            Ok(Child { name: name.clone(), path, is_folder, executable })
        };
        let is_seen = |name: &&String| {
            !is_ignored(name) && (!self.ignores_irregular_names || is_regular(name))
        };
        names.iter().filter(is_seen).map(child).collect()
    }

    /// From now on, no name is listed that the ICPC format does not allow, such as `1 copy.in`.
    /// Gives the first such inputs and folders in `data`.
    pub(crate) fn ignore_irregular_names(&mut self) -> Vec<String> {
        self.ignores_irregular_names = true;
        let (data, root) = (join(&self.root, "data/"), join(&self.root, ""));
        let strays = self.nodes.iter().filter(|(path, node)| {
            let name = path.rsplit('/').next().unwrap_or_default();
            let may_be_judged = name.ends_with(".in") || matches!(node, Node::Folder(_));
            path.starts_with(&data) && may_be_judged && !is_ignored(name) && !is_regular(name)
        });
        strays.map(|(path, _)| path[root.len()..].to_owned()).take(MAX_REPORTED_NAMES).collect()
    }

    /// Every file beneath a folder, each named by its path from there.
    pub(crate) fn files(&self, folder: &str) -> Result<Vec<Child>> {
        let mut files = Vec::new();
        for child in self.list(folder)? {
            if child.is_folder {
                let renamed = |file: Child| Child { name: join(&child.name, &file.name), ..file };
                files.extend(self.files(&child.path)?.into_iter().map(renamed));
            } else {
                files.push(child);
            }
        }
        Ok(files)
    }

    /// Reads a small file into memory.
    pub(crate) fn read(&mut self, path: &str, most: Kilobytes) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.stream(path, |file| file.take(most.bytes() + 1).read_to_end(&mut bytes))?;
        if bytes.len() as u64 > most.bytes() {
            return Err(PackageError::invalid(path, format_args!("is larger than {most} KB")));
        }
        Ok(bytes)
    }

    /// Streams a file into `blobs`, once however many links lead to it.
    pub(crate) fn store(&mut self, path: &str, blobs: &BlobFolder, ends: LineEnds) -> Result<Blob> {
        let own_path = self.find(path)?.map(|(path, _)| path.clone()).unwrap_or_default();
        if let Some(blob) = self.stored.get(&own_path) {
            return Ok(*blob);
        }
        let blob = self.stream(path, |file| match ends {
            LineEnds::Kept => blobs.put(file),
            LineEnds::Unix => blobs.put(UnixLines(BufReader::new(file))),
        })?;
        self.stored.insert(own_path, blob);
        Ok(blob)
    }

    /// Stores an input or an answer, and has `check` look at its first bytes.
    pub(crate) fn store_checked(
        &mut self,
        path: &str,
        blobs: &BlobFolder,
        ends: LineEnds,
        check: fn(&[u8]) -> std::result::Result<(), UnfitData>,
    ) -> Result<Data> {
        let (blob, mut start) = (self.store(path, blobs, ends)?, Vec::new());
        blobs.open(blob)?.take(BYTE_ORDER_MARK.len() as u64).read_to_end(&mut start)?;
        check(&start).map_err(|unfit| PackageError::invalid(path, unfit))?;
        Ok(Data::Stored(blob))
    }

    fn stream<T>(
        &mut self,
        path: &str,
        take: impl FnOnce(&mut dyn Read) -> io::Result<T>,
    ) -> Result<T> {
        let unreadable = |cause| PackageError::invalid(path, format!("cannot be read ({cause})"));
        let place = match self.find(path)? {
            Some((_, Node::File { place, .. })) => Some(place.clone()),
            _ => None,
        };
        let file: Box<dyn Read + '_> = match (place, &mut self.zip) {
            (Some(Place::Zip(index)), Some(zip)) => {
                Box::new(zip.by_index(index).map_err(|cause| unreadable(cause.into()))?)
            }
            (Some(Place::Disk(path)), _) => Box::new(File::open(path).map_err(unreadable)?),
            _ => return Err(PackageError::invalid(path, "leads to no file in the package")),
        };
        let mut file = Watched { file: file.take(self.room.saturating_add(1)), failure: None };
        let taken = take(&mut file);
        self.room = file.file.limit().checked_sub(1).ok_or(PackageError::TooLarge(self.cap))?;
        file.failure.map_or_else(|| Ok(taken?), |cause| Err(unreadable(cause)))
    }
}

/// Tells a failure to read the package from a failure to write what was read.
struct Watched<R> {
    file: R,
    failure: Option<io::Error>,
}

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer).map_err(|cause| {
            self.failure = Some(cause);
            io::ErrorKind::InvalidData.into()
        })
    }
}

pub(crate) fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

/// Whether the format says to ignore this name, or a tool left it behind.
fn is_ignored(name: &str) -> bool {
    name.starts_with(['.', '-']) || ["__MACOSX", "__pycache__"].contains(&name)
}

/// The format's own table of languages has an ending that its rule for names leaves out.
fn is_regular(name: &str) -> bool {
    name.trim_end_matches(".c++")
        .bytes()
        .all(|it| it.is_ascii_alphanumeric() || b"_.-".contains(&it))
}

fn too_many() -> PackageError {
    PackageError::TooMany { most: MAX_ENTRIES, what: "files and folders" }
}
