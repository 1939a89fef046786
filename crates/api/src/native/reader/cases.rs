//! Reads test cases.

use gavel_core::{Amount, Argument, Data, TestCase, Tests, split_arguments};

use super::{
    MAX_OPTIONS_LENGTH, Object, Reader, Reading, boolean, function, list, number, short_text,
};
use crate::http::params::Value;

const KEYS: [&str; 8] = [
    "name",
    "stdin",
    "expected_output",
    "command_line_arguments",
    "files",
    "group",
    "points",
    "hidden",
];
pub const MAX_NAME_LENGTH: usize = 255;
pub const MAX_AMOUNT: f64 = 1e9;

impl Reader<'_> {
    pub fn cases(&self, value: &Value) -> Reading<Vec<TestCase>> {
        let cases = list(value, Tests::MAX_CASES, |case| self.case(case, false))?;
        if cases.is_empty() { Err("can't be empty".to_owned()) } else { Ok(cases) }
    }

    /// `hidden` is what the case is unless it says otherwise.
    pub fn case(&self, value: &Value, hidden: bool) -> Reading<TestCase> {
        let (case, own) = match function::case(value)? {
            Some(call) => call,
            None => self.streams(value)?,
        };
        let name = |key| case.optional(key, |value| short_text(value, MAX_NAME_LENGTH));
        Ok(TestCase {
            name: name("name")?,
            group: name("group")?.filter(|group| !group.is_empty()),
            points: case.optional("points", amount)?.unwrap_or(Amount::ONE),
            hidden: case.optional("hidden", boolean)?.unwrap_or(hidden),
            ..own
        })
    }

    /// Reads what is particular to a case that a program reads and prints.
    fn streams<'v>(&self, value: &'v Value) -> Reading<(Object<'v>, TestCase)> {
        let case = Object::new(value, &KEYS)?;
        let data = |key| Reading::Ok(case.optional(key, |it| self.text(it))?.map(Data::Inline));
        let own = TestCase {
            input: data("stdin")?.unwrap_or_default(),
            answer: data("expected_output")?,
            arguments: case.optional("command_line_arguments", |it| self.arguments(it))?,
            files: case.optional("files", |it| self.files(it).map(Some))?.unwrap_or_default(),
            ..TestCase::default()
        };
        Ok((case, own))
    }

    fn arguments(&self, value: &Value) -> Reading<Option<Vec<Argument>>> {
        let Some(line) = short_text(value, MAX_OPTIONS_LENGTH)? else { return Ok(None) };
        let arguments = split_arguments(&line).map_err(|error| error.to_string())?;
        let is_allowed = arguments.is_empty() || self.policy.features.arguments;
        if is_allowed { Ok(Some(arguments)) } else { Err("is not allowed on this server".into()) }
    }
}

pub(super) fn amount(value: &Value) -> Reading<Option<Amount>> {
    let Some(number) = number(value)? else { return Ok(None) };
    let amount = Amount::new(number).ok().filter(|_| number <= MAX_AMOUNT);
    amount.map(Some).ok_or_else(|| format!("must be from 0 to {MAX_AMOUNT}"))
}
