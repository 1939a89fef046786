//! How an ICPC validator answers: an exit code, and files in its feedback folder.

use gavel_core::{Amount, TestCase};

use super::feedback::Feedback;
use crate::Fault;
use crate::ruling::{self, Messages, Ruling};

pub(super) const JUDGE_MESSAGE: &str = "judgemessage.txt";
const ACCEPTED: i32 = 42;
const WRONG_ANSWER: i32 = 43;

#[derive(Default)]
pub(super) struct Files {
    messages: Messages,
    score: Option<Vec<u8>>,
    multiplier: Option<Vec<u8>>,
    wants_another_pass: bool,
}

impl Files {
    pub(super) fn read(feedback: &Feedback) -> Result<Self, Fault> {
        let message =
            |name| Ok::<_, Fault>(feedback.read(name)?.and_then(|it| ruling::message(&it)));
        Ok(Self {
            messages: Messages {
                for_all: message("teammessage.txt")?,
                for_judges: message(JUDGE_MESSAGE)?,
            },
            score: feedback.read("score.txt")?,
            multiplier: feedback.read("score_multiplier.txt")?,
            wants_another_pass: feedback.read("nextpass.in")?.is_some(),
        })
    }

    /// The fraction of `full` that the files give, if any. A case worth nothing is not scored, but
    /// a multiplier of zero fails it.
    fn fraction(&self, full: Amount) -> Result<Option<Amount>, String> {
        let (written, full) = match (&self.score, &self.multiplier) {
            (_, Some(multiplier)) if full == Amount::ZERO => {
                return Ok((number(multiplier) == Some(0.0)).then_some(Amount::ZERO));
            }
            _ if full == Amount::ZERO => return Ok(None),
            (None, None) => return Ok(None),
            (Some(score), None) => (score, full.get()),
            (None, Some(multiplier)) => (multiplier, 1.0),
            (Some(_), Some(_)) => return Err("wrote both a score and a multiplier".to_owned()),
        };
        // A full score such as a third of 100 cannot be written exactly.
        const ROUNDING: f64 = 1e-5;
        match number(written).map(|number| Amount::new(number / full)) {
            Some(Ok(it)) if it.get() <= 1.0 + ROUNDING => Ok(Some(it.min(Amount::ONE))),
            _ => Err(format!("wrote a score that is not a number from 0 to {full}")),
        }
    }
}

fn number(written: &[u8]) -> Option<f64> {
    str::from_utf8(written).ok()?.trim().parse().ok()
}

/// Turns the validator's answer into a ruling. The error continues a sentence about the validator.
pub(super) fn rule(code: i32, files: &Files, case: &TestCase) -> Result<Ruling, String> {
    if ![ACCEPTED, WRONG_ANSWER].contains(&code) {
        return Err(format!("exited with status {code}, not {ACCEPTED} or {WRONG_ANSWER}"));
    }
    if files.wants_another_pass {
        return Err("asked for another pass, which is not supported".to_owned());
    }
    let message = files.messages.clone();
    match (code, files.fraction(case.full_score.unwrap_or(case.points))?) {
        (_, Some(Amount::ZERO)) => Ok(Ruling::Rejected(message)),
        (ACCEPTED, fraction) => Ok(Ruling::Accepted(fraction.unwrap_or(Amount::ONE), message)),
        (_, None) => Ok(Ruling::Rejected(message)),
        (_, Some(_)) => Err("gave a score to a wrong answer".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use gavel_sandbox::Bundle;

    use super::*;

    #[test]
    fn the_message_for_judges_is_kept_apart() {
        let mut folder = Bundle::builder().unwrap();
        folder.file("teammessage.txt", b"too low\n", false).unwrap();
        folder.file(JUDGE_MESSAGE, b"it is 7\n", false).unwrap();
        let folder = folder.finish().unwrap();
        let messages = Files::read(&Feedback(Some(&folder))).unwrap().messages;
        assert_eq!(messages.for_all.unwrap(), "too low");
        assert_eq!(messages.for_judges.unwrap(), "it is 7");
    }

    #[test]
    fn a_score_is_a_share_of_the_full_score() {
        let case = TestCase { points: Amount::new(20.0).unwrap(), ..TestCase::default() };
        let ruled = |code, score: Option<&str>, multiplier: Option<&str>| {
            let (score, multiplier) = (score.map(Vec::from), multiplier.map(Vec::from));
            rule(code, &Files { score, multiplier, ..Files::default() }, &case).ok()
        };
        let earns =
            |fraction| Some(Ruling::Accepted(Amount::new(fraction).unwrap(), Messages::default()));
        assert_eq!(ruled(42, None, None), earns(1.0));
        assert_eq!(ruled(42, Some("5e0\n"), None), earns(0.25));
        assert_eq!(ruled(42, None, Some("0.5")), earns(0.5));
        let rejected = Some(Ruling::Rejected(Messages::default()));
        assert_eq!(ruled(43, Some("0"), None), rejected);
        assert_eq!(ruled(42, Some("0"), None), rejected);
        assert_eq!(ruled(42, None, Some("0.0")), rejected);
        for score in ["21", "-1", "nan", ""] {
            assert_eq!(ruled(42, Some(score), None), None, "{score}");
        }
        assert_eq!(ruled(42, Some("1"), Some("1")), None);
        assert_eq!(ruled(43, Some("1"), None), None);
        assert_eq!(ruled(0, None, None), None);
    }
}
