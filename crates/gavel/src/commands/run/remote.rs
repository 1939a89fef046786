//! Runs the file on a server, through `/api/v2/connect`, which carries only text.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures_util::{SinkExt, Stream, StreamExt};
use gavel_core::{Kilobytes, OutputStream, Stage, Usage, Verdict, whole_length};
use gavel_languages::Language;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use tokio_tungstenite::connect_async;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::handshake::client::Request;
use tokio_tungstenite::tungstenite::{Error, Message};
use url::Url;

use super::Arguments;
use super::result::RunResult;
use super::streams::{self, Output};
use crate::remote::{CONNECT_TIMEOUT, NEEDS_API_KEY, Server};
use crate::settings::Settings;

pub async fn run(
    url: &Url,
    language: &Language,
    source: Vec<u8>,
    arguments: &Arguments,
    settings: &Settings,
    output: &Arc<Output>,
) -> Result<RunResult> {
    let source = String::from_utf8(source).context("a server takes only a source in UTF-8")?;
    let milliseconds = |time: Duration| time.as_millis() as u64;
    let init = json!({
        "type": "init",
        "language": gavel_api::piston_name(&settings.catalogue, language),
        "version": "*",
        "files": [{ "content": source }],
        "args": arguments.words,
        "run_cpu_time": arguments.time_limit.map(milliseconds),
        "run_timeout": arguments.wall_time_limit.map(milliseconds),
        // Piston's kilobyte has 1000 bytes.
        "run_memory_limit": arguments.memory_limit.map(|megabytes| megabytes * 1024 * 1000),
        "stats": true,
        "optimize": true,
    });
    let server = Server::new(url.clone(), settings)?;
    let session = run_session(handshake(&server)?, init, output);
    session.await.with_context(|| format!("cannot run on {server}"))
}

/// A server turns each byte of output that is not UTF-8 into U+FFFD, so a comparison with an
/// answer that holds either could give the wrong verdict.
pub fn check_comparable(expected: &[u8]) -> Result<()> {
    ensure!(
        str::from_utf8(expected).is_ok_and(|text| !text.contains(char::REPLACEMENT_CHARACTER)),
        "with --server, the file of --expect must be UTF-8 and must not hold U+FFFD"
    );
    Ok(())
}

fn handshake(server: &Server) -> Result<Request> {
    let url = server.route("/api/v2/connect").as_str().replacen("http", "ws", 1);
    let mut request = url.into_client_request()?;
    if let Some(api_key) = &server.api_key {
        let bearer = format!("Bearer {api_key}").try_into();
        request
            .headers_mut()
            .insert("authorization", bearer.context("AUTHN_TOKEN fits no header")?);
    }
    Ok(request)
}

async fn run_session(handshake: Request, init: Value, output: &Arc<Output>) -> Result<RunResult> {
    let connected = timeout(CONNECT_TIMEOUT, connect_async(handshake)).await;
    let (mut sink, messages) = connected.context("it does not answer")?.map_err(refusal)?.0.split();
    sink.send(Message::text(init.to_string())).await?;

    let (sender, mut chunks) = mpsc::channel(4);
    streams::feed(move |chunk| sender.blocking_send(chunk.to_vec()).is_ok())?;
    let sending_input = async {
        let mut pending = Vec::new();
        let mut is_open = true;
        while is_open {
            let chunk = chunks.recv().await;
            is_open = chunk.is_some();
            pending.extend(chunk.unwrap_or_default());
            let text = take_text(&mut pending, is_open)?;
            let message = match is_open {
                true => json!({ "type": "data", "stream": "stdin", "data": text }),
                false => json!({ "type": "eof" }),
            };
            // A failed send is not reported, since the server's last messages give the cause.
            is_open &= sink.send(Message::text(message.to_string())).await.is_ok();
        }
        std::future::pending().await
    };
    tokio::select! {
        result = listen(messages, output) => result,
        failure = sending_input => failure,
    }
}

/// Takes the text out of `bytes`, but leaves a partial character whose end may still come.
fn take_text(bytes: &mut Vec<u8>, is_more_coming: bool) -> Result<String> {
    let length = if is_more_coming { whole_length(bytes) } else { bytes.len() };
    String::from_utf8(bytes.drain(..length).collect()).context("a server takes only input in UTF-8")
}

fn refusal(error: Error) -> anyhow::Error {
    let Error::Http(response) = error else { return anyhow!("{error}") };
    let body = response.body().as_deref().unwrap_or_default();
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    match (response.status(), body["message"].as_str()) {
        (status, _) if status == 401 => anyhow!(NEEDS_API_KEY),
        (status, Some(cause)) => anyhow!("it answered {status}: {cause}"),
        (status, None) => anyhow!("it answered {status}"),
    }
}

async fn listen(
    mut messages: impl Stream<Item = Result<Message, Error>> + Unpin,
    output: &Arc<Output>,
) -> Result<RunResult> {
    let mut stage = Stage::Run;
    while let Some(message) = messages.next().await {
        let Message::Text(text) = message? else { continue };
        let message: Value = serde_json::from_str(&text).context("it does not speak JSON")?;
        match message["type"].as_str().unwrap_or_default() {
            "stage" if message["stage"] == "compile" => stage = Stage::Build,
            "stage" => stage = Stage::Run,
            "data" => {
                let is_stdout = message["stream"] == "stdout";
                let stream = if is_stdout { OutputStream::Stdout } else { OutputStream::Stderr };
                let output = output.clone();
                let data = message["data"].as_str().unwrap_or_default().to_owned();
                spawn_blocking(move || output.write(stage, stream, data.as_bytes())).await?;
            }
            "exit" if stage == Stage::Run || message["verdict"] != "accepted" => {
                return parse_exit(&message)
                    .context("it gave no verdict, so it is no Gavel server");
            }
            "error" => bail!("{}", message["message"].as_str().unwrap_or_default()),
            _ => {}
        }
    }
    bail!("it closed the connection before the run ended")
}

fn parse_exit(exit: &Value) -> Option<RunResult> {
    let verdict = Verdict::from_name(exit["verdict"].as_str()?)?;
    let time = |key| Duration::try_from_secs_f64(exit.get(key)?.as_str()?.parse().ok()?).ok();
    let memory = Kilobytes(exit["memory"].as_u64()?);
    let usage = Usage { cpu_time: time("time")?, wall_time: time("wall_time")?, memory };
    // After a failed build, the exit code and the usage are the compiler's, so they are left out.
    let has_run = verdict != Verdict::CompileError;
    let of_run = |key| exit.get(key).filter(|_| has_run);
    Some(RunResult {
        verdict,
        message: of_run("message").and_then(Value::as_str).map(str::to_owned),
        exit_code: of_run("code").and_then(|code| code.as_i64()?.try_into().ok()),
        exit_signal: of_run("signal").and_then(|name| gavel_api::signal_number(name.as_str()?)),
        usage: has_run.then_some(usage),
    })
}
