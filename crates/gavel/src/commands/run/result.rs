//! Reports the result of a run as a line of text, as JSON and as an exit code.

use std::io::{self, IsTerminal, Write};

use anyhow::{Result, ensure};
use gavel_api::Exit;
use gavel_core::{Outcome, Usage, Verdict, compare_lines};
use serde_json::json;

use super::Arguments;
use super::streams::{MAX_KEPT_BYTES, Output};
use crate::terminal::has_colour;

const WRONG_ANSWER: u8 = 121;
const COMPILE_ERROR: u8 = 122;
const OVER_A_SIZE_LIMIT: u8 = 123;
// The next three codes have the same meanings as in the `timeout` command.
const OVER_A_TIME_LIMIT: u8 = 124;
pub const OWN_FAILURE: u8 = 125;
const NOT_EXECUTABLE: u8 = 126;
const INTERRUPTED: u8 = 130;

pub struct RunResult {
    pub verdict: Verdict,
    pub exit: Exit,
    pub usage: Option<Usage>,
}

impl From<Outcome> for RunResult {
    fn from(outcome: Outcome) -> Self {
        Self { verdict: outcome.verdict, exit: Exit::of_run(&outcome), usage: outcome.usage() }
    }
}

impl RunResult {
    pub fn interrupted() -> Self {
        Outcome::new(Verdict::Cancelled).into()
    }

    pub fn compared(self, output: &Output, expected: Option<&[u8]>) -> Result<Self> {
        let Some(expected) = expected.filter(|_| self.verdict == Verdict::Accepted) else {
            return Ok(self);
        };
        let kept = output.kept();
        ensure!(!kept.is_stdout_cut, "cannot compare more than {} MB", MAX_KEPT_BYTES >> 20);
        Ok(match compare_lines(&kept.stdout, expected)? {
            Some(it) => {
                let exit = Exit { message: Some(it.to_string()), ..self.exit };
                Self { verdict: Verdict::WrongAnswer, exit, ..self }
            }
            None => self,
        })
    }

    pub fn code(&self) -> u8 {
        match self.verdict {
            Verdict::Accepted => 0,
            Verdict::RuntimeError => {
                self.exit.status().and_then(|code| code.try_into().ok()).unwrap_or(NOT_EXECUTABLE)
            }
            Verdict::WrongAnswer => WRONG_ANSWER,
            Verdict::CompileError => COMPILE_ERROR,
            Verdict::MemoryLimitExceeded | Verdict::OutputLimitExceeded => OVER_A_SIZE_LIMIT,
            Verdict::TimeLimitExceeded => OVER_A_TIME_LIMIT,
            Verdict::JudgeError | Verdict::InternalError => OWN_FAILURE,
            Verdict::Cancelled => INTERRUPTED,
        }
    }

    pub fn report(&self, output: &Output, arguments: &Arguments) -> io::Result<()> {
        if arguments.json {
            return writeln!(io::stdout(), "{:#}", self.json(output));
        }
        if !(arguments.quiet && self.verdict == Verdict::Accepted) {
            let mut stderr = io::stderr();
            let start = if output.kept().is_mid_line && stderr.is_terminal() { "\n" } else { "" };
            // A failed write is ignored, since the exit code also gives the verdict.
            let _ = writeln!(stderr, "{start}{}", self.line(has_colour(&stderr)));
        }
        Ok(())
    }

    fn line(&self, has_colour: bool) -> String {
        let mut line = self.verdict.name().replace('_', " ");
        if has_colour {
            let colour = if self.verdict == Verdict::Accepted { 32 } else { 31 };
            line = format!("\x1b[1;{colour}m{line}\x1b[0m");
        }
        if let Some(message) =
            self.exit.message.as_ref().filter(|it| !it.eq_ignore_ascii_case(&line))
        {
            line += &format!(": {message}");
        }
        if let Some(Usage { cpu_time, memory, .. }) = self.usage {
            line +=
                &format!(" ({:.3} s, {:.1} MB)", cpu_time.as_secs_f64(), memory.0 as f64 / 1024.0);
        }
        line
    }

    fn json(&self, output: &Output) -> serde_json::Value {
        let kept = output.kept();
        json!({
            "verdict": self.verdict,
            "message": self.exit.message,
            "exit_code": self.exit.code,
            "exit_signal": self.exit.signal,
            "time": self.usage.map(|usage| usage.cpu_time.as_secs_f64()),
            "wall_time": self.usage.map(|usage| usage.wall_time.as_secs_f64()),
            "memory": self.usage.map(|usage| usage.memory),
            "stdout": String::from_utf8_lossy(&kept.stdout),
            "stderr": String::from_utf8_lossy(&kept.stderr),
            "compile_output": String::from_utf8_lossy(&kept.compile_output),
            "truncated": kept.is_cut,
        })
    }
}
