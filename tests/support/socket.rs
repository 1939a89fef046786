//! A client of `/api/v2/connect`.

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{Error, Message};
use tokio_tungstenite::{WebSocketStream, client_async};

use super::{Client, PATIENCE};

pub struct Socket(pub WebSocketStream<TcpStream>);

/// What a socket said up to its close.
#[derive(Debug, Default)]
pub struct Transcript {
    pub stdout: String,
    pub stderr: String,
    /// All but the output.
    pub messages: Vec<Value>,
    pub code: u64,
}

/// An `init` message, with `fields` added.
pub fn init(language: &str, source: &str, fields: Value) -> Value {
    let files = json!([{ "content": source }]);
    let mut init = json!({ "type": "init", "language": language, "version": "*", "files": files });
    init.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    init
}

impl Socket {
    /// The error is the status of a refused handshake.
    pub async fn try_open(
        server: &Client,
        query: &str,
        headers: &[(&'static str, &str)],
    ) -> Result<Self, u16> {
        let url = format!("ws://{}/api/v2/connect{query}", server.address());
        let mut request = url.into_client_request().unwrap();
        request.headers_mut().extend(server.headers.clone());
        for (name, value) in headers {
            request.headers_mut().insert(*name, value.parse().unwrap());
        }
        let stream = TcpStream::connect(server.address()).await.unwrap();
        stream.set_nodelay(true).unwrap();
        match client_async(request, stream).await {
            Ok((socket, _)) => Ok(Self(socket)),
            Err(Error::Http(refusal)) => Err(refusal.status().as_u16()),
            Err(error) => panic!("{error}"),
        }
    }

    /// Sends `first`, and gives the first answer. A busy machine may miss the second that it has.
    pub async fn open(server: &Client, first: impl ToString) -> (Self, Value) {
        for _ in 0..5 {
            let mut socket = Self::try_open(server, "", &[]).await.unwrap();
            let _ = socket.0.send(Message::text(first.to_string())).await;
            let answer = socket.next().await;
            if answer["code"] != 4001 {
                return (socket, answer);
            }
        }
        panic!("the server never took a first message");
    }

    /// Returns once the run is in the queue.
    pub async fn queue(server: &Client, init: &Value) -> Self {
        let (socket, answer) = Self::open(server, init).await;
        assert_eq!(answer["type"], "runtime", "{answer}");
        socket
    }

    /// Returns once the program is built.
    pub async fn run(server: &Client, init: &Value) -> Self {
        let mut socket = Self::queue(server, init).await;
        socket.running().await;
        socket
    }

    pub async fn bash(server: &Client, source: &str) -> Self {
        Self::run(server, &init("bash", source, json!({}))).await
    }

    pub async fn running(&mut self) {
        let mut before = Vec::new();
        while before.last() != Some(&json!({ "type": "stage", "stage": "run" })) {
            before.push(self.next().await);
            assert!(before.iter().all(|message| message["type"] != "close"), "{before:?}");
        }
    }

    pub async fn send(&mut self, message: Value) {
        self.0.send(Message::text(message.to_string())).await.unwrap();
    }

    pub async fn write(&mut self, data: &str) {
        self.send(json!({ "type": "data", "stream": "stdin", "data": data })).await;
    }

    pub async fn signal(&mut self, name: &str) {
        self.send(json!({ "type": "signal", "signal": name })).await;
    }

    /// A close comes as a message of type `close`; with code 1006 if the connection just ended.
    pub async fn next(&mut self) -> Value {
        loop {
            return match timeout(PATIENCE, self.0.next()).await.expect("the socket is silent") {
                Some(Ok(Message::Text(text))) => text.parse().unwrap(),
                Some(Ok(Message::Pong(data))) => json!({ "type": "pong", "data": data[..] }),
                Some(Ok(Message::Close(Some(close)))) => {
                    json!({ "type": "close", "code": u16::from(close.code), "reason": *close.reason })
                }
                Some(Ok(_)) => continue,
                Some(Err(_)) | None => json!({ "type": "close", "code": 1006 }),
            };
        }
    }

    /// Asserts that the program prints exactly this next.
    pub async fn expect(&mut self, stdout: &str) {
        let mut read = String::new();
        while read.len() < stdout.len() {
            let message = self.next().await;
            assert_eq!(message["stream"], "stdout", "{message} after {read:?} of {stdout:?}");
            read += message["data"].as_str().unwrap();
        }
        assert_eq!(read, stdout);
    }

    pub async fn rest(mut self) -> Transcript {
        let mut said = Transcript::default();
        loop {
            let message = self.next().await;
            match (message["stream"].as_str(), message["type"].as_str()) {
                (Some("stdout"), _) => said.stdout += message["data"].as_str().unwrap(),
                (Some("stderr"), _) => said.stderr += message["data"].as_str().unwrap(),
                (_, Some("close")) => {
                    return Transcript { code: message["code"].as_u64().unwrap(), ..said };
                }
                _ => said.messages.push(message),
            }
        }
    }
}

impl Transcript {
    /// The last `exit` of a run that completed.
    #[track_caller]
    pub fn exit(&self) -> &Value {
        assert_eq!(self.code, 4999, "{:?}", self.messages.last());
        self.messages.last().filter(|message| message["type"] == "exit").unwrap()
    }

    /// The output of a program that exited with 0.
    #[track_caller]
    pub fn success(&self) -> &str {
        assert_eq!((&self.exit()["code"], &*self.stderr), (&json!(0), ""), "{}", self.exit());
        &self.stdout
    }

    /// Why a run was closed with an error.
    #[track_caller]
    pub fn error(&self) -> &str {
        assert_eq!(self.code, 4002, "{:?}", self.messages.last());
        self.messages.last().unwrap()["message"].as_str().unwrap()
    }
}
