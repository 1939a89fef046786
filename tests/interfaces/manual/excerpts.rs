//! Holds the manual's excerpts to the built-in files that they quote.

use std::fs;
use std::path::Path;

use toml::{Table, Value};

use crate::support::block;

const FRAMEWORKS: &str = include_str!("../../../docs/frameworks.md");
const LANGUAGES: &str = include_str!("../../../docs/languages.md");

/// The keys of `excerpt` that have another value in `whole`, or none.
fn differences(excerpt: &Table, whole: &Table) -> Vec<String> {
    let of_key = |(key, quoted): (&String, &Value)| match (quoted, whole.get(key)) {
        (Value::Table(quoted), Some(Value::Table(real))) => {
            differences(quoted, real).iter().map(|inner| format!("{key}.{inner}")).collect()
        }
        (_, real) if real == Some(quoted) => Vec::new(),
        _ => vec![key.clone()],
    };
    excerpt.iter().flat_map(of_key).collect()
}

#[test]
fn an_excerpt_differs_from_its_file_only_where_the_page_says_so() {
    let catalogue = Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates/languages/catalogue");
    for (page, sign, file, shortened) in [
        (FRAMEWORKS, "pytest", "frameworks/pytest.toml", &["settings"][..]),
        (LANGUAGES, "[recipe.sizes]", "java.toml", &[]),
        (LANGUAGES, "[fetch]", "libraries/cargo.toml", &[]),
    ] {
        let excerpt = block(page, "toml", sign).parse().unwrap();
        let whole = fs::read_to_string(catalogue.join(file)).unwrap().parse().unwrap();
        assert_eq!(differences(&excerpt, &whole), shortened, "{file}");
    }
}
