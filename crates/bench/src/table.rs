//! The rows that set a server against the floor.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use crate::client::{self, Client, Server};
use crate::local::{self, Toolchain, Wrapper};
use crate::programs::{self, Language, Program};
use crate::report;
use crate::rounds::{Contender, Pace, Samples, interleave};
use crate::row::Row;

pub const ROWS: [Row; 9] = {
    use Row::{Batch, Cases, Cpp, Get, Go, Java, Python, Spaced, Sustained};
    [Python, Spaced, Sustained, Cpp, Java, Go, Batch, Cases, Get]
};

pub struct Table<'a> {
    servers: &'a [Server],
    samples: Option<usize>,
    locals: Vec<(&'static str, Wrapper)>,
    toolchains: RefCell<BTreeSet<String>>,
}

struct Work {
    title: &'static str,
    /// The target ratio. The one in brackets is for PostgreSQL and Redis.
    target: &'static str,
    pace: Pace,
}

impl<'a> Table<'a> {
    pub fn new(servers: &'a [Server], samples: Option<usize>, with_peer: bool) -> Self {
        let mut locals = vec![("floor", Wrapper::None)];
        match (with_peer, local::bubblewrap()) {
            (true, Some(_)) => locals.push(("bubblewrap", Wrapper::Bubblewrap)),
            (true, None) => eprintln!("warning: bwrap is not installed, so there is no peer"),
            (false, _) => {}
        }
        Self { servers, samples, locals, toolchains: RefCell::default() }
    }

    /// A slow toolchain flatters any server, so a table is not complete without them.
    pub fn print_toolchains(self) {
        let toolchains = Vec::from_iter(self.toolchains.into_inner());
        if !toolchains.is_empty() {
            println!("\nToolchains. {}.", toolchains.join("; "));
        }
    }

    pub fn measure(&self, row: Row) -> Result<()> {
        let work = |title, target, samples, burst, clients| {
            let pace = Pace { samples: self.samples.unwrap_or(samples), burst, clients };
            Work { title, target, pace }
        };
        let alone = |client: &Client, program: &Program| Ok(client.run(program)?.took);
        let python = |work| self.new_sources(work, programs::python, alone);
        let cpp = |cases| move || programs::cpp(cases);
        match row {
            Row::Python => python(work("Python, back to back", "1.25 (1.6)", 300, 20, 1)),
            Row::Spaced => python(work("Python, spaced", "1.25 (1.6)", 100, 1, 1)),
            Row::Sustained => python(work("Python, two clients", "1.35 (1.8)", 800, 100, 2)),
            Row::Cpp => self.new_sources(work("New C++ source", "0.5", 9, 1, 1), cpp(1), alone),
            Row::Java => {
                self.new_sources(work("New Java source", "0.6", 9, 1, 1), programs::java, alone)
            }
            Row::Go => {
                self.new_sources(work("New Go source", "1.2", 15, 1, 1), programs::go, alone)
            }
            Row::Batch => self.new_sources(
                work("C++ batch of 20", "0.6", 9, 1, 1),
                cpp(20),
                Client::run_batch,
            ),
            Row::Cases => self.cases(work("C, 500 test cases", "3.0", 7, 1, 1)),
            Row::Get => self.get(work("GET by token", "3.0", 4000, 200, 1)),
            _ => bail!("that row has no floor"),
        }
    }

    /// The floor builds each source once and runs it once.
    fn new_sources(
        &self,
        work: Work,
        make: impl Fn() -> Program + Sync,
        send: impl Fn(&Client, &Program) -> Result<Duration> + Sync,
    ) -> Result<()> {
        let (toolchain, make, send) = (&self.toolchain(make().language)?, &make, &send);
        let mut contenders = Vec::new();
        for &(name, wrapper) in &self.locals {
            contenders
                .push(Contender::new(name, move |_| toolchain.build_and_run(&make(), wrapper)));
        }
        for server in self.servers {
            let clients = (0..work.pace.clients).map(|_| server.connect());
            let clients = clients.collect::<Result<Vec<_>>>()?;
            contenders.push(Contender::new(&server.name, move |at| send(&clients[at], &make())));
        }
        self.compare(&work, &contenders)
    }

    fn cases(&self, work: Work) -> Result<()> {
        let (toolchain, program) = (&self.toolchain(&programs::C)?, &programs::c(500));
        let (built, _) = &toolchain.build(&program.source, Wrapper::None)?;
        let mut contenders = Vec::new();
        for &(name, wrapper) in &self.locals {
            let run = move |_| toolchain.run_on_two_cores(built.path(), &program.cases, wrapper);
            contenders.push(Contender::new(name, run));
        }
        for (name, client) in self.gavels(&work)? {
            contenders.push(Contender::new(name, move |_| client.run_cases(program)));
        }
        self.compare(&work, &contenders)
    }

    fn get(&self, work: Work) -> Result<()> {
        for (name, client) in self.gavels(&work)? {
            let alive = |_| Ok(client.get("/healthz")?.successful()?.took);
            let contenders = [Contender::new("`/healthz`", alive), getter(name, &client)?];
            report::against_first(work.title, &interleave(&contenders, work.pace)?, work.target);
        }
        Ok(())
    }

    fn toolchain(&self, language: &'static Language) -> Result<Toolchain> {
        let server = self.servers.first().context("no server")?.connect()?;
        let toolchain = Toolchain::like(&server, language)?;
        self.toolchains.borrow_mut().insert(toolchain.description.clone());
        Ok(toolchain)
    }

    /// The servers that can do work which Judge0 cannot.
    fn gavels(&self, work: &Work) -> Result<Vec<(&str, Client)>> {
        let mut gavels = Vec::new();
        for server in self.servers {
            let client = server.connect()?;
            match client.is_gavel()? {
                true => gavels.push((server.name.as_str(), client)),
                false => eprintln!("warning: {} is left out of \"{}\"", server.name, work.title),
            }
        }
        Ok(gavels)
    }

    fn compare(&self, work: &Work, contenders: &[Contender]) -> Result<()> {
        let all = interleave(contenders, work.pace).context(work.title)?;
        // Throughput follows the mean, in which every stall counts.
        let typical = if work.pace.clients > 1 { Samples::mean } else { Samples::median };
        for (index, samples) in all.iter().enumerate() {
            let title = if index == 0 { work.title } else { "" };
            let target = if index < self.locals.len() { "" } else { work.target };
            report::times(title, samples, typical(samples) / typical(&all[0]), target);
        }
        Ok(())
    }
}

/// Reads finished submissions by their tokens, in random order.
pub fn getter<'a>(name: &str, client: &'a Client) -> Result<Contender<'a>> {
    let submit = |_| {
        let program = programs::text();
        Ok((format!("/submissions/{}", client::token(&client.run(&program)?.body)?), program))
    };
    let finished = (0..100).map(submit).collect::<Result<Vec<_>>>()?;
    Ok(Contender::new(name, move |_| {
        let (path, program) = &finished[fastrand::usize(..finished.len())];
        let reply = client.get(path)?.successful()?;
        client::check(&reply.body, &program.cases[0])?;
        Ok(reply.took)
    }))
}
