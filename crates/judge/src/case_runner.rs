//! Runs a built program on one case, and has its output checked.

use std::time::Duration;

use gavel_core::{
    Attachment, CaseKind, Checker, Data, Ending, ExcessStderr, Kilobytes, Limit, Limits, Outcome,
    Plan, Protocol, Request, SingleRun, TestCase, TestResults, Tests, Usage, Verdict,
    compare_exact, compare_lines, compare_tokens,
};
use gavel_sandbox::Slot;

use crate::jury::Validator;
use crate::program::PreparedProgram;
use crate::ruling::{Award, JudgedRun, Messages, Ruling};
use crate::run::Connection;
use crate::scheduler::Turn;
use crate::{Fault, Hooks, interaction, values};

/// Uploads with such a case are refused, but a database may still hold one.
const NO_ANSWER: &str = "The problem has no answer for this case, and no checker program";

pub(crate) struct CaseRunner<'a> {
    pub request: &'a Request,
    pub program: PreparedProgram<'a>,
    pub checker: Option<Validator<'a>>,
    pub interactor: Option<Validator<'a>>,
}

impl CaseRunner<'_> {
    /// The memory that a run on one case may take, with its interactor's.
    pub(crate) fn memory(&self) -> Kilobytes {
        let interactor = self.interactor.as_ref().map_or(0, |it| it.limits.memory.0);
        Kilobytes(self.program.memory(&self.request.limits).0.saturating_add(interactor))
    }

    /// Judges a request that has no test cases.
    pub(crate) fn judge_single_run(
        &self,
        turn: &mut Turn,
        hooks: &Hooks,
    ) -> Result<Outcome, Fault> {
        let SingleRun { input, answer, .. } =
            self.request.plan.single_run().cloned().unwrap_or_default();
        let case = TestCase {
            input: input.map(Data::Inline).unwrap_or_default(),
            answer: answer.map(Data::Inline),
            ..TestCase::default()
        };
        let judged = self.judge(&case, &self.request.limits, turn, hooks)?;
        let is_scored = self.request.tests.programs().next().is_some();
        let tests = is_scored.then(|| TestResults::of_one_run(judged.fraction));
        Ok(Outcome { tests, ..judged.into_outcome() })
    }

    /// Runs a case as often as the request says, or until a run is not accepted.
    pub(crate) fn judge(
        &self,
        case: &TestCase,
        limits: &Limits,
        turn: &mut Turn,
        hooks: &Hooks,
    ) -> Result<JudgedRun, Fault> {
        let (mut runs, mut cpu_time, mut memory) = (0, Duration::ZERO, 0);
        let mut wall_time = Duration::ZERO;
        loop {
            let mut judged = self.run_passes(case, limits, turn, hooks)?;
            let last = judged.run.step.usage.unwrap_or_default();
            runs += 1;
            cpu_time += last.cpu_time;
            memory += last.memory.0;
            wall_time += judged.wall_time;
            let is_out_of_time = self.request.case_count() > 0
                && limits.total_time.is_some_and(|total| wall_time >= total);
            if runs >= self.request.run.repeats || !judged.is_accepted() || is_out_of_time {
                let memory = Kilobytes(memory / u64::from(runs));
                judged.run.step.usage = Some(Usage { cpu_time: cpu_time / runs, memory, ..last });
                self.publish_unless_hidden(&mut judged);
                return Ok(JudgedRun { wall_time, ..judged });
            }
            turn.give_way();
        }
    }

    pub(crate) fn run_pass(
        &self,
        case: &TestCase,
        limits: &Limits,
        turn: &mut Turn,
        hooks: &Hooks,
    ) -> Result<JudgedRun, Fault> {
        match &self.interactor {
            Some(interactor) => self.interact(interactor, case, limits, turn, hooks),
            None if case.kind != CaseKind::Streams => self.call(case, limits, turn, hooks),
            None => self.run_and_check(case, limits, turn, hooks),
        }
    }

    pub(crate) fn publish_unless_hidden(&self, judged: &mut JudgedRun) {
        if self.request.tests.programs().all(|program| !program.hidden) {
            judged.publish_judge_message();
        }
    }

    fn run_and_check(
        &self,
        case: &TestCase,
        limits: &Limits,
        turn: &mut Turn,
        hooks: &Hooks,
    ) -> Result<JudgedRun, Fault> {
        let (request, terms) = (self.request, &self.request.tests.terms);
        let from_file = terms.input_file.clone().map(|path| {
            let file = Attachment { path, content: case.input.clone(), executable: false };
            let files = [&case.files[..], &[file]].concat();
            TestCase { input: Data::default(), files, ..case.clone() }
        });
        let (given, slot) = (from_file.as_ref().unwrap_or(case), turn.program(self.memory())?);
        let mut judged = self.program.run(request, given, limits, Connection::Case, slot, hooks)?;
        let written = terms.output_file.as_ref().map(|path| (path, judged.artifacts.pop()));
        let step = &mut judged.run.step;
        let printed = (step.stdout.len() + step.stderr.len()) as u64;
        if judged.run.verdict == Verdict::Accepted
            && limits.excess_stderr == ExcessStderr::CountsAsOutput
            && printed > limits.output_bytes
        {
            step.ending = Ending::Exceeded(Limit::Stderr);
            judged.run.verdict = Verdict::OutputLimitExceeded;
        }
        let ruling = match written {
            _ if !judged.is_accepted() => return Ok(judged),
            None => self.check(case, &judged.run.step.stdout, turn, hooks)?,
            Some((_, Some(file))) => self.check(case, &file.content, turn, hooks)?,
            Some((path, None)) => Ruling::Rejected(Messages::for_all(Some(format!(
                "The program left no file {path}"
            )))),
        };
        Ok(judged.ruled(ruling))
    }

    fn interact(
        &self,
        interactor: &Validator,
        case: &TestCase,
        limits: &Limits,
        turn: &mut Turn,
        hooks: &Hooks,
    ) -> Result<JudgedRun, Fault> {
        let (request, both) = (self.request, turn.both(self.memory())?);
        let (judged, notes) =
            interaction::run(request, &self.program, interactor, case, limits, both, hooks)?;
        // A testlib interactor may leave the verdict to a checker, in a file of notes.
        let has_checker = self.request.tests.checker != Checker::Lines || !notes.is_empty();
        if !judged.is_accepted()
            || interactor.protocol != Protocol::Testlib
            || !has_checker
            || (self.checker.is_none() && case.answer.is_none())
        {
            return Ok(judged);
        }
        let (from_interactor, number) = (judged.fraction, judged.number);
        let checked = judged.ruled(self.check(case, &notes, turn, hooks)?);
        let (fraction, number) = (checked.fraction.min(from_interactor), checked.number.or(number));
        Ok(JudgedRun { fraction, number, ..checked })
    }

    pub(crate) fn check(
        &self,
        case: &TestCase,
        output: &[u8],
        turn: &mut Turn,
        hooks: &Hooks,
    ) -> Result<Ruling, Fault> {
        let slot = self.checker.as_ref().map(|it| turn.jury(it.limits.memory)).transpose()?;
        self.check_in(slot, case, output, hooks)
    }

    /// `slot` is for the checker program, if there is one.
    pub(crate) fn check_in(
        &self,
        slot: Option<&mut Slot>,
        case: &TestCase,
        output: &[u8],
        hooks: &Hooks,
    ) -> Result<Ruling, Fault> {
        let Request { plan, tests, .. } = self.request;
        let accepted = Ruling::Accepted(Award::FULL, Messages::default());
        let answer = match (self.checker.as_ref().zip(slot), &case.answer, plan) {
            (Some((checker, slot)), ..) => return checker.check(case, output, slot, hooks),
            (None, Some(answer), _) => hooks.reader(answer)?,
            (None, None, Plan::Problem { .. }) => return Ok(Ruling::failed(NO_ANSWER)),
            (None, None, _) => return Ok(accepted),
        };
        let difference = match &tests.checker {
            Checker::Json(rules) => {
                return values::rule(output, answer, rules, tests.function.as_ref());
            }
            Checker::Exact => compare_exact(output, answer),
            Checker::Tokens(rules) => {
                compare_tokens(output, answer, case.token_rules.as_ref().unwrap_or(rules))
            }
            _ => compare_lines(output, answer),
        };
        // A single run with no checker of its own asks only whether its output is right.
        let explains = *tests != Tests::default();
        Ok(difference.map_err(Fault::Data)?.map_or(accepted, |difference| {
            Ruling::Rejected(Messages::for_all(explains.then(|| difference.to_string())))
        }))
    }
}
