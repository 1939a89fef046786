//! The table of what the weaker levels cannot hold, as the manual has it.

const SECURITY: &str = include_str!("../../docs/security.md");
const SOURCES: [&str; 10] = [
    include_str!("build_stage.rs"),
    include_str!("calls.rs"),
    include_str!("leftovers.rs"),
    include_str!("loopback.rs"),
    include_str!("memory.rs"),
    include_str!("network.rs"),
    include_str!("ordinary.rs"),
    include_str!("paths.rs"),
    include_str!("reach.rs"),
    include_str!("time.rs"),
];

/// Each row's probes and levels, which are its last two cells.
fn rows() -> impl Iterator<Item = (Vec<&'static str>, Vec<&'static str>)> {
    let section =
        SECURITY.split("\n## ").find(|section| section.starts_with("What the weaker levels"));
    let names = |cell: &'static str| cell.split('`').skip(1).step_by(2).collect::<Vec<_>>();
    section.unwrap().lines().filter(|line| line.starts_with('|')).filter_map(move |row| {
        let mut cells = row.trim_end_matches('|').rsplit('|');
        let (probes, levels) = (names(cells.next()?), names(cells.next()?));
        (!probes.is_empty()).then_some((probes, levels))
    })
}

pub fn is_listed(probe: &str, level: &str) -> bool {
    rows().any(|(probes, levels)| probes.contains(&probe) && levels.contains(&level))
}

#[test]
fn every_listed_gap_names_a_probe_and_a_weaker_level() {
    assert!(rows().count() > 0);
    for (probes, levels) in rows() {
        assert!(
            !levels.is_empty()
                && levels.iter().all(|level| ["rootless", "landlock"].contains(level))
        );
        for probe in probes {
            assert!(
                SOURCES.iter().any(|source| source.contains(&format!("\"{probe}\""))),
                "{probe}"
            );
        }
    }
}
