use gavel_core::{Amount, Data, TestCase, Tests};

use super::{Object, Reader, Reading, boolean, list, number, short_text, words};
use crate::judge0::params::Value;

const KEYS: [&str; 7] =
    ["name", "stdin", "expected_output", "command_line_arguments", "group", "points", "hidden"];
pub const MAX_NAME_LENGTH: usize = 255;
pub const MAX_AMOUNT: f64 = 1e9;

impl Reader<'_> {
    pub fn cases(&self, value: &Value) -> Reading<Vec<TestCase>> {
        let cases = list(value, Tests::MAX_CASES, |case| self.case(case, false))?;
        if cases.is_empty() { Err("can't be empty".to_owned()) } else { Ok(cases) }
    }

    /// `hidden` is what the case is unless it says otherwise.
    pub fn case(&self, value: &Value, hidden: bool) -> Reading<TestCase> {
        let case = Object::new(value, &KEYS)?;
        let data = |key| Reading::Ok(case.optional(key, |it| self.text(it))?.map(Data::Inline));
        let name = |key| case.optional(key, |value| short_text(value, MAX_NAME_LENGTH));
        let arguments = |value: &Value| words(value, self.config.features.arguments);
        Ok(TestCase {
            name: name("name")?,
            input: data("stdin")?.unwrap_or_default(),
            answer: data("expected_output")?,
            arguments: case.optional("command_line_arguments", arguments)?,
            group: name("group")?.filter(|group| !group.is_empty()),
            points: case.optional("points", amount)?.unwrap_or(Amount::ONE),
            hidden: case.optional("hidden", boolean)?.unwrap_or(hidden),
            ..TestCase::default()
        })
    }
}

pub(super) fn amount(value: &Value) -> Reading<Option<Amount>> {
    let Some(number) = number(value)? else { return Ok(None) };
    let amount = Amount::new(number).ok().filter(|_| number <= MAX_AMOUNT);
    amount.map(Some).ok_or_else(|| format!("must be from 0 to {MAX_AMOUNT}"))
}
