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

pub const ROWS: [Row; 13] = [
    Row::Python,
    Row::Spaced,
    Row::Sustained,
    Row::RunCode,
    Row::Numpy,
    Row::Calls,
    Row::Javascript,
    Row::Cpp,
    Row::Java,
    Row::Go,
    Row::Batch,
    Row::Cases,
    Row::Get,
];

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
    /// Whether the work needs a route or a field that Judge0 lacks.
    needs_gavel: bool,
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
            Work { title, target, pace, needs_gavel: false }
        };
        let alone = |client: &Client, program: &Program| Ok(client.run(program)?.took);
        let python = |work| self.new_sources(work, programs::python, alone);
        let cpp = |cases| move || programs::cpp(cases);
        match row {
            Row::Python => python(work("Python, back to back", "0.6 (0.8)", 300, 20, 1)),
            Row::Spaced => python(work("Python, spaced", "0.6 (0.8)", 100, 1, 1)),
            Row::Sustained => python(work("Python, two clients", "1.35 (1.8)", 800, 100, 2)),
            Row::RunCode => self.new_sources(
                Work {
                    needs_gavel: true,
                    ..work("Python, `/run_code`, two clients", "0.6 (0.75)", 800, 100, 2)
                },
                programs::python,
                Client::run_code,
            ),
            Row::Numpy => self.new_sources(
                work("Python with numpy", "0.2", 60, 10, 1),
                programs::numpy,
                alone,
            ),
            Row::Calls => {
                let (function, program) = &programs::python_function(100);
                let work = work("Python function, 100 cases", "0.25", 9, 1, 1);
                self.cases(work, program, |client| client.call_median(function, program))
            }
            Row::Javascript => self.new_sources(
                work("JavaScript, spaced", "0.5", 100, 1, 1),
                programs::javascript,
                alone,
            ),
            Row::Cpp => self.new_sources(work("New C++ source", "0.5", 9, 1, 1), cpp(1), alone),
            Row::Java => {
                self.new_sources(work("New Java source", "0.45", 9, 1, 1), programs::java, alone)
            }
            Row::Go => {
                self.new_sources(work("New Go source", "1.2", 15, 1, 1), programs::go, alone)
            }
            Row::Batch => self.new_sources(
                work("C++ batch of 20", "0.6", 9, 1, 1),
                cpp(20),
                Client::run_batch,
            ),
            Row::Cases => {
                let (work, program) =
                    (work("C, 500 test cases", "2.5", 7, 1, 1), &programs::c(500));
                self.cases(work, program, |client| client.run_cases(program))
            }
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
        let servers =
            if work.needs_gavel { self.gavels(&work)? } else { Vec::from_iter(self.servers) };
        for server in servers {
            let clients = (0..work.pace.clients).map(|_| server.connect());
            let clients = clients.collect::<Result<Vec<_>>>()?;
            contenders.push(Contender::new(&server.name, move |at| send(&clients[at], &make())));
        }
        self.compare(&work, &contenders)
    }

    /// The floor builds the program once, and runs its cases on two cores.
    fn cases(
        &self,
        work: Work,
        program: &Program,
        send: impl Fn(&Client) -> Result<Duration> + Sync,
    ) -> Result<()> {
        let (toolchain, send) = (&self.toolchain(program.language)?, &send);
        let (built, _) = &toolchain.build(&program.source, Wrapper::None)?;
        let mut contenders = Vec::new();
        for &(name, wrapper) in &self.locals {
            let run = move |_| toolchain.run_on_two_cores(built.path(), &program.cases, wrapper);
            contenders.push(Contender::new(name, run));
        }
        for server in self.gavels(&work)? {
            let client = server.connect()?;
            contenders.push(Contender::new(&server.name, move |_| send(&client)));
        }
        self.compare(&work, &contenders)
    }

    fn get(&self, work: Work) -> Result<()> {
        for server in self.gavels(&work)? {
            let (name, client) = (&server.name, server.connect()?);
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
    fn gavels(&self, work: &Work) -> Result<Vec<&'a Server>> {
        let mut gavels = Vec::new();
        for server in self.servers {
            match server.connect()?.is_gavel()? {
                true => gavels.push(server),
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
