//! The attributes that Gavel adds to Judge0's.

use gavel_core::{
    Amount, BuildOptions, Function, LanguageTerms, MemoryScope, PartialLimits, Tests,
};
use gavel_languages::Language;
use gavel_service::StoredProblem;

use super::{BLANK, Check};
use crate::http::params::{Value, coerce};
use crate::native::reader::{NOT_WITH_SUITE, Reading, function, language_field};

/// These cannot go with `test_cases`, whose cases each have their own.
const OF_ONE_RUN: [&str; 3] = ["stdin", "expected_output", "output_files"];
/// A stored problem decides these.
const OF_A_PROBLEM: [&str; 7] = [
    "test_cases",
    "test_suite",
    "checker",
    "interactor",
    "function",
    "share_process",
    "compiler_options",
];
/// A blank one of these is an error, since leaving it out could let every program pass.
const NEVER_BLANK: [&str; 6] =
    ["problem", "test_cases", "test_suite", "checker", "interactor", "function"];

impl<'a> Check<'a> {
    pub(super) fn tests(&mut self) -> Tests {
        let reader = &self.rules.reader;
        let with_suite = self.extension("test_suite", |value| reader.suite(value, false));
        if with_suite.suite.is_some() {
            return with_suite;
        }
        let mut tests = Tests {
            cases: self.extension("test_cases", |value| reader.cases(value)),
            checker: self.extension("checker", |value| reader.checker(value)),
            interactor: self.extension("interactor", |value| reader.interactor(value).map(Some)),
            function: self.extension("function", |value| function::read(value).map(Some)),
            ..Tests::default()
        };
        tests.stop_failed_groups();
        let all_were_read = NEVER_BLANK.iter().all(|name| !self.complaints.concern(name));
        if all_were_read
            && !self.is_given("problem")
            && let Err((name, complaint)) =
                function::complete(&mut tests, self.params, function::inline)
        {
            self.complain(name, complaint);
        }
        tests
    }

    /// Checks that the program's function can be called, if it has one, and says how it is built.
    pub(super) fn build_options(
        &mut self,
        function: Option<&Function>,
        language: Option<&Language>,
        source: Option<&[u8]>,
    ) -> BuildOptions {
        if let Some((_, language)) = function.zip(language)
            && let Err((name, complaint)) =
                function::check_solution(language, source.unwrap_or_default())
        {
            self.complain(
                if name == "language" { language_field(self.params) } else { name },
                complaint,
            );
        }
        let optimize = self.flag("optimize", function.is_some());
        if optimize { BuildOptions::for_contest() } else { BuildOptions::default() }
    }

    pub(super) fn problem(&mut self) -> Option<&'a StoredProblem> {
        let rules = self.rules;
        self.extension("problem", |value| {
            let id = coerce::text(value)?.unwrap_or_default();
            let problem = rules.problems.iter().find(|problem| problem.id == id);
            let problem =
                problem.ok_or_else(|| format!("{:?} doesn't exist", coerce::excerpt(&id)))?;
            rules.reader.check_jury(&problem.summary.languages)?;
            Ok(Some(problem))
        })
    }

    /// The time factor that the problem gives the language. It complains if that is not allowed.
    pub(super) fn time_factor(
        &mut self,
        problem: &StoredProblem,
        language: Option<&Language>,
    ) -> Amount {
        let (all, catalogue) =
            (&problem.summary.terms.languages, &self.rules.reader.languages.catalogue);
        let Some(language) = language else { return Amount::ONE };
        let terms = LanguageTerms::among(all, language.main_id()).ok_or_else(|| {
            let names = all.iter().filter_map(|terms| catalogue.get(terms.language?)?.slug());
            format!(
                "is not allowed in this problem, which takes {}",
                Vec::from_iter(names).join(", ")
            )
        });
        self.note(language_field(self.params), terms).map_or(Amount::ONE, |it| it.time_factor)
    }

    pub(super) fn check_combination(&mut self, set: PartialLimits) {
        if self.is_given("problem") {
            self.refuse_beside("problem", OF_ONE_RUN.into_iter().chain(OF_A_PROBLEM));
            let most = self.rules.reader.policy.solution_maxima(set, self.rules.is_authorized);
            let allows_each_process = most.memory_scope != MemoryScope::WholeRun;
            for (name, is_allowed) in [
                ("enable_network", false),
                ("enable_per_process_and_thread_time_limit", most.main_process_time_only),
                ("enable_per_process_and_thread_memory_limit", allows_each_process),
            ] {
                if !is_allowed && coerce::boolean(self.params.get(name)) == Ok(Some(true)) {
                    self.complain(name, "can't be enabled together with problem");
                }
            }
        } else if self.is_given("test_suite") {
            let others = OF_ONE_RUN.into_iter().chain(NOT_WITH_SUITE);
            self.refuse_beside("test_suite", others.chain(["command_line_arguments"]));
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

    /// Gives the default when the attribute is absent or wrong.
    pub(super) fn extension<T: Default>(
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
        self.note(name, read(self.params.get(name))).unwrap_or_default()
    }
}
