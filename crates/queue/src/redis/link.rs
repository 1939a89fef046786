//! One connection to Redis, kept up by a task of its own.
//!
//! While it is down, commands fail at once instead of each waiting for a connection.

use std::sync::Arc;
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{
    AsyncConnectionConfig, Client, Cmd, ErrorKind, FromRedisValue, Msg, PushInfo, PushKind,
    RedisError, RedisResult, ScriptInvocation,
};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinHandle;

use crate::listeners::Listeners;
use crate::{Error, Event};

const TIMEOUT: Duration = Duration::from_secs(2);
const RECONNECT_DELAY: Duration = Duration::from_millis(250);
/// A connection that died without a word would otherwise look like an empty queue.
const KEEPALIVE: Duration = Duration::from_secs(5);

pub(super) struct Link {
    /// The connection, or why there is none.
    state: watch::Receiver<Result<MultiplexedConnection, String>>,
    failures: mpsc::Sender<String>,
    task: JoinHandle<()>,
}

impl Link {
    pub async fn open(
        client: Client,
        channel: String,
        listeners: Arc<Listeners>,
    ) -> Result<Self, Error> {
        let (state_sender, state) = watch::channel(Err(String::new()));
        let (failures, failure_receiver) = mpsc::channel(1);
        let reconnector = Reconnector {
            client,
            channel,
            listeners,
            state: state_sender,
            failures: failure_receiver,
        };
        let first = match reconnector.connect().await {
            Err(error) if is_refusal(&error) => return Err(Error::Refused(error.to_string())),
            first => first,
        };
        Ok(Self { state, failures, task: tokio::spawn(reconnector.run(first)) })
    }

    pub async fn query<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, Error> {
        self.checked(command.query_async(&mut self.connection()?).await)
    }

    pub async fn invoke<T: FromRedisValue>(&self, call: &ScriptInvocation<'_>) -> Result<T, Error> {
        self.checked(call.invoke_async(&mut self.connection()?).await)
    }

    fn connection(&self) -> Result<MultiplexedConnection, Error> {
        self.state.borrow().clone().map_err(Error::Unavailable)
    }

    /// Any failure starts a new connection, which also gets past a server demoted to a replica.
    fn checked<T>(&self, reply: RedisResult<T>) -> Result<T, Error> {
        reply.map_err(|error| {
            // A full channel means that a failure is being dealt with.
            let _ = self.failures.try_send(error.to_string());
            Error::Unavailable(error.to_string())
        })
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.task.abort();
    }
}

fn is_refusal(error: &RedisError) -> bool {
    use ErrorKind::{AuthenticationFailed, InvalidClientConfig, RESP3NotSupported};
    matches!(error.kind(), AuthenticationFailed | InvalidClientConfig | RESP3NotSupported)
        || matches!(error.code(), Some("NOAUTH" | "WRONGPASS" | "NOPERM"))
}

struct Reconnector {
    client: Client,
    channel: String,
    listeners: Arc<Listeners>,
    state: watch::Sender<Result<MultiplexedConnection, String>>,
    failures: mpsc::Receiver<String>,
}

struct Subscribed {
    connection: MultiplexedConnection,
    messages: mpsc::UnboundedReceiver<PushInfo>,
}

impl Reconnector {
    async fn connect(&self) -> RedisResult<Subscribed> {
        let (sender, messages) = mpsc::unbounded_channel();
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(TIMEOUT))
            .set_response_timeout(Some(TIMEOUT))
            .set_push_sender(sender);
        let mut connection =
            self.client.get_multiplexed_async_connection_with_config(&config).await?;
        connection.subscribe(&self.channel).await?;
        self.state.send_modify(|state| *state = Ok(connection.clone()));
        self.listeners.report_gap();
        Ok(Subscribed { connection, messages })
    }

    async fn run(mut self, mut attempt: RedisResult<Subscribed>) {
        loop {
            let cause = match attempt {
                Ok(subscribed) => self.listen(subscribed).await,
                Err(error) => error.to_string(),
            };
            if self.state.borrow().as_ref().err() != Some(&cause) {
                tracing::warn!("{}; will keep trying", Error::Unavailable(cause.clone()));
            }
            self.state.send_modify(|state| *state = Err(cause));
            tokio::time::sleep(RECONNECT_DELAY).await;
            // What failed until now failed on the old connection.
            let _ = self.failures.try_recv();
            attempt = self.connect().await;
            if attempt.is_ok() {
                tracing::info!("connected to Redis");
            }
        }
    }

    /// Delivers events until the connection fails, and says why it did.
    async fn listen(&mut self, Subscribed { mut connection, mut messages }: Subscribed) -> String {
        loop {
            tokio::select! {
                message = messages.recv() => match message {
                    Some(message) if message.kind != PushKind::Disconnection => self.deliver(message),
                    _ => return "the connection was closed".to_owned(),
                },
                Some(cause) = self.failures.recv() => return cause,
                () = tokio::time::sleep(KEEPALIVE) => {
                    if let Err(error) = redis::cmd("PING").exec_async(&mut connection).await {
                        return error.to_string();
                    }
                }
            }
        }
    }

    fn deliver(&self, message: PushInfo) {
        let text = Msg::from_push_info(message).and_then(|msg| msg.get_payload::<String>().ok());
        if let Some(event) = text.as_deref().and_then(Event::parse) {
            self.listeners.deliver(event);
        }
    }
}
