//! One row of Judge0's `submissions` table, in Gavel's terms.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use gavel_core::{
    Callback, Kilobytes, LanguageId, Limits, Options, Outcome, Request, Status, Token, Verdict,
};

use super::ImportOptions;
use crate::db::Row;
use crate::{Error, rows};

pub(super) const SELECT: &str = "
    SELECT id::bigint, token::text, language_id::bigint AS language, source_code, stdin,
        expected_output, additional_files, compiler_options::text, command_line_arguments::text,
        callback_url::text, number_of_runs::bigint, redirect_stderr_to_stdout, enable_network,
        (cpu_time_limit * 1e9)::bigint AS cpu_time_limit,
        (cpu_extra_time * 1e9)::bigint AS cpu_extra_time,
        (wall_time_limit * 1e9)::bigint AS wall_time_limit,
        memory_limit::bigint, stack_limit::bigint, max_processes_and_or_threads::bigint,
        max_file_size::bigint, enable_per_process_and_thread_time_limit,
        enable_per_process_and_thread_memory_limit,
        coalesce(status_id, 1)::bigint AS status, stdout, stderr, compile_output, message,
        exit_code::bigint, exit_signal::bigint, (time * 1e9)::bigint AS cpu_nanos,
        (wall_time * 1e9)::bigint AS wall_nanos, memory::bigint AS memory_kb,
        floor(extract(epoch FROM created_at) * 1000)::bigint AS created_at,
        floor(extract(epoch FROM finished_at) * 1000)::bigint AS finished_at
    FROM public.submissions old WHERE id = ANY($1) ORDER BY old.id";

pub(super) struct Imported {
    pub token: Token,
    pub request: Request,
    pub callback: Option<Callback>,
    pub outcome: Option<Outcome>,
    pub created_at: i64,
    pub finished_at: Option<i64>,
}

impl Imported {
    pub fn read(row: &Row, import: ImportOptions) -> Result<Self, Error> {
        let token = row.get::<Option<&str>>("token")?.and_then(|text| text.parse().ok());
        let request = Request {
            language: LanguageId(row.number("language")?),
            source: decoded(row, "source_code")?,
            stdin: decoded(row, "stdin")?,
            expected_output: decoded(row, "expected_output")?,
            archive: row.bytes("additional_files")?,
            files: Vec::new(),
            tests: Default::default(),
            options: Options {
                compiler_options: row.get("compiler_options")?,
                arguments: row.get("command_line_arguments")?,
                limits: limits(row)?,
                ceilings: import.ceilings,
                runs: row.maybe_number("number_of_runs")?.unwrap_or(1).max(1),
                stderr_to_stdout: flag(row, "redirect_stderr_to_stdout")?,
                network: flag(row, "enable_network")?,
                ..Options::default()
            },
        };
        let allow_private = import.allow_private_callbacks;
        let callback_url: Option<String> = row.get("callback_url")?;
        let finished_at = row.get("finished_at")?;
        Ok(Self {
            token: token.ok_or_else(|| Error::corrupt("token"))?,
            callback: callback_url.map(|url| Callback { url, allow_private }),
            outcome: outcome(row, &request.options.limits)?,
            request,
            created_at: row.maybe_number("created_at")?.or(finished_at).unwrap_or(0),
            finished_at,
        })
    }
}

fn limits(row: &Row) -> Result<Limits, Error> {
    let default = Limits::default();
    let span = |column, default| {
        row.maybe_number(column).map(|nanos| nanos.map_or(default, Duration::from_nanos))
    };
    let size =
        |column, default| row.maybe_number(column).map(|size| size.map_or(default, Kilobytes));
    Ok(Limits {
        cpu_time: span("cpu_time_limit", default.cpu_time)?,
        cpu_extra_time: span("cpu_extra_time", default.cpu_extra_time)?,
        wall_time: span("wall_time_limit", default.wall_time)?,
        memory: size("memory_limit", default.memory)?,
        stack: size("stack_limit", default.stack)?,
        processes: row.maybe_number("max_processes_and_or_threads")?.unwrap_or(default.processes),
        file_size: size("max_file_size", default.file_size)?,
        output: None,
        open_files: None,
        per_process_time: flag(row, "enable_per_process_and_thread_time_limit")?,
        per_process_memory: flag(row, "enable_per_process_and_thread_memory_limit")?,
    })
}

fn outcome(row: &Row, limits: &Limits) -> Result<Option<Outcome>, Error> {
    let status = rows::status(row)?;
    let exit_code = row.maybe_number("exit_code")?;
    let usage = rows::usage(row)?;
    let used_all_memory = usage.is_some_and(|usage| usage.memory >= limits.memory);
    // Judge0 runs a program under a shell, which exits with 128 plus the signal that killed it.
    let verdict = match (status, exit_code) {
        (Status::InQueue | Status::Processing, _) => return Ok(None),
        (Status::Accepted, _) => Verdict::Accepted,
        (Status::WrongAnswer, _) => Verdict::WrongAnswer,
        (Status::TimeLimitExceeded, _) => Verdict::TimeLimitExceeded,
        (Status::CompilationError, _) => Verdict::CompileError,
        (Status::InternalError, _) => Verdict::InternalError,
        (Status::NonZeroExit, Some(137)) if used_all_memory => Verdict::MemoryLimitExceeded,
        (Status::FileSizeExceeded, _) | (Status::NonZeroExit, Some(153)) => {
            Verdict::OutputLimitExceeded
        }
        _ => Verdict::RuntimeError,
    };
    Ok(Some(Outcome {
        stdout: decoded(row, "stdout")?.unwrap_or_default(),
        stderr: decoded(row, "stderr")?.unwrap_or_default(),
        compile_output: decoded(row, "compile_output")?.unwrap_or_default(),
        message: row.get("message")?,
        exit_code,
        exit_signal: row.maybe_number("exit_signal")?,
        usage,
        ..Outcome::bare(verdict, status)
    }))
}

fn flag(row: &Row, column: &str) -> Result<bool, Error> {
    Ok(row.get::<Option<bool>>(column)?.unwrap_or(false))
}

/// Judge0 keeps texts as Base64, in lines.
fn decoded(row: &Row, column: &str) -> Result<Option<Bytes>, Error> {
    let Some(text) = row.get::<Option<&str>>(column)? else { return Ok(None) };
    let bytes = STANDARD.decode(text.replace('\n', "")).map_err(|_| Error::corrupt(column))?;
    Ok(Some(bytes.into()))
}
