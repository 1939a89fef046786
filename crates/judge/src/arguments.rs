//! Matches the file patterns among a command's arguments against the working folder.

use gavel_core::Argument;
use gavel_sandbox::{Bundle, EntryKind};
use glob::{MatchOptions, Pattern};

use crate::Fault;

/// The most bytes of file names that the patterns of one command line may expand to.
const MAX_EXPANDED_BYTES: usize = 64 * 1024;

pub(crate) const MATCH_OPTIONS: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: false,
    require_literal_leading_dot: true,
};

/// A pattern that matches nothing stays as it is, as in a shell.
pub(crate) fn expand(
    field: &str,
    words: &[Argument],
    files: &Bundle,
) -> Result<Vec<String>, Fault> {
    let has_pattern = words.iter().any(|word| word.pattern.is_some());
    let entries = if has_pattern { files.entries()? } else { Vec::new() };
    let mut paths: Vec<_> = (entries.iter())
        .filter_map(|entry| Some((entry.path.to_str()?, entry.kind == EntryKind::Folder)))
        .collect();
    paths.sort_unstable();

    let (mut expanded, mut bytes) = (Vec::new(), 0);
    for word in words {
        let found =
            word.pattern.as_ref().and_then(|pattern| matches(pattern, &paths)).unwrap_or_default();
        bytes += found.iter().map(String::len).sum::<usize>();
        if bytes > MAX_EXPANDED_BYTES {
            let reason =
                format!("has patterns that match over {MAX_EXPANDED_BYTES} bytes of names");
            return Err(Fault::invalid(field, reason));
        }
        expanded.extend(if found.is_empty() { vec![word.text.clone()] } else { found });
    }
    Ok(expanded)
}

/// The matching paths, written as the pattern is. `paths` says of each whether it is a folder.
fn matches(pattern: &str, paths: &[(&str, bool)]) -> Option<Vec<String>> {
    let (start, pattern) = pattern.strip_prefix("./").map_or(("", pattern), |rest| ("./", rest));
    let (pattern, end) = pattern.strip_suffix('/').map_or((pattern, ""), |rest| (rest, "/"));
    // Each name is matched by itself, since matching across separators can take exponential time.
    let parts: Vec<_> = pattern.split('/').map(Pattern::new).collect::<Result<_, _>>().ok()?;
    let fits = |path: &str| {
        path.split('/').count() == parts.len()
            && path
                .split('/')
                .zip(&parts)
                .all(|(name, part)| part.matches_with(name, MATCH_OPTIONS))
    };
    let found =
        paths.iter().filter(|(path, is_folder)| (*is_folder || end.is_empty()) && fits(path));
    Some(found.map(|(path, _)| format!("{start}{path}{end}")).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand_among(line: &str, names: &[&str]) -> Result<Vec<String>, Fault> {
        let mut files = Bundle::builder()?;
        for name in names {
            match name.strip_suffix('/') {
                Some(folder) => files.folder(folder)?,
                None => files.file(name, b"", false)?,
            }
        }
        expand("the line", &gavel_core::split_arguments(line).unwrap(), &files.finish()?)
    }

    #[test]
    fn patterns_match_as_in_a_shell() {
        let names = ["b.c", "a.c", "a*.h", "ab.h", ".hidden.c", "d/", "d/e.c"];
        let expanded = |line| expand_among(line, &names).unwrap().join(" ");
        assert_eq!(expanded("-O2 *.c"), "-O2 a.c b.c");
        assert_eq!(expanded("*/*.c ./?.c */ .*"), "d/e.c ./a.c ./b.c d/ .hidden.c");
        assert_eq!(expanded("[^a].c **.c"), "b.c a.c b.c");
        assert_eq!(expanded("'a*'.?"), "a*.h");
    }

    #[test]
    fn other_words_stay_as_they_are() {
        let expanded = expand_among(r"none* '*' \* [ /* ../*", &["a"]).unwrap();
        assert_eq!(expanded, ["none*", "*", "*", "[", "/*", "../*"]);
    }

    #[test]
    fn a_pattern_made_to_backtrack_is_harmless() {
        let pattern = format!("{}b", "*a".repeat(100));
        assert_eq!(expand_among(&pattern, &[&"a".repeat(255)]).unwrap(), [pattern]);
    }

    #[test]
    fn growth_is_limited() {
        let fault = expand_among(&"* ".repeat(256), &[&"a".repeat(255), &"b".repeat(255)]);
        assert!(fault.unwrap_err().to_string().starts_with("the line has patterns that match"));
    }
}
