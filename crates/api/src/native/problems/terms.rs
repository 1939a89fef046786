//! Reads what a problem in JSON says of its solutions: their languages, files and passes, and the
//! author's own.

use std::collections::BTreeSet;

use gavel_core::{
    Amount, Expectation, FilePath, LanguageTerms, Protocol, Solution, Terms, Tests, Verdict,
    split_arguments,
};
use gavel_languages::Language;

use crate::http::Error;
use crate::http::params::{Params, Value, coerce};
use crate::native::reader::{
    MAX_OPTIONS_LENGTH, Object, Reader, Reading, language_field, list, number, short_text,
};

pub const TIME_FACTORS: (f64, f64) = (0.1, 100.0);
/// The verdicts that are a program's own doing.
pub const VERDICTS: [Verdict; 7] = [
    Verdict::Accepted,
    Verdict::WrongAnswer,
    Verdict::TimeLimitExceeded,
    Verdict::MemoryLimitExceeded,
    Verdict::OutputLimitExceeded,
    Verdict::RuntimeError,
    Verdict::CompileError,
];

pub fn read(problem: &Params, tests: &Tests, reader: &Reader) -> Result<Terms, Error> {
    let has_streams = tests.function.is_none() && tests.suite.is_none();
    let file = |name| {
        given(problem, name, |value| {
            if !has_streams || tests.interactor.is_some() {
                return Err(
                    "is only for a program that reads and writes, with no interactor".into()
                );
            }
            FilePath::new(&coerce::string(value)?.unwrap_or_default()).map_err(|it| it.to_string())
        })
    };
    let passes = given(problem, "passes", |value| {
        let decider = tests.interactor.as_ref().or(tests.checker.program());
        let can_ask = has_streams && decider.is_some_and(|it| it.protocol == Protocol::Icpc);
        let is_count =
            |it: &f64| it.fract() == 0.0 && (1.0..=f64::from(Terms::MAX_PASSES)).contains(it);
        match number(value)?.filter(is_count).map(|passes| passes as u32) {
            None => Err(format!("must be a whole number from 1 to {}", Terms::MAX_PASSES)),
            Some(2..) if !can_ask => {
                Err("needs an icpc checker or interactor to ask for them".into())
            }
            Some(passes) => Ok(passes),
        }
    })?;
    Ok(Terms {
        languages: given(problem, "languages", |value| languages(value, reader))?
            .unwrap_or_default(),
        input_file: file("input_file")?,
        output_file: file("output_file")?,
        passes,
        ..Terms::default()
    })
}

fn given<T>(
    problem: &Params,
    name: &'static str,
    read: impl FnOnce(&Value) -> Reading<T>,
) -> Result<Option<T>, Error> {
    let value = Some(problem.get(name)).filter(|value| **value != Value::Null);
    value.map(read).transpose().map_err(|complaint| Error::invalid(name, complaint))
}

fn languages(value: &Value, reader: &Reader) -> Reading<Vec<LanguageTerms>> {
    let Value::Object(by_name) = value else {
        return Err(
            r#"must be an object, such as {"cpp": {}, "python": {"time_factor": 3}}"#.into()
        );
    };
    let (mut all, mut seen) = (Vec::new(), BTreeSet::new());
    for name in by_name.names().filter(|name| *by_name.get(name) != Value::Null) {
        let shown = coerce::excerpt(name.as_bytes());
        let language = reader.languages.catalogue.by_name(name);
        if language.is_none() && name != "*" {
            return Err(format!("has {shown:?}, which is not the name of a language"));
        } else if !seen.insert(language.map(Language::main_id)) {
            return Err(format!("has {shown:?} twice, under two names"));
        }
        let terms = of_language(by_name.get(name), language, reader);
        all.push(terms.map_err(|complaint| format!("at {shown}: {complaint}"))?);
    }
    if all.is_empty() { Err("can't be empty".to_owned()) } else { Ok(all) }
}

fn of_language(
    value: &Value,
    language: Option<&Language>,
    reader: &Reader,
) -> Reading<LanguageTerms> {
    let terms = Object::new(value, &["time_factor", "compiler_options", "starter", "files"])?;
    let time_factor = terms.optional("time_factor", |value| {
        let (least, most) = TIME_FACTORS;
        let factor = number(value)?.filter(|factor| (least..=most).contains(factor));
        let factor = factor.and_then(|factor| Amount::new(factor).ok());
        factor.map(Some).ok_or(format!("must be from {least} to {most}"))
    })?;
    let options = terms.optional("compiler_options", |value| {
        let line = short_text(value, MAX_OPTIONS_LENGTH)?.unwrap_or_default();
        let words = split_arguments(&line).map_err(|error| error.to_string())?;
        if !words.is_empty() && language.is_some_and(|it| !it.is_compiled()) {
            return Err("are only for a language that is compiled".to_owned());
        }
        Ok(Some(words))
    })?;
    let starter = terms.optional("starter", |value| {
        let text = reader.text(value)?.map(|text| String::from_utf8(text.into()));
        text.transpose().map_err(|_| "is not UTF-8".to_owned())
    })?;
    Ok(LanguageTerms {
        time_factor: time_factor.unwrap_or(Amount::ONE),
        build_arguments: options.unwrap_or_default(),
        files: terms.optional("files", |it| reader.files(it).map(Some))?.unwrap_or_default(),
        starter,
        ..LanguageTerms::new(language.map(Language::main_id))
    })
}

pub fn solutions(problem: &Params, reader: &Reader) -> Result<Vec<Solution>, Error> {
    let read = |value: &Value| list(value, Solution::MAX_COUNT, |it| solution(it, reader));
    let mut solutions = given(problem, "solutions", read)?.unwrap_or_default();
    for (index, solution) in solutions.iter_mut().enumerate() {
        solution.name = format!("solutions[{index}]");
    }
    Ok(solutions)
}

fn solution(value: &Value, reader: &Reader) -> Reading<Solution> {
    let solution =
        Object::new(value, &["language", "language_id", "source_code", "files", "verdict"])?;
    if coerce::word(solution.0.get(language_field(solution.0))).is_none() {
        return Err("needs a language or a language_id".to_owned());
    }
    let (language, _) = reader.language(solution.0)?;
    let source = solution.optional("source_code", |it| reader.text(it))?.unwrap_or_default();
    if source.trim_ascii().is_empty() && !language.is_multi_file() {
        return Err("source_code can't be blank".to_owned());
    }
    let verdict = solution.choice("verdict", &VERDICTS.map(|it| (it.name(), it)))?;
    let (expected, timed) = match verdict.unwrap_or(Verdict::Accepted) {
        Verdict::Accepted => (Expectation::Accepted, Some(0..Tests::MAX_CASES)),
        verdict => (Expectation::Verdict(verdict), None),
    };
    Ok(Solution {
        name: String::new(),
        label: verdict.unwrap_or(Verdict::Accepted).name().to_owned(),
        language: language.main_id(),
        source,
        files: solution.optional("files", |it| reader.files(it).map(Some))?.unwrap_or_default(),
        expectations: vec![expected],
        timed_cases: timed.into_iter().collect(),
    })
}
