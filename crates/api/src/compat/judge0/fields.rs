//! The fields that a reply can have, and the `fields` parameter that picks them.

use gavel_core::{Disclosure, Submission};
use gavel_service::Parts;

use crate::http::params::coerce;

/// An error quotes no more unknown names than this.
const MAX_QUOTED: usize = 50;

macro_rules! fields {
    ($($variant:ident $name:literal,)*) => {
        /// The variants are in the order of a reply.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Field {
            $($variant,)*
        }

        pub const NAMED: &[(Field, &str)] = &[$((Field::$variant, $name),)*];
    };
}

fields! {
    SourceCode "source_code",
    LanguageId "language_id",
    Stdin "stdin",
    ExpectedOutput "expected_output",
    Stdout "stdout",
    StatusId "status_id",
    CreatedAt "created_at",
    FinishedAt "finished_at",
    Time "time",
    Memory "memory",
    Stderr "stderr",
    Token "token",
    Runs "number_of_runs",
    CpuTimeLimit "cpu_time_limit",
    CpuExtraTime "cpu_extra_time",
    WallTimeLimit "wall_time_limit",
    MemoryLimit "memory_limit",
    StackLimit "stack_limit",
    ProcessLimit "max_processes_and_or_threads",
    PerProcessTime "enable_per_process_and_thread_time_limit",
    PerProcessMemory "enable_per_process_and_thread_memory_limit",
    FileSizeLimit "max_file_size",
    CompileOutput "compile_output",
    ExitCode "exit_code",
    ExitSignal "exit_signal",
    Message "message",
    WallTime "wall_time",
    CompilerOptions "compiler_options",
    Arguments "command_line_arguments",
    StderrToStdout "redirect_stderr_to_stdout",
    CallbackUrl "callback_url",
    AdditionalFiles "additional_files",
    Network "enable_network",
    Status "status",
    Language "language",
    // The rest are Gavel's own. `*` leaves them out, since the official SDK fails on unknown keys.
    Verdict "verdict",
    StartedAt "started_at",
    LanguageVersion "language_version",
    TestResults "test_results",
    TestsPassed "tests_passed",
    TestsTotal "tests_total",
    Score "score",
    MaxScore "max_score",
    GroupResults "group_results",
    Artifacts "artifacts",
    Labels "labels",
    Problem "problem",
    ProblemVersion "problem_version",
    RejudgeOf "rejudge_of",
}

/// A set of fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fields(u64);

/// What a submission with test cases adds to the default fields and to `*`.
const OF_TESTS: [Field; 6] = {
    use Field::*;
    [Verdict, TestResults, TestsPassed, TestsTotal, Score, MaxScore]
};

impl Fields {
    /// This bit is not a field. It says that the set grows by what each submission's own request calls for.
    const OPEN: Self = Self(1 << 63);
    const STAR: Self = Self(((1 << Field::Verdict as u32) - 1) | Self::OPEN.0);

    /// Reads a comma-separated list. Fails with the message that names what is unknown.
    pub fn parse(list: &str) -> Result<Self, String> {
        let (mut fields, mut unknown) = (Self(0), Vec::new());
        for name in coerce::items(list) {
            match NAMED.iter().find(|(_, known)| *known == name) {
                Some((field, _)) => fields = fields.with(*field),
                None if name == "*" => fields.0 |= Self::STAR.0,
                None if unknown.len() == MAX_QUOTED => break,
                None => unknown.push(coerce::excerpt(name.as_bytes())),
            }
        }
        if !unknown.is_empty() {
            return Err(format!("invalid fields: [{}]", unknown.join(", ")));
        }
        Ok(if fields.0 == 0 { Self::default() } else { fields })
    }

    /// Just these fields, whatever the submission.
    pub fn only(fields: impl IntoIterator<Item = Field>) -> Self {
        fields.into_iter().fold(Self(0), Self::with)
    }

    fn with(self, field: Field) -> Self {
        Self(self.0 | 1 << field as u32)
    }

    /// These fields, and those that the submission's use of Gavel's own attributes adds.
    pub fn of(self, submission: &Submission) -> Self {
        let tests = OF_TESTS.into_iter().filter(|_| submission.has_cases());
        let has_artifacts = !submission.request.plan.output_patterns().is_empty();
        let is_scored = submission.outcome().is_some_and(|outcome| outcome.tests.is_some());
        let score = [Field::Score, Field::MaxScore].into_iter().filter(|_| is_scored);
        let results = submission.outcome().and_then(|outcome| outcome.tests.as_ref());
        let groups = results.filter(|it| !it.groups.is_empty()).map(|_| Field::GroupResults);
        let added =
            tests.chain(score).chain(groups).chain(has_artifacts.then_some(Field::Artifacts));
        let added = (added.chain((!submission.labels.is_empty()).then_some(Field::Labels)))
            .chain(submission.rejudge_of.map(|_| Field::RejudgeOf));
        added.filter(|_| self.is_open()).fold(self, Self::with)
    }

    fn is_open(self) -> bool {
        self.0 & Self::OPEN.0 != 0
    }

    pub fn contains(self, field: Field) -> bool {
        self.with(field) == self
    }

    pub fn iter(self) -> impl Iterator<Item = (Field, &'static str)> {
        NAMED.iter().copied().filter(move |(field, _)| self.contains(*field))
    }

    /// The large parts of a submission that these fields show, or need for `disclosure`.
    pub fn parts(self, disclosure: Disclosure) -> Parts {
        use Field::*;
        let from_tests = [TestResults, TestsPassed, TestsTotal, Score, MaxScore, GroupResults];
        // Only the cases' results say whether one is hidden, and what it printed.
        let affected: &[Field] = match disclosure {
            Disclosure::Verdicts => &[Status, StatusId, Time, WallTime, Memory],
            Disclosure::Figures => &[],
            Disclosure::Everything => &[Stdout, Stderr, Message, ExitCode, ExitSignal],
        };
        Parts {
            source: self.contains(Field::SourceCode),
            stdin: self.contains(Field::Stdin),
            expected_output: self.contains(Field::ExpectedOutput),
            archive: self.contains(Field::AdditionalFiles),
            extras: false,
            stdout: self.contains(Field::Stdout),
            stderr: self.contains(Field::Stderr),
            compile_output: self.contains(Field::CompileOutput),
            tests: self.is_open() || from_tests.iter().chain(affected).any(|it| self.contains(*it)),
            artifacts: self.is_open() || self.contains(Field::Artifacts),
        }
    }
}

impl Default for Fields {
    fn default() -> Self {
        use Field::*;
        [Stdout, Time, Memory, Stderr, Token, CompileOutput, Message, Status]
            .into_iter()
            .fold(Self::OPEN, Self::with)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(list: &str) -> Vec<&'static str> {
        Fields::parse(list).unwrap().iter().map(|(_, name)| name).collect()
    }

    #[test]
    fn a_star_is_judge0s_fields_and_others_must_be_named() {
        assert_eq!(names("*").len(), 35);
        assert_eq!(names("verdict , *")[34..], ["language", "verdict"]);
    }

    #[test]
    fn an_error_stays_short_however_long_the_list() {
        let message = Fields::parse(&format!("{},", "x".repeat(1000)).repeat(1000)).unwrap_err();
        assert!(message.starts_with("invalid fields: [xxx") && message.len() < 4000);
    }
}
