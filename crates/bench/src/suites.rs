//! A new submission to a suite of unit tests, against the framework's own command.
//!
//! That command runs again and again in one project folder, where only the solution changes, so it
//! has every cache that a student's machine would.

use std::path::Path;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::client::{Client, Server};
use crate::local::Toolchain;
use crate::programs::{self, Language};
use crate::report;
use crate::rounds::{Contender, Pace, interleave};

const YEARS: [u32; 10] = [1800, 1900, 1960, 1970, 1996, 2000, 2015, 2024, 2100, 2400];

/// The variables that name the frameworks which do not come with their language, and their defaults.
const INSTALLED: [(&str, &str); 2] = [
    ("GAVEL_BENCH_JEST", "/usr/local/lib/node_modules/jest/bin/jest.js"),
    ("GAVEL_BENCH_JUNIT", "/usr/share/java/junit-platform-console-standalone.jar"),
];

struct Project {
    framework: &'static str,
    language: &'static Language,
    /// Its path and its source. `SALT` stands for a number that makes each solution new.
    solution: [&'static str; 2],
    tests_file: &'static str,
    /// The start of the file, one test, and the end. `YEAR` and `ANSWER` differ for each test.
    tests: [&'static str; 3],
    manifest: Option<[&'static str; 2]>,
    /// A word that is a name in [`INSTALLED`] stands for its path.
    commands: &'static [&'static [&'static str]],
    /// What the last command prints once it has run every test.
    proof: &'static str,
}

const JAVASCRIPT_SOLUTION: [&str; 2] = [
    "leap.js",
    "exports.isLeap = (year) => year < SALT && year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);\n",
];

const PROJECTS: [Project; 6] = [
    Project {
        framework: "pytest",
        language: &programs::PYTHON,
        solution: [
            "leap.py",
            "def is_leap(year):\n    return year < SALT and year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)\n",
        ],
        tests_file: "leap_test.py",
        tests: [
            "from leap import is_leap\ntrue, false = True, False\n",
            "def test_YEAR():\n    assert is_leap(YEAR) is ANSWER\n",
            "",
        ],
        manifest: None,
        commands: &[&["python3", "-m", "pytest", "-q"]],
        proof: "10 passed",
    },
    Project {
        framework: "junit",
        language: &programs::JAVA,
        solution: [
            "Leap.java",
            "class Leap { static boolean isLeap(int year) { return year < SALT && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0); } }\n",
        ],
        tests_file: "LeapTest.java",
        tests: [
            "import org.junit.jupiter.api.*;\nclass LeapTest {\n",
            "@Test void yearYEAR() { Assertions.assertEquals(ANSWER, Leap.isLeap(YEAR)); }\n",
            "}\n",
        ],
        manifest: None,
        commands: &[
            &["javac", "-cp", "GAVEL_BENCH_JUNIT", "Leap.java", "LeapTest.java"],
            &["java", "-jar", "GAVEL_BENCH_JUNIT", "-cp", ".", "-c", "LeapTest"],
        ],
        proof: "10 tests successful",
    },
    Project {
        framework: "jest",
        language: &programs::JAVASCRIPT,
        solution: JAVASCRIPT_SOLUTION,
        tests_file: "leap.test.js",
        tests: [
            "const { isLeap } = require('./leap');\n",
            "test('YEAR', () => expect(isLeap(YEAR)).toBe(ANSWER));\n",
            "",
        ],
        manifest: Some(["package.json", "{}"]),
        commands: &[&["node", "GAVEL_BENCH_JEST", "--json", "--cacheDirectory=../jest-cache"]],
        proof: "\"numPassedTests\":10",
    },
    Project {
        framework: "node",
        language: &programs::JAVASCRIPT,
        solution: JAVASCRIPT_SOLUTION,
        tests_file: "leap.test.js",
        tests: [
            "const test = require('node:test'), assert = require('node:assert'), { isLeap } = require('./leap');\n",
            "test('YEAR', () => assert.equal(isLeap(YEAR), ANSWER));\n",
            "",
        ],
        manifest: None,
        commands: &[&["node", "--test"]],
        proof: "pass 10",
    },
    Project {
        framework: "go",
        language: &programs::GO,
        solution: [
            "leap.go",
            "package leap\nfunc IsLeap(year int) bool { return year < SALT && year%4 == 0 && (year%100 != 0 || year%400 == 0) }\n",
        ],
        tests_file: "leap_test.go",
        tests: [
            "package leap\nimport \"testing\"\n",
            "func TestYEAR(t *testing.T) { if IsLeap(YEAR) != ANSWER { t.Fail() } }\n",
            "",
        ],
        manifest: Some(["go.mod", "module leap\ngo 1.18\n"]),
        commands: &[&["go", "test", "-v"]],
        proof: "--- PASS: Test2400",
    },
    Project {
        framework: "rust",
        language: &programs::RUST,
        solution: [
            "src/lib.rs",
            "pub fn is_leap(year: u32) -> bool { year < SALT && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) }\n",
        ],
        tests_file: "tests/leap.rs",
        tests: ["", "#[test] fn year_YEAR() { assert_eq!(leap::is_leap(YEAR), ANSWER); }\n", ""],
        manifest: Some([
            "Cargo.toml",
            "[package]\nname = \"leap\"\nversion = \"1.0.0\"\nedition = \"2021\"\n",
        ]),
        // Plain `cargo test` would also build the library's own tests and its examples, in vain.
        commands: &[&["cargo", "test", "--test", "leap"]],
        proof: "10 passed",
    },
];

pub fn against_own_commands(servers: &[Server], samples: Option<usize>) -> Result<()> {
    let mut gavels = Vec::new();
    for server in servers {
        let client = server.connect()?;
        match client.is_gavel()? {
            true => gavels.push((server.name.as_str(), client)),
            false => eprintln!("warning: {} is left out, since it cannot run suites", server.name),
        }
    }
    let (_, first) = gavels.first().context("no server can run suites")?;
    let pace = Pace { samples: samples.unwrap_or(11), burst: 1, clients: 1 };
    let mut descriptions = Vec::new();
    for project in &PROJECTS {
        let toolchain = Toolchain::like(first, project.language)?;
        let folder = project.lay_out(&toolchain)?;
        let own = Contender::new("own command", |_| project.run_here(&toolchain, folder.path()));
        let judged = gavels.iter().map(|(name, it)| Contender::new(name, |_| project.judge(it)));
        let contenders: Vec<_> = [own].into_iter().chain(judged).collect();
        let title = format!("10 tests, {}", project.framework);
        report::against_first(
            &title,
            &interleave(&contenders, pace).context(title.clone())?,
            "1.2",
        );
        descriptions.push(toolchain.description.clone());
    }
    descriptions.dedup();
    println!("\nToolchains. {}.", descriptions.join("; "));
    Ok(())
}

impl Project {
    /// The suite's files, each with its path.
    fn files(&self) -> Vec<(&str, String)> {
        let [start, test, end] = self.tests;
        let tests = YEARS.map(|year| {
            let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
            test.replace("YEAR", &year.to_string()).replace("ANSWER", &is_leap.to_string())
        });
        let manifest = self.manifest.map(|[path, text]| (path, text.to_owned()));
        let tests = (self.tests_file, format!("{start}{}{end}", tests.concat()));
        [tests].into_iter().chain(manifest).collect()
    }

    fn new_solution(&self) -> String {
        self.solution[1].replace("SALT", &fastrand::u32(10_000..1 << 30).to_string())
    }

    fn lay_out(&self, toolchain: &Toolchain) -> Result<TempDir> {
        let folder = toolchain.new_folder()?;
        self.files().iter().try_for_each(|(path, text)| write(folder.path(), path, text))?;
        Ok(folder)
    }

    fn run_here(&self, toolchain: &Toolchain, folder: &Path) -> Result<Duration> {
        write(folder, self.solution[0], &self.new_solution())?;
        let (mut output, mut total) = (String::new(), Duration::ZERO);
        for command in self.commands {
            let words = command.iter().map(|word| expand(word)).collect::<Result<Vec<_>>>()?;
            let words: Vec<_> = words.iter().map(String::as_str).collect();
            let (printed, took) = toolchain.time(&words, folder)?;
            (output, total) = (printed, total + took);
        }
        ensure!(output.contains(self.proof), "not every test passed: {output}");
        Ok(total)
    }

    fn judge(&self, client: &Client) -> Result<Duration> {
        let files = self.files().into_iter();
        let files = files.map(|(name, content)| json!({ "name": name, "content": content }));
        let reply = client.submit_and_wait(&json!({
            "language_id": self.language.id,
            "source_code": self.new_solution(),
            "test_suite": {
                "framework": self.framework,
                "solution_file": self.solution[0],
                "files": Value::from_iter(files),
            },
        }))?;
        ensure!(reply.body["tests_passed"] == YEARS.len(), "not every test passed: {}", reply.body);
        Ok(reply.took)
    }
}

fn expand(word: &str) -> Result<String> {
    let Some((variable, usual)) = INSTALLED.into_iter().find(|(name, _)| *name == word) else {
        return Ok(word.to_owned());
    };
    let path = env::var(variable).unwrap_or_else(|_| usual.to_owned());
    ensure!(Path::new(&path).is_file(), "there is no {path}; install it, or set {variable}");
    Ok(path)
}

fn write(folder: &Path, name: &str, text: &str) -> Result<()> {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap_or(folder))?;
    Ok(fs::write(path, text)?)
}
