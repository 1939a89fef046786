//! Runs the file on a server, through `/api/v2/connect`, which carries output only as text.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures_util::{SinkExt, Stream, StreamExt};
use gavel_api::live::{
    ClientMessage, LiveOptions, ServerMessage, StageExit, StageName, StreamName,
};
use gavel_api::{Exit, signals};
use gavel_core::{OutputStream, Phase, Verdict};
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
    let job = json!({
        "language": gavel_api::piston_name(&settings.catalogue, language),
        "version": "*",
        "files": [{ "content": source }],
        "args": arguments.words,
        "run_cpu_time": arguments.time_limit.map(milliseconds),
        "run_timeout": arguments.wall_time_limit.map(milliseconds),
        // Piston's kilobyte has 1000 bytes.
        "run_memory_limit": arguments.memory_limit.map(|megabytes| megabytes * 1024 * 1000),
    });
    let compiler_options = arguments.compiler_options.clone();
    let options =
        LiveOptions { stats: true, optimize: true, compile_stage: true, compiler_options };
    let init = ClientMessage::Init { job, options };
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

async fn run_session(
    handshake: Request,
    init: ClientMessage,
    output: &Arc<Output>,
) -> Result<RunResult> {
    let connected = timeout(CONNECT_TIMEOUT, connect_async(handshake)).await;
    let (mut sink, messages) = connected.context("it does not answer")?.map_err(refusal)?.0.split();
    let frame = |message: ClientMessage| Message::text(json!(message).to_string());
    sink.send(frame(init)).await?;

    let (sender, mut chunks) = mpsc::channel(4);
    streams::feed(move |chunk| sender.blocking_send(chunk.to_vec()).is_ok())?;
    let sending_input = async {
        while let Some(chunk) = chunks.recv().await
            // A failed send is not reported, since the server's last messages give the cause.
            && sink.send(frame(ClientMessage::stdin(chunk))).await.is_ok()
        {}
        let _ = sink.send(frame(ClientMessage::Eof)).await;
        std::future::pending().await
    };
    tokio::select! {
        result = listen(messages, output) => result,
        never = sending_input => never,
    }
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
    let mut phase = Phase::Run;
    while let Some(message) = messages.next().await {
        let Message::Text(text) = message? else { continue };
        match serde_json::from_str(&text).context("it does not speak the live protocol")? {
            ServerMessage::Stage { stage: StageName::Compile } => phase = Phase::Build,
            ServerMessage::Stage { stage: StageName::Run } => phase = Phase::Run,
            ServerMessage::Data { stream, data } => {
                let (is_stdout, output) = (stream == StreamName::Stdout, output.clone());
                let stream = if is_stdout { OutputStream::Stdout } else { OutputStream::Stderr };
                spawn_blocking(move || output.write(phase, stream, data.as_bytes())).await?;
            }
            ServerMessage::Exit(exit) => {
                let result =
                    result(exit).context("it gave no verdict, so it is no Gavel server")?;
                if phase == Phase::Run || result.verdict != Verdict::Accepted {
                    return Ok(result);
                }
            }
            ServerMessage::Error { message } => bail!(message),
            _ => {}
        }
    }
    bail!("it closed the connection before the run ended")
}

fn result(StageExit { code, signal, details, .. }: StageExit) -> Option<RunResult> {
    let details = details?;
    let (verdict, usage) = (details.verdict, details.figures.usage());
    // After a failed build, the exit code and the usage are the compiler's, so they are left out.
    if verdict == Verdict::CompileError {
        return Some(RunResult { verdict, exit: Exit::default(), usage: None });
    }
    let signal = signal.as_deref().and_then(signals::number);
    Some(RunResult { verdict, exit: Exit { code, signal, message: details.message }, usage })
}
