//! Stands in for the `test` crate: runs the tests, and tells the judge what becomes of each.

#![feature(test)]

extern crate test as libtest;

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::io::FromRawFd;
use std::os::unix::process::CommandExt;
use std::process::{self, Command};
use std::sync::{Arc, Mutex};
use std::{env, panic, thread};

pub use libtest::*;

const KEY: i32 = 100;
const REPORT: i32 = 101;
const MAX_FIELD_CHARACTERS: usize = 4000;
const STACK_BYTES: usize = 8 << 20;

extern "C" {
    fn pipe(ends: *mut i32) -> i32;
    fn dup2(old: i32, new: i32) -> i32;
}

struct Channel {
    key: String,
    report: File,
}

impl Channel {
    fn open() -> io::Result<Self> {
        // SAFETY: The judge opens both descriptors for the runner, and nothing else owns them.
        let (mut source, report) = unsafe { (File::from_raw_fd(KEY), File::from_raw_fd(REPORT)) };
        let mut key = String::new();
        source.read_to_string(&mut key)?;
        Ok(Self { key: key.trim().to_owned(), report })
    }

    fn send(&mut self, fields: &[&str]) -> io::Result<()> {
        let mut line = format!("\n{}", self.key);
        for field in fields {
            let field: String = field.chars().take(MAX_FIELD_CHARACTERS).collect();
            line.push('\t');
            line += &field.replace('\\', "\\\\").replace('\n', "\\n").replace('\t', "\\t");
        }
        self.report.write_all((line + "\n").as_bytes())
    }

    /// Becomes the next program of tests, which gets the key as this one did.
    fn hand_over(&self, program: &str) -> io::Error {
        let mut ends = [0; 2];
        // SAFETY: `pipe` fills two integers, and `open` has closed the descriptor that is replaced.
        if unsafe { pipe(ends.as_mut_ptr()) < 0 || dup2(ends[0], KEY) < 0 } {
            return io::Error::last_os_error();
        }
        // SAFETY: The pipe was just made, and nothing else owns this end.
        let written = unsafe { File::from_raw_fd(ends[1]) }.write_all(self.key.as_bytes());
        written.err().unwrap_or_else(|| Command::new(program).exec())
    }
}

/// A test's function returns a `Result` from Rust 1.66, and nothing before that.
trait Returned {
    fn error(self) -> Option<String>;
}

impl Returned for () {
    fn error(self) -> Option<String> {
        None
    }
}

impl Returned for Result<(), String> {
    fn error(self) -> Option<String> {
        self.err()
    }
}

/// Whether the test is one of the suite's, and not one that the solution has brought along.
#[cfg(has_source_file)]
fn counts(test: &TestDesc, suite: &str) -> bool {
    let mut names = Vec::new();
    for name in test.source_file.split('/') {
        match name {
            "." => {}
            ".." => drop(names.pop()),
            _ => names.push(name),
        }
    }
    let path = names.join("/");
    suite.is_empty() || suite.lines().any(|file| file == path)
}

#[cfg(not(has_source_file))]
fn counts(_: &TestDesc, _: &str) -> bool {
    true
}

/// The kind of record that says how the test ended, and its message.
fn run(test: &TestDescAndFn, suite: &str) -> io::Result<(&'static str, String)> {
    let function = match test.testfn {
        TestFn::StaticTestFn(function) if !test.desc.ignore => function,
        _ => return Ok(("skipped", String::new())),
    };
    let place = Arc::new(Mutex::new(String::new()));
    let (seen, name) = (Arc::clone(&place), test.desc.name.to_string());
    let builder = thread::Builder::new().name(name.clone()).stack_size(STACK_BYTES);
    panic::set_hook(Box::new(move |panic| match (panic.location(), seen.lock()) {
        (Some(at), Ok(mut seen)) if thread::current().name() == Some(&name) => {
            *seen = at.to_string().trim_start_matches("./").to_owned();
        }
        _ => eprintln!("{panic}"),
    }));
    let payload = match (builder.spawn(move || function().error())?.join(), test.desc.should_panic)
    {
        (Ok(None), ShouldPanic::No) => return Ok(("passed", String::new())),
        (Ok(None), _) => return Ok(("failed", "test did not panic as expected".to_owned())),
        (Ok(Some(error)), _) => return Ok(("failed", error)),
        (Err(payload), _) => payload,
    };
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or_default();
    let place = place.lock().map(|place| place.clone()).unwrap_or_default();
    let is_assertion = text.starts_with("assertion")
        || suite.lines().any(|file| place.split(':').next() == Some(file));
    Ok(match test.desc.should_panic {
        ShouldPanic::YesWithMessage(wanted) if !text.contains(wanted) => {
            ("failed", format!("the panic {text:?} does not contain {wanted:?}"))
        }
        ShouldPanic::No if is_assertion => ("failed", format!("{text}\n  at {place}")),
        ShouldPanic::No => ("crashed", format!("panicked: {text}\n  at {place}")),
        _ => ("passed", String::new()),
    })
}

fn run_all(tests: &[&TestDescAndFn]) -> io::Result<()> {
    let (mut channel, suite) = (Channel::open()?, fs::read_to_string(".gavel/suite")?);
    let program = env::args().next().unwrap_or_default();
    let number: usize = program.rsplit('-').next().and_then(|it| it.parse().ok()).unwrap_or(1);
    // Each line names the target that a program was built from.
    let targets = fs::read_to_string(".gavel/targets")?;
    let targets: Vec<_> = targets.lines().collect();
    let next = env::current_dir()?.join(format!(".gavel/test-{}", number + 1));

    let tests = tests.iter().filter(|test| counts(&test.desc, &suite));
    let target = targets.get(number - 1).copied().unwrap_or_default();
    let tests: Vec<_> = tests.map(|test| (format!("{target}::{}", test.desc.name), test)).collect();
    for (id, test) in &tests {
        let own = test.desc.name.as_slice();
        let name = if targets.len() > 1 { id } else { own };
        channel.send(&["found", id, name, id, own, own.rsplit("::").next().unwrap_or(own)])?;
    }
    for (id, test) in &tests {
        channel.send(&["began", id])?;
        let (kind, message) = run(test, &suite)?;
        io::stdout().flush()?;
        channel.send(&[kind, id, &message])?;
    }
    if number < targets.len() {
        return Err(channel.hand_over(&next.to_string_lossy()));
    }
    channel.send(&["end"])
}

/// The `main` that the compiler writes for tests calls this.
pub fn test_main_static(tests: &[&TestDescAndFn]) {
    if let Err(error) = run_all(tests) {
        eprintln!("cannot run the tests: {error}");
        process::exit(1);
    }
}
