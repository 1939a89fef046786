//! The `recipe.warm` table of a language's file: work done once, so that later commands are faster.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

use serde::Deserialize;

use super::{Pattern, Template};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Warm {
    /// The working folder that it leaves is what later commands see, read-only, as `{warm}`.
    pub command: Vec<Template>,
    /// Files that the command needs in its working folder, by name.
    #[serde(default)]
    pub files: BTreeMap<String, String>,
    /// What `{when_warm}` stands for once the folder is there.
    #[serde(default)]
    pub words: Vec<Template>,
    /// The variables that are added to the environment once the folder is there.
    #[serde(default)]
    pub env: BTreeMap<String, Template>,
    /// The warm-up is made again when the toolchain's program or one of these paths changes.
    #[serde(default)]
    depends_on: Vec<PathBuf>,
    /// Whether requests wait for the warm-up, rather than go without it.
    #[serde(default)]
    pub required: bool,
    /// The warm-up serves a request only if this wholly matches each of its compiler options.
    only_with: Option<Pattern>,
    /// A build that fails with these words is done again without the folder.
    pub retry_cold: Option<Pattern>,
}

impl Warm {
    /// The options to warm up with for a request that has `options`, if it can be served at all.
    ///
    /// Options come from strangers, so a command gets none that `only_with` has not passed.
    pub fn options_for<'a>(&self, options: &'a [String]) -> Option<&'a [String]> {
        let Some(allowed) = &self.only_with else { return Some(&[]) };
        let takes_options =
            self.command.iter().flat_map(Template::variables).any(|name| name == "options");
        let served = options.iter().all(|option| allowed.is_all_of(option));
        served.then_some(if takes_options { options } else { &[] })
    }

    /// When each of `depends_on` was last changed.
    pub fn stamps(&self) -> Vec<Option<SystemTime>> {
        self.depends_on.iter().map(|path| path.metadata().ok()?.modified().ok()).collect()
    }

    pub(crate) fn templates(&self) -> impl Iterator<Item = &Template> {
        self.command.iter().chain(&self.words).chain(self.env.values())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options_for(table: &str, options: &[&str]) -> Option<usize> {
        let options: Vec<_> = options.iter().map(|option| (*option).to_owned()).collect();
        toml::from_str::<Warm>(table).unwrap().options_for(&options).map(<[_]>::len)
    }

    #[test]
    fn a_command_gets_only_options_that_match_wholly() {
        let table = "command = ['cc', '{options}']\nonly_with = '^(-O\\d|-g)$'";
        assert_eq!(options_for(table, &["-O2", "-g"]), Some(2));
        for other in ["-O2x", "x-O2", "-O2\n-include", "-include\n-g", ""] {
            assert_eq!(options_for(table, &["-g", other]), None, "{other:?}");
        }
        assert_eq!(options_for("command = ['cc', '{options}']", &["-include"]), Some(0));
        assert_eq!(options_for("command = ['cc']\nonly_with = '-g'", &["-g"]), Some(0));
    }
}
