//! `/api/v2/connect`: one live run on one WebSocket.

mod client;
mod close;
mod meter;
mod output;
mod socket;

use std::time::Duration;

use gavel_core::{Live, split_arguments};
use gavel_service::LiveRun;
use tokio::time::timeout;

use self::client::Client;
use self::close::CloseHandshake;
use self::meter::Meter;
use self::socket::{Closing, Conversation, Socket};
use crate::compat::piston::job::{self, Job};
use crate::http::{AuthenticatedRequest, Error, Reply};
use crate::native::live::{LiveOptions, ServerMessage};

/// A browser offers this subprotocol beside the one that holds its API key.
const PROTOCOL: &str = "gavel";
const INIT_TIME: Duration = Duration::from_secs(1);
/// The most bytes in a frame, and in a message of several frames.
const MAX_MESSAGE_BYTES: u64 = 4 << 20;

pub async fn open(mut request: AuthenticatedRequest) -> Reply {
    let (http, context) = (request.http.clone(), request.context.clone());
    context.origins.guard_socket(http.headers())?;
    let permit = context.sockets.clone().try_acquire_owned();
    let permit = permit.map_err(|_| Error::unavailable("the server has too many sockets open"))?;
    let (meter, payload) =
        Meter::attach(&http, request.payload.take(), context.service.memory.reservation()).await?;
    let (response, session, frames) = actix_ws::handle_with_protocols(&http, payload, &[PROTOCOL])
        .map_err(|error| Error::bad_request(format!("this route is a WebSocket: {error}")))?;
    let (handshake, response) = CloseHandshake::of(http, response);

    let most = MAX_MESSAGE_BYTES.min(context.service.policy.capacity.request_size.bytes());
    let mut socket = Socket(session);
    let mut client = Client::new(frames, meter, socket.clone(), most as usize);
    actix_web::rt::spawn(async move {
        let Err(closing) = converse(&request, &mut client, &mut socket).await;
        // A client that was too slow is still told so, if it reads on.
        let _ = timeout(context.config.client_timeout, handshake.perform(closing, socket, client))
            .await;
        drop(permit);
    });
    Ok(response)
}

async fn converse(
    opening: &AuthenticatedRequest,
    client: &mut Client,
    socket: &mut Socket,
) -> Conversation {
    let (json, LiveOptions { stats, optimize, compile_stage, compiler_options }) =
        timeout(INIT_TIME, client.init()).await.map_err(|_| Closing::InitTimeout)??;
    let Job { mut request, language, version, shows_build } =
        job::read(&opening.context, json, Some(Live { stats })).await?;
    (request.run.unbuffered, request.program.build.optimize) = (true, optimize);
    request.program.build.arguments = split_arguments(&compiler_options.unwrap_or_default())
        .map_err(|complaint| Closing::Error(format!("compiler_options {complaint}")))?;
    let started = LiveRun::start(opening.service.clone(), &opening.principal, request).await;
    let (mut run, input) = started.map_err(Error::from)?;
    let relayed = async {
        socket.send(&ServerMessage::Runtime { language, version }).await?;
        tokio::select! {
            closing = output::relay(&mut run, stats, shows_build || compile_stage, socket) => closing,
            closing = client.relay(&input) => closing,
        }
    };
    let closing = relayed.await;
    run.end().await;
    closing
}
