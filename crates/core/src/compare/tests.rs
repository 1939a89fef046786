use std::io::BufReader;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::{Amount, TokenRules};

const SPACES: &[u8] = b" \t\n\r\x0b\x0c";

/// The rule of `lines`, step by step as it is stated.
fn plain_lines(text: &[u8]) -> Vec<Vec<u8>> {
    let mut lines: Vec<Vec<u8>> = text.split(|&byte| byte == b'\n').map(Vec::from).collect();
    for line in &mut lines {
        while line.pop_if(|byte| SPACES.contains(byte) || *byte == 0).is_some() {}
    }
    while lines.pop_if(|line| line.is_empty()).is_some() {}
    lines
}

/// The format's grammar: a sign, digits around at most one point, and an exponent.
fn plain_number(token: &[u8]) -> Option<Decimal<'_>> {
    let text = str::from_utf8(token).ok()?.to_lowercase();
    let unsigned = |part: &str| part.strip_prefix(['+', '-']).unwrap_or(part).to_owned();
    let digits = |part: String| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit());
    let (significand, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    let valid = digits(unsigned(significand).replacen('.', "", 1)) && digits(unsigned(exponent));
    valid.then(|| Decimal::parse(token).unwrap())
}

fn plain_tokens_match(output: &[u8], expected: &[u8], rules: &TokenRules) -> bool {
    let runs = |text: &[u8]| -> Vec<Vec<u8>> {
        let runs = text.chunk_by(|one, next| SPACES.contains(one) == SPACES.contains(next));
        let runs = runs.filter(|run| rules.space_sensitive || !SPACES.contains(&run[0]));
        runs.map(|run| if rules.case_sensitive { run.to_vec() } else { run.to_ascii_lowercase() })
            .collect()
    };
    // The arithmetic has a reference of its own, beside `Tolerance`.
    let (absolute, relative) = (rules.absolute_tolerance, rules.relative_tolerance);
    let close = |found: Decimal, wanted: Decimal| {
        (absolute.is_some() || relative.is_some())
            && Tolerance::new(absolute, relative).covers(found, wanted)
    };
    let (output, expected) = (runs(output), runs(expected));
    output.len() == expected.len()
        && output.iter().zip(&expected).all(|(found, wanted)| {
            let numbers = plain_number(found).zip(plain_number(wanted));
            found == wanted || numbers.is_some_and(|(found, wanted)| close(found, wanted))
        })
}

/// Two texts that mostly share their pieces, so that many pairs nearly match.
fn pair(pieces: &'static [&'static [u8]]) -> impl Strategy<Value = (Vec<u8>, Vec<u8>)> {
    let piece = || prop::sample::select(pieces);
    prop::collection::vec((piece(), prop::option::weighted(0.2, piece())), 0..8).prop_map(|all| {
        let one = all.iter().flat_map(|(piece, _)| *piece).copied().collect();
        (one, all.iter().flat_map(|(piece, other)| other.unwrap_or(piece)).copied().collect())
    })
}

const TEXT: &[&[u8]] = &[
    b"",
    b"a",
    b"b",
    b"\xff",
    b"\xc3\xa9",
    b"\xa9",
    b"\n",
    b"\n",
    b" ",
    b"\t",
    b"\r",
    b"\x0b",
    b"\x0c",
    b"\0",
];
const TOKENS: &[&[u8]] = &[
    b"", b" ", b" ", b"\n", b"\x0b", b"\0", b"a", b"A", b"1", b"1 ", b"1.0 ", b"1.4 ", b"2 ", b"0",
    b".", b"-", b"+", b"e", b"E", b"inf ", b"nan ", b"1e999 ", b"0x1 ",
];

fn rules() -> impl Strategy<Value = TokenRules> {
    let amount =
        || prop::sample::select(&[0.0, 0.3, 1.0][..]).prop_map(|it| Amount::new(it).unwrap());
    (any::<bool>(), any::<bool>(), prop::option::of(amount()), prop::option::of(amount())).prop_map(
        |(case_sensitive, space_sensitive, absolute_tolerance, relative_tolerance)| TokenRules {
            case_sensitive,
            space_sensitive,
            absolute_tolerance,
            relative_tolerance,
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 20_000,
        rng_seed: RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn lines_agrees_with_its_reference((output, expected) in pair(TEXT), buffer in 1..5usize) {
        let found = compare_lines(&output, BufReader::with_capacity(buffer, &expected[..]))?;
        prop_assert_eq!(found.is_none(), plain_lines(&output) == plain_lines(&expected));
    }

    #[test]
    fn exact_agrees_with_its_reference((output, expected) in pair(TEXT), buffer in 1..5usize) {
        let found = compare_exact(&output, BufReader::with_capacity(buffer, &expected[..]))?;
        let same = output.iter().zip(&expected).take_while(|(one, other)| one == other);
        let line = 1 + same.filter(|(byte, _)| **byte == b'\n').count();
        let found = found.map(|difference| difference.line);
        prop_assert_eq!(found, (output != expected).then_some(line));
    }

    #[test]
    fn tokens_agrees_with_its_reference(
        (output, expected) in pair(TOKENS), rules in rules(), buffer in 1..5usize
    ) {
        let reader = BufReader::with_capacity(buffer, &expected[..]);
        let found = compare_tokens(&output, reader, &rules)?;
        prop_assert_eq!(found.is_none(), plain_tokens_match(&output, &expected, &rules));
    }
}

fn said(found: io::Result<Option<Difference>>) -> String {
    found.unwrap().map(|difference| difference.to_string()).unwrap_or_default()
}

#[test]
fn lines_ignores_only_trailing_white_space() {
    let matches = |output: &[u8], expected: &[u8]| said(compare_lines(output, expected)).is_empty();
    assert!(matches(b"1 \n2 \n", b"1\n2"));
    assert!(matches(b"1\n2\n", b"1\r\n2\r\n\r\n"));
    assert!(matches(b"", b" \n"));
    for other in [&b"a b"[..], b" ab", b"\nab", b"a\rb", b"AB", b"ab\xa0", b""] {
        assert!(!matches(other, b"ab"), "{other:?}");
    }
}

#[test]
fn a_mark_before_the_answer_does_not_count() {
    let (plain, marked) = (&b"7"[..], "\u{feff}7".as_bytes());
    for (output, expected, is_right) in [
        (plain, marked, true),
        (marked, marked, true),
        (marked, plain, false),
        (b"8", marked, false),
    ] {
        let reader = || BufReader::with_capacity(1, expected);
        let found = [
            compare_lines(output, reader()),
            compare_exact(output, reader()),
            compare_tokens(output, reader(), &TokenRules::default()),
        ];
        assert_eq!(found.map(|it| said(it).is_empty()), [is_right; 3], "{output:?} {expected:?}");
    }
}

#[test]
fn a_difference_says_where_and_shows_what_cannot_be_seen() {
    let lines =
        |output: &str, expected: &str| said(compare_lines(output.as_ref(), expected.as_bytes()));
    assert_eq!(
        lines("1\né\u{a0}b\n", "1\né b"),
        r#"Line 2, column 2: expected "é b", found "é\u{a0}b""#
    );
    assert_eq!(
        lines("1\n", "1\n2"),
        r#"Line 2, column 1: expected "2", found the end of the output"#
    );
    assert_eq!(lines("\n1", "1"), r#"Line 1, column 1: expected "1", found an empty line"#);
    assert_eq!(
        said(compare_exact(b"a\nb\xff\r\n", &b"a\nb\xff\n"[..])),
        r#"Line 2, column 3: expected "b\xff\n", found "b\xff\r\n""#
    );
    assert_eq!(
        said(compare_exact(b"\n\xa9", &b"\n"[..])),
        r#"Line 2, column 1: expected the end of the output, found "\xa9""#
    );
    assert_eq!(
        said(compare_tokens(b"1\n 2  35", &b"1 2 34"[..], &TokenRules::default())),
        r#"Line 2, column 5: expected "34", found "35""#
    );
}

#[test]
fn a_long_line_is_quoted_around_the_difference() {
    let line = |middle| format!("{0}{middle}{0}", "-".repeat(100_000));
    let (before, after) = ("-".repeat(40), "-".repeat(39));
    assert_eq!(
        said(compare_lines(line('a').as_ref(), line('b').as_bytes())),
        format!(
            r#"Line 1, column 100001: expected ..."{before}b{after}"..., found ..."{before}a{after}"..."#
        )
    );
}
