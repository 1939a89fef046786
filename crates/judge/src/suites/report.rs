//! Reads what a runner reports, on a pipe of its own. `docs/frameworks.md` has the format.
//!
//! The solution can write to that pipe too. So each line begins with a key that the runner took
//! before any of the solution ran, and a line without it is passed over.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io::{BufRead, Read};

use gavel_core::shortened;

use crate::ruling::message;

const MAX_LINE_BYTES: u64 = 256 << 10;
/// A longer report is cut off here, and so is incomplete.
const MAX_BYTES: usize = 16 << 20;
/// The tests that may be found, whether they count or not. Each takes more memory than its record.
const MAX_FOUND: usize = 20_000;
const MAX_NAME_CHARACTERS: usize = 255;
const MAX_NAMES: usize = 16;

#[derive(Debug, Default, PartialEq)]
pub(super) struct SuiteReport {
    /// The tests are in the order in which they were found.
    pub tests: Vec<FoundTest>,
    /// The name of a running test that the framework announces only once it is over.
    pub unannounced: Option<String>,
    /// The first failure that belongs to no test.
    pub stray_error: Option<String>,
    pub end: Option<End>,
}

#[derive(Debug, PartialEq)]
pub(super) struct FoundTest {
    pub name: String,
    /// Other names by which a suite may list it.
    pub aliases: Vec<String>,
    pub state: TestState,
}

/// A test that is reported twice keeps the state that comes later here, so a pass undoes nothing.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum TestState {
    Waiting,
    Running,
    Passed,
    Skipped,
    Failed(Option<String>),
    Crashed(Option<String>),
}

impl TestState {
    fn of(kind: &str, said: Option<String>) -> Option<Self> {
        let said = || message(said?.as_bytes());
        Some(match kind {
            "began" => Self::Running,
            "passed" => Self::Passed,
            "skipped" => Self::Skipped,
            "failed" => Self::Failed(said()),
            "crashed" => Self::Crashed(said()),
            _ => return None,
        })
    }

    fn rank(&self) -> u8 {
        match self {
            Self::Waiting => 0,
            Self::Running => 1,
            Self::Passed => 2,
            Self::Skipped => 3,
            Self::Failed(_) | Self::Crashed(_) => 4,
        }
    }
}

#[derive(Debug, PartialEq)]
pub(super) enum End {
    Complete,
    /// The solution cannot be imported, for this reason.
    Unloadable(String),
    /// The suite cannot be run, whatever the solution is.
    Broken(String),
}

impl SuiteReport {
    /// Reads until the pipe is closed, so that no writer is ever held up.
    pub(super) fn read(mut pipe: impl BufRead, key: &str) -> Self {
        let (mut report, mut indexes) = (Self::default(), HashMap::new());
        let (start, mut line, mut kept) = (format!("{key}\t"), Vec::new(), 0);
        while (&mut pipe).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).is_ok_and(|it| it > 0) {
            let record = line.strip_prefix(start.as_bytes()).and_then(|it| it.strip_suffix(b"\n"));
            kept += record.map_or(0, <[u8]>::len);
            if let Some(record) = record.filter(|_| report.end.is_none() && kept <= MAX_BYTES) {
                let record = String::from_utf8_lossy(record);
                report.add(record.split('\t').map(unescaped), &mut indexes);
            }
            line.clear();
        }
        report
    }

    fn add(
        &mut self,
        mut fields: impl Iterator<Item = String>,
        indexes: &mut HashMap<String, usize>,
    ) {
        let [kind, subject] = [(); 2].map(|()| fields.next().unwrap_or_default());
        match kind.as_str() {
            "found" if self.tests.len() == MAX_FOUND && !indexes.contains_key(&subject) => {
                self.end = Some(End::Broken(format!("it has over {MAX_FOUND} tests")));
            }
            "found" => {
                if let Entry::Vacant(entry) = indexes.entry(subject) {
                    entry.insert(self.tests.len());
                    let mut names = fields.take(MAX_NAMES).map(|name| as_name(&name));
                    let (name, aliases) = (names.next().unwrap_or_default(), names.collect());
                    self.tests.push(FoundTest { name, aliases, state: TestState::Waiting });
                    self.unannounced = None;
                }
            }
            "error" => _ = self.stray_error.get_or_insert(subject),
            "unloadable" => self.end = Some(End::Unloadable(subject)),
            "broken" => self.end = Some(End::Broken(subject)),
            "end" => self.end = Some(End::Complete),
            kind => {
                let Some(state) = TestState::of(kind, fields.next()) else { return };
                match indexes.get(&subject).and_then(|index| self.tests.get_mut(*index)) {
                    Some(test) if state.rank() > test.state.rank() => test.state = state,
                    None if state == TestState::Running => {
                        self.unannounced = Some(as_name(&subject))
                    }
                    _ => {}
                }
            }
        }
    }
}

fn as_name(text: &str) -> String {
    shortened(text, MAX_NAME_CHARACTERS).to_owned()
}

fn unescaped(field: &str) -> String {
    let (mut text, mut characters) = (String::new(), field.chars());
    while let Some(character) = characters.next() {
        text.extend(match character {
            '\\' => characters.next().map(|escaped| match escaped {
                'n' => '\n',
                't' => '\t',
                other => other,
            }),
            _ => Some(character),
        });
    }
    text
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn read(records: &str) -> SuiteReport {
        SuiteReport::read(records.replace(' ', "\t").as_bytes(), "K")
    }

    #[test]
    fn only_whole_lines_with_the_key_count() {
        let report = read("K found 1 a\npassed 1\nX passed 1\nxK passed 1\nKK end\nK passed 1");
        assert_eq!((&report.tests[0].state, report.end), (&TestState::Waiting, None));
    }

    #[test]
    fn a_pass_undoes_no_failure_and_nothing_follows_the_end() {
        let report =
            read("K found 1 a\nK failed 1 why\nK passed 1\nK found 1 b\nK end\nK found 2 c\n");
        let state = TestState::Failed(Some("why".to_owned()));
        assert_eq!(report.tests, [FoundTest { name: "a".to_owned(), aliases: Vec::new(), state }]);
    }

    #[test]
    fn a_report_beyond_the_limit_is_incomplete() {
        let long = format!("K error {}\n", "x".repeat(1 << 16));
        assert_eq!(read(&format!("{}K end\n", long.repeat(250))).end, Some(End::Complete));
        assert_eq!(read(&format!("{}K end\n", long.repeat(257))).end, None);
    }

    #[test]
    fn a_report_with_too_many_tests_is_broken() {
        let found = |count| String::from_iter((0..count).map(|id| format!("K found {id} a\n")));
        assert_eq!(read(&(found(MAX_FOUND) + "K end\n")).end, Some(End::Complete));
        let report = read(&(found(MAX_FOUND + 9) + "K end\n"));
        assert_eq!(report.end, Some(End::Broken("it has over 20000 tests".to_owned())));
        assert_eq!(report.tests.len(), MAX_FOUND);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(19), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn any_text_comes_through_after_any_noise(text in "[a-z\\\\\n\t é]*", noise: Vec<u8>) {
            let escaped = text.replace('\\', "\\\\").replace('\n', "\\n").replace('\t', "\\t");
            let sent = [&noise[..], format!("\nkey\tbroken\t{escaped}\n").as_bytes()].concat();
            prop_assert_eq!(SuiteReport::read(&sent[..], "key").end, Some(End::Broken(text)));
        }
    }
}
