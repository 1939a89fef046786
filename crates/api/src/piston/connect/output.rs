//! A run's events, on their way to the client.

use std::time::Duration;

use encoding_rs::{Decoder, UTF_8};
use gavel_core::{Live, LiveEvent, Outcome, OutputStream, Stage, Usage, Verdict};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use super::Conversation;
use super::socket::{Closing, Socket};
use crate::judge0::measured;
use crate::live::LiveRun;
use crate::piston::stage::Ending;

/// One print is often several writes, the last of them its newline. The start of a line waits
/// this long for the rest.
const GATHER_TIME: Duration = Duration::from_millis(25);
const GATHER_BYTES: usize = 4096;

/// Unless it `shows_build`, the build passes for the start of the run.
pub async fn relay(
    run: &mut LiveRun,
    live: Live,
    shows_build: bool,
    socket: &mut Socket,
) -> Conversation {
    let mut texts = Texts::new();
    let mut held_over = None;
    let name = |stage| if stage == Stage::Build && shows_build { "compile" } else { "run" };
    let mut announced = None;
    loop {
        let event = match held_over.take() {
            Some(event) => event,
            None => run.next().await,
        };
        let is_last = event.is_last();
        let message = match event {
            LiveEvent::Began(stage) => (announced.replace(name(stage)) != announced)
                .then(|| json!({ "type": "stage", "stage": name(stage) })),
            LiveEvent::Output(stream, bytes) => {
                let mut text = texts.decode(stream, &bytes, false);
                let deadline = Instant::now() + GATHER_TIME;
                while held_over.is_none() && text.len() < GATHER_BYTES {
                    let next = match text.ends_with('\n') {
                        true => run.next_at_hand(),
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
                data(stream, &text)
            }
            LiveEvent::Used(usage) => Some(with_usage(json!({ "type": "stats" }), usage)),
            LiveEvent::Ended(stage, outcome) => {
                let mut ended = std::mem::replace(&mut texts, Texts::new());
                for stream in [OutputStream::Stdout, OutputStream::Stderr] {
                    if let Some(cut_short) = data(stream, &ended.decode(stream, &[], true)) {
                        socket.send(&cut_short).await?;
                    }
                }
                (is_last || shows_build).then(|| exit(name(stage), stage, &outcome, live))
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
struct Texts([Decoder; 2]);

impl Texts {
    fn new() -> Self {
        Self([(); 2].map(|()| UTF_8.new_decoder_without_bom_handling()))
    }

    fn decode(&mut self, stream: OutputStream, bytes: &[u8], is_last: bool) -> String {
        let decoder = &mut self.0[stream as usize];
        let room = decoder.max_utf8_buffer_length(bytes.len());
        let mut text = String::with_capacity(room.unwrap_or_default());
        // With that much room it takes all the bytes.
        let _ = decoder.decode_to_string(bytes, &mut text, is_last);
        text
    }
}

fn data(stream: OutputStream, text: &str) -> Option<Value> {
    let stream = if stream == OutputStream::Stdout { "stdout" } else { "stderr" };
    (!text.is_empty()).then(|| json!({ "type": "data", "stream": stream, "data": text }))
}

fn exit(name: &str, stage: Stage, outcome: &Outcome, live: Live) -> Value {
    let Ending { code, signal, .. } = Ending::of(outcome, None);
    let mut exit = json!({ "type": "exit", "stage": name, "code": code, "signal": signal });
    if !live.stats {
        return exit;
    }
    let failed_build = stage == Stage::Build && outcome.verdict != Verdict::Accepted;
    let verdict = if failed_build { Verdict::CompileError } else { outcome.verdict };
    exit["verdict"] = verdict.to_string().into();
    exit["message"] = outcome.message.clone().into();
    with_usage(exit, outcome.usage.unwrap_or_default())
}

fn with_usage(mut message: Value, usage: Usage) -> Value {
    message["time"] = measured(usage.cpu_time).into();
    message["wall_time"] = measured(usage.wall_time).into();
    message["memory"] = usage.memory.0.into();
    message
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn bytes() -> impl Strategy<Value = Vec<u8>> {
        let text = "[a\u{feff}é日😀]{1,4}".prop_map(String::into_bytes);
        let pieces = prop::collection::vec(
            prop_oneof![3 => text, 1 => any::<[u8; 1]>().prop_map(Vec::from)],
            0..8,
        );
        pieces.prop_map(|pieces| pieces.concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn text_does_not_depend_on_how_two_streams_were_cut_and_mixed(
            written in [bytes(), bytes()],
            cuts in prop::collection::vec((0..2_usize, 1..5_usize), 0..60),
        ) {
            let streams = [OutputStream::Stdout, OutputStream::Stderr];
            let mut texts = Texts::new();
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
