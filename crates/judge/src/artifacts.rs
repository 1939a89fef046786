//! The files that a request wants back from its run.
//!
//! A relative pattern names files in the working folder. An absolute one names that folder as
//! `/box` and the temporary folder as `/tmp`, wherever the sandbox's level keeps them.

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

use gavel_core::{Artifact, FilePath, OutputScope, Request, TestCase};
use gavel_languages::Figures;
use gavel_sandbox::{Bundle, BundleEntry, Collect, EntryKind};
use glob::Pattern;

use crate::Fault;
use crate::arguments::MATCH_OPTIONS;

/// Output files are looked for only if the run added at most this much to its folders.
const MAX_WRITTEN_BYTES: u64 = 128 << 20;

/// Matching goes on outside the run's limits, and long patterns against long names are slow.
const MATCHING_TIME: Duration = Duration::from_secs(2);

pub(crate) fn wanted(
    request: &Request,
    case: &TestCase,
    placed: &Bundle,
) -> Result<Option<Collect>, Fault> {
    if request.tests.terms.output_file.is_some() {
        let given: u64 = case.files.iter().map(|file| file.content.size()).sum();
        let written = MAX_WRITTEN_BYTES + request.limits.file_size.bytes();
        let most_bytes = placed.size()? + given + written;
        return Ok(Some(Collect::Folder { path: ".".into(), most_bytes }));
    }
    if request.plan.output_patterns().is_empty() {
        return Ok(None);
    }
    let most_bytes = placed.size()? + MAX_WRITTEN_BYTES;
    Ok(Some(if has_absolute_pattern(request) {
        Collect::BoxAndTmp { most_bytes }
    } else {
        Collect::Folder { path: ".".into(), most_bytes }
    }))
}

fn has_absolute_pattern(request: &Request) -> bool {
    request.plan.output_patterns().iter().any(|pattern| pattern.starts_with('/'))
}

/// The names by which a collected file can be asked for.
fn names(path: &Path, request: &Request) -> Vec<String> {
    let path = path.to_string_lossy();
    if !has_absolute_pattern(request) {
        return vec![path.into_owned()];
    }
    path.strip_prefix("box/").map(String::from).into_iter().chain([format!("/{path}")]).collect()
}

#[derive(Default)]
pub(crate) struct Found {
    pub artifacts: Vec<Artifact>,
    /// The reason that some files were left out, if any were.
    pub shortfall: Option<String>,
}

/// Finds the request's regular files among those that the run `left`, by name, as far as they fit.
pub(crate) fn find(
    request: &Request,
    placed: &[Bundle],
    left: Option<&Bundle>,
) -> Result<Found, Fault> {
    let mut found = Found::default();
    let Some(left) = left else {
        let cause = "No output files: the working folder is too large or cannot be read";
        found.shortfall = (!request.plan.output_patterns().is_empty()).then(|| cause.to_owned());
        return Ok(found);
    };
    if let Some(path) = &request.tests.terms.output_file {
        found.artifacts.extend(output_file(path, left)?);
        return Ok(found);
    }
    let patterns = request.plan.output_patterns().iter().map(|it| PathPattern::parse(it));
    let patterns = patterns.collect::<Result<Vec<_>, _>>()?;
    let mut entries = left.entries()?;
    entries.retain(|entry| matches!(entry.kind, EntryKind::File | EntryKind::Executable));
    let scope = request.plan.single_run().map(|run| run.output_scope).unwrap_or_default();
    if scope == OutputScope::Written {
        entries = written(entries, placed, left)?;
    }
    let mut files: Vec<_> = (entries.iter())
        .flat_map(|entry| names(&entry.path, request).into_iter().map(move |name| (name, entry)))
        .filter(|(name, _)| {
            !Path::new(name.trim_start_matches("/box/")).starts_with(Figures::FOLDER)
        })
        .collect();
    files.sort_by(|(one, _), (other, _)| Path::new(one).cmp(Path::new(other)));
    let count = files.len();

    let cap = request.max_files_size;
    let (mut room, mut left_out) = (cap.bytes(), 0);
    let mut spent = Duration::ZERO;
    for (seen, (name, entry)) in files.into_iter().enumerate() {
        if spent > MATCHING_TIME {
            let (rest, seconds) = (count - seen, MATCHING_TIME.as_secs());
            let said = format!(
                "Output files were looked for until {seconds} s had passed: {rest} names were left"
            );
            found.shortfall.get_or_insert(said);
            break;
        }
        let started = Instant::now();
        let is_wanted = patterns.iter().any(|pattern| pattern.matches(&name));
        spent += started.elapsed();
        let name_size = name.len() as u64;
        let content = match scope {
            _ if is_wanted && name_size + entry.size <= room => left.read(entry)?,
            OutputScope::Written if name_size <= room => Vec::new(),
            OutputScope::Matching if !is_wanted => continue,
            OutputScope::Matching | OutputScope::Written => {
                left_out += 1;
                continue;
            }
        };
        room = room.saturating_sub(name_size + content.len() as u64);
        found.artifacts.push(Artifact { name, content: content.into() });
    }
    if left_out > 0 {
        let said = format!("Output files past the total of {cap} KB were left out: {left_out}");
        found.shortfall.get_or_insert(said);
    }
    Ok(found)
}

/// The entries of `left` that the run made or changed.
fn written(
    entries: Vec<BundleEntry>,
    placed: &[Bundle],
    left: &Bundle,
) -> Result<Vec<BundleEntry>, Fault> {
    let mut before = HashMap::new();
    for bundle in placed {
        before.extend(bundle.entries()?.into_iter().map(|it| (it.path.clone(), (bundle, it))));
    }
    let mut written = Vec::new();
    for entry in entries {
        let is_unchanged = match before.get(&entry.path) {
            Some((bundle, old)) if old.size == entry.size => {
                bundle.read(old)? == left.read(&entry)?
            }
            _ => false,
        };
        written.extend((!is_unchanged).then_some(entry));
    }
    Ok(written)
}

/// The file that a problem judges in place of standard output. A link does not count.
fn output_file(path: &FilePath, left: &Bundle) -> Result<Option<Artifact>, Fault> {
    let entry = left.entries()?.into_iter().find(|entry| {
        entry.path == Path::new(path.as_str())
            && matches!(entry.kind, EntryKind::File | EntryKind::Executable)
    });
    let content = entry.map(|entry| left.read(&entry)).transpose()?;
    Ok(content.map(|content| Artifact { name: path.to_string(), content: content.into() }))
}

struct PathPattern {
    is_absolute: bool,
    /// A pattern for each name, or `None` for `**`.
    parts: Vec<Option<Pattern>>,
}

impl PathPattern {
    fn parse(pattern: &str) -> Result<Self, Fault> {
        let parts =
            split(pattern).map(|name| (name != "**").then(|| Pattern::new(name)).transpose());
        let parts = parts.collect::<Result<_, _>>();
        let parts = parts.map_err(|why| Fault::invalid("a pattern for output files", why))?;
        Ok(Self { is_absolute: pattern.starts_with('/'), parts })
    }

    /// Follows every way through the pattern at once, since backtracking can take exponential time.
    fn matches(&self, path: &str) -> bool {
        if path.starts_with('/') != self.is_absolute {
            return false;
        }
        let names: Vec<_> = split(path).collect();
        // Each entry says whether the pattern so far matches that many names.
        let mut reached = vec![false; names.len() + 1];
        reached[0] = true;
        for part in &self.parts {
            if let Some(part) = part {
                for (count, name) in names.iter().enumerate().rev() {
                    reached[count + 1] = reached[count] && part.matches_with(name, MATCH_OPTIONS);
                }
                reached[0] = false;
            } else if let Some(first) = reached.iter().position(|&is_reached| is_reached) {
                reached[first..].fill(true);
            }
        }
        reached[names.len()]
    }
}

fn split(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|name| !matches!(*name, "" | "."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_stars_cross_folders_and_one_does_not() {
        let fits = |pattern, path| PathPattern::parse(pattern).unwrap().matches(path);
        assert!(fits("*.png", "a.png") && fits("./out/*", "out/a") && fits("out/**", "out/a/b"));
        assert!(fits("**/*.png", "a.png") && fits("**/*.png", "a/b/c.png"));
        assert!(!fits("*.png", "a/b.png") && !fits("*", ".hidden") && !fits("/a", "a"));
        assert!(fits("/tmp/*", "/tmp/a") && fits("/**/a", "/box/b/a") && !fits("**", "/tmp/a"));
        assert!(!fits(&format!("{}b", "**/a/".repeat(30)), &["a"; 60].join("/")));
    }
}
