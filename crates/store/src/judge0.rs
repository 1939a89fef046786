//! Reads Judge0's `submissions` table in Gavel's terms, one short statement at a time.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use gavel_core::{
    Callback, Kilobytes, LanguageId, Limits, Outcome, Plan, Request, SingleRun, Step, Streams,
    Token, Verbatim, Verdict,
};
use sqlx::postgres::PgRow;
use sqlx::{FromRow, Row};

use crate::db::{Error, Pool, Query, Rows, narrow};
use crate::judge0_terms::{Judge0Options, Judge0Result};
use crate::rows::UsageRow;

/// The settings that Judge0 did not store, and that unfinished submissions need in order to run.
#[derive(Clone, Copy, Debug)]
pub struct ImportOptions {
    pub maxima: Limits,
    pub max_files_size: Kilobytes,
    pub allow_private_callbacks: bool,
}

/// A database to import from.
pub struct Judge0Database(Pool);

/// A row without its contents.
pub(crate) struct RowSummary {
    pub id: i64,
    pub token: Option<Token>,
    pub size: i64,
}

pub(crate) struct Imported {
    pub token: Token,
    pub request: Request,
    pub callback: Option<Callback>,
    pub verbatim: Verbatim,
    pub outcome: Option<Outcome>,
    /// The status that Judge0 finished it with.
    pub status: Option<i64>,
    pub created_at: i64,
    pub finished_at: Option<i64>,
}

impl Judge0Database {
    pub fn new(url: &str) -> Result<Self, Error> {
        Pool::postgres(url, 1).map(Self)
    }

    pub async fn count(&self) -> Result<u64, Error> {
        self.read(self.0.query("SELECT count(*) FROM public.submissions")).await?.number()
    }

    pub(crate) async fn summaries_after(
        &self,
        id: i64,
        limit: i64,
    ) -> Result<Vec<RowSummary>, Error> {
        let sql = "SELECT id::bigint, token::text,
                coalesce(octet_length(source_code), 0)::bigint + coalesce(octet_length(stdin), 0)
                + coalesce(octet_length(expected_output), 0) + coalesce(octet_length(stdout), 0)
                + coalesce(octet_length(stderr), 0) + coalesce(octet_length(compile_output), 0)
                + coalesce(octet_length(additional_files), 0)
            FROM public.submissions old WHERE id > $1 ORDER BY old.id LIMIT $2";
        let rows = self.read(self.0.query(sql).bind(id).bind(limit)).await?;
        rows.map(|(id, token, size): (i64, Option<String>, i64)| {
            Ok(RowSummary { id, token: token.and_then(|text| text.parse().ok()), size })
        })
    }

    /// Returns those of the rows that make sense, and the number of the others, which it logs.
    pub(crate) async fn submissions(
        &self,
        ids: &[i64],
        options: ImportOptions,
    ) -> Result<(Vec<Imported>, u64), Error> {
        let ids = Vec::from_iter(ids.iter().map(i64::to_string));
        let Rows::Postgres(rows) = self.read(self.0.query(SELECT).bind_texts(&ids)).await? else {
            return Err(Error::Failed("Judge0's database is not PostgreSQL".to_owned()));
        };
        let (mut readable, mut skipped) = (Vec::new(), 0);
        for row in rows {
            match convert(&row, options) {
                Ok(imported) => readable.push(imported),
                Err(cause) => {
                    tracing::warn!(
                        "skipped Judge0's row {}: {cause}",
                        row.try_get::<i64, _>("id")?
                    );
                    skipped += 1;
                }
            }
        }
        Ok((readable, skipped))
    }

    async fn read(&self, query: Query) -> Result<Rows, Error> {
        let rows = async { self.0.session().await?.with_long_timeout().fetch(query).await };
        rows.await.map_err(|cause| Error::Failed(format!("cannot read Judge0's data: {cause}")))
    }
}

const SELECT: &str = "
    SELECT id::bigint, token::text, language_id::bigint, source_code, stdin, expected_output,
        additional_files, compiler_options::text, command_line_arguments::text, callback_url::text,
        number_of_runs::bigint, redirect_stderr_to_stdout, enable_network,
        (cpu_time_limit * 1e9)::bigint AS cpu_time_limit,
        (cpu_extra_time * 1e9)::bigint AS cpu_extra_time,
        (wall_time_limit * 1e9)::bigint AS wall_time_limit,
        memory_limit::bigint, stack_limit::bigint, max_processes_and_or_threads::bigint,
        max_file_size::bigint, enable_per_process_and_thread_time_limit,
        enable_per_process_and_thread_memory_limit,
        coalesce(status_id, 1)::bigint AS status_id, stdout, stderr, compile_output, message,
        exit_code::bigint, exit_signal::bigint, (time * 1e9)::bigint AS cpu_nanos,
        (wall_time * 1e9)::bigint AS wall_nanos, memory::bigint AS memory_kb,
        floor(extract(epoch FROM created_at) * 1000)::bigint AS created_at,
        floor(extract(epoch FROM finished_at) * 1000)::bigint AS finished_at
    FROM public.submissions old WHERE id = ANY($1::bigint[]) ORDER BY old.id";

fn convert(row: &PgRow, import: ImportOptions) -> Result<Imported, Error> {
    let token = row.try_get::<Option<&str>, _>("token")?.and_then(|text| text.parse().ok());
    let mut request = Request { max_files_size: import.max_files_size, ..request(row)? };
    let options = Judge0Options {
        compiler_options: row.try_get("compiler_options")?,
        command_line_arguments: row.try_get("command_line_arguments")?,
        limits_each_process_memory: flag(row, "enable_per_process_and_thread_memory_limit")?,
        maxima: import.maxima,
    };
    let (mut verbatim, refusal) = options.apply(&mut request);
    let result = Judge0Result {
        status: row.try_get("status_id")?,
        exit_code: number(row, "exit_code")?,
        exit_signal: number(row, "exit_signal")?,
        message: row.try_get("message")?,
    };
    let status = Some(result.status).filter(|status| !matches!(status, 1 | 2));
    let outcome = if status.is_some() {
        verbatim.extend(result.verbatim());
        Some(outcome(row, result, &request.limits)?)
    } else {
        refusal.map(Outcome::internal_error)
    };
    let allow_private = import.allow_private_callbacks;
    let callback_url: Option<String> = row.try_get("callback_url")?;
    let finished_at = row.try_get("finished_at")?;
    Ok(Imported {
        token: token.ok_or_else(|| Error::corrupt("token"))?,
        callback: callback_url.map(|url| Callback { url, allow_private }),
        request,
        verbatim,
        outcome,
        status,
        created_at: number(row, "created_at")?.or(finished_at).unwrap_or(0),
        finished_at,
    })
}

fn request(row: &PgRow) -> Result<Request, Error> {
    let language = number(row, "language_id")?.ok_or_else(|| Error::corrupt("language"))?;
    let (input, answer) = (decoded(row, "stdin")?, decoded(row, "expected_output")?);
    let mut request = Request {
        plan: Plan::Once(SingleRun { input, answer, ..SingleRun::default() }),
        limits: limits(row)?,
        ..Request::new(LanguageId(language), "")
    };
    request.program.source = decoded(row, "source_code")?;
    request.program.archive =
        row.try_get::<Option<Vec<u8>>, _>("additional_files")?.map(Bytes::from);
    request.run.repeats = number(row, "number_of_runs")?.unwrap_or(1).max(1);
    request.run.network = flag(row, "enable_network")?;
    if flag(row, "redirect_stderr_to_stdout")? {
        request.run.streams = Streams::Merged;
    }
    Ok(request)
}

fn limits(row: &PgRow) -> Result<Limits, Error> {
    let default = Limits::default();
    let span = |column, default| {
        number(row, column).map(|nanos| nanos.map_or(default, Duration::from_nanos))
    };
    let size = |column, default| number(row, column).map(|size| size.map_or(default, Kilobytes));
    Ok(Limits {
        cpu_time: span("cpu_time_limit", default.cpu_time)?,
        kill_cpu_time: span("cpu_extra_time", default.kill_cpu_time)?,
        wall_time: span("wall_time_limit", default.wall_time)?,
        memory: size("memory_limit", default.memory)?,
        stack: size("stack_limit", default.stack)?,
        processes: number(row, "max_processes_and_or_threads")?.unwrap_or(default.processes),
        main_process_time_only: flag(row, "enable_per_process_and_thread_time_limit")?,
        ..default.with_output_size(size("max_file_size", default.file_size)?)
    })
}

fn outcome(row: &PgRow, result: Judge0Result, limits: &Limits) -> Result<Outcome, Error> {
    let usage = UsageRow::from_row(row)?.into_usage()?;
    let used_all_memory = usage.is_some_and(|usage| usage.memory >= limits.memory);
    // Judge0 runs a program under a shell, which exits with 128 plus the signal that killed it.
    let verdict = match (result.status, result.exit_code) {
        (3, _) => Verdict::Accepted,
        (4, _) => Verdict::WrongAnswer,
        (5, _) => Verdict::TimeLimitExceeded,
        (6, _) => Verdict::CompileError,
        (13, _) => Verdict::InternalError,
        (11, Some(137)) if used_all_memory => Verdict::MemoryLimitExceeded,
        (8, _) | (11, Some(153)) => Verdict::OutputLimitExceeded,
        (7..=14, _) => Verdict::RuntimeError,
        _ => return Err(Error::corrupt("status")),
    };
    let run = Step {
        ending: result.ending(verdict),
        usage,
        stdout: decoded(row, "stdout")?.unwrap_or_default(),
        stderr: decoded(row, "stderr")?.unwrap_or_default(),
        ..Step::default()
    };
    Ok(Outcome {
        message: result.message,
        build: decoded(row, "compile_output")?.map(|stdout| Step { stdout, ..Step::default() }),
        run: Some(run).filter(|run| *run != Step::default()),
        ..Outcome::new(verdict)
    })
}

fn number<T: TryFrom<i64>>(row: &PgRow, column: &str) -> Result<Option<T>, Error> {
    narrow(row.try_get(column)?).map_err(|_| Error::corrupt(column))
}

fn flag(row: &PgRow, column: &str) -> Result<bool, Error> {
    Ok(row.try_get::<Option<bool>, _>(column)?.unwrap_or(false))
}

/// Judge0 stores texts as Base64, broken into lines.
fn decoded(row: &PgRow, column: &str) -> Result<Option<Bytes>, Error> {
    let Some(text) = row.try_get::<Option<&str>, _>(column)? else { return Ok(None) };
    let bytes = STANDARD.decode(text.replace('\n', "")).map_err(|_| Error::corrupt(column))?;
    Ok(Some(bytes.into()))
}
