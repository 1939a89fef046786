//! Ends the connection as soon as both sides have closed the WebSocket.
//!
//! Clients wait for the server to hang up. actix-web would first wait a second for them to.

use std::pin::Pin;
use std::task::{Poll, ready};
use std::time::Duration;

use actix_web::body::{BodyStream, MessageBody};
use actix_web::{HttpRequest, HttpResponse};
use futures_util::stream;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::client::Client;
use super::socket::{Closing, Socket};
use crate::http::connection::Connection;

/// After this time, ending the connection is left to actix-web.
const ANSWER_TIME: Duration = Duration::from_secs(2);

pub struct CloseHandshake {
    request: HttpRequest,
    /// Until this is dropped the reply does not end, and so the client is still heard.
    hold: oneshot::Sender<()>,
}

impl CloseHandshake {
    pub fn of(request: HttpRequest, response: HttpResponse) -> (Self, HttpResponse) {
        let (hold, mut released) = oneshot::channel();
        let response = response.map_body(|_, mut frames| {
            BodyStream::new(stream::poll_fn(move |context| {
                match ready!(Pin::new(&mut frames).poll_next(context)) {
                    None => Pin::new(&mut released).poll(context).map(|_| None),
                    frame => Poll::Ready(frame),
                }
            }))
        });
        (Self { request, hold }, response.map_into_boxed_body())
    }

    pub async fn perform(self, closing: Closing, socket: Socket, mut client: Client) -> Option<()> {
        let has_left = matches!(closing, Closing::Left(_));
        socket.close(closing).await.ok()?;
        if !has_left {
            // The client's answer shows that it has all that came before.
            timeout(ANSWER_TIME, client.skip_to_close()).await.ok()??;
        }
        drop(self.hold);
        // The frames end when the reply has been written.
        client.skip_to_end().await?;
        Connection::of(&self.request)?.end_writing()
    }
}
