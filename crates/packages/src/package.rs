//! Tells a problem package's format, and has it read. Whatever could change a verdict and is not
//! understood is refused by name.

use std::cell::Cell;
use std::path::Path;

use gavel_core::{Kilobytes, Problem};
use gavel_languages::Catalogue;

use crate::package_error::{PackageError, Result};
use crate::programs::SkippedSolution;
use crate::tree::Tree;
use crate::{BlobFolder, icpc, polygon};

/// Formats that are not read, each with a file that only it has.
const OTHER_FORMATS: [(&str, &str); 4] =
    [("CMS", "task.yaml"), ("CMS", "gen/GEN"), ("CMS", "input/input0.txt"), ("DMOJ", "init.yml")];

#[derive(Debug)]
pub struct Package {
    /// Its test data and its programs' files are in the folder of blobs.
    pub problem: Problem,
    /// A solution that cannot be read does not spoil the problem.
    pub skipped: Vec<SkippedSolution>,
}

/// Reads a folder or a zip, streaming at most `max_unpacked` of it. The problem's data goes into
/// `blobs`, where some may be left after an error.
pub fn read_package(
    path: &Path,
    catalogue: &Catalogue,
    blobs: &BlobFolder,
    max_unpacked: Kilobytes,
) -> Result<Package> {
    let allowance = Cell::new(0);
    let tree = &mut Tree::open(path, max_unpacked, &allowance)?;
    let (problem, skipped) = if icpc::is_in(tree)? {
        icpc::read(tree, catalogue, blobs)?
    } else if tree.has_file(polygon::FILE)? {
        polygon::read(tree, catalogue, blobs)?
    } else {
        for (format, file) in OTHER_FORMATS {
            if tree.has_file(file)? {
                return Err(PackageError::OtherFormat { format, file });
            }
        }
        icpc::read(tree, catalogue, blobs)?
    };
    Ok(Package { problem, skipped })
}
