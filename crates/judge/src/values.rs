//! Rules on an output that is a JSON value.

use std::io::{BufRead, Read};

use gavel_core::{Answer, Function, Json, JsonRules, compare_values};

use crate::Fault;
use crate::ruling::{Award, Messages, Ruling};

pub(crate) fn rule(
    output: &[u8],
    answer: impl BufRead,
    rules: &JsonRules,
    function: Option<&Function>,
) -> Result<Ruling, Fault> {
    let (answer, mut text) = (Answer::new(answer).map_err(Fault::Data)?, Vec::new());
    let output = answer.counterpart(output);
    answer.text.take(Json::MAX_BYTES as u64 + 1).read_to_end(&mut text).map_err(Fault::Data)?;
    let difference = match (Json::parse(output), Json::parse(&text)) {
        (_, Err(reason)) => return Ok(Ruling::failed(&format!("The expected output {reason}"))),
        (Err(reason), _) => Some(format!("The output {reason}")),
        (Ok(found), Ok(expected)) => compare_values(found, expected, rules, function),
    };
    Ok(match difference {
        None => Ruling::Accepted(Award::FULL, Messages::default()),
        difference => Ruling::Rejected(Messages::for_all(difference)),
    })
}
