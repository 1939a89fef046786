//! The patterns of `submissions.yaml`, which have `*` within a name, and `{a,b}`.

/// The most patterns that one with braces may stand for.
const MAX_ALTERNATIVES: usize = 256;

pub(super) struct Glob(Vec<String>);

impl Glob {
    /// Gives `None` if the braces stand for too many patterns.
    pub(super) fn new(pattern: &str) -> Option<Self> {
        let (mut pending, mut plain) = (vec![pattern.to_owned()], Vec::new());
        let mut steps = 0..MAX_ALTERNATIVES * 4;
        while let Some(pattern) = pending.pop() {
            steps.next()?;
            // The first closing brace belongs to a pair with no other inside it.
            let pair = pattern.find('}').and_then(|end| Some((pattern[..end].rfind('{')?, end)));
            match pair {
                None => plain.push(pattern),
                Some((start, end)) => {
                    let (before, after) = (&pattern[..start], &pattern[end + 1..]);
                    let choices = pattern[start + 1..end].split(',').take(MAX_ALTERNATIVES + 1);
                    pending.extend(choices.map(|it| format!("{before}{}{after}", it.trim())));
                }
            }
            if pending.len() + plain.len() > MAX_ALTERNATIVES {
                return None;
            }
        }
        Some(Self(plain))
    }

    pub(super) fn alternatives(&self) -> usize {
        self.0.len()
    }

    /// Whether it matches the path, or a folder that holds it.
    pub(super) fn matches(&self, path: &str) -> bool {
        self.0.iter().any(|pattern| {
            let (mut parts, mut names) =
                (pattern.trim_end_matches('/').split('/'), path.split('/'));
            parts.all(|part| names.next().is_some_and(|name| matches_name(part, name)))
        })
    }
}

fn matches_name(pattern: &str, name: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let Some(inner) = name.strip_prefix(first).and_then(|it| it.strip_suffix(last)) else {
        return false;
    };
    middle.split('*').try_fold(inner, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stays_within_a_name_and_a_folder_matches_what_it_holds() {
        let matches = |pattern, path| Glob::new(pattern).unwrap().matches(path);
        assert!(
            matches("accepted", "accepted/a.py") && matches("*/a.{c,{py,rb}}", "accepted/a.py")
        );
        assert!(matches("secret/*-h*d", "secret/1-hard/2") && matches("a*{,x}", "a"));
        assert!(!matches("*.py", "accepted/a.py") && !matches("acc", "accepted/a.py"));
        assert!(!matches("ab*ba", "aba") && !matches("a/b/c", "a/b"));
        assert!(Glob::new(&"{a,b}".repeat(40)).is_none());
    }
}
