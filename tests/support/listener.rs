//! Receives callbacks on loopback.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpListener;
use tokio::task::{JoinHandle, JoinSet};

use super::{Connection, Message, eventually};

/// What a [`Listener`] does with a request.
#[derive(Clone, Debug)]
pub enum Answer {
    Status(u16),
    /// A status and a `Location`.
    Redirect(u16, String),
    /// A status and the seconds of a `Retry-After`.
    Later(u16, u32),
    /// Closes the connection without a word.
    Drop,
    /// Keeps the connection open and says nothing.
    Silence,
}

pub struct Listener {
    pub address: SocketAddr,
    received: Arc<Mutex<Vec<Message>>>,
    task: JoinHandle<()>,
}

impl Listener {
    /// Answers 200 to everything.
    pub async fn start() -> Self {
        Self::answering(|_, _| Answer::Status(200)).await
    }

    /// `answer` gets the number of earlier requests, and the request.
    pub async fn answering(
        answer: impl Fn(usize, &Message) -> Answer + Send + Sync + 'static,
    ) -> Self {
        let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = socket.local_addr().unwrap();
        let received = Arc::new(Mutex::new(Vec::new()));
        let record = received.clone();
        let answer = Arc::new(move |request: Message| {
            let mut record = record.lock().unwrap();
            let answer = answer(record.len(), &request);
            record.push(request);
            answer
        });
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            loop {
                let connection = Connection(BufReader::new(socket.accept().await.unwrap().0));
                connections.spawn(serve(connection, answer.clone()));
            }
        });
        Self { address, received, task }
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub fn received(&self) -> Vec<Message> {
        self.received.lock().unwrap().clone()
    }

    /// Everything received, once that is at least `count` requests.
    pub async fn wait_for(&self, count: usize) -> Vec<Message> {
        let has_enough = async || (self.received.lock().unwrap().len() >= count).then_some(());
        eventually(&format!("{count} callbacks"), has_enough).await;
        self.received()
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn serve(mut connection: Connection, answer: Arc<impl Fn(Message) -> Answer>) {
    let Some(request) = connection.receive().await else { return };
    let head = match answer(request) {
        Answer::Status(status) => format!("{status} Answer"),
        Answer::Redirect(status, location) => format!("{status} Moved\r\nLocation: {location}"),
        Answer::Later(status, seconds) => format!("{status} Later\r\nRetry-After: {seconds}"),
        Answer::Drop => return,
        Answer::Silence => return drop(connection.0.fill_buf().await),
    };
    // The sender may be gone, which is its right.
    let reply = format!("HTTP/1.1 {head}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
    let _ = connection.send(reply).await;
}
