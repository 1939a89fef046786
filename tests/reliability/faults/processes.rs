//! Servers and workers that are killed and frozen, on any arrangement of the services.

use std::fmt::Debug;
use std::time::{Duration, Instant};

use fastrand::Rng;
use rustix::process::Signal;

use super::{Victim, a_while, torment};
use crate::rig::*;
use crate::support::{Client, Deployment, Launch, Process, Setup};

fn on_fixed_port(server: &mut Launch) -> Client {
    let address = format!("127.0.0.1:{}", free_port());
    server.settings.insert("LISTEN".to_owned(), address.clone());
    Client::new(&format!("http://{address}"))
}

/// Two servers and three workers.
struct Processes {
    servers: Vec<Process>,
    workers: Vec<Process>,
    /// A frozen worker, and when its leases will surely have gone to others.
    frozen: Option<(usize, Instant)>,
    lease: Duration,
    _setup: Setup,
}

#[derive(Clone, Copy, Debug)]
enum ProcessFault {
    KillWorker,
    FreezeWorker,
    KillServer,
}

impl Processes {
    async fn start(database_url: String, redis_url: String) -> (Self, Ledger) {
        let setup =
            setup(Deployment::Split).set("DATABASE_URL", database_url).set("REDIS_URL", redis_url);
        // A run of a chosen size is a measurement, so it has the lease that users have.
        let (setup, lease) = match std::env::var_os("GAVEL_FAULT_SUBMISSIONS") {
            Some(_) => (setup, Duration::from_secs(15)),
            None => (with_short_lease(setup), SHORT_LEASE),
        };
        let mut servers = [(); 2].map(|()| setup.launch("gavel-server", &[]));
        let ledger = Ledger::new(servers.iter_mut().map(on_fixed_port).collect()).await;
        let servers = servers.iter().map(|server| server.spawn()).collect();
        let mut workers = Vec::from([(); 3].map(|()| setup.launch("gavel-worker", &[]).spawn()));
        for worker in &mut workers {
            worker.wait_for_log("Sandbox").await;
        }
        (Self { servers, workers, frozen: None, lease, _setup: setup }, ledger)
    }

    async fn thaw_when_due(&mut self) {
        if let Some((index, due)) = self.frozen.take() {
            tokio::time::sleep_until(due.into()).await;
            self.workers[index].signal(Signal::CONT);
        }
    }

    async fn suffer(&mut self, fault: ProcessFault, random: &mut Rng) {
        match fault {
            ProcessFault::KillWorker => {
                // The frozen one is spared, so that it wakes with results that are out of date.
                let first = self.frozen.map_or(0, |(index, _)| index + 1);
                let worker = &mut self.workers[(first + random.usize(..2)) % 3];
                worker.kill();
                a_while(random).await;
                worker.restart();
            }
            ProcessFault::FreezeWorker => {
                self.thaw_when_due().await;
                let index = random.usize(..3);
                self.workers[index].signal(Signal::STOP);
                self.frozen = Some((index, Instant::now() + self.lease * 8 / 5));
            }
            ProcessFault::KillServer => {
                let server = &mut self.servers[random.usize(..2)];
                server.kill();
                a_while(random).await;
                server.restart();
            }
        }
    }
}

/// PostgreSQL and Redis in one arrangement, and the ways to hurt them.
pub trait Services {
    type Fault: Copy + Debug + 'static;
    const FAULTS: &[Self::Fault];
    const SIZE: u64;

    /// The URLs of the database and of Redis.
    fn urls(&self) -> (String, String);

    async fn suffer(&mut self, fault: Self::Fault, random: &mut Rng);
}

#[derive(Clone, Copy, Debug)]
enum SplitFault<F> {
    Process(ProcessFault),
    Service(F),
}

impl<S: Services> Victim for (Processes, S) {
    type Fault = SplitFault<S::Fault>;
    const SIZE: u64 = S::SIZE;

    fn faults() -> Vec<Self::Fault> {
        use ProcessFault::*;
        let of_processes = [KillWorker, FreezeWorker, KillServer].map(SplitFault::Process);
        of_processes.into_iter().chain(S::FAULTS.iter().copied().map(SplitFault::Service)).collect()
    }

    async fn suffer(&mut self, fault: Self::Fault, random: &mut Rng, _: &Ledger) {
        let (processes, services) = self;
        if processes.frozen.is_some_and(|(_, due)| due < Instant::now()) {
            processes.thaw_when_due().await;
        }
        match fault {
            SplitFault::Process(fault) => processes.suffer(fault, random).await,
            SplitFault::Service(fault) => services.suffer(fault, random).await,
        }
    }

    async fn recover(&mut self) {
        self.0.thaw_when_due().await;
    }
}

pub async fn lose_nothing_on(services: impl Services) {
    let (database_url, redis_url) = services.urls();
    let (processes, ledger) = Processes::start(database_url, redis_url).await;
    let mut victim = (processes, services);
    torment(&mut victim, &ledger).await;
    let Processes { servers, workers, .. } = &mut victim.0;
    assert!(servers.iter_mut().chain(&mut *workers).all(Process::is_running));
    let logs: String = workers.iter().map(Process::log).collect();
    let [expired, refused] = ["queued again", "dropped: "].map(|text| logs.matches(text).count());
    println!("  leases expired: {expired}, attempts dropped: {refused}");
}
