//! What a program is judged against.

use std::collections::BTreeSet;

use super::arguments::Argument;
use super::function::Function;
use super::scoring::{MaxScore, OnReject, Scale, Scoring};
use super::suite::Suite;
use super::terms::Terms;
use crate::{Amount, Attachment, Blob, Data, Kilobytes, LanguageId};

/// The test cases, and the programs or rules that decide them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tests {
    pub cases: Vec<TestCase>,
    pub checker: Checker,
    /// An interactor gets each case's input, and talks to the program over its standard streams.
    pub interactor: Option<JuryProgram>,
    /// With a function, no case is of [`CaseKind::Streams`], and there is no interactor.
    pub function: Option<Function>,
    /// With a suite, every case is a [`CaseKind::UnitTest`], and nothing above applies.
    pub suite: Option<Suite>,
    pub scoring: Scoring,
    pub terms: Terms,
}

impl Tests {
    pub const MAX_CASES: usize = 10_000;

    /// The checker, the interactor and the grader, where they are programs.
    pub fn programs(&self) -> impl Iterator<Item = &JuryProgram> {
        self.checker.program().into_iter().chain(&self.interactor).chain(self.grader())
    }

    pub fn grader(&self) -> Option<&JuryProgram> {
        self.scoring.tree()?.grader.as_ref()
    }

    pub fn max_score(&self) -> MaxScore {
        match self.scoring.tree() {
            Some(tree) => tree.root.max_score,
            None => self.cases.iter().map(|case| case.points).sum::<Amount>().into(),
        }
    }

    /// Makes each group that the cases name skip the rest of its cases once one has failed.
    pub fn stop_failed_groups(&mut self) {
        if self.cases.iter().any(|case| case.group.is_some()) {
            self.scoring = Scoring::Flat { on_reject: OnReject::Break };
        }
    }

    /// The output limit that leaves a right program room: twice the size of the largest answer.
    pub fn room_for_output(&self) -> Kilobytes {
        let answers = self.cases.iter().filter_map(|case| case.answer.as_ref().map(Data::size));
        Kilobytes::from_bytes(answers.max().unwrap_or(0).saturating_mul(2))
    }

    /// The index of the first case that has no answer, if no program decides in its place.
    pub fn first_undecidable(&self) -> Option<usize> {
        let unanswered = self.cases.iter().position(|case| case.answer.is_none());
        unanswered.filter(|_| self.programs().next().is_none() && self.suite.is_none())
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
        let of_suite = self.suite.iter().flat_map(|suite| &suite.files);
        let of_languages = self.terms.languages.iter().flat_map(|terms| &terms.files);
        let others = of_suite.chain(of_languages).map(|file| &file.content);
        of_cases.chain(of_programs).chain(others).filter_map(Data::blob).collect()
    }

    /// Makes every case and program visible, for a reader who holds the problem anyway.
    pub fn reveal(&mut self) {
        self.cases.iter_mut().for_each(|case| case.hidden = false);
        self.suite.iter_mut().for_each(|suite| suite.hidden = false);
        self.interactor.iter_mut().for_each(|program| program.hidden = false);
        if let Checker::Program(program) = &mut self.checker {
            program.hidden = false;
        }
        if let Scoring::Tree(tree) = &mut self.scoring {
            tree.grader.iter_mut().for_each(|program| program.hidden = false);
        }
    }
}

/// What a case's input and answer are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum CaseKind {
    /// They are the program's standard input and output.
    #[default]
    Streams,
    /// They are a function's arguments and its value, as JSON.
    Call,
    /// They are the calls of a class's constructor and methods, and the list of their values.
    Calls,
    /// There are none. The case's name is that of a test in the suite.
    UnitTest,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TestCase {
    pub kind: CaseKind,
    pub name: Option<String>,
    pub input: Data,
    /// Without an answer, a built-in checker accepts any output, except in a stored problem.
    pub answer: Option<Data>,
    /// These arguments replace the program's own.
    pub arguments: Option<Vec<Argument>>,
    /// These files are put beside the program for this case alone.
    pub files: Vec<Attachment>,
    /// Its group under [`Scoring::Flat`].
    pub group: Option<String>,
    pub points: Amount,
    /// The groups that must earn something for this case to count under [`Scoring::Flat`].
    pub requires: Vec<String>,
    /// Whether results leave out everything that could reveal the case's data.
    pub hidden: bool,
    /// Further arguments for an ICPC checker or interactor.
    pub validator_flags: Vec<String>,
    /// The number with which a checker gives full marks, if not `points`.
    pub full_score: Option<Amount>,
    pub scale: Scale,
    /// These rules replace those of a `tokens` checker.
    pub token_rules: Option<TokenRules>,
}

impl Default for TestCase {
    fn default() -> Self {
        Self {
            kind: CaseKind::Streams,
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
            scale: Scale::Usual,
            token_rules: None,
        }
    }
}

impl TestCase {
    pub fn new(input: impl Into<Data>, answer: impl Into<Data>) -> Self {
        Self { input: input.into(), answer: Some(answer.into()), ..Self::default() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Checker {
    /// The texts must be equal once trailing white space is cut from each line and from the end.
    #[default]
    Lines,
    Exact,
    Tokens(TokenRules),
    Json(JsonRules),
    Program(JuryProgram),
}

impl Checker {
    pub fn program(&self) -> Option<&JuryProgram> {
        match self {
            Self::Program(program) => Some(program),
            Self::Lines | Self::Exact | Self::Tokens(_) | Self::Json(_) => None,
        }
    }
}

/// The rules for when two tokens are equal. With both tolerances, meeting either is enough.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

/// The rules for when two JSON values are equal. Meeting either tolerance is enough.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct JsonRules {
    /// Each tolerance is [`Self::TOLERANCE`] unless it is given.
    pub absolute_tolerance: Option<Amount>,
    pub relative_tolerance: Option<Amount>,
    pub order: Order,
}

impl JsonRules {
    pub const TOLERANCE: f64 = 1e-6;
}

/// The arrays in which the order of the items does not count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    #[default]
    Kept,
    OuterIgnored,
    AllIgnored,
}

/// A checker, an interactor or a grader.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct JuryProgram {
    pub protocol: Protocol,
    pub language: LanguageId,
    /// A multi-file program has no source apart from its files.
    pub source: Option<Data>,
    pub files: Vec<Attachment>,
    pub build_arguments: Vec<Argument>,
    /// Whether its compiler's messages, which quote its source, are kept out of results.
    pub hidden: bool,
}

impl JuryProgram {
    pub fn new(protocol: Protocol, language: LanguageId, source: impl Into<Data>) -> Self {
        let (source, files, build_arguments) = (Some(source.into()), Vec::new(), Vec::new());
        Self { protocol, language, source, files, build_arguments, hidden: false }
    }
}

/// How a checker or an interactor is called, and how it answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Protocol {
    Testlib,
    Icpc,
}
