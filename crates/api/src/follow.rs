//! Follows one submission as it is judged. Between steps that costs an entry in a map: no thread
//! and no database connection.

use std::sync::Arc;

use gavel_core::{CaseResult, Disclosure, Status, Submission, Token};
use gavel_queue::Watch;
use gavel_store::{Error, Parts};
use tokio::time::{Instant, sleep_until};

use crate::service::Service;

pub enum News {
    Status(Status),
    /// A finished case, with its place among the request's.
    Case(usize, CaseResult),
    Result(Box<Submission>),
}

pub struct Follower {
    service: Arc<Service>,
    token: Token,
    parts: Parts,
    watch: Watch,
    deadline: Instant,
    /// The last that was told.
    status: Option<Status>,
    next_case: usize,
    is_over: bool,
}

impl Follower {
    /// Will tell of the cases from number `next_case`, and load `parts` of the result.
    pub fn new(service: Arc<Service>, token: Token, next_case: usize, parts: Parts) -> Self {
        Self {
            watch: service.queue.watch(&[token]),
            deadline: Instant::now() + service.config.capacity.wait_time,
            parts: Parts { tests: true, ..parts },
            status: None,
            is_over: false,
            service,
            token,
            next_case,
        }
    }

    /// Waits for news, or for a few seconds. `None` after the result, or when the submission is
    /// gone or the longest wait is over.
    pub async fn next(&mut self) -> Option<Vec<News>> {
        if self.is_over {
            return None;
        }
        self.is_over = tokio::select! {
            () = self.watch.progressed(self.token) => false,
            () = sleep_until(self.deadline) => true,
            () = self.service.stopper.hurried() => true,
        };
        // An outage only makes the wait longer.
        self.look().await.unwrap_or(Some(Vec::new()))
    }

    /// What has happened since the last look. `None` when there is no such submission.
    pub async fn look(&mut self) -> Result<Option<Vec<News>>, Error> {
        let store = &self.service.store;
        let Some(mut submission) = store.get(self.token, Parts::NONE).await? else {
            return Ok(None);
        };
        let status = submission.status();
        let mut cases = Vec::new();
        if status.is_final() {
            let Some(whole) = store.get(self.token, self.parts).await? else { return Ok(None) };
            submission = whole;
            let tests = submission.outcome().and_then(|outcome| outcome.tests.as_ref());
            cases.extend(tests.iter().flat_map(|it| &it.cases).skip(self.next_case).cloned());
        } else if status == Status::Processing && submission.case_count > 0 {
            cases = store.progress(self.token, self.next_case).await?;
        }

        // The exact status of a crash could tell of a hidden case.
        let status = submission.disclosed(Disclosure::Verdicts).status();
        let mut news = Vec::new();
        // A reader always gets a status first. Later, a final one is left to the result.
        if self.status.replace(status).is_none_or(|told| told != status && !status.is_final()) {
            news.push(News::Status(status));
        }
        for case in cases {
            if case.run.is_some() {
                news.push(News::Case(self.next_case, case));
            }
            self.next_case += 1;
        }
        if status.is_final() {
            self.is_over = true;
            news.push(News::Result(Box::new(submission)));
        }
        Ok(Some(news))
    }
}
