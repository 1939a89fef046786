//! Packages from the years when `.py` meant Python 2 do not say so, but their code does.

/// Functions that Python 3 does not have.
const OLD_FUNCTIONS: [&str; 2] = ["raw_input", "xrange"];
/// A source with one of these may find out for itself which Python runs it.
const PORTABLE: [&str; 4] = ["NameError", "except:", "version_info", "six.moves"];

pub(crate) fn is_python_2(source: &[u8]) -> bool {
    let text = String::from_utf8_lossy(source);
    let is_defined = |name: &str| {
        let forms = [format!("def {name}"), format!("{name} ="), format!("{name}=")];
        forms.iter().map(String::as_str).chain(PORTABLE).any(|it| text.contains(it))
    };
    let missing = Vec::from_iter(OLD_FUNCTIONS.into_iter().filter(|name| !is_defined(name)));
    outside_long_strings(&text).flat_map(str::lines).any(|line| {
        // What follows the start of a string or a comment may be prose.
        let code = line.split_inclusive(['#', '"', '\'']).next().unwrap_or_default();
        let mut names = code.split(|it: char| !it.is_alphanumeric() && it != '_');
        code.split([':', ';']).any(is_print_statement) || names.any(|it| missing.contains(&it))
    })
}

fn is_print_statement(statement: &str) -> bool {
    let Some(rest) = statement.trim_start().strip_prefix("print") else { return false };
    let is_apart = rest.starts_with(char::is_whitespace);
    rest.trim_start().starts_with(|first: char| {
        "\"'>".contains(first) || (is_apart && (first.is_alphanumeric() || "_-[".contains(first)))
    })
}

/// The pieces of a Python source between its long strings, in which any line is only prose.
fn outside_long_strings(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest.take()?;
        let start = text.as_bytes().windows(3).position(|it| it == b"\"\"\"" || it == b"'''");
        let Some(start) = start else { return Some(text) };
        let (code, string) = text.split_at(start);
        let (quotes, inside) = string.split_at(3);
        rest = inside.split_once(quotes).map(|(_, after)| after);
        Some(code)
    })
}
