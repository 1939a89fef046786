use std::collections::BTreeMap;

use time::OffsetDateTime;

use crate::{Labels, Outcome, Plan, Request, Token};

/// An accepted request, and what has become of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Submission {
    pub token: Token,
    pub request: Request,
    /// The request's number of test cases, known even when they were not loaded.
    pub case_count: usize,
    pub callback: Option<Callback>,
    pub verbatim: Verbatim,
    pub labels: Labels,
    /// The submission that this one judges again. That one is never a rejudge itself.
    pub rejudge_of: Option<Token>,
    pub state: State,
    pub created_at: OffsetDateTime,
    /// The moment at which a worker took it.
    pub started_at: Option<OffsetDateTime>,
    pub finished_at: Option<OffsetDateTime>,
}

/// Values that an API must repeat exactly as it was given them, by its own names for them. They
/// come from the caller, or from the server that a submission was imported from. Nothing else reads
/// them.
pub type Verbatim = BTreeMap<String, Option<String>>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum State {
    Queued,
    Running,
    Finished(Box<Outcome>),
}

/// A finished submission's instants, as they were stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timeline {
    pub created_at: OffsetDateTime,
    pub started_at: Option<OffsetDateTime>,
    pub finished_at: Option<OffsetDateTime>,
}

impl Submission {
    pub fn finish(&mut self, outcome: Outcome, timeline: Timeline) {
        self.state = State::Finished(Box::new(outcome));
        self.created_at = timeline.created_at;
        self.started_at = timeline.started_at;
        self.finished_at = timeline.finished_at;
    }

    /// Whether it has results for cases or tests. A suite's number may be unknown until it has run.
    pub fn has_cases(&self) -> bool {
        self.case_count > 0
            || matches!(self.request.plan, Plan::Suite { .. } | Plan::Problem { .. })
    }

    pub fn outcome(&self) -> Option<&Outcome> {
        match &self.state {
            State::Finished(outcome) => Some(outcome),
            State::Queued | State::Running => None,
        }
    }
}

/// Where a submission's result is sent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Callback {
    /// The URL as it was sent.
    pub url: String,
    /// Whether private and loopback targets are allowed, as the accepting server decided.
    pub allow_private: bool,
}
