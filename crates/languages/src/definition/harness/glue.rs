//! Joins a solution to its harness, by the rules in the harness's `glue` table.
//!
//! No rule moves a line of the solution, so a compiler's line numbers stay true.

use std::collections::BTreeMap;

use gavel_core::Function;
use regex_lite::Captures;
use serde::Deserialize;

use super::fill;
use super::outline::Outline;
use crate::definition::Pattern;

/// The class in which a function is looked for.
const SOLUTION: &str = "Solution";

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Glue {
    /// This matches comments and strings, the latter in a group named `string`.
    skipped: Pattern,
    #[serde(default)]
    edits: Vec<Edit>,
    #[serde(default)]
    additions: Vec<Addition>,
    #[serde(default)]
    bindings: Vec<Binding>,
    /// The solution's file. This and the `files` may hold `${source}`, `${before}`, `${after}` and
    /// `${bindings}`.
    source: String,
    #[serde(default)]
    files: BTreeMap<String, String>,
}

/// Replaces the first group of each match at the top level.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Edit {
    pattern: Pattern,
    #[serde(default)]
    with: String,
    /// The edit is not made if this matches at the top level.
    unless: Option<Pattern>,
}

/// Text for `${before}` and `${after}`, such as an import that the solution takes for granted.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Addition {
    /// This is searched for anywhere. If it has a group `name`, the text is added once for each of
    /// the `names` that the group matches.
    when: Option<Pattern>,
    /// This is searched for at the top level. A group `name` confines it to that name.
    unless: Option<Pattern>,
    /// Each name, with further variables for its text.
    #[serde(default)]
    names: BTreeMap<String, BTreeMap<String, String>>,
    #[serde(default)]
    before: String,
    #[serde(default)]
    after: String,
}

/// A way to find a function, for a language that cannot look one up as it runs.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Binding {
    role: Role,
    /// The header of the block to search, in place of the top level.
    within: Option<Pattern>,
    /// The group `name` is the function's name. A group `owner`, here or in `within`, is its class's.
    pattern: Pattern,
    /// What is added to `${bindings}`, with `${wanted}`, `${name}` and `${owner}`.
    text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Role {
    Function,
    Constructor,
    Method,
}

impl Glue {
    pub(crate) fn file_names(&self) -> impl Iterator<Item = &String> {
        self.files.keys()
    }

    /// The text of the solution's file, and the further files that go beside it.
    pub fn join(&self, source: &str, function: &Function) -> (String, Vec<(&str, String)>) {
        let outline = Outline::of(source, &self.skipped);
        let (mut before, mut after) = (String::new(), String::new());
        for addition in &self.additions {
            for values in addition.uses(&outline) {
                before += &fill(&addition.before, &values);
                after += &fill(&addition.after, &values);
            }
        }
        let name = function.signature.name.as_str();
        let (role, owner) = match function.is_class() {
            true => (Role::Constructor, name),
            false => (Role::Function, SOLUTION),
        };
        let mut bindings = self.bind(&outline, role, owner, &[name]);
        let methods = Vec::from_iter(function.methods().iter().map(|it| it.name.as_str()));
        bindings += &self.bind(&outline, Role::Method, owner, &methods);

        let source = self.edited(source, &outline);
        let values =
            [("source", &*source), ("before", &before), ("after", &after), ("bindings", &bindings)];
        let files = self.files.iter().map(|(name, text)| (name.as_str(), fill(text, &values)));
        (fill(&self.source, &values), files.collect())
    }

    fn edited(&self, source: &str, outline: &Outline) -> String {
        let mut changes = Vec::new();
        for Edit { pattern, with, unless } in &self.edits {
            if unless.as_ref().is_some_and(|it| it.regex().is_match(&outline.top)) {
                continue;
            }
            let groups = pattern.regex().captures_iter(&outline.top).filter_map(|it| it.get(1));
            changes.extend(groups.map(|group| (group.range(), with)));
        }
        changes.sort_by_key(|(range, _)| range.start);
        let (mut edited, mut end) = (String::with_capacity(source.len()), 0);
        for (range, with) in changes {
            // An edit is passed over if it overlaps another, or would split a character.
            let (Some(kept), Some(old)) = (source.get(end..range.start), source.get(range.clone()))
            else {
                continue;
            };
            edited += &format!("{kept}{with:width$}", width = old.len());
            edited.extend(old.matches('\n'));
            end = range.end;
        }
        edited + &source[end..]
    }

    /// The text for each of the `wanted` names that the source has. An earlier rule beats a later
    /// one, and then the exact name beats another spelling.
    fn bind(&self, outline: &Outline, role: Role, owner: &str, wanted: &[&str]) -> String {
        let rules = self.bindings.iter().filter(|rule| rule.role == role && !wanted.is_empty());
        let found: Vec<_> = rules.map(|rule| rule.declarations(outline, owner)).collect();
        let bound = wanted.iter().filter_map(|&wanted| {
            let is_named =
                |it: &&Declaration| role == Role::Constructor || are_alike(it.name, wanted);
            let best = found.iter().find_map(|of_rule| {
                of_rule.iter().filter(is_named).min_by_key(|it| it.name != wanted)
            })?;
            Some(fill(best.text, &[("wanted", wanted), ("name", best.name), ("owner", best.owner)]))
        });
        bound.collect()
    }
}

struct Declaration<'a> {
    name: &'a str,
    owner: &'a str,
    text: &'a str,
}

impl Binding {
    fn declarations<'a>(&'a self, outline: &'a Outline, class: &'a str) -> Vec<Declaration<'a>> {
        let scopes = match &self.within {
            None => vec![(None, &outline.top)],
            Some(within) => Vec::from_iter(outline.blocks.iter().filter_map(|block| {
                let header = within.regex().captures(&outline.top[block.header.clone()])?;
                Some((group(&header, "owner"), &block.body))
            })),
        };
        let found = scopes.into_iter().flat_map(|(owner, scope)| {
            self.pattern.regex().captures_iter(scope).map(move |captures| Declaration {
                name: group(&captures, "name").unwrap_or_default(),
                owner: group(&captures, "owner").or(owner).unwrap_or(class),
                text: &self.text,
            })
        });
        found.filter(|it| are_alike(it.owner, class)).collect()
    }
}

impl Addition {
    /// The variables for each time that its text is added.
    fn uses<'a>(&'a self, outline: &'a Outline) -> Vec<Vec<(&'a str, &'a str)>> {
        let names_in = |pattern: &'a Pattern, text: &'a str| {
            Vec::from_iter(pattern.regex().captures_iter(text).map(|it| group(&it, "name")))
        };
        let used = self.when.as_ref().map(|when| names_in(when, &outline.code));
        let own = self.unless.as_ref().map(|it| names_in(it, &outline.top)).unwrap_or_default();
        let applies = |name| {
            let has = |found: &Vec<_>| found.contains(&name) || found.contains(&None);
            used.as_ref().is_none_or(has) && !has(&own)
        };
        if self.names.is_empty() {
            return Vec::from_iter(applies(None).then(Vec::new));
        }
        let names = self.names.iter().filter(|(name, _)| applies(Some(name.as_str())));
        let variables = names.map(|(name, more)| {
            let more = more.iter().map(|(key, value)| (key.as_str(), value.as_str()));
            more.chain([("name", name.as_str())]).collect()
        });
        variables.collect()
    }
}

/// A pattern cannot use a group's name twice, so its alternatives may number it: `name`, `name2`.
fn group<'a>(captures: &Captures<'a>, name: &str) -> Option<&'a str> {
    let numbered = || (2..captures.len()).find_map(|it| captures.name(&format!("{name}{it}")));
    captures.name(name).or_else(numbered).map(|found| found.as_str())
}

/// Whether two names are spellings of one, as `twoSum`, `two_sum` and `TwoSum` are. An underscore at
/// the start counts, since it marks a helper.
fn are_alike(one: &str, other: &str) -> bool {
    let letters = |name: &str| name.replace('_', "").to_ascii_lowercase();
    one.starts_with('_') == other.starts_with('_') && letters(one) == letters(other)
}

#[cfg(test)]
mod tests {
    use gavel_core::{FunctionKind, Signature};

    use super::*;

    const RULES: &str = r#"
        skipped = '//.*|(?P<string>"[^"]*")'
        source = "${before}${source}|${bindings}"
        edits = [{ pattern = 'fn (main)', with = "_" }]

        [[additions]]
        when = '(?P<name>\w+)\.'
        unless = 'use (?P<name>\w+)|struct (?P<name2>\w+)'
        names = { a = { path = "x/a" }, b = { path = "x/b" }, c = { path = "x/c" } }
        before = "use ${path};"

        [[bindings]]
        role = "function"
        within = 'impl (?P<owner>\w+)'
        pattern = 'fn (?P<name>\w+)'
        text = "${owner}::${name}"

        [[bindings]]
        role = "function"
        pattern = 'fn (?P<name>\w+)'
        text = "${name}"
    "#;

    fn joined(source: &str) -> String {
        let signature = Signature { name: "twoSum".to_owned(), ..Signature::default() };
        let function = Function { signature, kind: FunctionKind::Returning, share_process: false };
        toml::from_str::<Glue>(RULES).unwrap().join(source, &function).0
    }

    #[test]
    fn a_function_is_found_in_solution_or_at_the_top_level_and_nowhere_else() {
        for (source, found) in [
            ("fn TwoSum() {} impl Solution { fn two_sum() {} }", "Solution::two_sum"),
            ("impl Solution { fn two_sum() {} } fn twoSum() {}", "Solution::two_sum"),
            ("fn two_sum() {} fn twoSum() {}", "twoSum"),
            ("const é = \"{\"; // {é\n fn two_sum() {}", "two_sum"),
            ("impl Other { fn two_sum() {} } fn f() { fn two_sum() {} } fn _two_sum() {}", ""),
            ("// fn two_sum\n \"fn two_sum\" }}", ""),
        ] {
            assert_eq!(joined(source), format!("{source}|{found}"));
        }
    }

    #[test]
    fn only_what_is_used_and_not_defined_is_added_and_nothing_moves() {
        let source = "struct b; fn main() { a.f(b.g, \"${before}\") } // c.h";
        assert_eq!(joined(source), format!("use x/a;{}|", source.replace("main", "_   ")));
    }
}
