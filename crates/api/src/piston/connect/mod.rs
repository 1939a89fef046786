//! `/api/v2/connect`: one live run on one WebSocket.

mod client;
mod farewell;
mod meter;
mod output;
mod socket;

use std::time::Duration;

use actix_web::http::header::SEC_WEBSOCKET_PROTOCOL;
use actix_web::{HttpRequest, web};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD_INDIFFERENT;
use gavel_core::{Options, Request};
use rustix::net::sockopt::set_tcp_nodelay;
use serde_json::json;
use tokio::time::timeout;

use self::client::{Client, Init};
use self::farewell::Farewell;
use self::meter::Meter;
use self::socket::{Closing, Socket};
use super::Reply;
use super::job::{self, Job};
use crate::door::Visit;
use crate::error::Error;
use crate::hangup;
use crate::live::LiveRun;

/// A browser cannot set headers, but can offer this subprotocol and a token as another.
const PROTOCOL: &str = "gavel";
const TOKEN_PROTOCOL: &str = "gavel.token.";
const INIT_TIME: Duration = Duration::from_secs(1);
/// For a frame, and for a message of several.
const MAX_MESSAGE_BYTES: u64 = 4 << 20;

pub async fn open(request: HttpRequest, payload: web::Payload) -> Reply {
    let visit = Visit::admit_with(&request, offered_token(&request))?;
    visit.service.origins.guard_socket(request.headers())?;
    let place = visit.service.sockets.clone().try_acquire_owned();
    let place = place.map_err(|_| Error::unavailable("the server has too many sockets open"))?;
    let share = visit.service.bodies.share_for_socket();
    let (meter, payload) = Meter::attach(&request, payload, share).await?;
    let (response, session, frames) =
        actix_ws::handle_with_protocols(&request, payload, &[PROTOCOL])
            .map_err(|error| Error::bad_request(format!("this route is a WebSocket: {error}")))?;
    // A prompt must not wait until the message before it is acknowledged.
    let _ = hangup::socket(&request).map(|socket| set_tcp_nodelay(socket, true));
    let (farewell, response) = Farewell::of(request, response);

    let config = &visit.service.config;
    let most = MAX_MESSAGE_BYTES.min(config.capacity.request_size.bytes()) as usize;
    let mut socket = Socket::new(session);
    let mut client = Client::new(frames, meter, socket.clone(), most);
    let patience = config.client_timeout;
    actix_web::rt::spawn(async move {
        let Err(closing) = converse(&visit, &mut client, &mut socket).await;
        // A client that was too slow is still told so, if it reads on.
        let _ = timeout(patience, farewell.say(closing, socket, client)).await;
        drop(place);
    });
    Ok(response)
}

fn offered_token(request: &HttpRequest) -> Option<Vec<u8>> {
    let lists = request.headers().get_all(SEC_WEBSOCKET_PROTOCOL);
    let mut offered = lists.filter_map(|list| list.to_str().ok()).flat_map(|list| list.split(','));
    let encoded = offered.find_map(|protocol| protocol.trim().strip_prefix(TOKEN_PROTOCOL))?;
    URL_SAFE_NO_PAD_INDIFFERENT.decode(encoded).ok()
}

/// A conversation can only end in closing.
type Conversation = Result<std::convert::Infallible, Closing>;

async fn converse(visit: &Visit, client: &mut Client, socket: &mut Socket) -> Conversation {
    let Visit { service, caller, .. } = visit;
    let Init { json, live, optimize } =
        timeout(INIT_TIME, client.init()).await.map_err(|_| Closing::InitTimeout)??;
    let options =
        Options { live: Some(live), unbuffered: true, optimize, ..service.config.door_options() };
    let Job { request, language, version, shows_build } = job::read(service, json, options).await?;
    let request = Request { stdin: None, ..request };
    let (mut run, input) = LiveRun::start(service.clone(), caller.clone(), request).await?;
    let relayed = async {
        socket
            .send(&json!({ "type": "runtime", "language": language, "version": version }))
            .await?;
        tokio::select! {
            closing = output::relay(&mut run, live, shows_build, socket) => closing,
            closing = client.relay(&input) => closing,
        }
    };
    let closing = relayed.await;
    run.end().await;
    closing
}
