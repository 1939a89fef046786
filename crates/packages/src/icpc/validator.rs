//! The output validator, which is the package's own or the default one, and the grader.

use gavel_core::{JuryProgram, Protocol, TokenRules};

use super::metadata::{self, Metadata};
use super::yaml;
use crate::BlobFolder;
use crate::package_error::{PackageError, Result, unsupported};
use crate::programs::{Reader, Stated};
use crate::tree::Tree;

const FOLDERS: [&str; 2] = ["output_validator", "output_validators"];

/// The package's own validator, with its files stored in `blobs`.
pub(super) fn read(
    tree: &mut Tree,
    metadata: &Metadata,
    reader: &mut Reader,
    blobs: &BlobFolder,
) -> Result<Option<JuryProgram>> {
    // In the legacy format, the key alone says whether its folder is used.
    let is_unasked = metadata.is_legacy && metadata.has_validator.is_none();
    let found = find(tree, reader, if is_unasked { &FOLDERS[..1] } else { &FOLDERS });
    let folder = match (metadata.has_validator, found) {
        (Some(false), _) | (None, Ok(None)) => return Ok(None),
        (_, found) => found?.ok_or_else(|| {
            PackageError::invalid(metadata::FILE, "asks for an output validator that is not there")
        })?,
    };
    program(tree, reader, &folder, blobs).map(Some)
}

/// The program that grades the groups with `grading: custom`.
pub(super) fn grader(
    tree: &mut Tree,
    reader: &mut Reader,
    blobs: &BlobFolder,
) -> Result<JuryProgram> {
    let missing =
        || PackageError::invalid("graders", "holds no grader, though a group asks for one");
    let folder = find(tree, reader, &["graders"])?.ok_or_else(missing)?;
    program(tree, reader, &folder, blobs)
}

fn program(
    tree: &mut Tree,
    reader: &mut Reader,
    folder: &str,
    blobs: &BlobFolder,
) -> Result<JuryProgram> {
    let files = tree.files(folder)?;
    reader.read(tree, folder, &files, Stated::default())?.into_jury(Protocol::Icpc, blobs)
}

/// Versions differ on whether the program is the folder itself or one inside it.
fn find(tree: &Tree, reader: &Reader, places: &[&str]) -> Result<Option<String>> {
    for &folder in places {
        let children = tree.list(folder)?;
        let (folders, files): (Vec<_>, Vec<_>) = children.iter().partition(|it| it.is_folder);
        let sources = files.iter().filter(|file| reader.is_code(&file.name)).count();
        let has_scripts = files.iter().any(|file| ["build", "run"].contains(&file.name.as_str()));
        match (sources, &folders[..]) {
            (0, []) if files.iter().all(|it| it.name.to_lowercase().starts_with("readme")) => {}
            (0, [only]) => return Ok(Some(only.path.clone())),
            (0 | 1, []) => return Ok(Some(folder.to_owned())),
            (1.., _) if has_scripts || folder == FOLDERS[0] => return Ok(Some(folder.to_owned())),
            _ => return unsupported(format_args!("more than one program in {folder}")),
        }
    }
    Ok(None)
}

/// The default validator's rules under these flags.
pub(super) fn token_rules(flags: &[String]) -> Result<TokenRules> {
    let mut rules = TokenRules { case_sensitive: false, ..TokenRules::default() };
    let mut flags = flags.iter().flat_map(|flag| flag.split_whitespace());
    while let Some(flag) = flags.next() {
        let mut tolerance = || match flags.next().and_then(yaml::amount) {
            None => unsupported(format_args!("the validator flag {flag} without a number")),
            tolerance => Ok(tolerance),
        };
        match flag {
            "case_sensitive" => rules.case_sensitive = true,
            "space_change_sensitive" => rules.space_sensitive = true,
            "float_absolute_tolerance" => rules.absolute_tolerance = tolerance()?,
            "float_relative_tolerance" => rules.relative_tolerance = tolerance()?,
            "float_tolerance" => {
                rules.absolute_tolerance = tolerance()?;
                rules.relative_tolerance = rules.absolute_tolerance;
            }
            _ => return unsupported(format_args!("the default validator's flag {flag:?}")),
        }
    }
    Ok(rules)
}
