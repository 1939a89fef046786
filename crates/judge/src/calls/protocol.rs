//! What the judge and a harness say to each other, over two pipes of their own.
//!
//! The judge sends a line that describes the function, and then a line with each case's input. The
//! harness answers each with a line whose first byte says what the rest is. `docs/harnesses.md` has
//! the same for those who write a harness. Nothing that a harness says is trusted: the solution
//! runs in its process, and can say the same.

use std::io::{BufRead, BufReader, PipeReader, PipeWriter, Read, Write};

use bytes::Bytes;
use gavel_core::{Function, Json, Signature, Type};

use crate::Fault;
use crate::pipe::pipe;
use crate::ruling::message;

pub(super) enum Reply {
    /// The text is valid JSON.
    Returned(Bytes),
    /// The value cannot be compared, for a reason that follows "The returned value".
    Unfit(String),
    /// The source has no such function, or it does not take these arguments.
    NotCalled(String),
}

/// The judge's ends of the pipes. Dropping them tells the harness to exit.
pub(super) struct Channel {
    requests: PipeWriter,
    replies: BufReader<PipeReader>,
    /// The line that describes the function, until it has been sent.
    description: Option<String>,
}

impl Channel {
    /// Also gives the harness's ends. They must be dropped when its run ends, which ends any wait here.
    pub(super) fn open(function: &Function) -> Result<(Self, (PipeReader, PipeWriter)), Fault> {
        let open = || pipe().map_err(Fault::cannot_start("a pipe"));
        let ((their_requests, requests), (replies, their_replies)) = (open()?, open()?);
        let (replies, description) = (BufReader::new(replies), Some(describe(function)));
        Ok((Self { requests, replies, description }, (their_requests, their_replies)))
    }

    /// Gives `None` if the run ends without an answer.
    pub(super) fn call(&mut self, input: &[u8]) -> Option<Reply> {
        let description = self.description.take().unwrap_or_default();
        // A harness may answer and exit before it has read everything.
        let _ = self.requests.write_all(&[description.as_bytes(), input, b"\n"].concat());
        let (mut line, most) = (Vec::new(), Json::MAX_BYTES + 2);
        (&mut self.replies).take(most as u64).read_until(b'\n', &mut line).ok()?;
        if line.pop_if(|last| *last == b'\n').is_none() && line.len() < most {
            return None;
        }
        let reason = || message(line.get(1..).unwrap_or_default()).unwrap_or_default();
        Some(match line.first() {
            Some(b'=') => match Json::parse(&line[1..]).map(drop) {
                Ok(()) => Reply::Returned(Bytes::from(line).slice(1..)),
                Err(reason) => Reply::Unfit(reason.to_string()),
            },
            Some(b'!') => Reply::Unfit(reason()),
            Some(b'?') => Reply::NotCalled(reason()),
            _ => Reply::Unfit("was overwritten by the solution".to_owned()),
        })
    }
}

fn describe(function: &Function) -> String {
    let signatures = [&function.signature].into_iter().chain(function.methods());
    let signatures = signatures.map(|Signature { name, parameters, returns }| {
        let parameters = parameters.iter().flatten().map(|it| of_type(&it.value_type));
        let types = [returns.as_ref().map_or(Json::Null, of_type)].into_iter().chain(parameters);
        (name.into(), Json::List(types.collect()))
    });
    let result = function.changed_argument().map(|index| index.to_string());
    let description = Json::Object(vec![
        ("name".into(), Json::Text((&function.signature.name).into())),
        ("class".into(), Json::Bool(function.is_class())),
        ("result".into(), result.as_deref().map_or(Json::Null, |it| Json::Number(it, 0.0))),
        ("types".into(), Json::Object(signatures.collect())),
    ]);
    format!("{description}\n")
}

/// A type is an array of its name and its parts, so that no harness has to parse one.
fn of_type(value_type: &Type) -> Json<'static> {
    let parts = value_type.parts().into_iter().map(of_type);
    Json::List([Json::Text(value_type.head().into())].into_iter().chain(parts).collect())
}
