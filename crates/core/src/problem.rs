//! What a program is judged against.
//!
//! The serialised forms are stored: a new field needs a default, and none may be renamed.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    Amount, Attachment, Blob, Ceilings, Data, ExcessStderr, Kilobytes, LanguageId, Limits,
};

/// Tests with the limits that they were made for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Problem {
    pub name: Option<String>,
    pub tests: Tests,
    pub limits: ProblemLimits,
}

/// One upload of a stored problem, with what must be known of it before its tests are loaded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProblemVersion {
    pub id: String,
    pub version: String,
    /// How many it has.
    pub cases: usize,
    /// Those of its checker and interactor.
    pub languages: Vec<LanguageId>,
}

/// The limits that a problem sets. The others are the request's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProblemLimits {
    pub cpu_time: Option<Duration>,
    pub wall_time: Option<Duration>,
    pub memory: Option<Kilobytes>,
    pub stack: Option<Kilobytes>,
    pub processes: Option<u32>,
    pub file_size: Option<Kilobytes>,
    /// Unless a problem says otherwise, as a package's format does, it is discarded.
    pub excess_stderr: Option<ExcessStderr>,
}

impl ProblemLimits {
    /// `base`, with each limit that the problem sets in place of its own.
    ///
    /// A problem that sets only CPU time gets twice that and a second as its wall time. Without a
    /// limit of its own, the stack may take all of the memory. Limits hold for all processes together.
    pub fn over(self, base: Limits) -> Limits {
        let implied = self.cpu_time.map(Self::wall_time_for);
        let memory = self.memory.unwrap_or(base.memory);
        Limits {
            cpu_time: self.cpu_time.unwrap_or(base.cpu_time),
            wall_time: self.wall_time.or(implied).unwrap_or(base.wall_time),
            memory,
            stack: self.stack.unwrap_or(memory),
            processes: self.processes.unwrap_or(base.processes),
            file_size: self.file_size.unwrap_or(base.file_size),
            excess_stderr: self.excess_stderr.unwrap_or(ExcessStderr::IsDiscarded),
            per_process_time: false,
            per_process_memory: false,
            ..base
        }
    }

    fn wall_time_for(cpu_time: Duration) -> Duration {
        cpu_time.saturating_mul(2).saturating_add(Duration::from_secs(1))
    }
}

impl Ceilings {
    /// Raised to what the package format promises a problem's own checker and interactor.
    #[must_use]
    pub fn for_problem_jury(self) -> Self {
        Self {
            cpu_time: self.cpu_time.max(Duration::from_secs(60)),
            wall_time: self.wall_time.max(Duration::from_secs(120)),
            memory: self.memory.max(Kilobytes(2 * 1024 * 1024)),
            ..self
        }
    }
}

/// The cases, and who decides each.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tests {
    /// When empty, the request's own input and expected output are its one case.
    pub cases: Vec<TestCase>,
    pub checker: Checker,
    /// Is given each case's input, and talks to the program over its standard streams.
    pub interactor: Option<JuryProgram>,
}

impl Tests {
    pub const MAX_CASES: usize = 1000;

    /// The checker and the interactor, where they are programs.
    pub fn programs(&self) -> impl Iterator<Item = &JuryProgram> {
        self.checker.program().into_iter().chain(&self.interactor)
    }

    pub fn max_score(&self) -> Amount {
        self.cases.iter().map(|case| case.points).sum::<Amount>().rounded()
    }

    /// The output limit that leaves a right program room: twice the size of the largest answer.
    pub fn room_for_output(&self) -> Kilobytes {
        let answers = self.cases.iter().filter_map(|case| case.answer.as_ref().map(Data::size));
        Kilobytes::from_bytes(answers.max().unwrap_or(0).saturating_mul(2))
    }

    /// The index of the first case that has no answer, if no program decides in its place.
    pub fn first_undecidable(&self) -> Option<usize> {
        let unanswered = self.cases.iter().position(|case| case.answer.is_none());
        unanswered.filter(|_| self.programs().next().is_none())
    }

    /// All the stored data that judging may read.
    pub fn blobs(&self) -> BTreeSet<Blob> {
        let of_cases = self.cases.iter().flat_map(|case| {
            let files = case.files.iter().map(|file| &file.content);
            [&case.input].into_iter().chain(&case.answer).chain(files)
        });
        let of_programs = self.programs().flat_map(|program| {
            program.source.iter().chain(program.files.iter().map(|file| &file.content))
        });
        of_cases.chain(of_programs).filter_map(Data::blob).collect()
    }

    /// Hides nothing any more, for a reader who holds the problem anyway.
    pub fn reveal(&mut self) {
        self.cases.iter_mut().for_each(|case| case.hidden = false);
        self.interactor.iter_mut().for_each(|program| program.hidden = false);
        if let Checker::Program(program) = &mut self.checker {
            program.hidden = false;
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct TestCase {
    pub name: Option<String>,
    pub input: Data,
    /// When absent, a built-in checker accepts any output, except in a stored problem.
    pub answer: Option<Data>,
    /// In place of the request's. Split into words when used.
    pub arguments: Option<String>,
    /// Put beside the program for this case alone.
    pub files: Vec<Attachment>,
    /// A group earns the sum of its cases' points times the lowest fraction that one earned.
    pub group: Option<String>,
    pub points: Amount,
    /// Groups that must earn something for this case to count in the score.
    pub requires: Vec<String>,
    /// Whether results leave out all that could tell of its data.
    pub hidden: bool,
    /// Further arguments for an ICPC checker or interactor.
    pub validator_flags: Vec<String>,
    /// The number in an ICPC validator's `score.txt` that means full marks, if not `points`.
    pub full_score: Option<Amount>,
    /// In place of the rules of a `tokens` checker.
    pub token_rules: Option<TokenRules>,
}

impl Default for TestCase {
    fn default() -> Self {
        Self {
            name: None,
            input: Data::default(),
            answer: None,
            arguments: None,
            files: Vec::new(),
            group: None,
            points: Amount::ONE,
            requires: Vec::new(),
            hidden: false,
            validator_flags: Vec::new(),
            full_score: None,
            token_rules: None,
        }
    }
}

impl TestCase {
    pub fn new(input: impl Into<Data>, answer: impl Into<Data>) -> Self {
        Self { input: input.into(), answer: Some(answer.into()), ..Self::default() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Checker {
    /// Equal once trailing white space is cut from each line and from the end.
    #[default]
    Lines,
    Exact,
    Tokens(TokenRules),
    Program(JuryProgram),
}

impl Checker {
    pub fn program(&self) -> Option<&JuryProgram> {
        match self {
            Self::Program(program) => Some(program),
            Self::Lines | Self::Exact | Self::Tokens(_) => None,
        }
    }
}

/// When two tokens are equal. With both tolerances, meeting either is enough.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct TokenRules {
    pub case_sensitive: bool,
    /// Whether the white space around tokens must be equal too.
    pub space_sensitive: bool,
    pub absolute_tolerance: Option<Amount>,
    pub relative_tolerance: Option<Amount>,
}

impl Default for TokenRules {
    fn default() -> Self {
        Self {
            case_sensitive: true,
            space_sensitive: false,
            absolute_tolerance: None,
            relative_tolerance: None,
        }
    }
}

/// A checker or an interactor.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct JuryProgram {
    pub protocol: Protocol,
    pub language: LanguageId,
    /// Absent for a multi-file program, which is all in `files`.
    pub source: Option<Data>,
    pub files: Vec<Attachment>,
    /// Split into words when used.
    pub compiler_options: Option<String>,
    /// Whether its compiler's messages, which quote its source, are kept out of results.
    pub hidden: bool,
}

impl JuryProgram {
    pub fn new(protocol: Protocol, language: LanguageId, source: impl Into<Data>) -> Self {
        let source = Some(source.into());
        Self {
            protocol,
            language,
            source,
            files: Vec::new(),
            compiler_options: None,
            hidden: false,
        }
    }
}

/// How a checker or an interactor is called, and how it answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Protocol {
    Testlib,
    Icpc,
}
