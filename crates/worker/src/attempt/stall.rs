//! Notices when the worker itself stands still, and says which results that puts in doubt.
//!
//! A suspended worker reads no output, while the sandbox goes on counting wall time. On a paused
//! machine, the program's own timers expire too.

use std::pin::pin;
use std::time::Duration;

use gavel_core::{Outcome, Usage, Verdict};
use tokio::time::{Instant, timeout};

/// A timer of this length that takes longer than `STALL` shows that the worker was suspended.
const TICK: Duration = Duration::from_millis(250);
const STALL: Duration = Duration::from_secs(1);

/// Awaits `work`, and says whether this process stood still meanwhile.
pub(super) async fn watch<T>(work: impl Future<Output = T>) -> (T, bool) {
    let (mut work, mut tick, mut stalled) = (pin!(work), Instant::now(), false);
    loop {
        let waited = timeout(TICK, &mut work).await;
        stalled |= std::mem::replace(&mut tick, Instant::now()).elapsed() > STALL;
        if let Ok(done) = waited {
            return (done, stalled);
        }
    }
}

/// Whether a stall could have caused any failure in `outcome`, in whichever case.
pub(super) fn may_have_changed(outcome: &Outcome) -> bool {
    let cases = outcome.tests.iter().flat_map(|tests| &tests.cases);
    let mut runs = cases.filter_map(|case| case.run.as_ref()).peekable();
    match runs.peek() {
        Some(_) => runs.any(|run| may_have_caused(run.verdict, run.step.usage)),
        None => may_have_caused(outcome.verdict, outcome.usage()),
    }
}

fn may_have_caused(verdict: Verdict, usage: Option<Usage>) -> bool {
    match verdict {
        Verdict::Accepted => false,
        // A build, a checker and an interactor get the latter two when they run out of time.
        Verdict::TimeLimitExceeded | Verdict::CompileError | Verdict::JudgeError => true,
        // A run that is shorter than any stall cannot have lasted through one.
        _ => usage.is_none_or(|usage| usage.wall_time >= STALL - TICK),
    }
}

#[cfg(test)]
mod tests {
    use gavel_core::Verdict::*;
    use gavel_core::{Amount, CaseResult, CaseRun, Step, TestCase, TestResults};

    use super::*;

    fn run(verdict: Verdict, milliseconds: u64) -> CaseRun {
        let usage = Usage { wall_time: Duration::from_millis(milliseconds), ..Usage::default() };
        CaseRun::new(verdict, Step { usage: Some(usage), ..Step::default() })
    }

    #[test]
    fn a_failure_that_a_stall_could_cause_is_doubted_alone_and_after_a_wrong_case() {
        for (verdict, milliseconds, is_doubted) in [
            (Accepted, 5000, false),
            (WrongAnswer, 10, false),
            (RuntimeError, 10, false),
            (WrongAnswer, 5000, true),
            (RuntimeError, 5000, true),
            (TimeLimitExceeded, 100, true),
            (CompileError, 0, true),
            (JudgeError, 10, true),
        ] {
            let (first, later) = (run(WrongAnswer, 10), run(verdict, milliseconds));
            let alone = Outcome { run: Some(later.step.clone()), ..Outcome::new(verdict) };
            assert_eq!(may_have_changed(&alone), is_doubted, "{verdict} alone");

            let cases = vec![TestCase::default(); 3];
            let result = |run| (CaseResult::new(&cases[0], run, Amount::ZERO), Amount::ZERO);
            let tests = TestResults::new(&cases, vec![result(&first), result(&later)]);
            let outcome = Outcome { tests: Some(tests), verdict: first.verdict, ..alone };
            assert_eq!(may_have_changed(&outcome), is_doubted, "{verdict} in a later case");
        }
    }
}
