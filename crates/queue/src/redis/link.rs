//! One connection to Redis, kept up by a task of its own.
//!
//! While it is down, commands fail at once instead of each waiting for a connection.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{
    Cmd, ConnectionAddr, FromRedisValue, Msg, PushInfo, PushKind, RedisResult, ScriptInvocation,
};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinHandle;
use tokio::time::sleep;

use super::locator::{Locator, Primary};
use super::names::Names;
use super::probe;
use super::url::RedisUrl;
use crate::listeners::Listeners;
use crate::{Error, Event};

const RECONNECT_DELAY: Duration = Duration::from_millis(250);
/// A connection that died without a word, or that leads to a server which has lost its role, would
/// otherwise look like an empty queue.
const CHECK_INTERVAL: Duration = Duration::from_secs(5);

/// The connection, or why there is none.
type State = Result<MultiplexedConnection, String>;

pub(super) struct Link {
    pub locator: Arc<Locator>,
    names: watch::Sender<Names>,
    state: watch::Receiver<State>,
    failures: mpsc::Sender<String>,
    task: JoinHandle<()>,
}

impl Link {
    pub async fn open(
        url: RedisUrl,
        namespace: Option<String>,
        listeners: Arc<Listeners>,
    ) -> Result<Self, Error> {
        let names = watch::Sender::new(Names { namespace, database: url.database() });
        let locator = Arc::new(Locator::new(url));
        let (state_sender, state) = watch::channel(Err(String::new()));
        let (failures, failure_receiver) = mpsc::channel(1);
        let mut reconnector = Reconnector {
            locator: Arc::clone(&locator),
            names: names.subscribe(),
            listeners,
            state: state_sender,
            failures: failure_receiver,
        };
        let first = reconnector.connect().await;
        match &first {
            Err(error) if probe::is_refusal(error) => {
                return Err(Error::Refused(error.to_string()));
            }
            Err(error) => reconnector.report(probe::describe(error)),
            Ok(_) => {}
        }
        let task = tokio::spawn(reconnector.run(first));
        Ok(Self { locator, names, state, failures, task })
    }

    pub fn prefix(&self) -> String {
        self.names.borrow().prefix()
    }

    pub fn channel(&self) -> String {
        self.names.borrow().channel()
    }

    pub fn set_namespace(&self, namespace: String) {
        let new = Some(namespace);
        self.names.send_if_modified(|it| std::mem::replace(&mut it.namespace, new) != it.namespace);
    }

    pub async fn probe(&self) -> Result<(), Error> {
        let names = self.names.borrow().clone();
        self.checked(probe::run(&mut self.connection()?, &names).await)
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

    /// A failure starts the search for a server anew, unless the server is only full.
    fn checked<T>(&self, reply: RedisResult<T>) -> Result<T, Error> {
        reply.map_err(|error| {
            if !probe::is_full(&error) {
                // A full channel means that a failure is being dealt with.
                let _ = self.failures.try_send(probe::describe(&error));
            }
            Error::Unavailable(probe::describe(&error))
        })
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.task.abort();
    }
}

struct Reconnector {
    locator: Arc<Locator>,
    names: watch::Receiver<Names>,
    listeners: Arc<Listeners>,
    state: watch::Sender<State>,
    failures: mpsc::Receiver<String>,
}

impl Reconnector {
    async fn connect(&mut self) -> RedisResult<Primary> {
        let names = self.names.borrow_and_update().clone();
        let primary = self.locator.connect(&names).await?;
        // What failed until now failed on the old connection.
        let _ = self.failures.try_recv();
        self.state.send_modify(|state| {
            *state = match names.namespace {
                Some(_) => Ok(primary.connection.clone()),
                None => Err("the database has yet to say which keys are its own".to_owned()),
            }
        });
        self.listeners.report_gap();
        Ok(primary)
    }

    async fn run(mut self, mut attempt: RedisResult<Primary>) {
        loop {
            let failure = match attempt {
                Ok(primary) => self.listen(primary).await,
                Err(error) => Some(probe::describe(&error)),
            };
            if let Some(cause) = failure {
                self.report(cause);
                sleep(RECONNECT_DELAY).await;
            }
            attempt = self.connect().await;
            if let Ok(primary) = &attempt {
                tracing::info!("connected to Redis at {}", primary.address);
            }
        }
    }

    fn report(&self, cause: String) {
        if self.state.borrow().as_ref().err() != Some(&cause) {
            tracing::warn!("{}; will keep trying", Error::Unavailable(cause.clone()));
        }
        self.state.send_modify(|state| *state = Err(cause));
    }

    /// Delivers events until the connection fails, and says why it did. Returns `None` when the
    /// namespace has changed instead.
    async fn listen(&mut self, primary: Primary) -> Option<String> {
        let Primary { address, connection, mut messages, is_subscribed } = primary;
        let (locator, names) = (Arc::clone(&self.locator), self.names.borrow().clone());
        let mut lost = pin!(keep_checking(&locator, &address, connection, &names, is_subscribed));
        loop {
            tokio::select! {
                message = messages.recv() => match message {
                    Some(message) if message.kind != PushKind::Disconnection => self.deliver(message),
                    _ => return Some("the connection was closed".to_owned()),
                },
                Some(cause) = self.failures.recv() => return Some(cause),
                cause = &mut lost => return Some(cause),
                Ok(()) = self.names.changed() => return None,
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

/// Returns when the server is no longer the one to use, with the reason.
async fn keep_checking(
    locator: &Locator,
    address: &ConnectionAddr,
    mut connection: MultiplexedConnection,
    names: &Names,
    is_subscribed: bool,
) -> String {
    let mut was_full = false;
    loop {
        sleep(CHECK_INTERVAL).await;
        let probed = probe::run(&mut connection, names).await;
        match &probed {
            Err(error) if !probe::is_full(error) => return probe::describe(error),
            Err(_) if !was_full => tracing::warn!("Redis has reached its maxmemory: new jobs wait"),
            Ok(()) if !is_subscribed => return "it was too full to send events".to_owned(),
            Ok(()) if was_full => tracing::info!("Redis has room again"),
            _ => {}
        }
        was_full = probed.is_err();
        if locator.is_replaced(address).await {
            return "the Sentinels have chosen another primary".to_owned();
        }
    }
}
