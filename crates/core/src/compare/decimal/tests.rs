use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// The reference counts in whole units of ten to the minus this, so it never rounds.
const PLACES: u32 = 18;

fn covers(found: &str, expected: &str, absolute: Option<f64>, relative: Option<f64>) -> bool {
    let [absolute, relative] = [absolute, relative].map(|it| it.map(|it| Amount::new(it).unwrap()));
    let [found, expected] = [found, expected].map(|it| Decimal::parse(it.as_bytes()).unwrap());
    Tolerance::new(absolute, relative).covers(found, expected)
}

/// One of the many ways to write a number.
#[derive(Clone, Debug)]
struct Spelling {
    leading_zeros: usize,
    trims: bool,
    point: prop::sample::Index,
}

impl Spelling {
    /// Writes `units` times ten to the power of `shift`.
    fn of(&self, units: i128, shift: i128) -> String {
        let all = format!("{}{}", "0".repeat(self.leading_zeros), units.abs());
        let digits = if self.trims && units != 0 { all.trim_end_matches('0') } else { &all };
        let (whole, fraction) = digits.split_at(self.point.index(digits.len() + 1));
        let exponent = shift + (all.len() - whole.len()) as i128 - i128::from(PLACES);
        format!("{}{whole}.{fraction}e{exponent}", if units < 0 { "-" } else { "" })
    }
}

fn spelling() -> impl Strategy<Value = Spelling> {
    (0..3usize, any::<bool>(), any::<prop::sample::Index>())
        .prop_map(|(leading_zeros, trims, point)| Spelling { leading_zeros, trims, point })
}

/// A multiple of a billion units, so that its share under any bound is whole.
fn units() -> impl Strategy<Value = i128> {
    (prop_oneof![-2..3i128, -9999..9999i128], 9..26u32)
        .prop_map(|(digits, power)| digits * 10_i128.pow(power))
}

/// A significand and its number of decimal places.
fn bound() -> impl Strategy<Value = Option<(i128, u32)>> {
    prop::option::of((prop_oneof![0..3i128, 0..1000i128], 0..10u32))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 20_000,
        rng_seed: RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_tolerance_agrees_with_whole_number_arithmetic(
        (expected, unrelated) in (units(), prop::option::weighted(0.2, units())),
        (absolute, relative) in (bound(), bound()),
        (side, nudge, nudge_power) in (-1..2i128, -1..2i128, 0..20u32),
        (one, other) in (spelling(), spelling()),
        shift in prop_oneof![-99..99i128, Just(10_i128.pow(30)), Just(-(10_i128.pow(17)))],
    ) {
        let of_absolute = absolute.map_or(0, |(it, places)| it * 10_i128.pow(PLACES - places));
        let of_relative =
            relative.map_or(0, |(it, places)| it * expected.abs() / 10_i128.pow(places));
        let most = of_absolute.max(of_relative);
        // Most numbers lie on the edge of the tolerance, or just beside it.
        let found = unrelated.unwrap_or(expected + side * most + nudge * 10_i128.pow(nudge_power));
        let error = (found - expected).abs();
        let [absolute, relative] = [absolute, relative]
            .map(|it| it.map(|(it, places)| format!("{it}e-{places}").parse().unwrap()));

        let texts = (one.of(found, 0), other.of(expected, 0));
        prop_assert_eq!(covers(&texts.0, &texts.1, absolute, relative), error <= most, "{:?}", texts);
        // A relative bound does not depend on the scale.
        let texts = (one.of(found, shift), other.of(expected, shift));
        prop_assert_eq!(covers(&texts.0, &texts.1, None, relative), error <= of_relative, "{:?}", texts);
    }
}

#[test]
fn the_edge_of_a_tolerance_is_exact() {
    for (found, expected, absolute, relative, is_covered) in [
        ("1.01", "1.00", Some(0.01), None, true),
        ("0.99", "1.00", None, Some(0.01), true),
        ("1.0100000000000000000001", "1", Some(0.01), Some(0.01), false),
        ("900000000000000002", "900000000000000001", Some(0.0), None, false),
        ("900000000000000002", "900000000000000001", Some(1e-6), None, false),
        ("900000000000000002", "900000000000000001", Some(1.0), None, true),
        ("900000000000000002", "900000000000000001", None, Some(1e-9), true),
        ("-0", "+0.0e7", None, None, true),
        ("5e-324", "0", Some(5e-324), None, true),
        ("1.7976931348623157e308", "0", Some(f64::MAX), None, true),
        ("1.99999999999999989", "1", None, Some(0.999_999_999_999_999_9), true),
        ("1e999999999", "10e999999998", Some(0.0), None, true),
        ("1e999999999", "1", Some(1e9), Some(1e9), false),
        ("1e-999999999", "0", Some(0.0), Some(1.0), false),
        ("1e-999999999", "0.01", Some(0.01), None, true),
        ("-1e-999999999", "0.01", Some(0.01), None, false),
        ("1e-999999999", "1e999999999", None, Some(1.0), true),
        ("-1e-999999999", "1e999999999", None, Some(1.0), false),
    ] {
        assert_eq!(covers(found, expected, absolute, relative), is_covered, "{found} {expected}");
    }
}

#[test]
fn long_exponents_and_long_significands_lose_no_digit() {
    let (nines, zeros) = ("9".repeat(5000), "0".repeat(5000));
    let (huge, same) = (format!("1e1{zeros}"), format!("10e{nines}"));
    assert!(covers(&huge, &same, Some(0.0), None));
    assert!(!covers(&huge, &format!("1e{nines}"), Some(1e9), Some(8.9)));
    assert!(covers(&huge, &format!("1e{nines}"), None, Some(9.0)));
    assert!(covers(&format!("1e-{nines}"), &format!("-1e-1{zeros}"), Some(1e-300), None));
    assert!(covers(&format!("1e{zeros}1"), "10", None, None));

    let long = "7".repeat(1 << 20);
    let (one, other) = (format!("{long}.5"), format!("{long}.25"));
    assert!(covers(&one, &other, Some(0.25), None));
    assert!(!covers(&one, &other, Some(0.24), Some(0.0)));
}

#[test]
fn only_plain_decimals_are_numbers() {
    for text in
        ["", "-", ".", "e1", ".e1", "1e", "1e+", "1e1.0", "1.2.3", "--1", "inf", "0x1", "1 "]
    {
        assert!(Decimal::parse(text.as_bytes()).is_none(), "{text}");
    }
}
