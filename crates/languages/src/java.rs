//! Finds the names that Java insists on: a file named after its public class, and the class to start.
//!
//! This reads just enough of a source to follow its braces. A source that it misreads is not
//! valid Java, and the compiler says so.

use gavel_core::FilePath;

const DEFAULT_CLASS: &str = "Main";
/// A class name becomes a file name and an argument, so a longer one cannot work.
const MAX_NAME_LENGTH: usize = FilePath::MAX_NAME_LENGTH - ".class".len();

pub(crate) struct Names {
    /// Absent when no class is public, and any name will do.
    pub file: Option<FilePath>,
    pub main_class: String,
}

/// The public class is started, unless it has no `main` method and there is a class `Main`.
/// With neither, the first class that has that method is.
pub(crate) fn names(source: &str) -> Names {
    let outline = Outline::of(source);
    let class = match outline.public_class {
        Some(public) if outline.public_class_has_main || !outline.has_default_class => public,
        _ if outline.has_default_class => DEFAULT_CLASS,
        _ => outline.first_with_main.unwrap_or(DEFAULT_CLASS),
    };
    Names {
        file: outline.public_class.and_then(|class| FilePath::new(&format!("{class}.java")).ok()),
        main_class: outline.package.iter().copied().chain([class]).collect::<Vec<_>>().join("."),
    }
}

#[derive(Default)]
struct Outline<'a> {
    package: Vec<&'a str>,
    public_class: Option<&'a str>,
    public_class_has_main: bool,
    has_default_class: bool,
    first_with_main: Option<&'a str>,
}

impl<'a> Outline<'a> {
    fn of(source: &'a str) -> Self {
        let mut outline = Self::default();
        let mut tokens = Tokens(source);
        let mut depth = 0_usize;
        // Of the top-level declaration that is being read.
        let (mut is_public, mut class) = (false, None);
        let mut previous = "";
        while let Some(token) = tokens.next() {
            match (depth, previous, token) {
                (_, _, "{" | "(") => depth += 1,
                (1, _, "}") => (depth, is_public, class) = (0, false, None),
                (_, _, "}" | ")") => depth = depth.saturating_sub(1),
                (0, _, "public") => is_public = true,
                (0, _, "package") => {
                    let path = tokens.by_ref().take_while(|token| *token != ";");
                    outline.package =
                        path.filter(|token| is_name(token)).take(FilePath::MAX_DEPTH).collect();
                }
                // Java 25 lets a file hold methods with no class around them.
                (0, "void", "main") => return Self::default(),
                (0, "class" | "interface" | "enum" | "record", name) if is_name(name) => {
                    class = Some(name);
                    outline.has_default_class |= name == DEFAULT_CLASS;
                    outline.public_class = outline.public_class.or(class.filter(|_| is_public));
                }
                (1, "void", "main") => {
                    outline.public_class_has_main |= class == outline.public_class;
                    outline.first_with_main = outline.first_with_main.or(class);
                }
                _ => {}
            }
            previous = token;
        }
        outline
    }
}

fn is_name(token: &str) -> bool {
    token.len() <= MAX_NAME_LENGTH && token.starts_with(is_name_character)
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$') || !character.is_ascii()
}

/// Words and single marks, without comments and literals.
struct Tokens<'a>(&'a str);

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        loop {
            let rest = self.0.trim_start();
            self.0 = match rest.as_bytes() {
                [] => return None,
                [b'/', b'/', ..] => rest.split_once(['\n', '\r'])?.1,
                [b'/', b'*', ..] => rest[2..].split_once("*/")?.1,
                [b'"', b'"', b'"', ..] => after_literal(rest, "\"\"\"")?,
                [b'"', ..] => after_literal(rest, "\"")?,
                [b'\'', ..] => after_literal(rest, "'")?,
                _ => {
                    let word = rest.find(|character| !is_name_character(character));
                    let (token, rest) = rest.split_at(word.unwrap_or(rest.len()).max(1));
                    self.0 = rest;
                    return Some(token);
                }
            };
        }
    }
}

fn after_literal<'a>(text: &'a str, quote: &str) -> Option<&'a str> {
    let mut rest = text.strip_prefix(quote)?.chars();
    loop {
        if let Some(after) = rest.as_str().strip_prefix(quote) {
            return Some(after);
        }
        if rest.next()? == '\\' {
            rest.next();
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const MAIN: &str = "public static void main(String[] a) {}";

    #[track_caller]
    fn check(source: &str, file: Option<&str>, main_class: &str) {
        let names = names(&source.replace("MAIN", MAIN));
        assert_eq!(names.file.as_ref().map(FilePath::as_str), file);
        assert_eq!(names.main_class, main_class);
    }

    #[test]
    fn the_public_class_names_the_file_and_is_started() {
        check("public class Solution { MAIN }", Some("Solution.java"), "Solution");
        check("class Main { MAIN } final public class É { MAIN }", Some("É.java"), "É");
        check("public record R(int a) { MAIN }", Some("R.java"), "R");
        check("public @A({\"x\"}) @B(C.class) enum E { X; MAIN }", Some("E.java"), "E");
        check("package a . b; import c.record.D; public class S {}", Some("S.java"), "a.b.S");
    }

    #[test]
    fn main_is_started_otherwise() {
        check("class Main { public class Inner {} MAIN }", None, "Main");
        check("class Other { MAIN } class Main { MAIN }", None, "Main");
        check("public class Solution {} class Main { MAIN }", Some("Solution.java"), "Main");
        check("public record P(int x) {} void main() {}", None, "Main");
        check("", None, "Main");
    }

    #[test]
    fn with_neither_the_first_class_that_can_start_is() {
        check("class A {} class B { MAIN } class C { MAIN }", None, "B");
    }

    #[test]
    fn comments_and_literals_are_not_code() {
        let source = r#"
            // public class A {
            /*/ public class B { */
            class C { char c = '}', d = '\''; String s = "\"} public class D {", t = """
                "} public class E { \""" """; }
            public/**/class F { MAIN }"#;
        check(source, Some("F.java"), "F");
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_source_gives_names_that_are_safe_as_arguments(
            source in r#"(public class |package |void main|[-@.;/*"'\\(){} \néa]){0,20}"#,
        ) {
            let names = names(&source);
            prop_assert!(names.main_class.split('.').all(|name| name.chars().all(is_name_character)));
            prop_assert!(is_name(&names.main_class));
            prop_assert!(names.file.is_none_or(|file| is_name(file.as_str()) && file.names().count() == 1));
        }
    }
}
