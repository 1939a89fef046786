//! The seeded fault runs. `GAVEL_FAULT_SUBMISSIONS` sets their size and `GAVEL_FAULT_SEED` the
//! order, targets and lengths of their faults; `--nocapture` shows their figures.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::time::{Duration, Instant};

use fastrand::Rng;
use futures_util::stream::{self, StreamExt};
use rustix::process::Signal;
use tokio::sync::mpsc;

use crate::full_disk::{fill_until_refused, setup_on};
use crate::rig::*;
use crate::support::{Client, Deployment, Gavel, Launch, Process};

/// A deployment, and the ways to hurt it.
trait Victim {
    type Fault: Copy + Debug + 'static;
    const FAULTS: &[Self::Fault];

    /// Causes a fault, and mends what will not mend by itself.
    async fn suffer(&mut self, fault: Self::Fault, random: &mut Rng, ledger: &Ledger);

    async fn recover(&mut self) {}
}

/// Deals the faults out in shuffled rounds, each while a share of the submissions is under way.
async fn torment<V: Victim>(victim: &mut V, ledger: &Ledger) {
    let (size, seed) = (from_env("GAVEL_FAULT_SUBMISSIONS", 300), from_env("GAVEL_FAULT_SEED", 1));
    let (mut random, started) = (Rng::with_seed(seed), Instant::now());
    let mut faults = Vec::new();
    while faults.len() as u64 * 60 < size {
        let mut round = V::FAULTS.to_vec();
        random.shuffle(&mut round);
        faults.extend(round);
    }

    let (sender, mut requests) = mpsc::unbounded_channel();
    let requests = stream::poll_fn(move |context| requests.poll_recv(context));
    let submitting = requests.for_each_concurrent(32, |numbers| ledger.submit(numbers));
    let hurting = async {
        let (sender, mut numbers) = (sender, 0..size);
        for &fault in &faults {
            let mut share =
                numbers.by_ref().take(size.div_ceil(faults.len() as u64) as usize).peekable();
            let mut plan = Vec::new();
            while share.peek().is_some() {
                let length = if random.u8(..10) == 0 { random.usize(2..=10) } else { 1 };
                plan.push(share.by_ref().take(length).collect::<Vec<_>>());
            }
            // Requests keep coming before, during and after the fault.
            let sending = async {
                let gap = 1.5 / plan.len() as f64;
                for request in plan {
                    sender.send(request).unwrap();
                    pause(gap).await;
                }
            };
            let suffering = async {
                pause(0.3 + random.f64() * 0.7).await;
                victim.suffer(fault, &mut random, ledger).await;
            };
            tokio::join!(sending, suffering);
        }
        victim.recover().await;
    };
    let reading = async {
        loop {
            ledger.read_unfinished().await;
            pause(0.2).await;
        }
    };
    tokio::select! {
        _ = async { tokio::join!(submitting, hurting) } => {}
        () = reading => {}
    }

    let figures = ledger.audit(size).await;
    let mut dealt = BTreeMap::<_, u32>::new();
    faults.iter().for_each(|fault| *dealt.entry(format!("{fault:?}")).or_default() += 1);
    println!(
        "seed {seed}: {size} submissions in {:.0?}\n  {dealt:?}\n  {figures:?}",
        started.elapsed()
    );
}

async fn a_while(random: &mut Rng) {
    pause(0.2 + random.f64() * 1.5).await;
}

fn on_fixed_port(server: &mut Launch) -> Client {
    let address = format!("127.0.0.1:{}", free_port());
    server.settings.insert("LISTEN".to_owned(), address.clone());
    Client::new(&format!("http://{address}"))
}

struct Cluster {
    servers: Vec<Process>,
    workers: Vec<Process>,
    /// A frozen worker, and when its leases will surely have gone to others.
    frozen: Option<(usize, Instant)>,
    lease: Duration,
    postgres: Postgres,
    redis: Redis,
    proxies: [Proxy; 2],
}

#[derive(Clone, Copy, Debug)]
enum ClusterFault {
    KillWorker,
    FreezeWorker,
    KillServer,
    EmptyRedis,
    RestartRedis,
    RollBackRedis,
    RestartPostgres,
    CrashPostgres,
    CutConnections,
}

impl Cluster {
    async fn thaw_when_due(&mut self) {
        if let Some((index, due)) = self.frozen.take() {
            tokio::time::sleep_until(due.into()).await;
            self.workers[index].signal(Signal::CONT);
        }
    }
}

impl Victim for Cluster {
    type Fault = ClusterFault;
    const FAULTS: &[ClusterFault] = {
        use ClusterFault::*;
        &[
            KillWorker,
            FreezeWorker,
            KillServer,
            EmptyRedis,
            RestartRedis,
            RollBackRedis,
            RestartPostgres,
            CrashPostgres,
            CutConnections,
        ]
    };

    async fn suffer(&mut self, fault: ClusterFault, random: &mut Rng, _: &Ledger) {
        if self.frozen.is_some_and(|(_, due)| due < Instant::now()) {
            self.thaw_when_due().await;
        }
        match fault {
            ClusterFault::KillWorker => {
                // The frozen one is spared, so that it wakes with results that are out of date.
                let first = self.frozen.map_or(0, |(index, _)| index + 1);
                let worker = &mut self.workers[(first + random.usize(..2)) % 3];
                worker.kill();
                a_while(random).await;
                worker.restart();
            }
            ClusterFault::FreezeWorker => {
                self.thaw_when_due().await;
                let index = random.usize(..3);
                self.workers[index].signal(Signal::STOP);
                self.frozen = Some((index, Instant::now() + self.lease * 8 / 5));
            }
            ClusterFault::KillServer => {
                let server = &mut self.servers[random.usize(..2)];
                server.kill();
                a_while(random).await;
                server.restart();
            }
            ClusterFault::EmptyRedis => self.redis.run("FLUSHALL").await,
            ClusterFault::RestartRedis => {
                self.redis.kill();
                a_while(random).await;
                self.redis.start_again().await;
            }
            ClusterFault::RollBackRedis => {
                self.redis.run("SAVE").await;
                a_while(random).await;
                self.redis.start_again().await;
            }
            ClusterFault::RestartPostgres | ClusterFault::CrashPostgres => {
                match fault {
                    ClusterFault::RestartPostgres => self.postgres.stop().await,
                    _ => self.postgres.crash().await,
                }
                a_while(random).await;
                self.postgres.start_again().await;
            }
            ClusterFault::CutConnections => {
                self.proxies.iter().for_each(Proxy::hold_replies);
                a_while(random).await;
                tokio::join!(self.proxies[0].cut(), self.proxies[1].cut());
            }
        }
    }

    async fn recover(&mut self) {
        self.thaw_when_due().await;
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs PostgreSQL, Redis and a sandbox"]
async fn two_servers_and_three_workers_lose_nothing() {
    let (postgres, redis) = (Postgres::start().await, Redis::start().await);
    let proxies = [Proxy::to(postgres.port).await, Proxy::to(redis.port).await];
    let setup = setup(Deployment::Split)
        .set("DATABASE_URL", Postgres::url_at(proxies[0].port))
        .set("REDIS_URL", Redis::url_at(proxies[1].port));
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

    let mut cluster = Cluster { servers, workers, frozen: None, lease, postgres, redis, proxies };
    torment(&mut cluster, &ledger).await;
    assert!(cluster.servers.iter_mut().chain(&mut cluster.workers).all(Process::is_running));
    let logs: String = cluster.workers.iter().map(Process::log).collect();
    let [expired, refused] = ["queued again", "dropped: "].map(|text| logs.matches(text).count());
    println!("  leases expired: {expired}, attempts dropped: {refused}");
}

struct OneProcess {
    gavel: Gavel,
    disk: Disk,
}

#[derive(Clone, Copy, Debug)]
enum OneProcessFault {
    Kill,
    FillDisk,
    KillOnFullDisk,
}

impl Victim for OneProcess {
    type Fault = OneProcessFault;
    const FAULTS: &[OneProcessFault] =
        &[OneProcessFault::Kill, OneProcessFault::FillDisk, OneProcessFault::KillOnFullDisk];

    async fn suffer(&mut self, fault: OneProcessFault, random: &mut Rng, ledger: &Ledger) {
        if let OneProcessFault::Kill = fault {
            self.gavel.restart_server().await;
        } else {
            fill_until_refused(&self.disk, &self.gavel).await;
            a_while(random).await;
            if let OneProcessFault::KillOnFullDisk = fault {
                self.gavel.restart_server().await;
                a_while(random).await;
            }
            self.disk.free();
        }
        // A job that is running at three kills in a row is rightly taken for their cause.
        ledger.wait_until_finished().await;
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs a sandbox and a mount namespace"]
async fn one_process_loses_nothing() {
    let disk = Disk::new(256);
    let setup = setup_on(&disk).set("LISTEN", format!("127.0.0.1:{}", free_port()));
    let gavel = setup.start().await;
    let ledger = Ledger::new(vec![gavel.client.clone()]).await;
    torment(&mut OneProcess { gavel, disk }, &ledger).await;
}
