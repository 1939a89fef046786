use std::collections::HashMap;

use gavel_core::{State, Submission, Timeline, Token};

use crate::db::{Row, params};
use crate::extras::{Outline, from_column};
use crate::{Error, Store, rows};

/// Which of a submission's large texts to load. One that is left out reads as absent or empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Parts {
    pub source: bool,
    pub stdin: bool,
    pub expected_output: bool,
    pub archive: bool,
    /// The request's files, cases, checker and interactor.
    pub extras: bool,
    pub stdout: bool,
    pub stderr: bool,
    /// With the build's own outcome and the order of output.
    pub compile_output: bool,
    /// The cases' results, and the score.
    pub tests: bool,
    pub artifacts: bool,
}

impl Parts {
    pub const NONE: Self = Self::of(false, false);
    /// What the compiler and the program wrote.
    pub const OUTPUT: Self = Self::of(false, true);
    pub const ALL: Self = Self::of(true, true);

    const fn of(input: bool, output: bool) -> Self {
        Self {
            source: input,
            stdin: input,
            expected_output: input,
            archive: input,
            extras: input,
            stdout: output,
            stderr: output,
            compile_output: output,
            tests: output,
            artifacts: output,
        }
    }

    /// A query for submissions, named `s`, that lacks only its conditions.
    fn select(self) -> String {
        let large = [
            ("source", self.source),
            ("stdin", self.stdin),
            ("expected_output", self.expected_output),
            ("archive", self.archive),
            ("extras", self.extras),
            ("stdout", self.stdout),
            ("stderr", self.stderr),
            ("compile_output", self.compile_output),
            ("tests", self.tests),
            ("artifacts", self.artifacts),
            ("details", self.compile_output),
        ]
        .map(|(name, wanted)| format!("{} AS {name}", if wanted { name } else { "NULL" }))
        .join(", ");
        format!(
            "SELECT s.token, s.language, created_at, options, callback_url, callback_private,
                 coalesce(r.started_at, j.started_at) AS started_at, finished_at, status, verdict,
                 exit_code, exit_signal, cpu_nanos, wall_nanos, memory_kb, language_version,
                 message, outline, {large}
             FROM gavel.submissions s
             LEFT JOIN gavel.jobs j ON j.id = s.id LEFT JOIN gavel.results r ON r.id = s.id"
        )
    }
}

#[derive(Debug)]
pub struct Page {
    pub submissions: Vec<Submission>,
    /// The number on all pages.
    pub total: u64,
}

const NOT_EXPIRED: &str = "(expires_at IS NULL OR expires_at > gavel.now())";

impl Store {
    pub async fn get(&self, token: Token, parts: Parts) -> Result<Option<Submission>, Error> {
        let sql = format!("{} WHERE s.token = $1 AND {NOT_EXPIRED}", parts.select());
        self.db.read_one(&sql, &params![token]).await?.first().map(submission).transpose()
    }

    /// One entry for each token, in order, repeats included.
    pub async fn get_many(
        &self,
        tokens: &[Token],
        parts: Parts,
    ) -> Result<Vec<Option<Submission>>, Error> {
        if let [token] = tokens {
            return Ok(vec![self.get(*token, parts).await?]);
        }
        let sql = format!("{} WHERE s.token = ANY($1) AND {NOT_EXPIRED}", parts.select());
        let mut found = HashMap::new();
        for row in self.db.read(&sql, &params![tokens]).await? {
            found.insert(row.token()?, submission(&row)?);
        }
        Ok(tokens.iter().map(|token| found.get(token).cloned()).collect())
    }

    /// Newest first.
    pub async fn list(&self, offset: u64, limit: u32, parts: Parts) -> Result<Page, Error> {
        let total = self.total().await?;
        if offset >= total {
            return Ok(Page { submissions: Vec::new(), total });
        }
        // The page is found in the index alone, so skipped rows are never read. With the offset
        // as a parameter, PostgreSQL would plan it anew each time.
        let sql = format!(
            "{} WHERE s.id IN (
                 SELECT id FROM gavel.submissions
                 WHERE id NOT IN (SELECT id FROM gavel.submissions WHERE expires_at <= gavel.now())
                 ORDER BY created_at DESC, id DESC LIMIT {limit} OFFSET {offset})
             ORDER BY created_at DESC, s.id DESC",
            parts.select()
        );
        let rows = self.db.read(&sql, &[]).await?;
        let submissions = rows.into_iter().map(|row| submission(&row)).collect::<Result<_, _>>()?;
        Ok(Page { submissions, total })
    }

    pub(crate) async fn total(&self) -> Result<u64, Error> {
        let sql = "SELECT CAST(coalesce(sum(submissions), 0) AS bigint)
                - (SELECT count(*) FROM gavel.submissions WHERE expires_at <= gavel.now()) AS count
            FROM gavel.tally";
        self.db.count(sql, &[]).await
    }

    /// A submission with its output, even one that was deleted and stays only for its callback.
    pub async fn get_for_callback(&self, token: Token) -> Result<Option<Submission>, Error> {
        let sql = format!("{} WHERE s.token = $1", Parts::OUTPUT.select());
        self.db.read(&sql, &params![token]).await?.first().map(submission).transpose()
    }
}

fn submission(row: &Row) -> Result<Submission, Error> {
    let Timeline { created_at, started_at, finished_at } = rows::timeline(row)?;
    let state = match rows::outcome(row)? {
        Some(outcome) => State::Finished(Box::new(outcome)),
        None if started_at.is_some() => State::Running,
        None => State::Queued,
    };
    Ok(Submission {
        token: row.token()?,
        request: rows::request(row)?,
        case_count: from_column::<Outline>(row, "outline")?.cases,
        callback: rows::callback(row)?,
        state,
        created_at,
        started_at,
        finished_at,
    })
}
