//! Runs a package's own grader, which makes one verdict and score of those of a group's members.

use gavel_core::{Amount, Ending, Grade, Verdict};
use gavel_sandbox::{Command, Input, Slot};

use super::validator::Validator;
use crate::ending::ending;
use crate::execute::execute;
use crate::{Fault, Hooks};

const CODES: [(&str, Verdict); 6] = [
    ("AC", Verdict::Accepted),
    ("WA", Verdict::WrongAnswer),
    ("TLE", Verdict::TimeLimitExceeded),
    ("RTE", Verdict::RuntimeError),
    ("MLE", Verdict::MemoryLimitExceeded),
    ("OLE", Verdict::OutputLimitExceeded),
];

impl Validator<'_> {
    /// The inner error says how the grader failed. It quotes nothing, since anyone may read it.
    pub(crate) fn grade(
        &self,
        arguments: &[String],
        grades: &[Grade],
        slot: &mut Slot,
        hooks: &Hooks,
    ) -> Result<Result<Grade, String>, Fault> {
        let input: String = grades.iter().map(line).collect();
        let variables = self.program.variables(slot, &self.limits);
        let template = self.program.run_template();
        let mut command = self.program.command(template, &variables, &self.limits, slot);
        command.argv.extend(arguments.iter().map(Into::into));
        let command = Command { stdin: Input::Bytes(input.as_bytes()), ..command };
        let report = execute(&command, slot, hooks.cancel)?;
        Ok(match ending(&report) {
            Ending::Exited(0) => parse(&report.stdout).ok_or_else(|| {
                "The grader did not print a verdict and a score of at least 0".to_owned()
            }),
            ending => Err(format!("The grader {ending}")),
        })
    }
}

/// A grader is promised only the first four codes. A member that did not run counts as failed, or
/// stopping early would raise an average.
fn line(grade: &Grade) -> String {
    let Some(verdict) = grade.verdict else { return "WA 0\n".to_owned() };
    let code = CODES[..4].iter().find(|(_, it)| *it == verdict).map_or("RTE", |(code, _)| code);
    format!("{code} {}\n", grade.score)
}

fn parse(output: &[u8]) -> Option<Grade> {
    let words: Vec<_> = str::from_utf8(output).ok()?.split_whitespace().take(3).collect();
    let [code, score] = words[..] else { return None };
    let (_, verdict) = CODES.into_iter().find(|(known, _)| *known == code)?;
    let score = Amount::new(score.parse().ok()?).ok();
    // Some graders give a rejection a score below the range, which the format says to ignore.
    Some(Grade::new(verdict, score.or((verdict != Verdict::Accepted).then_some(Amount::ZERO))?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_is_one_code_and_one_score() {
        let grade = |verdict, score| Some(Grade::new(verdict, Amount::new(score).unwrap()));
        assert_eq!(parse(b"AC 2.5e1\r\n"), grade(Verdict::Accepted, 25.0));
        assert_eq!(parse(b"WA -1"), grade(Verdict::WrongAnswer, 0.0));
        for output in ["", "AC", "AC 1 2", "JE 0", "ac 1", "AC nan", "AC -1"] {
            assert_eq!(parse(output.as_bytes()), None, "{output}");
        }
    }

    #[test]
    fn a_member_that_did_not_run_has_failed() {
        assert_eq!(line(&Grade::default()), "WA 0\n");
        assert!(line(&Grade::new(Verdict::Accepted, Amount::ONE)).starts_with("AC 1"));
    }
}
