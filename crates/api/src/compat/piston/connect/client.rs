//! What the client sends, on its way to the program.

use std::rc::Rc;
use std::time::Duration;

use actix_ws::{AggregatedMessage, AggregatedMessageStream, MessageStream};
use bytes::Bytes;
use gavel_core::{Live, LiveInput};
use gavel_service::Sender;
use tokio::time::timeout;

use super::meter::Meter;
use super::socket::{Closing, Conversation, Socket};
use crate::compat::piston::fields::Fields;
use crate::http::{base64, run_blocking};
use crate::native::live::LiveOptions;
use crate::native::reader::MAX_OPTIONS_LENGTH;
use crate::native::signals;

/// A ping after this much silence keeps proxies from closing the socket, and finds a client gone.
const QUIET_TIME: Duration = Duration::from_secs(20);

pub struct Client {
    frames: AggregatedMessageStream,
    meter: Rc<Meter>,
    socket: Socket,
    most_bytes: usize,
}

enum Message {
    Init(Bytes, LiveOptions),
    /// An error in these counts only after `init`.
    Inputs(Result<Vec<LiveInput>, Closing>),
    Unknown,
}

impl Client {
    pub fn new(frames: MessageStream, meter: Rc<Meter>, socket: Socket, most_bytes: usize) -> Self {
        let frames = frames.max_frame_size(most_bytes).aggregate_continuations();
        Self { frames: frames.max_continuation_size(most_bytes), meter, socket, most_bytes }
    }

    /// Waits for the first message, and gives its JSON too, which holds the job.
    pub async fn init(&mut self) -> Result<(Bytes, LiveOptions), Closing> {
        loop {
            match self.message().await? {
                Message::Init(json, options) => return Ok((json, options)),
                Message::Inputs(_) => return Err(Closing::NotInitialized),
                Message::Unknown => {}
            }
        }
    }

    /// The socket is not read while the line is full, which holds the client back.
    pub async fn relay(&mut self, line: &Sender<LiveInput>) -> Conversation {
        loop {
            let inputs = match self.message().await? {
                Message::Init(..) => return Err(Closing::AlreadyInitialized),
                Message::Inputs(inputs) => inputs?,
                Message::Unknown => continue,
            };
            for input in inputs {
                // If the line has closed, the run's last event says why.
                let sent = timeout(Live::STALL, line.send(input)).await;
                sent.map(drop).map_err(|_| Closing::Error(Live::FLOODED.to_owned()))?;
            }
        }
    }

    /// Gives `None` if the frames break or end first.
    pub async fn skip_to_close(&mut self) -> Option<()> {
        while !matches!(self.frames.recv().await?.ok()?, AggregatedMessage::Close(_)) {}
        Some(())
    }

    /// Gives `None` if the frames break first.
    pub async fn skip_to_end(&mut self) -> Option<()> {
        while let Some(frame) = self.frames.recv().await {
            frame.ok()?;
        }
        Some(())
    }

    async fn message(&mut self) -> Result<Message, Closing> {
        let json = loop {
            let Ok(frame) = timeout(QUIET_TIME, self.frames.recv()).await else {
                self.socket.ping().await?;
                continue;
            };
            let frame = frame.ok_or(Closing::Left(None))?.map_err(|error| {
                let most = self.most_bytes;
                let broken = format!("a message is broken or over {most} bytes: {error}");
                self.meter.refusal().map_or(Closing::Error(broken), Closing::from)
            })?;
            match frame {
                AggregatedMessage::Text(text) => break text.into_bytes(),
                AggregatedMessage::Binary(bytes) => break bytes,
                AggregatedMessage::Ping(payload) => self.socket.pong(&payload).await?,
                AggregatedMessage::Pong(_) => {}
                AggregatedMessage::Close(reason) => return Err(Closing::Left(reason)),
            }
        };
        self.meter.end_message();
        run_blocking(json.len(), move || read(&json)).await?
    }
}

fn read(json: &Bytes) -> Result<Message, Closing> {
    let fields = Fields::of_body(json)?;
    Ok(match fields.text("type")?.as_deref() {
        Some("init") => {
            let flag = |name| fields.optional(name, "a boolean").map(Option::unwrap_or_default);
            let compiler_options = fields.optional::<String>("compiler_options", "a string")?;
            if compiler_options.as_ref().is_some_and(|it| it.chars().count() > MAX_OPTIONS_LENGTH) {
                let cause =
                    format!("compiler_options cannot exceed {MAX_OPTIONS_LENGTH} characters");
                return Err(Closing::Error(cause));
            }
            let (stats, optimize) = (flag("stats")?, flag("optimize")?);
            let compile_stage = flag("compile_stage")?;
            Message::Init(
                json.clone(),
                LiveOptions { stats, optimize, compile_stage, compiler_options },
            )
        }
        Some("data") => Message::Inputs(stdin(&fields)),
        Some("eof") => Message::Inputs(Ok(vec![LiveInput::EndOfStdin])),
        Some("signal") => {
            let number = fields.text("signal")?.as_deref().and_then(signals::number);
            let signal = number.map(|number| vec![LiveInput::Signal(number)]);
            Message::Inputs(signal.ok_or(Closing::InvalidSignal))
        }
        _ => Message::Unknown,
    })
}

fn stdin(fields: &Fields) -> Result<Vec<LiveInput>, Closing> {
    if fields.text("stream")?.as_deref() != Some("stdin") {
        return Err(Closing::NotStdin);
    }
    let bytes = match (fields.text("data")?, fields.text("base64")?) {
        (Some(text), None) => Ok(text.into_bytes()),
        (None, Some(text)) => base64::decode(text.as_bytes()).ok_or("base64 is not valid Base64"),
        (None, None) => Err("data is required as a string"),
        (Some(_), Some(_)) => Err("data and base64 cannot go together"),
    };
    let bytes = bytes.map_err(|cause| Closing::Error(cause.to_owned()))?;
    Ok(bytes.chunks(Live::CHUNK_BYTES).map(Bytes::copy_from_slice).map(LiveInput::Stdin).collect())
}
