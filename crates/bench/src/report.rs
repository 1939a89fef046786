//! Prints Markdown tables, a line at a time.

use std::sync::Mutex;
use std::{fs, thread};

use crate::rounds::Samples;

/// Prints each value under its column. Other columns than the last line's start a new table.
pub fn line<const N: usize>(cells: [(&str, &str); N]) {
    static LAST: Mutex<String> = Mutex::new(String::new());
    let head = cells.map(|(column, _)| column).join(" | ");
    if let Ok(mut last) = LAST.lock()
        && *last != head
    {
        println!("\n| {head} |\n|{}", " --- |".repeat(N));
        *last = head;
    }
    println!("| {} |", cells.map(|(_, value)| value).join(" | "));
}

pub fn times(work: &str, samples: &Samples, ratio: f64, target: &str) {
    let [median, p99] = [50, 99].map(|percent| figure(samples.percentile(percent)));
    line([
        ("Work", work),
        ("Run by", &samples.name),
        ("Samples", &samples.len().to_string()),
        ("Median, ms", &median),
        ("p99, ms", &p99),
        ("Ratio", &format!("{ratio:.2}")),
        ("Target", target),
    ]);
}

/// Prints each of `all` against the first, which has no target.
pub fn against_first(work: &str, all: &[Samples], target: &str) {
    let [first, others @ ..] = all else { return };
    times(work, first, 1.0, "");
    others.iter().for_each(|other| times("", other, other.median() / first.median(), target));
}

/// Formats a value with at least three digits.
pub fn figure(value: f64) -> String {
    let decimals = [100.0, 10.0, 1.0].iter().filter(|&&bound| value < bound).count();
    format!("{value:.decimals$}")
}

pub fn hardware() -> String {
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    let value = |path, name: &str| {
        let text = read(path);
        let found = text.lines().find_map(|line| line.strip_prefix(name));
        found.unwrap_or("unknown").trim_matches([' ', '\t', ':', '"']).to_owned()
    };
    let kilobytes = value("/proc/meminfo", "MemTotal").trim_end_matches(" kB").parse::<f64>();
    format!(
        "{} cores of {}, {:.0} GB, {}, Linux {}. Load average at the start: {}.",
        thread::available_parallelism().map_or(0, usize::from),
        value("/proc/cpuinfo", "model name"),
        kilobytes.unwrap_or_default() / 1024.0 / 1024.0,
        value("/etc/os-release", "PRETTY_NAME="),
        read("/proc/sys/kernel/osrelease").trim(),
        read("/proc/loadavg").split(' ').next().unwrap_or_default(),
    )
}
