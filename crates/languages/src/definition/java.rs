//! Finds the names that Java insists on: the source file's name, and the class to start.
//!
//! This reads just enough of a source to follow its braces. A source that it misreads is not
//! valid Java, and the compiler says so.

use std::iter;

use gavel_core::{Convention, FilePath};

const DEFAULT_CLASS: &str = "Main";
/// A class name becomes a file name and an argument, so a longer one cannot work.
const MAX_NAME_LENGTH: usize = FilePath::MAX_NAME_LENGTH - ".class".len();

/// The classes of one source.
pub(crate) struct Outline<'a> {
    source: &'a str,
    package: Vec<&'a str>,
    /// The classes are in the order of their declarations.
    classes: Vec<Class<'a>>,
}

struct Class<'a> {
    name: &'a str,
    /// The index of the class that this one is a member of.
    outer: Option<usize>,
    /// The offset of the word `public`, for a top-level class that has it.
    public_at: Option<usize>,
    main: Option<MainMethod>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum MainMethod {
    /// The method is not static or has no parameter, which Java allows from version 25.
    Modern,
    Classic,
}

impl<'a> Outline<'a> {
    pub(crate) fn of(source: &'a str) -> Self {
        let mut outline = Self { source, package: Vec::new(), classes: Vec::new() };
        let mut tokens = Tokens(source);
        // The classes whose bodies are open, and the brackets that are open within the innermost.
        let (mut open, mut depth) = (Vec::new(), 0_usize);
        // These variables describe the declaration that is being read.
        let (mut public_at, mut is_static, mut declared) = (None, false, None);
        let mut previous = "";
        while let Some(token) = tokens.next() {
            match (depth, previous, token) {
                (0, _, "{" | "}" | ";") => {
                    match (token, declared) {
                        ("{", Some(class)) => open.push(class),
                        ("{", None) => depth += 1,
                        ("}", _) => _ = open.pop(),
                        _ => {}
                    }
                    (public_at, is_static, declared) = (None, false, None);
                }
                (_, _, "{" | "(") => depth += 1,
                (_, _, "}" | ")") => depth = depth.saturating_sub(1),
                (0, _, "public") if open.is_empty() => {
                    public_at = Some(source.len() - tokens.0.len() - token.len());
                }
                (0, _, "static") => is_static = true,
                (0, _, "package") => {
                    let path = tokens.by_ref().take_while(|token| *token != ";");
                    outline.package =
                        path.filter(|token| is_name(token)).take(FilePath::MAX_DEPTH).collect();
                }
                (0, "class" | "interface" | "enum" | "record", name) if is_name(name) => {
                    declared = Some(outline.classes.len());
                    let outer = open.last().copied();
                    outline.classes.push(Class { name, outer, public_at, main: None });
                }
                (0, "void", "main") => {
                    // Java 25 lets a file hold methods with no class around them.
                    let Some(class) = open.last().and_then(|&it| outline.classes.get_mut(it))
                    else {
                        return Self { source, package: Vec::new(), classes: Vec::new() };
                    };
                    class.main = class.main.max(MainMethod::read(&mut tokens, is_static));
                }
                _ => {}
            }
            previous = token;
        }
        outline
    }

    pub(crate) fn has_main(&self) -> bool {
        self.classes.iter().any(|class| class.main.is_some())
    }

    /// The file's name, which is its public class's. With no public class, any name will do.
    pub(crate) fn file(&self) -> Option<FilePath> {
        let public = self.classes.iter().find(|class| class.public_at.is_some())?;
        FilePath::new(&format!("{}.java", public.name)).ok()
    }

    /// The class to start, which is one that has `main`. Among several, the launcher takes the
    /// first, and every other convention prefers the public class and then `Main`.
    pub(crate) fn main_class(&self, convention: Convention) -> String {
        let rank = |class: &&Class| {
            let (is_public, is_default) = (class.public_at.is_some(), class.name == DEFAULT_CLASS);
            let preference = match class.main {
                Some(_) if convention == Convention::Launcher => (false, false),
                Some(_) => (is_public, is_default),
                // The class may inherit the method from another file.
                None => (is_default, is_public),
            };
            (class.main, class.outer.is_none(), preference)
        };
        // The order is reversed because `max_by_key` gives the last of several equals.
        let class = self.classes.iter().rev().max_by_key(rank);
        let class = class.filter(|it| it.main.is_some() || rank(it).2 != (false, false));
        let nesting = iter::successors(class, |class| self.classes.get(class.outer?));
        let mut names: Vec<_> = nesting.take(FilePath::MAX_DEPTH).map(|it| it.name).collect();
        names.reverse();
        let name = if names.is_empty() { DEFAULT_CLASS.to_owned() } else { names.join("$") };
        self.package.iter().copied().chain([name.as_str()]).collect::<Vec<_>>().join(".")
    }

    /// The source with `public` blanked out on each top-level class after the first that has it.
    /// The launcher takes any number of them, but `javac` takes one. Lines and columns stay.
    pub(crate) fn with_one_public_class(&self) -> String {
        let mut source = self.source.to_owned();
        for start in self.classes.iter().filter_map(|class| class.public_at).skip(1) {
            source.replace_range(start..start + "public".len(), "      ");
        }
        source
    }
}

impl MainMethod {
    /// Reads the parameters of a method named `main`. One with other parameters starts nothing.
    fn read(tokens: &mut Tokens, is_static: bool) -> Option<Self> {
        let (mut depth, mut words) = (0_usize, Vec::new());
        for token in tokens {
            match token {
                "(" => depth += 1,
                ")" if depth <= 1 => break,
                ")" => depth -= 1,
                _ if depth == 1 => words.push(token),
                _ => {}
            }
        }
        let has = |word| words.contains(&word);
        let takes_strings = has("String") && (has("[") || has(".")) && !has(",");
        if takes_strings && is_static {
            return Some(Self::Classic);
        }
        (takes_strings || words.is_empty()).then_some(Self::Modern)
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
        let source = source.replace("MAIN", MAIN);
        let outline = Outline::of(&source);
        assert_eq!(outline.file().as_ref().map(FilePath::as_str), file);
        assert_eq!(outline.main_class(Convention::Standard), main_class);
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
    fn a_class_that_has_main_comes_before_any_name() {
        check("class A {} class B { MAIN } class C { MAIN }", None, "B");
        check("class Driver { MAIN } public class S {}", Some("S.java"), "Driver");
        check("class Main {} class B { MAIN }", None, "B");
        check(
            "public class S { static void main(int a) {} } class B { MAIN }",
            Some("S.java"),
            "B",
        );
        check("public class S { void main() {} } class B { MAIN }", Some("S.java"), "B");
        check("class A { void main() {} } class Main {}", None, "A");
        check(
            "class A { int[] a = {1}; Object c = A.class; static class B { MAIN } }",
            None,
            "A$B",
        );
        check("class A { static class B { MAIN } } class C { MAIN }", None, "C");
    }

    #[test]
    fn the_launcher_starts_the_first_class_and_takes_several_public_ones() {
        let source =
            format!("class A {{ {MAIN} }} public class Main {{ {MAIN} }} public enum E {{}}");
        let outline = Outline::of(&source);
        assert_eq!(outline.main_class(Convention::Launcher), "A");
        assert_eq!(outline.with_one_public_class(), source.replace("public enum", "       enum"));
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
            let outline = Outline::of(&source);
            let main_class = outline.main_class(Convention::Standard);
            prop_assert!(main_class.split('.').all(|name| name.chars().all(is_name_character)));
            prop_assert!(is_name(&main_class));
            prop_assert_eq!(outline.with_one_public_class().len(), source.len());
            prop_assert!(outline.file().is_none_or(|file| is_name(file.as_str()) && file.names().count() == 1));
        }
    }
}
