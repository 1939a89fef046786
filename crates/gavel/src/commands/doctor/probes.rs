//! Tests the sandbox by running scripts that misbehave. They aim only at this process, its own
//! listener and a folder listing.

use std::net::{Ipv4Addr, TcpListener};
use std::time::Duration;

use anyhow::{Context, Result};
use gavel_core::{Kilobytes, LanguageId, Limits, Outcome, Request, Verdict};
use gavel_judge::{Cancel, Judge};

use super::finding::{Finding, Status};

pub const BASH: LanguageId = LanguageId(46);

/// Each script is bounded, and would be accepted if nothing stopped it.
struct Probe {
    name: &'static str,
    script: String,
    limits: Limits,
    verdict: Verdict,
    held: &'static str,
}

pub fn findings(judge: &Judge) -> Result<Vec<Finding>> {
    let listener =
        TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).context("cannot listen on loopback")?;
    Ok(probes(listener.local_addr()?.port()).into_iter().map(|probe| probe.run(judge)).collect())
}

fn probes(port: u16) -> [Probe; 9] {
    let usual = Limits {
        cpu_time: Duration::from_secs(30),
        wall_time: Duration::from_secs(60),
        kill_cpu_time: Duration::ZERO,
        ..Limits::default()
    };
    let brief = Duration::from_millis(500);
    let probe = |name, script: &str, limits, verdict, held| Probe {
        name,
        script: script.to_owned(),
        limits,
        verdict,
        held,
    };
    let refused =
        |name, script: &str, held| probe(name, script, usual, Verdict::RuntimeError, held);
    let doctor = std::process::id();
    [
        probe("a program", "true", usual, Verdict::Accepted, "ran"),
        probe(
            "CPU time",
            "while ((SECONDS < 30)); do :; done",
            Limits { cpu_time: brief, ..usual },
            Verdict::TimeLimitExceeded,
            "a busy loop was stopped",
        ),
        probe(
            "wall time",
            "sleep 30",
            Limits { wall_time: brief, ..usual },
            Verdict::TimeLimitExceeded,
            "a sleep was stopped",
        ),
        probe(
            "memory",
            "dd if=/dev/zero of=/dev/null bs=64M count=8",
            Limits { memory: Kilobytes(16_000), ..usual },
            Verdict::MemoryLimitExceeded,
            "a memory hog was stopped",
        ),
        // Unlike Bash, `timeout` does not try again when it cannot fork.
        probe(
            "processes",
            "exec timeout 9 timeout 9 true",
            Limits { processes: 2, ..usual },
            Verdict::RuntimeError,
            "a fork past the limit failed",
        ),
        probe(
            "output",
            "head -c 2000000 /dev/zero",
            usual,
            Verdict::OutputLimitExceeded,
            "output past the limit was cut",
        ),
        refused("host files", "ls /var", "a folder of the host could not be read"),
        refused(
            "network",
            &format!("echo > /dev/tcp/127.0.0.1/{port}"),
            "a listener on loopback could not be reached",
        ),
        // In a pid namespace the same number may be the script itself.
        refused(
            "Gavel itself",
            &format!("((${{$}} != {doctor})) && kill -0 {doctor}"),
            "this process could not be signalled",
        ),
    ]
}

impl Probe {
    fn run(self, judge: &Judge) -> Finding {
        let request = Request { limits: self.limits, ..Request::new(BASH, self.script) };
        let failed = |detail: String| {
            Finding::new("probes", self.name, Status::Failed, detail).with_remedy(
                "Run no untrusted code here. Try another SANDBOX, and report this output.",
            )
        };
        match judge.judge(&request, &Cancel::new()) {
            Ok(Outcome { verdict, .. }) if verdict == self.verdict => {
                Finding::new("probes", self.name, Status::Ok, self.held)
            }
            Ok(Outcome { verdict, .. }) => {
                failed(format!("the verdict was {verdict}, not {}", self.verdict))
            }
            Err(fault) => failed(fault.to_string()),
        }
    }
}
