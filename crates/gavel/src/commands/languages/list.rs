//! What is installed and what could be. It needs no sandbox, and writes nothing.

use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::PathBuf;
use std::thread;

use anyhow::Result;
use gavel_core::{LanguageId, Library};
use gavel_languages::install::Package;
use gavel_languages::{
    Catalogue, Finder, FoundFramework, Installation, Language, LibrarySet, Toolchain,
};
use serde::Serialize;

/// How many of the host's programs are asked for their versions at once.
const VERSION_THREADS: usize = 8;
const FOOTER: &str = "\nAn id runs the first version in its row. `gavel languages install NAME[@VERSION]` \
    adds one, and\n`gavel doctor` tries each in the sandbox.\n";

#[derive(Serialize)]
struct Row<'a> {
    slug: &'a str,
    id: LanguageId,
    /// The version that the id runs comes first.
    installed: Vec<InstalledVersion>,
    /// Where `gavel languages install` would take it from.
    available: Option<String>,
    /// The libraries that all of its versions see.
    libraries: Vec<Library>,
}

#[derive(Serialize)]
struct InstalledVersion {
    version: Option<String>,
    extras: Vec<String>,
    /// The host's own toolchain has no prefix.
    prefix: Option<PathBuf>,
    /// The test frameworks that this version can use.
    frameworks: Vec<String>,
}

pub fn print(catalogue: &Catalogue, finder: &Finder, json: bool) -> Result<()> {
    let installations = finder.installations()?;
    let sets = finder.library_sets()?;
    let languages: Vec<_> = catalogue.runnable().collect();
    let mut rows: Vec<_> = thread::scope(|scope| {
        let rows_of = |share| {
            let row = |language| Row::of(language, finder, &installations, &sets);
            scope.spawn(move || Vec::from_iter(<[&Language]>::iter(share).copied().map(row)))
        };
        let shares = languages.chunks(languages.len().div_ceil(VERSION_THREADS).max(1));
        let workers: Vec<_> = shares.map(rows_of).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap_or_default()).collect()
    });
    rows.sort_by_key(|row| (row.installed.is_empty(), row.slug));
    let text =
        if json { serde_json::to_string_pretty(&rows)? + "\n" } else { table(catalogue, &rows) };
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}

impl<'a> Row<'a> {
    fn of(
        language: &'a Language,
        finder: &Finder,
        installations: &[Installation],
        sets: &[LibrarySet],
    ) -> Self {
        let frameworks_of = |toolchain: &Toolchain| {
            FoundFramework::all(language, toolchain, sets).into_iter().map(|it| it.name).collect()
        };
        let found = |place: Option<&Installation>| match place.cloned() {
            Some(Installation { version, extras, prefix, .. }) => {
                // Finding an installed toolchain starts it, which only frameworks make worth while.
                let toolchain = (language.frameworks().next())
                    .and_then(|_| finder.candidates(language, Some(&prefix), None).next());
                let frameworks = toolchain.as_ref().map(frameworks_of).unwrap_or_default();
                Some(InstalledVersion { version, extras, prefix: Some(prefix), frameworks })
            }
            None => {
                let toolchain = finder.candidates(language, None, None).next()?;
                let (frameworks, version) = (frameworks_of(&toolchain), toolchain.version);
                Some(InstalledVersion { version, extras: Vec::new(), prefix: None, frameworks })
            }
        };
        let places = Installation::places(installations, language);
        let available = language.install().map(|sources| match &sources.conda {
            Some(conda) => {
                let version = conda.version.as_deref().unwrap_or("latest");
                format!("conda-forge: {} {version}", conda.package.as_str())
            }
            None => format!(
                "apt: {}",
                Vec::from_iter(sources.debian.iter().map(Package::as_str)).join(" ")
            ),
        });
        Self {
            slug: language.slug().unwrap_or_default(),
            id: language.id(),
            installed: places.into_iter().filter_map(found).collect(),
            available,
            libraries: LibrarySet::of(sets, language).map_or(Vec::new(), |it| it.fetched.clone()),
        }
    }

    fn cells(&self) -> [String; 4] {
        let describe = |InstalledVersion { version, extras, prefix, .. }: &InstalledVersion| {
            let extras: String = extras.iter().flat_map(|extra| ["+", extra]).collect();
            let origin = if prefix.is_none() { " (host)" } else { "" };
            format!("{}{extras}{origin}", version.as_deref().unwrap_or("yes"))
        };
        let installed = Vec::from_iter(self.installed.iter().map(describe)).join(", ");
        let available = self.available.clone().unwrap_or_default();
        [self.slug.to_owned(), self.id.to_string(), or_dash(installed), or_dash(available)]
    }
}

fn or_dash(text: String) -> String {
    if text.is_empty() { "-".to_owned() } else { text }
}

/// A line for each framework that can be installed, and for each language that has libraries.
fn additions(catalogue: &Catalogue, rows: &[Row]) -> String {
    let mut text = "\nTest frameworks:\n".to_owned();
    for (language, framework) in catalogue.frameworks() {
        let toolchains = rows.iter().flat_map(|row| row.installed.iter().map(move |it| (row, it)));
        let users = toolchains.filter(|(_, it)| it.frameworks.contains(&framework.name));
        let users = users
            .map(|(row, it)| format!("{}@{}", row.slug, it.version.as_deref().unwrap_or_default()));
        let state = match Vec::from_iter(users).join(", ") {
            users if users.is_empty() => {
                let registry = language.ecosystem().map_or("", |it| it.registry());
                format!("not installed; available from {registry}")
            }
            users => format!("for {users}"),
        };
        text += &format!("  {}: {state}\n", framework.name);
    }
    let with_libraries =
        rows.iter().filter(|it| !it.libraries.is_empty() && !it.installed.is_empty());
    let lines = String::from_iter(with_libraries.map(|row| {
        let names = Vec::from_iter(row.libraries.iter().map(Library::to_string));
        format!("  {}: {}\n", row.slug, names.join(", "))
    }));
    if lines.is_empty() { text } else { format!("{text}\nLibraries:\n{lines}") }
}

fn table(catalogue: &Catalogue, rows: &[Row]) -> String {
    let is_terminal = io::stdout().is_terminal();
    let has_colour = crate::terminal::has_colour(&io::stdout());
    let header = ["LANGUAGE", "ID", "INSTALLED", "AVAILABLE"].map(String::from);
    let style = |row: &Row| if row.installed.is_empty() { "2" } else { "0" };
    let lines: Vec<_> = [("1", header)]
        .into_iter()
        .chain(rows.iter().map(|row| (style(row), row.cells())))
        .collect();
    let [a, b, c] =
        [0, 1, 2].map(|column| lines.iter().map(|it| it.1[column].len()).max().unwrap_or(0));
    let line = |(style, [slug, id, installed, available]): &(&str, [String; 4])| {
        let line = format!("{slug:a$}  {id:>b$}  {installed:c$}  {available}");
        if has_colour { format!("\x1b[{style}m{line}\x1b[0m\n") } else { line + "\n" }
    };
    let lines = lines.iter().map(line).chain([additions(catalogue, rows)]);
    lines.chain(is_terminal.then(|| FOOTER.to_owned())).collect()
}
