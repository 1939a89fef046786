//! The programs of a Polygon package: its checker, its interactor, its graders and its solutions.

use std::collections::BTreeMap;

use gavel_core::Verdict::{Accepted, MemoryLimitExceeded, TimeLimitExceeded, WrongAnswer};
use gavel_core::{
    Argument, CaseExpectation, Expectation, JuryProgram, LanguageTerms, Protocol, Solution, Verdict,
};
use gavel_languages::Language;

use super::xml::{Element, FILE};
use crate::BlobFolder;
use crate::package_error::{PackageError, Result};
use crate::programs::{Reader, SkippedSolution, Sources, Stated, stored};
use crate::tree::{Child, Tree};

const MAX_RESOURCES: usize = 1000;
/// Resources with these endings make the statement, and no program needs them.
const FOR_STATEMENTS: [&str; 3] = [".tex", ".sty", ".ftl"];
/// The beginnings of Polygon's names for the compilers whose language a file's ending does not tell.
const TYPES: [(&str, &str); 4] = [
    ("python.2", "python2"),
    ("python.3", "python"),
    ("python.pypy2", "python2"),
    ("python.pypy3", "pypy"),
];
/// The ends of Polygon's names for compilers of C++, with the standard of each. Names that an old
/// checker declares, such as `size`, clash with those of a later standard.
const STANDARDS: [(&str, &str); 4] = [
    ("g++11", "-std=gnu++11"),
    ("g++14", "-std=gnu++14"),
    ("g++17", "-std=gnu++17"),
    ("g++23", "-std=gnu++2b"),
];

pub(super) struct Assets<'a, 'b> {
    pub root: &'a Element,
    pub tree: &'a mut Tree<'b>,
    pub programs: Reader<'a>,
    pub blobs: &'a BlobFolder,
}

impl<'a> Assets<'a, '_> {
    /// The `checker` or the `interactor`, with the resources beside it, such as `testlib.h`.
    pub(super) fn jury(&mut self, role: &str) -> Result<Option<JuryProgram>> {
        let Some(asset) = self.root.first(&format!("assets/{role}")) else { return Ok(None) };
        let source = asset.first("source");
        let source = source
            .ok_or_else(|| PackageError::invalid(FILE, format!("has no source for its {role}")))?;
        let resources = self.resources(role)?.into_iter().filter_map(file);
        let mut resources = Vec::from_iter(
            resources.filter(|it| !FOR_STATEMENTS.iter().any(|end| it.name.ends_with(end))),
        );
        resources.retain(|resource| !matches!(self.tree.has_file(&resource.path), Ok(false)));
        let mut program = self.program(source)?;
        program.files = self.programs.attachments(self.tree, &resources)?;
        let mut program = program.into_jury(Protocol::Testlib, self.blobs)?;
        let compiler = source.attribute("type").unwrap_or_default();
        let standard = STANDARDS.iter().find(|(end, _)| compiler.ends_with(end));
        program.build_arguments.extend(standard.map(|(_, option)| Argument::literal(*option)));
        Ok(Some(program))
    }

    /// The resources that are for the programs in this `role`. One that names no role is for
    /// every program but the solutions.
    fn resources(&self, role: &str) -> Result<Vec<&'a Element>> {
        let mut resources = self.root.all("files/resources/file");
        if resources.len() > MAX_RESOURCES {
            return Err(PackageError::TooMany { most: MAX_RESOURCES, what: "resources" });
        }
        resources.retain(|resource| match &resource.all("assets/asset")[..] {
            [] => role != "solution",
            assets => assets.iter().any(|asset| asset.attribute("name") == Some(role)),
        });
        Ok(resources)
    }

    fn program(&mut self, source: &Element) -> Result<Sources> {
        let main =
            file(source).ok_or_else(|| PackageError::invalid(FILE, "has a source with no path"))?;
        let (path, language) =
            (main.path.clone(), source.attribute("type").and_then(|it| self.of_type(it)));
        self.programs.read(self.tree, &path, &[main], Stated { language, entry: None })
    }

    fn of_type(&self, name: &str) -> Option<&'a Language> {
        let (_, slug) = TYPES.iter().find(|(start, _)| name.starts_with(start))?;
        self.programs.catalogue.by_name(slug)
    }

    /// The files that are built with the solutions in each language.
    pub(super) fn graders(&mut self) -> Result<Vec<LanguageTerms>> {
        let mut terms = BTreeMap::new();
        let mut for_all = LanguageTerms::new(None);
        for resource in self.resources("solution")? {
            let files = self.programs.attachments(self.tree, &Vec::from_iter(file(resource)))?;
            let files = stored(files, self.blobs)?;
            let Some(types) = resource.attribute("for-types") else {
                for_all.files.extend(files);
                continue;
            };
            // A pattern such as `cpp.*` or `java*` begins with the name of a language.
            let names = types
                .split([';', ','])
                .filter_map(|it| it.trim().split(|it: char| !it.is_alphabetic()).next());
            let catalogue = self.programs.catalogue;
            let usual =
                Vec::from_iter(names.filter_map(|name| catalogue.by_name(name)?.source_file()));
            for language in catalogue.runnable().filter(|it| it.id() == it.main_id()) {
                if language.source_file().is_some_and(|name| usual.contains(&name)) {
                    let own = terms
                        .entry(language.id())
                        .or_insert_with(|| LanguageTerms::new(Some(language.id())));
                    own.files.extend(files.iter().cloned());
                }
            }
        }
        terms.values_mut().for_each(|own| own.files.extend(for_all.files.iter().cloned()));
        let has_any = !terms.is_empty() || !for_all.files.is_empty();
        Ok(terms.into_values().chain(has_any.then_some(for_all)).collect())
    }

    pub(super) fn solutions(
        &mut self,
        cases: usize,
    ) -> Result<(Vec<Solution>, Vec<SkippedSolution>)> {
        let listed = self.root.all("assets/solutions/solution");
        if listed.len() > Solution::MAX_COUNT {
            return Err(PackageError::TooMany { most: Solution::MAX_COUNT, what: "solutions" });
        }
        let (mut solutions, mut skipped) = (Vec::new(), Vec::new());
        for (solution, source) in listed.iter().filter_map(|it| Some((it, it.first("source")?))) {
            let name = source.attribute("path").unwrap_or_default().to_owned();
            let label = solution.attribute("tag").unwrap_or_default().to_owned();
            let read = expectation(&label, cases)
                .ok_or_else(|| "its tag promises no verdict".to_owned())
                .and_then(|expected| {
                    Ok((
                        expected,
                        self.program(source).map_err(|error| format!("the package {error}"))?,
                    ))
                });
            match read {
                Err(reason) => skipped.push(SkippedSolution { name, reason }),
                Ok((expected, Sources { language, main, files, .. })) => {
                    let source = main.map(|main| main.content).unwrap_or_default();
                    let (expectations, timed_cases) = (vec![expected], Vec::new());
                    solutions.push(Solution {
                        name,
                        label,
                        language,
                        source,
                        files,
                        expectations,
                        timed_cases,
                    });
                }
            }
        }
        Ok((solutions, skipped))
    }
}

fn file(element: &Element) -> Option<Child> {
    let path = element.attribute("path")?;
    let name = path.rsplit('/').next()?.to_owned();
    Some(Child { name, path: path.to_owned(), is_folder: false, executable: false })
}

fn expectation(tag: &str, cases: usize) -> Option<Expectation> {
    let of_cases = |failures: &[Verdict], must_fail: bool| {
        let permitted = [failures, &[Accepted]].concat();
        let required = if must_fail { failures.to_vec() } else { permitted.clone() };
        let cases = Vec::from_iter(Some(0..cases));
        Expectation::Cases(CaseExpectation { cases, permitted, required, message: None })
    };
    Some(match tag {
        "main" | "accepted" => Expectation::Accepted,
        "wrong-answer" | "presentation-error" => Expectation::WrongAnswer,
        "time-limit-exceeded" => Expectation::TimeLimitExceeded,
        "memory-limit-exceeded" => of_cases(&[MemoryLimitExceeded], true),
        "time-limit-exceeded-or-accepted" => of_cases(&[TimeLimitExceeded], false),
        "time-limit-exceeded-or-memory-limit-exceeded" => {
            of_cases(&[TimeLimitExceeded, MemoryLimitExceeded], true)
        }
        "rejected" => {
            of_cases(&[&Expectation::CRASHES[..], &[WrongAnswer, TimeLimitExceeded]].concat(), true)
        }
        _ => return None,
    })
}
