//! The `data` folder: test cases, in folders whose settings they inherit.

use std::ops::Range;

use gavel_core::{Amount, Attachment, Data, FilePath, TestCase, Tests};

use super::error::{PackageError, Result};
use super::metadata::Metadata;
use super::programs::quoted;
use super::tree::{Child, Tree, join};
use super::yaml::{self, Settings};
use crate::BlobFolder;

const GROUP_FILES: [&str; 2] = ["test_group.yaml", "testdata.yaml"];
const KEYS: &str = "output_validator_flags output_validator_args args full_feedback \
    on_reject grading grader_flags accept_score reject_score range \
    scoring max_score score_aggregation require_pass \
    input_validator_flags input_validator_args input_visualizer_args output_visualizer_args \
    test_case_visualizer_args answer_validator_args static_validator_args hint description desc";
/// Of all the files of one case.
const MAX_CASE_FILES: usize = 64;
const MAX_FLAG_BYTES: usize = 1024;

/// A folder that has cases in or beneath it.
pub(super) struct Group {
    /// Its path from `data`.
    pub name: String,
    pub own: Settings,
    /// Its own settings and those of the folders around it.
    pub inherited: Settings,
    /// Every case beneath it.
    pub cases: Range<usize>,
    pub groups: Vec<Group>,
}

pub(super) struct Reader<'a, 'b> {
    pub tree: &'a mut Tree<'b>,
    pub metadata: &'a Metadata,
    pub blobs: &'a BlobFolder,
    /// A plain folder of tests has no `data` folder and no settings.
    pub is_plain: bool,
    pub cases: Vec<TestCase>,
}

impl Reader<'_, '_> {
    pub(super) fn read(&mut self) -> Result<Group> {
        self.group("", &Settings::default())
    }

    fn path(&self, name: &str) -> String {
        join(if self.is_plain { "" } else { "data" }, name)
    }

    fn group(&mut self, name: &str, outer: &Settings) -> Result<Group> {
        let mut own =
            Settings { file: self.path(&join(name, GROUP_FILES[1])), ..Settings::default() };
        for file in GROUP_FILES {
            let read = self.settings(&join(name, file))?;
            own = if read.values.is_empty() { own } else { read.within(&own) };
        }
        let inherited = own.clone().within(outer);

        let mut members = Vec::new();
        for child in self.tree.list(&self.path(name))? {
            let is_judged =
                !name.is_empty() || self.is_plain || ["sample", "secret"].contains(&&*child.name);
            match child.name.strip_suffix(".in") {
                _ if child.is_folder && (!is_judged || child.name.ends_with(".files")) => {}
                _ if child.is_folder => members.push((child.name, true)),
                Some(case) => members.push((case.to_owned(), false)),
                None => {}
            }
        }
        if self.is_plain {
            members.sort_by_cached_key(|(name, _)| by_number(name));
        } else {
            members.sort();
        }

        let (first, mut groups) = (self.cases.len(), Vec::new());
        for (member, is_folder) in members {
            if is_folder {
                let group = self.group(&join(name, &member), &inherited)?;
                groups.extend(Some(group).filter(|group| !group.cases.is_empty()));
            } else if self.cases.len() == Tests::MAX_CASES {
                return Err(PackageError::TooMany { most: Tests::MAX_CASES, what: "test cases" });
            } else {
                let case = self.case(&join(name, &member), &inherited)?;
                self.cases.push(case);
            }
        }
        Ok(Group { name: name.to_owned(), own, inherited, cases: first..self.cases.len(), groups })
    }

    fn case(&mut self, name: &str, outer: &Settings) -> Result<TestCase> {
        let settings = self.settings(&format!("{name}.yaml"))?.within(outer);
        let base = self.path(name);
        let input = format!("{base}.in");
        let endings = if self.is_plain { &["ans", "out"][..] } else { &["ans"] };
        let mut answers = endings.iter().map(|ending| format!("{base}.{ending}"));
        let answer = match answers.find(|path| !matches!(self.tree.has_file(path), Ok(false))) {
            Some(path) => Some(self.store(&path)?),
            None if self.metadata.is_interactive => None,
            None => return Err(PackageError::invalid(&input, "has no answer file beside it")),
        };
        let flags_key = match settings.has("output_validator_args") {
            true => "output_validator_args",
            false => "output_validator_flags",
        };
        let validator_flags = [self.metadata.validator_flags.clone(), settings.words(flags_key)?];
        let arguments: Vec<_> = settings.words("args")?.iter().map(|word| quoted(word)).collect();
        let words = validator_flags.iter().flatten().chain(&arguments);
        if words.map(|word| word.len() + 1).sum::<usize>() > MAX_FLAG_BYTES {
            let what = "bytes of arguments and validator flags for one case";
            return Err(PackageError::TooMany { most: MAX_FLAG_BYTES, what });
        }
        Ok(TestCase {
            name: Some(name.to_owned()),
            input: self.store(&input)?,
            answer,
            arguments: (!arguments.is_empty()).then(|| arguments.join(" ")),
            files: self.files(&format!("{base}.files"))?,
            hidden: !name.starts_with("sample/") || settings.flag("full_feedback") == Some(false),
            validator_flags: validator_flags.concat(),
            // Until the scoring says otherwise, a validator's score counts for nothing.
            full_score: Some(Amount::ZERO),
            ..TestCase::default()
        })
    }

    fn files(&mut self, folder: &str) -> Result<Vec<Attachment>> {
        let files = self.tree.files(folder)?;
        if files.len() > MAX_CASE_FILES {
            return Err(PackageError::TooMany { most: MAX_CASE_FILES, what: "files for one case" });
        }
        let attach = |file: Child| {
            let path = FilePath::new(&file.name).map_err(|it| PackageError::invalid(folder, it))?;
            Ok(Attachment { path, content: self.store(&file.path)?, executable: file.executable })
        };
        files.into_iter().map(attach).collect()
    }

    fn store(&mut self, path: &str) -> Result<Data> {
        self.tree.store(path, self.blobs).map(Data::Stored)
    }

    fn settings(&mut self, name: &str) -> Result<Settings> {
        let file = self.path(name);
        if self.is_plain || !self.tree.has_file(&file)? {
            return Ok(Settings { file, ..Settings::default() });
        }
        let text = self.metadata.constants.read(self.tree, &file, yaml::MAX_SIZE)?;
        let settings = Settings::parse(&file, &text)?;
        settings.allow_only(KEYS)?;
        Ok(settings)
    }
}

/// Puts `test2` before `test10`.
fn by_number(name: &str) -> (String, usize, String) {
    let stem = name.trim_end_matches(|character: char| character.is_ascii_digit());
    (stem.to_owned(), name.len(), name.to_owned())
}
