use std::time::Duration;

use gavel_core::{
    Argument, CaseRun, Checker, JuryProgram, Kilobytes, LanguageId, Outcome, Protocol, Request,
    TestCase, Verdict,
};
use gavel_judge::{Cancel, Config, Judge};

pub const BASH: LanguageId = LanguageId(46);
pub const C: LanguageId = LanguageId(50);
pub const CPP: LanguageId = LanguageId(54);
pub const PYTHON: LanguageId = LanguageId(71);

pub fn config(languages: &[LanguageId]) -> Config {
    Config { languages: languages.to_vec(), slots: 2, ..Config::default() }
}

pub fn open(languages: &[LanguageId]) -> Judge {
    Judge::open(config(languages)).unwrap()
}

pub fn outcome(judge: &Judge, request: &Request) -> Outcome {
    judge.judge(request, &Cancel::new()).unwrap()
}

pub fn bash(source: &str) -> Request {
    Request::new(BASH, source.to_owned())
}

/// A C program under limits that only a spinning or a hungry run meets, however busy the host.
pub fn solution(source: &'static str) -> Request {
    let mut request = Request::new(C, source);
    request.limits.cpu_time = Duration::from_millis(200);
    request.limits.kill_cpu_time = Duration::ZERO;
    request.limits.wall_time = Duration::from_secs(20);
    request.limits.memory = Kilobytes(16_000);
    request
}

pub fn checker(protocol: Protocol, language: LanguageId, source: &str) -> Checker {
    Checker::Program(JuryProgram::new(protocol, language, source))
}

pub fn with_argument(argument: &str, case: TestCase) -> TestCase {
    TestCase { arguments: Some(vec![Argument::literal(argument)]), ..case }
}

/// Each case's run. A case that was skipped has none.
pub fn runs(outcome: &Outcome) -> Vec<&CaseRun> {
    outcome.tests.as_ref().unwrap().cases.iter().filter_map(|case| case.run.as_ref()).collect()
}

pub fn verdicts(outcome: &Outcome) -> Vec<Verdict> {
    runs(outcome).iter().map(|run| run.verdict).collect()
}

/// The value of the metric whose line starts with `name`.
pub fn metric(name: &str) -> u32 {
    let metrics = gavel_metrics::render(None);
    let line = metrics.lines().find(|line| line.starts_with(name));
    line.map_or(0, |line| line.rsplit(' ').next().unwrap().parse().unwrap())
}
