//! Toolchains' versions, which follow no one standard.

/// Whether `wanted` is the version or its first parts: `3.12` takes `3.12.1`, and `3.1` does not.
pub fn version_matches(version: &str, wanted: &str) -> bool {
    let rest = version.strip_prefix(wanted);
    rest.is_some_and(|rest| !rest.starts_with(|next: char| next.is_ascii_digit()))
}

/// Sorts versions from the oldest.
pub fn version_order(version: &str) -> Vec<u64> {
    version.split(|it: char| !it.is_ascii_digit()).map_while(|part| part.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_match_and_sort_by_whole_numbers() {
        let takes = |wanted| version_matches("3.12.1", wanted);
        assert_eq!(["3", "3.12", "3.12.1"].map(takes), [true; 3]);
        assert_eq!(["3.1", "3.12.10", "12", "", "3."].map(takes), [false; 5]);
        assert!(version_matches("1.8.0_412", "1.8.0"));
        assert!(["3.9.20", "3.14.0rc1", "3.14.0"].map(version_order).is_sorted());
    }
}
