//! A built program before its jury: the way from one case to its verdict.

use std::time::Duration;

use gavel_core::{
    Amount, Checker, Data, Kilobytes, Outcome, Protocol, Request, Status, TestCase, TestResults,
    Tests, Usage, Verdict, compare_exact, compare_lines, compare_tokens,
};

use crate::jury::{Juror, Ruling, Words, explained, shortened};
use crate::program::Program;
use crate::run::Streams;
use crate::slots::Seat;
use crate::{Fault, Hooks, interaction};

/// Uploads with such a case are refused, but a database may still hold one.
const NO_ANSWER: &str = "The problem has no answer for this case, and no checker program";

pub(crate) struct Contest<'a> {
    pub request: &'a Request,
    pub program: Program<'a>,
    pub checker: Option<Juror<'a>>,
    pub interactor: Option<Juror<'a>>,
}

pub(crate) struct Judged {
    pub outcome: Outcome,
    /// Of the case's points.
    pub fraction: Amount,
    /// The jury's words for the problem's owner.
    pub judge_message: Option<String>,
}

impl Contest<'_> {
    /// Judges a request with no test cases, on its own input and expected output.
    pub(crate) fn judge_alone(&self, seat: &mut Seat, hooks: &Hooks) -> Result<Outcome, Fault> {
        let Request { stdin, expected_output, .. } = self.request;
        let case = TestCase {
            input: stdin.clone().map(Data::Inline).unwrap_or_default(),
            answer: expected_output.clone().map(Data::Inline),
            ..TestCase::default()
        };
        let Judged { outcome, fraction, .. } = self.judge(&case, seat, hooks)?;
        let is_scored = self.request.tests.programs().next().is_some();
        Ok(Outcome { tests: is_scored.then(|| TestResults::of_one_run(fraction)), ..outcome })
    }

    /// Runs a case as often as the request says, or until a run is not accepted.
    pub(crate) fn judge(
        &self,
        case: &TestCase,
        seat: &mut Seat,
        hooks: &Hooks,
    ) -> Result<Judged, Fault> {
        let (mut runs, mut cpu_time, mut memory) = (0, Duration::ZERO, 0);
        loop {
            let mut judged = self.judge_once(case, seat, hooks)?;
            let last = judged.outcome.usage.unwrap_or_default();
            runs += 1;
            cpu_time += last.cpu_time;
            memory += last.memory.0;
            if runs >= self.request.options.runs || judged.outcome.verdict != Verdict::Accepted {
                let memory = Kilobytes(memory / u64::from(runs));
                judged.outcome.usage = Some(Usage { cpu_time: cpu_time / runs, memory, ..last });
                if self.request.tests.programs().all(|program| !program.hidden) {
                    judged.publish_judge_message();
                }
                return Ok(judged);
            }
            seat.give_way();
        }
    }

    fn judge_once(&self, case: &TestCase, seat: &mut Seat, hooks: &Hooks) -> Result<Judged, Fault> {
        if let Some(interactor) = &self.interactor {
            return self.judge_interaction(interactor, case, seat, hooks);
        }
        let options = &self.request.options;
        let run = self.program.run(case, Streams::OfCase, options, seat.program()?, hooks)?;
        if run.verdict != Verdict::Accepted {
            return Ok(Judged::failed(run));
        }
        let ruling = self.check(case, &run.stdout, seat, hooks)?;
        Ok(Judged::ruled(run, ruling))
    }

    fn judge_interaction(
        &self,
        interactor: &Juror,
        case: &TestCase,
        seat: &mut Seat,
        hooks: &Hooks,
    ) -> Result<Judged, Fault> {
        let (judged, notes) = interaction::hold(self, interactor, case, seat, hooks)?;
        // A testlib interactor may leave the verdict to a checker, in a file of notes.
        let has_checker = self.request.tests.checker != Checker::Lines || !notes.is_empty();
        if judged.outcome.verdict != Verdict::Accepted
            || interactor.protocol != Protocol::Testlib
            || !has_checker
            || (self.checker.is_none() && case.answer.is_none())
        {
            return Ok(judged);
        }
        let checked = Judged::ruled(judged.outcome, self.check(case, &notes, seat, hooks)?);
        Ok(Judged { fraction: checked.fraction.min(judged.fraction), ..checked })
    }

    fn check(
        &self,
        case: &TestCase,
        output: &[u8],
        seat: &mut Seat,
        hooks: &Hooks,
    ) -> Result<Ruling, Fault> {
        let tests = &self.request.tests;
        let answer = match (&self.checker, &case.answer) {
            (Some(checker), _) => return checker.check(case, output, seat.jury()?, hooks),
            (None, Some(answer)) => hooks.reader(answer)?,
            (None, None) if self.request.options.problem.is_some() => {
                return Ok(Ruling::Failed(NO_ANSWER.to_owned()));
            }
            (None, None) => return Ok(Ruling::Accepted(Amount::ONE, Words::default())),
        };
        let difference = match &tests.checker {
            Checker::Exact => compare_exact(output, answer),
            Checker::Tokens(rules) => {
                compare_tokens(output, answer, case.token_rules.as_ref().unwrap_or(rules))
            }
            _ => compare_lines(output, answer),
        };
        // Judge0's clients get no message with a wrong answer.
        let explains = *tests != Tests::default();
        Ok(match difference.map_err(Fault::Data)? {
            Some(difference) => {
                Ruling::Rejected(Words::for_all(explains.then(|| difference.to_string())))
            }
            None => Ruling::Accepted(Amount::ONE, Words::default()),
        })
    }
}

impl Judged {
    pub(crate) fn failed(outcome: Outcome) -> Self {
        Self { outcome, fraction: Amount::ZERO, judge_message: None }
    }

    /// A run, with the jury's verdict in place of its own.
    pub(crate) fn ruled(run: Outcome, ruling: Ruling) -> Self {
        let (verdict, status, fraction, words) = match ruling {
            Ruling::Accepted(fraction, words) => {
                (Verdict::Accepted, Status::Accepted, fraction, words)
            }
            Ruling::Rejected(words) => {
                (Verdict::WrongAnswer, Status::WrongAnswer, Amount::ZERO, words)
            }
            Ruling::Failed(cause) => (
                Verdict::JudgeError,
                Status::InternalError,
                Amount::ZERO,
                Words::of_failure(&cause),
            ),
        };
        // A clean run's own message is about its files.
        let message = words.for_all.or(run.message.filter(|_| run.verdict == Verdict::Accepted));
        Self {
            outcome: Outcome { verdict, status, message, ..run },
            fraction,
            judge_message: words.for_judges,
        }
    }

    /// Adds the words for judges to the message, for a caller who sent the jury and so has no
    /// secret to learn from it.
    fn publish_judge_message(&mut self) {
        let Some(words) = &self.judge_message else { return };
        let has_failed = self.outcome.verdict == Verdict::JudgeError;
        self.outcome.message = Some(match self.outcome.message.take() {
            Some(cause) if has_failed => explained(cause, Some(words.clone())),
            Some(message) => shortened(&format!("{message}\n{words}")),
            None => words.clone(),
        });
    }
}
