//! What a checker or an interactor decides, and the run that results.

use std::time::Duration;

use gavel_core::{Amount, Artifact, CaseRun, Outcome, Verdict, shortened};

const MAX_MESSAGE_CHARACTERS: usize = 2000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Ruling {
    /// The output earned this fraction of the case's points.
    Accepted(Amount, Messages),
    Rejected(Messages),
    /// The checker or the interactor itself failed.
    Failed(Messages),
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
    pub artifacts: Vec<Artifact>,
    /// The wall time that counts against the total of all cases.
    pub wall_time: Duration,
}

impl JudgedRun {
    /// A run that has earned nothing yet.
    pub(crate) fn new(run: CaseRun, artifacts: Vec<Artifact>) -> Self {
        Self { run, fraction: Amount::ZERO, artifacts, wall_time: Duration::ZERO }
    }

    pub(crate) fn is_accepted(&self) -> bool {
        self.run.verdict == Verdict::Accepted
    }

    /// The run, with the ruling's verdict in place of its own.
    pub(crate) fn ruled(mut self, ruling: Ruling) -> Self {
        let (verdict, fraction, messages) = match ruling {
            Ruling::Accepted(fraction, messages) => (Verdict::Accepted, fraction, messages),
            Ruling::Rejected(messages) => (Verdict::WrongAnswer, Amount::ZERO, messages),
            Ruling::Failed(messages) => (Verdict::JudgeError, Amount::ZERO, messages),
        };
        self.run.verdict = verdict;
        self.run.message = messages.for_all.or(self.run.message);
        self.run.judge_message = messages.for_judges;
        Self { fraction, ..self }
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
