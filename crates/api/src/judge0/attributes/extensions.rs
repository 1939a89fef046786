//! The attributes that Gavel adds to Judge0's.

use gavel_core::{Attachment, Tests};
use gavel_store::StoredProblem;

use super::{BLANK, Check};
use crate::judge0::coerce;
use crate::judge0::params::Value;
use crate::judge0::reader::{self, Reading};

/// What cannot go with `test_cases`, whose cases each have their own.
const OF_ONE_RUN: [&str; 3] = ["stdin", "expected_output", "output_files"];
/// What a stored problem decides.
const OF_A_PROBLEM: [&str; 4] = ["test_cases", "checker", "interactor", "compiler_options"];
/// A blank one of these is an error, since leaving it out could let every program pass.
const NEVER_BLANK: [&str; 4] = ["problem", "test_cases", "checker", "interactor"];

impl<'a> Check<'a> {
    pub(super) fn files(&mut self) -> Vec<Attachment> {
        let reader = &self.rules.reader;
        self.take("files", |value| reader.files(value))
    }

    pub(super) fn output_files(&mut self) -> Vec<String> {
        self.take("output_files", reader::patterns)
    }

    pub(super) fn tests(&mut self) -> Tests {
        let reader = &self.rules.reader;
        Tests {
            cases: self.take("test_cases", |value| reader.cases(value)),
            checker: self.take("checker", |value| reader.checker(value)),
            interactor: self.take("interactor", |value| reader.interactor(value).map(Some)),
        }
    }

    pub(super) fn problem(&mut self) -> Option<&'a StoredProblem> {
        let rules = self.rules;
        self.take("problem", |value| {
            let id = coerce::text(value)?.unwrap_or_default();
            let problem = rules.problems.iter().find(|problem| problem.id == id);
            let problem =
                problem.ok_or_else(|| format!("{:?} doesn't exist", coerce::excerpt(&id)))?;
            rules.reader.check_jury(&problem.summary.languages)?;
            Ok(Some(problem))
        })
    }

    pub(super) fn check_combination(&mut self, problem: Option<&StoredProblem>) {
        if self.is_given("problem") {
            self.refuse_beside("problem", OF_ONE_RUN.into_iter().chain(OF_A_PROBLEM));
            let set = problem.map(|problem| problem.summary.limits).unwrap_or_default();
            let may_loosen = |is_set: bool| self.rules.is_authorized && !is_set;
            // These switches would let a solution send the tests away, or pass its limits.
            for (name, is_allowed) in [
                ("enable_network", false),
                ("enable_per_process_and_thread_time_limit", may_loosen(set.cpu_time.is_some())),
                ("enable_per_process_and_thread_memory_limit", may_loosen(set.memory.is_some())),
            ] {
                if !is_allowed && coerce::boolean(self.params.get(name)) == Ok(Some(true)) {
                    self.complain(name, "can't be enabled together with problem");
                }
            }
        } else if self.is_given("test_cases") {
            self.refuse_beside("test_cases", OF_ONE_RUN);
        }
    }

    fn refuse_beside(&mut self, other: &str, names: impl IntoIterator<Item = &'static str>) {
        for name in names {
            if self.is_given(name) {
                self.complain(name, format!("can't be used together with {other}"));
            }
        }
    }

    /// Forms and generated clients send empty text for what they leave out.
    fn is_given(&self, name: &str) -> bool {
        *self.params.get(name) != Value::Null && self.params.bytes(name) != Some(b"")
    }

    /// The default when it is not given, or is wrong.
    fn take<T: Default>(
        &mut self,
        name: &'static str,
        read: impl FnOnce(&Value) -> Reading<T>,
    ) -> T {
        let is_blank = self.params.bytes(name).is_some_and(|text| text.trim_ascii().is_empty());
        if is_blank && NEVER_BLANK.contains(&name) {
            self.complain(name, BLANK);
            return T::default();
        }
        if !self.is_given(name) {
            return T::default();
        }
        read(self.params.get(name)).unwrap_or_else(|complaint| {
            self.complain(name, complaint);
            T::default()
        })
    }
}
