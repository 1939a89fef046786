//! The files that a request wants back from its run.

use std::time::{Duration, Instant};

use gavel_core::{Artifact, Options, Outcome};
use gavel_sandbox::{Bundle, Collect, EntryKind};
use glob::Pattern;

use crate::Fault;
use crate::arguments::NAME_BY_NAME;

/// What a run may add to its working folder for files to be looked for in it.
const MAX_WRITTEN_BYTES: u64 = 128 << 20;

/// Matching goes on outside the run's limits, and long patterns against long names are slow.
const MATCHING_TIME: Duration = Duration::from_secs(2);

pub(crate) fn wanted(options: &Options, placed: &Bundle) -> Result<Option<Collect>, Fault> {
    if options.output_files.is_empty() {
        return Ok(None);
    }
    Ok(Some(Collect { folder: ".".into(), most_bytes: placed.size()? + MAX_WRITTEN_BYTES }))
}

/// Adds the regular files that match, by name, as far as they fit. Says what was left out.
pub(crate) fn attach(
    outcome: &mut Outcome,
    options: &Options,
    left: Option<&Bundle>,
) -> Result<(), Fault> {
    let Some(left) = left else {
        let cause = "the working folder is too large or cannot be read";
        outcome.message.get_or_insert_with(|| format!("No output files: {cause}"));
        return Ok(());
    };
    let patterns: Vec<_> =
        options.output_files.iter().map(|it| parse(it)).collect::<Result<_, _>>()?;
    let mut entries = left.entries()?;
    entries.retain(|entry| matches!(entry.kind, EntryKind::File | EntryKind::Executable));
    entries.sort_by(|one, other| one.path.cmp(&other.path));

    let cap = options.ceilings.unpacked_size;
    let (mut room, mut left_out) = (cap.bytes(), 0);
    let mut spent = Duration::ZERO;
    for (seen, entry) in entries.iter().enumerate() {
        if spent > MATCHING_TIME {
            let (rest, seconds) = (entries.len() - seen, MATCHING_TIME.as_secs());
            let said = format!(
                "Output files were looked for until {seconds} s had passed: {rest} names were left"
            );
            outcome.message.get_or_insert(said);
            break;
        }
        let name = entry.path.to_string_lossy().into_owned();
        let started = Instant::now();
        let is_wanted = patterns.iter().any(|pattern| matches(pattern, &name));
        spent += started.elapsed();
        if !is_wanted {
            continue;
        }
        match room.checked_sub(entry.size + name.len() as u64) {
            Some(rest) => {
                room = rest;
                outcome.artifacts.push(Artifact { name, content: left.read(entry)?.into() });
            }
            None => left_out += 1,
        }
    }
    if left_out > 0 {
        let said = format!("Output files past the total of {cap} KB were left out: {left_out}");
        outcome.message.get_or_insert(said);
    }
    Ok(())
}

/// A pattern for each name, or `None` for `**`.
fn parse(pattern: &str) -> Result<Vec<Option<Pattern>>, Fault> {
    let names = pattern.split('/').filter(|name| *name != ".");
    let parsed = names.map(|name| (name != "**").then(|| Pattern::new(name)).transpose());
    parsed.collect::<Result<_, _>>().map_err(|why| Fault::invalid("output_files", why))
}

/// Follows every way through the pattern at once, since backtracking can take exponential time.
fn matches(pattern: &[Option<Pattern>], path: &str) -> bool {
    let names: Vec<_> = path.split('/').collect();
    // Whether the pattern so far matches this many names.
    let mut reached = vec![false; names.len() + 1];
    reached[0] = true;
    for part in pattern {
        if let Some(part) = part {
            for (count, name) in names.iter().enumerate().rev() {
                reached[count + 1] = reached[count] && part.matches_with(name, NAME_BY_NAME);
            }
            reached[0] = false;
        } else if let Some(first) = reached.iter().position(|&is_reached| is_reached) {
            reached[first..].fill(true);
        }
    }
    reached[names.len()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_stars_cross_folders_and_one_does_not() {
        let fits = |pattern, path| matches(&parse(pattern).unwrap(), path);
        assert!(fits("*.png", "a.png") && fits("./out/*", "out/a") && fits("out/**", "out/a/b"));
        assert!(fits("**/*.png", "a.png") && fits("**/*.png", "a/b/c.png"));
        assert!(!fits("*.png", "a/b.png") && !fits("*", ".hidden") && !fits("/a", "a"));
        assert!(!fits(&format!("{}b", "**/a/".repeat(30)), &["a"; 60].join("/")));
    }
}
