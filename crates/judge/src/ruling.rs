//! What a checker or an interactor decides, and the run that results.

use std::time::Duration;

use bytes::Bytes;
use gavel_core::{Amount, Artifact, CaseRun, File, Outcome, Verdict, shortened};

const MAX_MESSAGE_CHARACTERS: usize = 2000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Ruling {
    Accepted(Award, Messages),
    Rejected(Messages),
    /// The checker or the interactor itself failed.
    Failed(Messages),
}

/// What an accepted output earns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Award {
    /// The fraction of the case's points.
    pub fraction: Amount,
    /// The number that the validator wrote, if it is one on the case's own scale.
    pub number: Option<Amount>,
    pub next_pass: Option<NextPass>,
}

impl Award {
    pub(crate) const FULL: Self = Self::part(Amount::ONE);

    pub(crate) const fn part(fraction: Amount) -> Self {
        Self { fraction, number: None, next_pass: None }
    }

    /// The award for `number` out of `full`, unless that is more than everything.
    pub(crate) fn out_of(number: Amount, full: Amount) -> Option<Self> {
        // A full score such as a third of 100 cannot be written exactly.
        const ROUNDING: f64 = 1e-5;
        let fraction = Amount::new(number.get() / full.get()).ok()?;
        let award = Self { number: Some(number), ..Self::part(fraction.min(Amount::ONE)) };
        (fraction.get() <= 1.0 + ROUNDING).then_some(award)
    }
}

/// A validator's request to run the program again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct NextPass {
    pub input: Bytes,
    /// The other files in its feedback folder, which it finds there again.
    pub feedback: Vec<File>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Messages {
    pub for_all: Option<String>,
    /// This message may quote the checker's source or the answer.
    pub for_judges: Option<String>,
}

impl Messages {
    pub(crate) fn for_all(message: Option<String>) -> Self {
        Self { for_all: message, for_judges: None }
    }
}

impl Ruling {
    pub(crate) fn failed(cause: &str) -> Self {
        Self::Failed(Messages::for_all(Some(cause.to_owned())))
    }
}

/// What a checker or an interactor wrote, as a message.
pub(crate) fn message(written: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(written);
    Some(shortened(text.trim(), MAX_MESSAGE_CHARACTERS).to_owned()).filter(|text| !text.is_empty())
}

/// One run on one case, with its whole output.
pub(crate) struct JudgedRun {
    pub run: CaseRun,
    /// The fraction of the case's points that it earned.
    pub fraction: Amount,
    /// These two are those of the [`Award`], if there was one.
    pub number: Option<Amount>,
    pub next_pass: Option<NextPass>,
    pub artifacts: Vec<Artifact>,
    /// The wall time that counts against the total of all cases.
    pub wall_time: Duration,
}

impl JudgedRun {
    /// A run that has earned nothing yet.
    pub(crate) fn new(run: CaseRun, artifacts: Vec<Artifact>) -> Self {
        let (fraction, wall_time) = (Amount::ZERO, Duration::ZERO);
        Self { run, fraction, number: None, next_pass: None, artifacts, wall_time }
    }

    pub(crate) fn is_accepted(&self) -> bool {
        self.run.verdict == Verdict::Accepted
    }

    /// The run, with the ruling's verdict in place of its own.
    pub(crate) fn ruled(mut self, ruling: Ruling) -> Self {
        let nothing = Award::part(Amount::ZERO);
        let (verdict, Award { fraction, number, next_pass }, messages) = match ruling {
            Ruling::Accepted(award, messages) => (Verdict::Accepted, award, messages),
            Ruling::Rejected(messages) => (Verdict::WrongAnswer, nothing, messages),
            Ruling::Failed(messages) => (Verdict::JudgeError, nothing, messages),
        };
        self.run.verdict = verdict;
        self.run.message = messages.for_all.or(self.run.message);
        self.run.judge_message = messages.for_judges;
        Self { fraction, number, next_pass, ..self }
    }

    /// Adds the message for judges to the other, for a caller who sent the checker and so has no
    /// secret to learn from it.
    pub(crate) fn publish_judge_message(&mut self) {
        let CaseRun { verdict, message, judge_message: Some(for_judges), .. } = &mut self.run
        else {
            return;
        };
        *message = match message.take() {
            Some(cause) if *verdict == Verdict::JudgeError => {
                Some(format!("{cause}: {for_judges}"))
            }
            Some(first) => self::message(format!("{first}\n{for_judges}").as_bytes()),
            None => Some(for_judges.clone()),
        };
    }

    pub(crate) fn into_outcome(self) -> Outcome {
        let CaseRun { verdict, step, message, .. } = self.run;
        Outcome { run: Some(step), message, artifacts: self.artifacts, ..Outcome::new(verdict) }
    }
}
