//! Encodes messages. A piece of a stream follows its descriptor's digit, and the rest are JSON.

use bytes::Bytes;
use gavel_core::{LiveEvent, LiveInput, OutputStream};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// About what a message takes in memory, apart from a stream's bytes.
const OVERHEAD_BYTES: usize = 128;

pub trait Message: Clone + Serialize + DeserializeOwned + Send + Sync + 'static {
    fn as_stream(&self) -> Option<(u8, &Bytes)>;
    fn from_stream(digit: u8, bytes: Bytes) -> Option<Self>;

    fn size(&self) -> usize {
        OVERHEAD_BYTES + self.as_stream().map_or(0, |(_, bytes)| bytes.len())
    }

    fn encode(&self) -> Option<Vec<u8>> {
        match self.as_stream() {
            Some((digit, bytes)) => Some([&[digit], &bytes[..]].concat()),
            None => serde_json::to_vec(self).ok(),
        }
    }

    fn decode(encoded: Vec<u8>) -> Option<Self> {
        match *encoded.first()? {
            digit @ b'0'..=b'2' => Self::from_stream(digit, Bytes::from(encoded).slice(1..)),
            _ => serde_json::from_slice(&encoded).ok(),
        }
    }
}

impl Message for LiveInput {
    fn as_stream(&self) -> Option<(u8, &Bytes)> {
        if let Self::Stdin(bytes) = self { Some((b'0', bytes)) } else { None }
    }

    fn from_stream(digit: u8, bytes: Bytes) -> Option<Self> {
        (digit == b'0').then_some(Self::Stdin(bytes))
    }
}

impl Message for LiveEvent {
    fn as_stream(&self) -> Option<(u8, &Bytes)> {
        match self {
            Self::Output(OutputStream::Stdout, bytes) => Some((b'1', bytes)),
            Self::Output(OutputStream::Stderr, bytes) => Some((b'2', bytes)),
            _ => None,
        }
    }

    fn from_stream(digit: u8, bytes: Bytes) -> Option<Self> {
        match digit {
            b'1' => Some(Self::Output(OutputStream::Stdout, bytes)),
            b'2' => Some(Self::Output(OutputStream::Stderr, bytes)),
            _ => None,
        }
    }
}
