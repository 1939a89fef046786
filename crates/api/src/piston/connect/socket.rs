//! Writes to the socket, and closes it with Piston's codes.

use actix_ws::{CloseCode, CloseReason, Closed, Session};
use gavel_core::Live;
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::error::Error;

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
    /// By the client, whose own reason is given back.
    Left(Option<CloseReason>),
}

impl From<Error> for Closing {
    fn from(error: Error) -> Self {
        Self::Error(error.to_string())
    }
}

#[derive(Clone)]
pub struct Socket(Session);

impl Socket {
    pub fn new(session: Session) -> Self {
        Self(session)
    }

    pub async fn send(&mut self, message: &Value) -> Result<(), Closing> {
        unless_stalled(self.0.text(message.to_string())).await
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
            Closing::Error(cause) => {
                self.0.text(json!({ "type": "error", "message": cause }).to_string()).await?;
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
