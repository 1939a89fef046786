//! The messages of a live run, which the server and `gavel run --server` share.

use std::time::Duration;

use gavel_core::{Kilobytes, Usage, Verdict};
use serde::{Deserialize, Serialize};

use super::format::measured;
use crate::http::base64;

#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ClientMessage {
    Init {
        /// The fields of a request to `/api/v2/execute`.
        #[serde(flatten)]
        job: serde_json::Value,
        #[serde(flatten)]
        options: LiveOptions,
    },
    Data {
        stream: StreamName,
        #[serde(flatten)]
        input: Input,
    },
    Eof,
}

/// What Gavel adds to Piston's first message.
#[derive(Debug, Default, PartialEq, Serialize)]
pub struct LiveOptions {
    pub stats: bool,
    pub optimize: bool,
    /// Whether a build is a stage of its own even where Piston passes it for part of the run.
    pub compile_stage: bool,
    pub compiler_options: Option<String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    Data(String),
    Base64(String),
}

impl ClientMessage {
    /// The message that gives these bytes to the program, as text if they are text.
    pub fn stdin(bytes: Vec<u8>) -> Self {
        let input = String::from_utf8(bytes)
            .map_or_else(|it| Input::Base64(base64::encode(it.as_bytes())), Input::Data);
        Self::Data { stream: StreamName::Stdin, input }
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ServerMessage {
    Runtime {
        language: String,
        version: String,
    },
    Stage {
        stage: StageName,
    },
    Data {
        stream: StreamName,
        data: String,
    },
    Stats(Figures),
    Exit(StageExit),
    Error {
        message: String,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StageName {
    Compile,
    Run,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StreamName {
    Stdin,
    Stdout,
    Stderr,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct StageExit {
    pub stage: StageName,
    pub code: Option<i32>,
    pub signal: Option<String>,
    /// Only a client that asked for `stats` gets these.
    #[serde(flatten)]
    pub details: Option<ExitDetails>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ExitDetails {
    pub verdict: Verdict,
    pub message: Option<String>,
    #[serde(flatten)]
    pub figures: Figures,
}

/// A [`Usage`] whose times are seconds in a string.
#[derive(Debug, Serialize, Deserialize)]
pub struct Figures {
    time: String,
    wall_time: String,
    memory: Kilobytes,
}

impl Figures {
    pub fn of(Usage { cpu_time, wall_time, memory }: Usage) -> Self {
        Self { time: measured(cpu_time), wall_time: measured(wall_time), memory }
    }

    pub fn usage(&self) -> Option<Usage> {
        let time = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
        Some(Usage {
            cpu_time: time(&self.time)?,
            wall_time: time(&self.wall_time)?,
            memory: self.memory,
        })
    }
}
