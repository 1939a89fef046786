//! How a testlib checker or interactor answers: an exit code, and a line on standard error.

use gavel_core::{Amount, Scale, TestCase};

use crate::ruling::{Award, Messages, Ruling, message};

const POINTS: &str = "points ";
const PERCENT: &str = "partially correct (";
const OPENINGS: [&str; 7] =
    ["ok ", "wrong answer ", "wrong output format ", "unexpected eof ", "FAIL ", POINTS, PERCENT];

/// Turns the validator's answer into a ruling. The error continues a sentence about the validator.
pub(super) fn rule(
    code: i32,
    stderr: &[u8],
    case: &TestCase,
    has_crashed: impl Fn() -> bool,
) -> Result<Ruling, String> {
    let text = String::from_utf8_lossy(stderr);
    // The first such line counts, since what follows may quote the judged program.
    let line = text.lines().find(|line| OPENINGS.iter().any(|it| line.starts_with(it)));
    let after = |opening| line?.strip_prefix(opening)?.split([' ', ')']).next();
    let said = || Messages::for_all(message(stderr));
    let scored = |award: Award| match award.fraction {
        Amount::ZERO => Ruling::Rejected(said()),
        _ => Ruling::Accepted(award, said()),
    };
    // `_pc(N)` exits with N plus a base, which is 0 or 50, so its codes overlap all the others.
    let percent = after(PERCENT).and_then(|number| number.parse::<u8>().ok());
    if let Some(percent) = percent.filter(|&it| [0, 50].contains(&(code - i32::from(it)))) {
        let fraction = Amount::new(f64::from(percent) / 100.0).ok().filter(|_| percent <= 100);
        return fraction.map(|it| scored(Award::part(it))).ok_or("gave more than 100%".to_owned());
    }
    match code {
        0 => Ok(scored(Award::FULL)),
        1 | 2 if line.is_none() && has_crashed() => Err("crashed".to_owned()),
        1 | 2 | 4 | 8 => Ok(Ruling::Rejected(said())),
        3 => Err("reported a failure".to_owned()),
        7 => {
            award(after(POINTS).and_then(|it| Amount::new(it.parse().ok()?).ok()), case).map(scored)
        }
        _ => Err(format!("exited with status {code}")),
    }
}

fn award(number: Option<Amount>, case: &TestCase) -> Result<Award, String> {
    let full = case.full_score.unwrap_or(case.points);
    let award = number.and_then(|number| match case.scale {
        Scale::Usual if number <= Amount::ONE => Some(Award::part(number)),
        // A case that is worth nothing, such as a sample, passes with any points.
        _ if full == Amount::ZERO => Some(Award { number: Some(number), ..Award::FULL }),
        _ => Award::out_of(number, full),
    });
    award.ok_or_else(|| {
        format!("gave points that are not a number from 0 to {}", full.max(Amount::ONE))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The fraction earned, negative for a rejection, or `None` for the checker's failure.
    fn earned(code: i32, stderr: &str) -> Option<f64> {
        let case = TestCase { points: Amount::new(50.0).unwrap(), ..TestCase::default() };
        match rule(code, stderr.as_bytes(), &case, || stderr.contains("Traceback")).ok()? {
            Ruling::Accepted(award, _) => Some(award.fraction.get()),
            _ => Some(-1.0),
        }
    }

    #[test]
    fn codes_and_openings_decide_together() {
        for (code, stderr, expected) in [
            (0, "ok 3 numbers", Some(1.0)),
            (1, "", Some(-1.0)),
            (2, "wrong output format Expected integer", Some(-1.0)),
            (3, "FAIL bad answer file", None),
            (5, "", None),
            (7, "debug\npoints 0.25 close", Some(0.25)),
            (7, "points 0", Some(-1.0)),
            (7, "points 1", Some(1.0)),
            (7, "points 25", Some(0.5)),
            (7, "points 51", None),
            (7, "points points_info=x", None),
            (0, "partially correct (0) ", Some(-1.0)),
            (3, "partially correct (3) ", Some(0.03)),
            (90, "partially correct (40) ", Some(0.4)),
            (1, "wrong answer found\npartially correct (1) ", Some(-1.0)),
            (1, "Traceback", None),
            (1, "wrong answer found\nTraceback", Some(-1.0)),
        ] {
            assert_eq!(earned(code, stderr), expected, "{code} {stderr}");
        }
    }
}
