//! Writes to the socket, and closes it with Piston's codes.

use actix_ws::{CloseCode, CloseReason, Closed, Session};
use gavel_core::Live;
use serde_json::json;
use tokio::time::timeout;

use crate::http::Error;
use crate::native::live::ServerMessage;

/// A conversation can only end in closing.
pub type Conversation = Result<std::convert::Infallible, Closing>;

#[derive(Debug)]
pub enum Closing {
    AlreadyInitialized,
    InitTimeout,
    /// The cause goes first, in a message of its own.
    Error(String),
    NotInitialized,
    NotStdin,
    InvalidSignal,
    Completed,
    /// The client closed the socket, and its own reason is given back.
    Left(Option<CloseReason>),
}

impl From<Error> for Closing {
    fn from(error: Error) -> Self {
        Self::Error(error.to_string())
    }
}

#[derive(Clone)]
pub struct Socket(pub Session);

impl Socket {
    pub async fn send(&mut self, message: &ServerMessage) -> Result<(), Closing> {
        unless_stalled(self.0.text(json!(message).to_string())).await
    }

    pub async fn ping(&mut self) -> Result<(), Closing> {
        unless_stalled(self.0.ping(b"")).await
    }

    pub async fn pong(&mut self, payload: &[u8]) -> Result<(), Closing> {
        unless_stalled(self.0.pong(payload)).await
    }

    pub async fn close(mut self, closing: Closing) -> Result<(), Closed> {
        let (code, reason) = match closing {
            Closing::AlreadyInitialized => (4000, "Already Initialized"),
            Closing::InitTimeout => (4001, "Initialization Timeout"),
            Closing::Error(message) => {
                self.0.text(json!(ServerMessage::Error { message }).to_string()).await?;
                (4002, "Notified Error")
            }
            Closing::NotInitialized => (4003, "Not yet initialized"),
            Closing::NotStdin => (4004, "Can only write to stdin"),
            Closing::InvalidSignal => (4005, "Invalid signal"),
            Closing::Completed => (4999, "Job Completed"),
            Closing::Left(reason) => return self.0.close(reason).await,
        };
        self.0.close(Some((CloseCode::Other(code), reason).into())).await
    }
}

async fn unless_stalled(sending: impl Future<Output = Result<(), Closed>>) -> Result<(), Closing> {
    let stalled = |_| Closing::Error("the client is not reading the program's output".to_owned());
    timeout(Live::STALL, sending).await.map_err(stalled)?.map_err(|Closed| Closing::Left(None))
}
