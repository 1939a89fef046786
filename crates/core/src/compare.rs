//! Comparing a program's output with the expected one.

/// Whether two outputs are equal once trailing white space is cut from each line and from the end.
///
/// This is Judge0's rule. Leading space, blank lines between others and letter case all matter.
pub fn lines_match(output: &[u8], expected: &[u8]) -> bool {
    output == expected || trimmed_lines(output).eq(trimmed_lines(expected))
}

fn trimmed_lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    trim_end(text).split(|&byte| byte == b'\n').map(trim_end)
}

fn trim_end(text: &[u8]) -> &[u8] {
    let is_blank = |byte: &u8| matches!(byte, b' ' | b'\t' | b'\n' | b'\r' | 0x0b | 0x0c | 0);
    let length = text.iter().rposition(|byte| !is_blank(byte)).map_or(0, |last| last + 1);
    &text[..length]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// The rule, step by step as it is stated.
    fn reference(text: &[u8]) -> Vec<Vec<u8>> {
        let mut lines: Vec<Vec<u8>> = text.split(|&byte| byte == b'\n').map(Vec::from).collect();
        for line in &mut lines {
            while line.pop_if(|byte| b" \t\r\x0b\x0c\0".contains(byte)).is_some() {}
        }
        while lines.pop_if(|line| line.is_empty()).is_some() {}
        lines
    }

    fn text() -> impl Strategy<Value = Vec<u8>> {
        prop::collection::vec(prop::sample::select(&b"aab\xff\n\n\n \t\r\x0b\x0c\0"[..]), 0..7)
    }

    #[test]
    fn trailing_white_space_is_ignored() {
        assert!(lines_match(b"1 \n2 \n", b"1\n2"));
        assert!(lines_match(b"1\n2\n", b"1\r\n2\r\n\r\n"));
        assert!(lines_match(b"", b" \n"));
    }

    #[test]
    fn everything_else_matters() {
        assert!(!lines_match(b"ab", b"a b"));
        assert!(!lines_match(b" a", b"a"));
        assert!(!lines_match(b"\na", b"a"));
        assert!(!lines_match(b"a\n\nb", b"a\nb"));
        assert!(!lines_match(b"a\rb", b"ab"));
        assert!(!lines_match(b"A", b"a"));
        assert!(!lines_match(b"a\xa0", b"a"));
        assert!(!lines_match(b"", b"x"));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 20_000,
            rng_seed: RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn agrees_with_the_reference(output in text(), expected in text()) {
            let equal = reference(&output) == reference(&expected);
            prop_assert_eq!(lines_match(&output, &expected), equal);
        }
    }
}
