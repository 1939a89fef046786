use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::{JoinHandle, JoinSet};

/// Stands between Gavel and a service on loopback, as an unreliable network would.
pub struct Proxy {
    pub port: u16,
    replies_pass: watch::Sender<bool>,
    cuts: watch::Sender<()>,
    task: JoinHandle<()>,
}

impl Proxy {
    pub async fn to(service_port: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let (replies_pass, passing) = watch::channel(true);
        let (cuts, mut cut) = watch::channel(());
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            loop {
                tokio::select! {
                    Ok((client, _)) = listener.accept() => {
                        connections.spawn(relay(client, service_port, passing.clone()));
                    }
                    Ok(()) = cut.changed() => connections.shutdown().await,
                }
            }
        });
        Self { port, replies_pass, cuts, task }
    }

    /// Requests still arrive and are carried out, but their senders hear nothing.
    pub fn hold_replies(&self) {
        self.replies_pass.send_replace(false);
    }

    /// Closes every connection, losing any replies that were held. New ones work.
    pub async fn cut(&self) {
        self.cuts.send_replace(());
        super::pause(0.05).await;
        self.replies_pass.send_replace(true);
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn relay(mut client: TcpStream, port: u16, passing: watch::Receiver<bool>) -> Option<()> {
    let mut service = TcpStream::connect(("127.0.0.1", port)).await.ok()?;
    client.set_nodelay(true).and(service.set_nodelay(true)).ok()?;
    let ((mut from_client, to_client), (from_service, mut to_service)) =
        (client.split(), service.split());
    tokio::select! {
        _ = tokio::io::copy(&mut from_client, &mut to_service) => None,
        ended = relay_replies(from_service, to_client, passing) => ended,
    }
}

async fn relay_replies(
    mut from: ReadHalf<'_>,
    mut to: WriteHalf<'_>,
    mut passing: watch::Receiver<bool>,
) -> Option<()> {
    let mut buffer = vec![0; 1 << 16];
    loop {
        let length = from.read(&mut buffer).await.ok().filter(|&length| length > 0)?;
        passing.wait_for(|passing| *passing).await.ok()?;
        to.write_all(&buffer[..length]).await.ok()?;
    }
}
