//! Reads a problem that is written as JSON, with only one of its cases in memory at a time.
//!
//! The document is only split here. Each part then goes through the bounded reader of all other JSON.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read};
use std::time::Duration;
use std::{fmt, fs};

use gavel_core::{
    BYTE_ORDER_MARK, Checker, Data, Kilobytes, PartialLimits, Problem, TestCase, Tests, Timing,
    check_answer, check_input,
};
use gavel_packages::BlobFolder;
use gavel_service::policy::{LEAST_MEMORY, LEAST_WALL_TIME};
use serde::Deserializer;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::terms;
use crate::http::Error;
use crate::http::params::{Params, Value};
use crate::http::upload::disk_failed;
use crate::native::reader::{self, Object, Reader, Reading, function};

const CASES: &str = "test_cases";
const SUITE: &str = "test_suite";
const KEYS: &str = "name test_cases test_suite checker interactor function share_process cpu_time_limit \
    wall_time_limit total_time_limit memory_limit stack_limit max_processes_and_or_threads \
    max_file_size languages input_file output_file passes solutions";
pub const LEAST_CPU_TIME: Duration = Duration::from_millis(1);

pub fn read(mut body: impl BufRead, reader: &Reader, blobs: &BlobFolder) -> Result<Problem, Error> {
    if body.fill_buf().map_err(disk_failed)?.starts_with(BYTE_ORDER_MARK) {
        body.consume(BYTE_ORDER_MARK.len());
    }
    let most = reader.policy.capacity.request_size;
    let allowance = Cell::new(most.bytes());
    let mut splitter =
        Splitter { reader, blobs, allowance: &allowance, cases: Vec::new(), refusal: None };
    let body = BufReader::new(Metered { body, allowance: &allowance });
    let mut parser = serde_json::Deserializer::from_reader(body);
    let rest =
        (&mut parser).deserialize_map(&mut splitter).and_then(|it| parser.end().map(|()| it));
    let rest = match (rest, splitter.refusal) {
        (_, Some(refusal)) => return Err(refusal),
        (Ok(rest), None) => rest,
        (Err(error), None) if error.is_io() && allowance.get() == 0 => {
            let cause =
                format!("has a part larger than {most} KB (MAX_REQUEST_SIZE); send a package");
            return Err(Error::invalid("problem", cause));
        }
        (Err(error), None) if error.is_io() => return Err(disk_failed(error)),
        (Err(error), None) => {
            let cause =
                format!("the request's body is neither a zip nor a problem in JSON: {error}");
            return Err(Error::bad_request(cause));
        }
    };
    let rest = serde_json::to_vec(&rest).map_err(Error::internal)?;
    assemble(&Params::from_json(&rest.into())?, splitter.cases, reader, blobs)
}

/// `rest` has all that is not a case.
fn assemble(
    rest: &Params,
    cases: Vec<TestCase>,
    reader: &Reader,
    blobs: &BlobFolder,
) -> Result<Problem, Error> {
    let wrong = |name| move |complaint: String| Error::invalid(name, complaint);
    let given = |name: &str| Some(rest.get(name)).filter(|value| **value != Value::Null);
    Object::of(rest, &Vec::from_iter(KEYS.split(' '))).map_err(wrong("problem"))?;
    if cases.is_empty() && given(SUITE).is_none() {
        return Err(Error::invalid(CASES, "can't be empty"));
    }
    let name =
        reader::short_text(rest.get("name"), reader::MAX_NAME_LENGTH).map_err(wrong("name"))?;
    let checker = given("checker").map(|it| reader.checker(it)).transpose();
    let mut checker = checker.map_err(wrong("checker"))?.unwrap_or_default();
    let interactor = given("interactor").map(|it| reader.interactor(it)).transpose();
    let mut interactor = interactor.map_err(wrong("interactor"))?;
    interactor.iter_mut().for_each(|program| program.hidden = true);
    if let Checker::Program(program) = &mut checker {
        program.hidden = true;
    }
    let function = given("function").map(function::read).transpose().map_err(wrong("function"))?;
    let mut tests = Tests { cases, checker, interactor, function, ..Tests::default() };
    tests.stop_failed_groups();
    let load = |data: &Data| match data.blob() {
        Some(blob) => fs::read(blobs.path(blob)).map(Into::into).map_err(|it| it.to_string()),
        None => function::inline(data),
    };
    function::complete(&mut tests, rest, load).map_err(|(name, it)| Error::invalid(name, it))?;
    if let Some(suite) = given(SUITE) {
        let is_given = |name: &&str| given(name).is_some();
        let other = reader::NOT_WITH_SUITE.into_iter().find(is_given);
        if let Some(other) = other.or((!tests.cases.is_empty()).then_some(CASES)) {
            return Err(Error::invalid(other, format!("can't be used together with {SUITE}")));
        }
        tests = reader.suite(suite, true).map_err(wrong(SUITE))?;
        let files = tests.suite.iter_mut().flat_map(|suite| &mut suite.files);
        store(files.map(|file| &mut file.content), blobs)?;
    }
    if let Some(index) = tests.first_undecidable() {
        let cause =
            "needs an expected_output, since the problem has no checker program or interactor";
        return Err(Error::invalid(CASES, reader::in_item(index, cause)));
    }
    tests.terms = terms::read(rest, &tests, reader)?;
    let of_languages = tests.terms.languages.iter_mut().flat_map(|terms| &mut terms.files);
    store(of_languages.map(|file| &mut file.content), blobs)?;
    let solutions = terms::solutions(rest, reader)?;
    let timing = solutions.iter().any(|it| !it.timed_cases.is_empty()).then(Timing::default);
    let limits = reader.policy.with_room_for_output(limits(rest)?, &tests);
    let problem = Problem { name, tests, limits, solutions, timing, warnings: Vec::new() };
    reader.policy.check_problem_limits(&problem).map_err(|(name, it)| Error::invalid(name, it))?;
    Ok(problem)
}

fn store<'a>(all: impl Iterator<Item = &'a mut Data>, blobs: &BlobFolder) -> Result<(), Error> {
    for data in all {
        if let Data::Inline(bytes) = data {
            *data = Data::Stored(blobs.put(&bytes[..]).map_err(disk_failed)?);
        }
    }
    Ok(())
}

fn at_least(params: &Params, name: &'static str, least: f64) -> Result<Option<f64>, Error> {
    match reader::number(params.get(name)) {
        Ok(Some(number)) if number < least => {
            Err(Error::invalid(name, format!("must be greater than or equal to {least}")))
        }
        read => read.map_err(|complaint| Error::invalid(name, complaint)),
    }
}

fn time(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
}

pub fn cpu_time(params: &Params) -> Result<Option<Duration>, Error> {
    Ok(at_least(params, "cpu_time_limit", LEAST_CPU_TIME.as_secs_f64())?.map(time))
}

fn limits(params: &Params) -> Result<PartialLimits, Error> {
    let number = |name, least| at_least(params, name, least);
    let size = |size| Kilobytes(size as u64);
    Ok(PartialLimits {
        cpu_time: cpu_time(params)?,
        wall_time: number("wall_time_limit", LEAST_WALL_TIME.as_secs_f64())?.map(time),
        total_time: number("total_time_limit", LEAST_WALL_TIME.as_secs_f64())?.map(time),
        memory: number("memory_limit", LEAST_MEMORY.0 as f64)?.map(size),
        stack: number("stack_limit", 1.0)?.map(size),
        processes: number("max_processes_and_or_threads", 1.0)?.map(|count| count as u32),
        file_size: number("max_file_size", 0.0)?.map(size),
        excess_stderr: None,
    })
}

fn fit_to_store(case: TestCase) -> Reading<TestCase> {
    if let Data::Inline(input) = &case.input {
        check_input(input).map_err(|unfit| format!("stdin {unfit}"))?;
    }
    if let Some(Data::Inline(answer)) = &case.answer {
        check_answer(answer).map_err(|unfit| format!("expected_output {unfit}"))?;
    }
    Ok(case)
}

type Members = BTreeMap<String, Box<RawValue>>;

/// Takes the cases out of the document as they come, and puts their data in files.
struct Splitter<'a> {
    reader: &'a Reader<'a>,
    blobs: &'a BlobFolder,
    /// The bytes that may still be read. Each case gets a whole request's worth, as does all the rest.
    allowance: &'a Cell<u64>,
    cases: Vec<TestCase>,
    /// The reason that the parser was stopped, if it was.
    refusal: Option<Error>,
}

impl Splitter<'_> {
    fn add(&mut self, case: Box<RawValue>) -> Result<(), Error> {
        let index = self.cases.len();
        if index == Tests::MAX_CASES {
            return Err(Error::invalid(CASES, reader::too_many(index)));
        }
        let case = Value::from_json(&String::from(Box::<str>::from(case)).into())?;
        let mut case = (self.reader.case(&case, true).and_then(fit_to_store))
            .map_err(|complaint| Error::invalid(CASES, reader::in_item(index, &complaint)))?;
        let files = case.files.iter_mut().map(|file| &mut file.content);
        store([&mut case.input].into_iter().chain(&mut case.answer).chain(files), self.blobs)?;
        self.cases.push(case);
        Ok(())
    }
}

impl<'de> Visitor<'de> for &mut Splitter<'_> {
    type Value = Members;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Members, A::Error> {
        let mut rest = Members::new();
        while let Some(key) = map.next_key::<String>()? {
            if key == CASES {
                map.next_value_seed(Cases(self))?;
            } else {
                rest.insert(key, map.next_value()?);
            }
        }
        Ok(rest)
    }
}

struct Cases<'a, 'b>(&'a mut Splitter<'b>);

impl<'de> DeserializeSeed<'de> for Cases<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for Cases<'_, '_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("test_cases to be an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut cases: A) -> Result<(), A::Error> {
        let Self(splitter) = self;
        let whole = splitter.reader.policy.capacity.request_size.bytes();
        let for_the_rest = splitter.allowance.replace(whole);
        while let Some(case) = cases.next_element()? {
            if let Err(refusal) = splitter.add(case) {
                splitter.refusal = Some(refusal);
                return Err(de::Error::custom("a case was refused"));
            }
            splitter.allowance.set(whole);
        }
        splitter.allowance.set(for_the_rest.max(1));
        Ok(())
    }
}

/// A reader that fails once its allowance of bytes is spent.
struct Metered<'a, R> {
    body: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.allowance.get() == 0 {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let count = self.body.read(buffer)?;
        self.allowance.set(self.allowance.get().saturating_sub(count as u64));
        Ok(count)
    }
}
