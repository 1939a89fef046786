//! HTTP/1.1 byte by byte, for tests that must control or see exactly what is sent.

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::PATIENCE;

pub struct Connection(pub BufReader<TcpStream>);

/// A request or a response.
#[derive(Clone, Debug)]
pub struct Message {
    /// Such as `PUT /done HTTP/1.1`.
    pub first_line: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Connection {
    pub async fn open(address: &str) -> Self {
        Self(BufReader::new(TcpStream::connect(address).await.unwrap()))
    }

    pub async fn send(&mut self, bytes: impl AsRef<[u8]>) -> std::io::Result<()> {
        self.0.write_all(bytes.as_ref()).await
    }

    /// A message with no body. `None` when the other side has closed the connection.
    pub async fn receive_head(&mut self) -> Option<Message> {
        let mut lines = (&mut self.0).lines();
        let first_line = timeout(PATIENCE, lines.next_line()).await.expect("a message").ok()??;
        let mut headers = Vec::new();
        while let Some((name, value)) = lines.next_line().await.ok()??.split_once(':') {
            headers.push((name.to_owned(), value.trim().to_owned()));
        }
        Some(Message { first_line, headers, body: Vec::new() })
    }

    pub async fn receive(&mut self) -> Option<Message> {
        let mut message = self.receive_head().await?;
        let length = message.header("Content-Length").map_or(0, |length| length.parse().unwrap());
        message.body.resize(length, 0);
        self.0.read_exact(&mut message.body).await.ok()?;
        Some(message)
    }
}

impl Message {
    pub fn status(&self) -> u16 {
        self.first_line.split(' ').nth(1).unwrap().parse().unwrap()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }
}
