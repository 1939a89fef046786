//! What a submission's folder, or DOMjudge's tag in its source, says will become of it.

use gavel_core::{CaseExpectation, Expectation, Verdict};

use super::expectations::{ANY, verdicts};

const TAG: &str = "@EXPECTED_RESULTS@:";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Promise {
    Accepted,
    PartiallyAccepted,
    WrongAnswer,
    TimeLimitExceeded,
    RunTimeError,
    CompileError,
    Rejected,
    BruteForce,
}

impl Promise {
    /// Reads the format's name for a folder, or the one that DOMjudge has for the same result.
    fn named(name: &str) -> Option<Self> {
        Some(match name.trim().to_lowercase().replace('-', "_").as_str() {
            "accepted" | "correct" => Self::Accepted,
            "partially_accepted" => Self::PartiallyAccepted,
            "wrong_answer" | "no_output" => Self::WrongAnswer,
            "time_limit_exceeded" | "timelimit" => Self::TimeLimitExceeded,
            "run_time_error" | "runtime_error" | "run_error" | "output_limit" => Self::RunTimeError,
            "compiler_error" => Self::CompileError,
            "rejected" => Self::Rejected,
            "brute_force" => Self::BruteForce,
            _ => return None,
        })
    }

    /// These ask less than the 2025-09 format does, since older packages mix the kinds of failure.
    fn expectation(self, cases: usize) -> Option<Expectation> {
        match self {
            Self::Accepted => Some(Expectation::Accepted),
            Self::PartiallyAccepted => Some(Expectation::PartiallyAccepted),
            Self::WrongAnswer => Some(Expectation::WrongAnswer),
            Self::TimeLimitExceeded => Some(Expectation::TimeLimitExceeded),
            Self::CompileError => Some(Expectation::Verdict(Verdict::CompileError)),
            Self::RunTimeError => of_cases(ANY, "RTE", cases),
            Self::Rejected => of_cases(ANY, "WA TLE RTE", cases),
            Self::BruteForce => of_cases("AC TLE RTE", "TLE RTE", cases),
        }
    }

    /// The code of the verdict, if this is one that a case can have.
    fn code(self) -> Option<&'static str> {
        match self {
            Self::Accepted => Some("AC"),
            Self::WrongAnswer => Some("WA"),
            Self::TimeLimitExceeded => Some("TLE"),
            Self::RunTimeError => Some("RTE"),
            _ => None,
        }
    }
}

/// The results of which a submission must have one. As in DOMjudge, a tag overrules the folder.
pub(super) fn read(folder: &str, source: &[u8]) -> Vec<Promise> {
    let source = String::from_utf8_lossy(source);
    let tagged = source.split_once(TAG).and_then(|(_, rest)| {
        // The end of a comment may follow a name.
        let is_in_list = |it: char| it.is_ascii_alphabetic() || "-_, \t".contains(it);
        let list = rest.split(|it| !is_in_list(it)).next()?;
        list.split(',').map(Promise::named).collect()
    });
    tagged.unwrap_or_else(|| Vec::from_iter(Promise::named(folder)))
}

/// What it takes to keep one of the `promises`, in a problem with this many cases.
pub(super) fn expectation(promises: &[Promise], cases: usize) -> Option<Expectation> {
    match promises {
        [] => None,
        [only] => only.expectation(cases),
        _ => {
            let codes: Option<Vec<_>> = promises.iter().map(|promise| promise.code()).collect();
            let codes = codes?.join(" ");
            of_cases(
                if promises.contains(&Promise::Accepted) { &codes } else { ANY },
                &codes,
                cases,
            )
        }
    }
}

fn of_cases(permitted: &str, required: &str, cases: usize) -> Option<Expectation> {
    Some(Expectation::Cases(CaseExpectation {
        cases: Vec::from_iter(Some(0..cases)),
        permitted: verdicts(permitted.split(' '))?,
        required: verdicts(required.split(' '))?,
        message: None,
    }))
}
