//! Runs a case of a multi-pass problem, whose validator gives each pass after the first its input.

use std::time::Duration;

use gavel_core::{Data, Limits, TestCase, Usage};

use crate::case_runner::CaseRunner;
use crate::jury::Validator;
use crate::ruling::{JudgedRun, NextPass, Ruling};
use crate::scheduler::Turn;
use crate::{Fault, Hooks};

impl CaseRunner<'_> {
    /// Each pass has the whole of each limit. The result is the last, with the highest figures.
    pub(crate) fn run_passes(
        &self,
        case: &TestCase,
        limits: &Limits,
        turn: &mut Turn,
        hooks: &Hooks,
    ) -> Result<JudgedRun, Fault> {
        let most = self.request.tests.terms.passes.unwrap_or(1);
        let (mut usage, mut wall_time, mut passes) = (Usage::default(), Duration::ZERO, 0);
        let mut judged = self.run_pass(case, limits, turn, hooks)?;
        loop {
            passes += 1;
            usage = usage.max(judged.run.step.usage.unwrap_or_default());
            wall_time += judged.wall_time;
            (judged.run.step.usage, judged.wall_time) = (Some(usage), wall_time);
            let Some(NextPass { input, feedback }) = judged.next_pass.take() else {
                return Ok(judged);
            };
            if passes >= most {
                let role = self.interactor.as_ref().map_or("checker", |it| it.role);
                let cause = format!("The {role} asked for another pass, but the most is {most}");
                return Ok(judged.ruled(Ruling::failed(&cause)));
            }
            let [checker, interactor] = [&self.checker, &self.interactor].map(|validator| {
                validator.clone().map(|it| Validator { feedback: feedback.clone(), ..it })
            });
            let program = self.program.clone();
            let runner = CaseRunner { request: self.request, program, checker, interactor };
            let case = TestCase { input: Data::Inline(input), ..case.clone() };
            turn.give_way();
            judged = runner.run_pass(&case, limits, turn, hooks)?;
        }
    }
}
