//! The `data` folder: test cases, in folders whose settings they inherit.

use std::collections::BTreeSet;
use std::ops::Range;

use gavel_core::{
    Amount, Argument, Attachment, Data, FilePath, TestCase, Tests, check_answer, check_input,
};

use super::metadata::Metadata;
use super::yaml::{self, Settings};
use crate::BlobFolder;
use crate::package_error::{PackageError, Result};
use crate::tree::{Child, LineEnds, Tree, join};

const GROUP_FILES: [&str; 2] = ["test_group.yaml", "testdata.yaml"];
const KEYS: &str = "output_validator_flags output_validator_args args full_feedback \
    on_reject grading grader_flags accept_score reject_score range \
    scoring max_score score_aggregation require_pass \
    input_validator_flags input_validator_args input_visualizer_args output_visualizer_args \
    test_case_visualizer_args answer_validator_args static_validator_args hint description desc";
/// The most files that one case may have in its `.files` folder.
const MAX_CASE_FILES: usize = 64;
const MAX_FLAG_BYTES: usize = 1024;

/// A folder that has cases in or beneath it.
pub(super) struct Folder {
    /// Its path from `data`.
    pub name: String,
    pub own: Settings,
    /// Its own settings and those of the folders around it.
    pub inherited: Settings,
    /// Every case beneath it.
    pub cases: Range<usize>,
    pub folders: Vec<Folder>,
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
    pub(super) fn read(&mut self) -> Result<Folder> {
        self.group("", &self.metadata.group_defaults)
    }

    fn path(&self, name: &str) -> String {
        join(if self.is_plain { "" } else { "data" }, name)
    }

    fn group(&mut self, name: &str, outer: &Settings) -> Result<Folder> {
        let mut own =
            Settings { file: self.path(&join(name, GROUP_FILES[1])), ..Settings::default() };
        for file in GROUP_FILES {
            let read = self.settings(&join(name, file))?;
            own = if read.values.is_empty() { own } else { read.within(&own) };
        }
        // What `problem.yaml` says of all groups counts as said by the outermost.
        let own = if name.is_empty() { own.within(outer) } else { own };
        let inherited = own.clone().within(outer);

        let children = self.tree.list(&self.path(name))?;
        if let Some(answer) = self.answer_without_input(name, &children) {
            return Err(PackageError::invalid(&answer.path, "has no .in file beside it"));
        }
        let mut members = Vec::new();
        for child in children {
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

        let (first, mut folders) = (self.cases.len(), Vec::new());
        for (member, is_folder) in members {
            if is_folder {
                let group = self.group(&join(name, &member), &inherited)?;
                folders.extend(Some(group).filter(|group| !group.cases.is_empty()));
            } else if self.cases.len() == Tests::MAX_CASES {
                return Err(PackageError::TooMany { most: Tests::MAX_CASES, what: "test cases" });
            } else {
                let case = self.case(&join(name, &member), &inherited)?;
                self.cases.push(case);
            }
        }
        Ok(Folder {
            name: name.to_owned(),
            own,
            inherited,
            cases: first..self.cases.len(),
            folders,
        })
    }

    /// Finds an answer whose input is missing or misnamed, since its case would be lost.
    fn answer_without_input<'c>(&self, group: &str, children: &'c [Child]) -> Option<&'c Child> {
        let files = || children.iter().filter(|child| !child.is_folder);
        let names: BTreeSet<_> = files().map(|file| file.name.as_str()).collect();
        let has = |case: &str, ending: &str| names.contains(format!("{case}.{ending}").as_str());
        // The format lets a sample be only for show, with an input under another name.
        let is_for_show = |case: &str| {
            group == "sample"
                && ["in.statement", "in.download", "interaction"].iter().any(|it| has(case, it))
        };
        // Programs and compilers leave .out files too, so those count only where answers end so.
        let mut with_out = names.iter().filter_map(|name| name.strip_suffix(".out"));
        let uses_out = self.is_plain && with_out.any(|case| has(case, "in") && !has(case, "ans"));
        files().find(|file| match file.name.rsplit_once('.') {
            Some((case, "ans")) => !has(case, "in") && !is_for_show(case),
            Some((case, "out")) => uses_out && case != "a" && !has(case, "in"),
            _ => false,
        })
    }

    fn case(&mut self, name: &str, outer: &Settings) -> Result<TestCase> {
        let settings = self.settings(&format!("{name}.yaml"))?.within(outer);
        let base = self.path(name);
        let input = format!("{base}.in");
        let endings = if self.is_plain { &["ans", "out"][..] } else { &["ans"] };
        let mut answers = endings.iter().map(|ending| format!("{base}.{ending}"));
        let answer = match answers.find(|path| !matches!(self.tree.has_file(path), Ok(false))) {
            Some(path) => {
                Some(self.tree.store_checked(&path, self.blobs, LineEnds::Kept, check_answer)?)
            }
            None if self.metadata.is_interactive => None,
            None => return Err(PackageError::invalid(&input, "has no answer file beside it")),
        };
        let validator_flags = [self.metadata.validator_flags.clone(), own_flags(&settings)?];
        let arguments = settings.words("args")?;
        let words = validator_flags.iter().flatten().chain(&arguments);
        if words.map(|word| word.len() + 1).sum::<usize>() > MAX_FLAG_BYTES {
            let what = "bytes of arguments and validator flags for one case";
            return Err(PackageError::TooMany { most: MAX_FLAG_BYTES, what });
        }
        Ok(TestCase {
            name: Some(name.to_owned()),
            input: self.tree.store_checked(&input, self.blobs, LineEnds::Kept, check_input)?,
            answer,
            arguments: (!arguments.is_empty())
                .then(|| arguments.into_iter().map(Argument::literal).collect()),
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
            let content = Data::Stored(self.tree.store(&file.path, self.blobs, LineEnds::Kept)?);
            Ok(Attachment { path, content, executable: file.executable })
        };
        files.into_iter().map(attach).collect()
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

/// What a case or its group adds to the output validator's flags.
fn own_flags(settings: &Settings) -> Result<Vec<String>> {
    const LEGACY_KEY: &str = "output_validator_flags";
    // The legacy format also has a map, of the validator's name and its flags.
    let named = settings.section(LEGACY_KEY);
    if settings.has("output_validator_args") {
        settings.words("output_validator_args")
    } else if named.values.is_empty() {
        settings.words(LEGACY_KEY)
    } else {
        named.allow_only("name flags")?;
        named.words("flags")
    }
}

/// Puts `test2` before `test10`.
fn by_number(name: &str) -> (String, usize, String) {
    let stem = name.trim_end_matches(|character: char| character.is_ascii_digit());
    (stem.to_owned(), name.len(), name.to_owned())
}
