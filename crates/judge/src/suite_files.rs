//! Puts a solution's files together with those of its test suite.

use gavel_core::{File, FileKind, FilePath, Suite, unix_text};
use gavel_languages::{Language, Runner};

use crate::{Fault, Hooks};

/// The files for a runner. None of the submission's replaces one of the suite's, or is a setting.
pub(crate) struct SuiteFiles {
    pub source: File,
    pub others: Vec<File>,
}

impl SuiteFiles {
    /// `sent` has the submission's files apart from its source.
    pub(crate) fn gather(
        (language, runner): (&Language, &Runner),
        (suite, is_hidden): (&Suite, bool),
        source: &[u8],
        mut sent: Vec<File>,
        hooks: &Hooks,
    ) -> Result<Self, Fault> {
        let misnamed = |reason| Fault::invalid("the solution's file name", reason);
        let mut source = language.source(source).map_err(misnamed)?.file;
        let ending = language.extensions().first().map_or("", String::as_str);
        source.path = match (&suite.solution_file, &runner.solution_stem) {
            (Some(path), _) => path.clone(),
            (None, Some(stem)) => FilePath::new(&format!("{stem}.{ending}")).map_err(misnamed)?,
            (None, None) => source.path,
        };
        let own = suite.files.iter().map(|file| hooks.load(file));
        let own = own.collect::<Result<Vec<_>, _>>()?;
        // A Java source names its own file.
        if own.iter().any(|file| file.path.collides_with(&source.path)) {
            let elsewhere = format!("solution/{}", source.path);
            source.path = FilePath::new(&elsewhere).map_err(misnamed)?;
        }

        sent.retain(|File { path, kind, .. }| {
            // An import that leaves out the ending could find such a file in place of the suite's.
            let stem = runner.stem_of_source(path).unwrap_or(path.as_str());
            let displaces = |file: &File| {
                file.path.collides_with(path) || runner.stem_of_source(&file.path) == Some(stem)
            };
            *kind != FileKind::Folder
                && Suite::may_hold(path)
                && !runner.is_setting(path)
                && !path.collides_with(&source.path)
                && !own.iter().any(displaces)
        });
        let mut lists = vec![("solution", list([&source].into_iter().chain(&sent)))];
        lists.push(("suite", list(&own)));
        lists.extend(is_hidden.then(|| ("hidden", String::new())));

        let mut others: Vec<_> = sent.into_iter().chain(own).collect();
        for file in others.iter_mut().filter(|file| runner.stem_of_source(&file.path).is_some()) {
            file.content = unix_text(&file.content).into();
        }
        for (name, text) in lists {
            let path =
                FilePath::new(&format!("{}/{name}", Suite::RUNNER_FOLDER)).map_err(misnamed)?;
            others.push(File { path, kind: FileKind::Regular, content: text.into() });
        }
        Ok(Self { source, others })
    }
}

fn list<'a>(files: impl IntoIterator<Item = &'a File>) -> String {
    files.into_iter().map(|file| format!("{}\n", file.path)).collect()
}
