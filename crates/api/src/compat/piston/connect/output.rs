//! A run's events, on their way to the client.

use std::time::Duration;

use gavel_core::{LiveEvent, OutputStream, Phase, whole_length};
use gavel_service::LiveRun;
use tokio::time::{Instant, timeout_at};

use super::socket::{Closing, Conversation, Socket};
use crate::compat::piston::execute::PistonExit;
use crate::native::exit::Exit;
use crate::native::format::text;
use crate::native::live::{ExitDetails, Figures, ServerMessage, StageExit, StageName, StreamName};

/// One print is often several writes, the last of them its newline. The start of a line waits
/// this long for the rest.
const GATHER_TIME: Duration = Duration::from_millis(25);
const GATHER_BYTES: usize = 4096;

/// Without `shows_build`, the build passes for the start of the run.
pub async fn relay(
    run: &mut LiveRun,
    stats: bool,
    shows_build: bool,
    socket: &mut Socket,
) -> Conversation {
    let mut texts = Texts::default();
    let mut held_over = None;
    let name = |phase| match phase {
        Phase::Build if shows_build => StageName::Compile,
        _ => StageName::Run,
    };
    let mut announced = None;
    loop {
        let event = match held_over.take() {
            Some(event) => event,
            None => run.next().await,
        };
        let is_last = event.is_last();
        let message = match event {
            LiveEvent::Began(phase) => (announced.replace(name(phase)) != announced)
                .then(|| ServerMessage::Stage { stage: name(phase) }),
            LiveEvent::Output(stream, bytes) => {
                let mut text = texts.decode(stream, &bytes, false);
                let deadline = Instant::now() + GATHER_TIME;
                while held_over.is_none() && text.len() < GATHER_BYTES {
                    let next = match text.ends_with('\n') {
                        true => run.try_next(),
                        false => timeout_at(deadline, run.next()).await.ok(),
                    };
                    match next {
                        Some(LiveEvent::Output(same, bytes)) if same == stream => {
                            text += &texts.decode(stream, &bytes, false);
                        }
                        Some(other) => held_over = Some(other),
                        None => break,
                    }
                }
                data(stream, text)
            }
            LiveEvent::Used(usage) => Some(ServerMessage::Stats(Figures::of(usage))),
            LiveEvent::Ended { phase, verdict, ending, usage } => {
                for stream in [OutputStream::Stdout, OutputStream::Stderr] {
                    if let Some(cut_short) = data(stream, texts.decode(stream, &[], true)) {
                        socket.send(&cut_short).await?;
                    }
                }
                let PistonExit { code, signal, .. } = PistonExit::of(ending);
                let (message, figures) = (Exit::of(ending).message, Figures::of(usage));
                let details = stats.then_some(ExitDetails { verdict, message, figures });
                let exit =
                    StageExit { stage: name(phase), code, signal: signal.map(Into::into), details };
                (is_last || shows_build).then_some(ServerMessage::Exit(exit))
            }
            LiveEvent::Failed(cause) => return Err(Closing::Error(cause)),
        };
        if let Some(message) = message {
            socket.send(&message).await?;
        }
        if is_last {
            return Err(Closing::Completed);
        }
    }
}

/// Holds back the start of a character until its end comes on the same stream.
#[derive(Default)]
struct Texts([Vec<u8>; 2]);

impl Texts {
    fn decode(&mut self, stream: OutputStream, bytes: &[u8], is_last: bool) -> String {
        let pending = &mut self.0[stream as usize];
        pending.extend_from_slice(bytes);
        // Only the last bytes that are not UTF-8 can be the start of a character.
        let tail = pending.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        let held = if is_last { 0 } else { tail.len() - whole_length(tail) };
        text(pending.drain(..pending.len() - held).as_slice())
    }
}

fn data(stream: OutputStream, data: String) -> Option<ServerMessage> {
    let stream =
        if stream == OutputStream::Stdout { StreamName::Stdout } else { StreamName::Stderr };
    (!data.is_empty()).then_some(ServerMessage::Data { stream, data })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn bytes() -> impl Strategy<Value = Vec<u8>> {
        let text = "[a\u{feff}é日😀]{1,4}".prop_map(String::into_bytes);
        let piece = prop_oneof![3 => text, 1 => any::<[u8; 1]>().prop_map(Vec::from)];
        prop::collection::vec(piece, 0..8).prop_map(|pieces| pieces.concat())
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn text_does_not_depend_on_how_two_streams_were_cut_and_mixed(
            written in [bytes(), bytes()],
            cuts in prop::collection::vec((0..2_usize, 1..5_usize), 0..60),
        ) {
            let streams = [OutputStream::Stdout, OutputStream::Stderr];
            let mut texts = Texts::default();
            let mut left = written.each_ref().map(Vec::as_slice);
            let mut read = [String::new(), String::new()];
            for (side, length) in cuts {
                let (chunk, rest) = left[side].split_at(length.min(left[side].len()));
                left[side] = rest;
                read[side] += &texts.decode(streams[side], chunk, false);
            }
            for side in 0..2 {
                read[side] += &texts.decode(streams[side], left[side], false);
                read[side] += &texts.decode(streams[side], &[], true);
                prop_assert_eq!(&read[side], &String::from_utf8_lossy(&written[side]));
            }
        }
    }
}
