//! How an ICPC validator answers: an exit code, and files in its feedback folder.

use gavel_core::{Amount, Scale, TestCase};

use super::feedback::Feedback;
use crate::Fault;
use crate::ruling::{self, Award, Messages, NextPass, Ruling};

pub(super) const JUDGE_MESSAGE: &str = "judgemessage.txt";
const NEXT_INPUT: &str = "nextpass.in";
const ACCEPTED: i32 = 42;
const WRONG_ANSWER: i32 = 43;

#[derive(Default)]
pub(super) struct Files {
    messages: Messages,
    score: Option<Vec<u8>>,
    multiplier: Option<Vec<u8>>,
    next_pass: Option<NextPass>,
}

impl Files {
    pub(super) fn read(feedback: &Feedback) -> Result<Self, Fault> {
        let message =
            |name| Ok::<_, Fault>(feedback.read(name)?.and_then(|it| ruling::message(&it)));
        let next_pass = feedback.read(NEXT_INPUT)?.map(|input| {
            let mut feedback = feedback.files()?;
            feedback.retain(|file| file.path.as_str() != NEXT_INPUT);
            Ok::<_, Fault>(NextPass { input: input.into(), feedback })
        });
        Ok(Self {
            messages: Messages {
                for_all: message("teammessage.txt")?,
                for_judges: message(JUDGE_MESSAGE)?,
            },
            score: feedback.read("score.txt")?,
            multiplier: feedback.read("score_multiplier.txt")?,
            next_pass: next_pass.transpose()?,
        })
    }

    /// The award that the files give, if they give one. A case worth nothing is not scored, but a
    /// multiplier of zero fails it.
    fn award(&self, case: &TestCase) -> Result<Option<Award>, String> {
        let full = case.full_score.unwrap_or(case.points);
        let beyond = |most| format!("wrote a score that is not a number from 0 to {most}");
        // The number would count in a group that shares the case, so it is still noted.
        let unscored = Award { number: Some(Amount::ZERO), ..Award::FULL };
        match (&self.score, &self.multiplier) {
            (_, Some(_)) if case.scale.is_absolute() => {
                Err("wrote a multiplier for a case with no maximum".to_owned())
            }
            (Some(score), _) if case.scale.is_absolute() => match number(score) {
                None => Err("wrote a score that is not a number of at least 0".to_owned()),
                number => Ok(Some(Award { number, ..Award::FULL })),
            },
            (_, Some(multiplier)) if full == Amount::ZERO => {
                let zero = number(multiplier).filter(|it| *it == Amount::ZERO);
                Ok(Some(zero.map_or(unscored, Award::part)))
            }
            (None, None) => Ok(None),
            (Some(_), None) if full == Amount::ZERO => Ok(Some(unscored)),
            (Some(score), None) => {
                number(score).and_then(|it| Award::out_of(it, full)).map(Some).ok_or(beyond(full))
            }
            (None, Some(multiplier)) => {
                let award = number(multiplier).and_then(|it| Award::out_of(it, Amount::ONE));
                Ok(Some(Award::part(award.ok_or(beyond(Amount::ONE))?.fraction)))
            }
            (Some(_), Some(_)) => Err("wrote both a score and a multiplier".to_owned()),
        }
    }
}

fn number(written: &[u8]) -> Option<Amount> {
    Amount::new(str::from_utf8(written).ok()?.trim().parse().ok()?).ok()
}

/// Turns the validator's answer into a ruling. The error continues a sentence about the validator.
pub(super) fn rule(code: i32, files: &Files, case: &TestCase) -> Result<Ruling, String> {
    if ![ACCEPTED, WRONG_ANSWER].contains(&code) {
        return Err(format!("exited with status {code}, not {ACCEPTED} or {WRONG_ANSWER}"));
    }
    let messages = files.messages.clone();
    if let next_pass @ Some(_) = files.next_pass.clone() {
        return match code {
            ACCEPTED => Ok(Ruling::Accepted(Award { next_pass, ..Award::FULL }, messages)),
            _ => Err("asked for another pass after a wrong answer".to_owned()),
        };
    }
    let is_nothing = |it: &Award| it.number.unwrap_or(it.fraction) == Amount::ZERO;
    match (code, files.award(case)?) {
        (ACCEPTED, None) if case.scale == Scale::Unbounded => Err("wrote no score".to_owned()),
        (ACCEPTED, Some(award)) if award.fraction == Amount::ZERO && case.scale == Scale::Usual => {
            Ok(Ruling::Rejected(messages))
        }
        (ACCEPTED, award) => Ok(Ruling::Accepted(award.unwrap_or(Award::FULL), messages)),
        (_, Some(award)) if !is_nothing(&award) => Err("gave a score to a wrong answer".to_owned()),
        _ => Ok(Ruling::Rejected(messages)),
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
        let earns = |fraction, number: Option<f64>| {
            let number = number.map(|number| Amount::new(number).unwrap());
            let award = Award { number, ..Award::part(Amount::new(fraction).unwrap()) };
            Some(Ruling::Accepted(award, Messages::default()))
        };
        assert_eq!(ruled(42, None, None), earns(1.0, None));
        assert_eq!(ruled(42, Some("5e0\n"), None), earns(0.25, Some(5.0)));
        assert_eq!(ruled(42, None, Some("0.5")), earns(0.5, None));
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

    #[test]
    fn a_case_worth_nothing_notes_that_it_was_given_a_multiplier() {
        let case = TestCase { points: Amount::ZERO, ..TestCase::default() };
        let ruled = |multiplier: &str| {
            rule(42, &Files { multiplier: Some(multiplier.into()), ..Files::default() }, &case)
        };
        let noted = Award { number: Some(Amount::ZERO), ..Award::FULL };
        assert_eq!(ruled("0.5"), Ok(Ruling::Accepted(noted, Messages::default())));
        assert_eq!(ruled("0"), Ok(Ruling::Rejected(Messages::default())));
    }
}
