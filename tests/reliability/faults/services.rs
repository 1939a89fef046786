//! The arrangements of PostgreSQL and Redis: plain, behind PgBouncer, and watched by Sentinels.

use fastrand::Rng;

use super::a_while;
use super::processes::{Services, lose_nothing_on};
use crate::rig::*;
use crate::support::{Database, redis_url};

async fn restart(postgres: &mut Postgres, random: &mut Rng) {
    postgres.stop().await;
    a_while(random).await;
    postgres.start_again().await;
}

async fn crash(postgres: &mut Postgres, random: &mut Rng) {
    postgres.crash().await;
    a_while(random).await;
    postgres.start_again().await;
}

async fn cut(proxies: &[Proxy], random: &mut Rng) {
    proxies.iter().for_each(Proxy::hold_replies);
    a_while(random).await;
    futures_util::future::join_all(proxies.iter().map(Proxy::cut)).await;
}

struct Plain {
    postgres: Postgres,
    redis: Redis,
    proxies: [Proxy; 2],
}

#[derive(Clone, Copy, Debug)]
enum PlainFault {
    EmptyRedis,
    RestartRedis,
    RollBackRedis,
    RestartPostgres,
    CrashPostgres,
    CutConnections,
}

impl Services for Plain {
    type Fault = PlainFault;
    const FAULTS: &[PlainFault] = {
        use PlainFault::*;
        &[EmptyRedis, RestartRedis, RollBackRedis, RestartPostgres, CrashPostgres, CutConnections]
    };
    const SIZE: u64 = 300;

    fn urls(&self) -> (String, String) {
        (Postgres::url_at(self.proxies[0].port), Redis::url_at(self.proxies[1].port))
    }

    async fn suffer(&mut self, fault: PlainFault, random: &mut Rng) {
        match fault {
            PlainFault::EmptyRedis => self.redis.run("FLUSHALL").await,
            PlainFault::RestartRedis => {
                self.redis.kill();
                a_while(random).await;
                self.redis.start_again().await;
            }
            PlainFault::RollBackRedis => {
                self.redis.run("SAVE").await;
                a_while(random).await;
                self.redis.start_again().await;
            }
            PlainFault::RestartPostgres => restart(&mut self.postgres, random).await,
            PlainFault::CrashPostgres => crash(&mut self.postgres, random).await,
            PlainFault::CutConnections => cut(&self.proxies, random).await,
        }
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs PostgreSQL, Redis and a sandbox"]
async fn two_servers_and_three_workers_lose_nothing() {
    let (postgres, redis) = (Postgres::start().await, Redis::start().await);
    let proxies = [Proxy::to(postgres.port).await, Proxy::to(redis.port).await];
    lose_nothing_on(Plain { postgres, redis, proxies }).await;
}

struct Pooled {
    pooler: PgBouncer,
    postgres: Postgres,
    /// These stand before and behind the pooler.
    proxies: [Proxy; 2],
}

#[derive(Clone, Copy, Debug)]
enum PooledFault {
    KillPooler,
    RestartPostgres,
    CrashPostgres,
    CutBeforePooler,
    CutBehindPooler,
}

impl Services for Pooled {
    type Fault = PooledFault;
    const FAULTS: &[PooledFault] = {
        use PooledFault::*;
        &[KillPooler, RestartPostgres, CrashPostgres, CutBeforePooler, CutBehindPooler]
    };
    const SIZE: u64 = 120;

    fn urls(&self) -> (String, String) {
        (PgBouncer::url_at(self.proxies[0].port), redis_url())
    }

    async fn suffer(&mut self, fault: PooledFault, random: &mut Rng) {
        match fault {
            PooledFault::KillPooler => {
                self.pooler.process.kill();
                a_while(random).await;
                self.pooler.start_again().await;
            }
            PooledFault::RestartPostgres => restart(&mut self.postgres, random).await,
            PooledFault::CrashPostgres => crash(&mut self.postgres, random).await,
            PooledFault::CutBeforePooler => cut(&self.proxies[..1], random).await,
            PooledFault::CutBehindPooler => cut(&self.proxies[1..], random).await,
        }
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs PostgreSQL, PgBouncer, Redis and a sandbox"]
async fn nothing_is_lost_behind_pgbouncer() {
    let postgres = Postgres::start().await;
    let behind = Proxy::to(postgres.port).await;
    let pooler = PgBouncer::before(behind.port).await;
    let proxies = [Proxy::to(pooler.port).await, behind];
    lose_nothing_on(Pooled { pooler, postgres, proxies }).await;
}

struct Watched {
    database: Database,
    sentinels: Sentinels,
}

#[derive(Clone, Copy, Debug)]
enum WatchedFault {
    Failover(Failover),
    KillSentinel,
}

impl Services for Watched {
    type Fault = WatchedFault;
    const FAULTS: &[WatchedFault] = &[
        WatchedFault::Failover(Failover::Kill),
        WatchedFault::Failover(Failover::Freeze),
        WatchedFault::Failover(Failover::Ask),
        WatchedFault::KillSentinel,
    ];
    const SIZE: u64 = 120;

    fn urls(&self) -> (String, String) {
        (self.database.url(), self.sentinels.url())
    }

    async fn suffer(&mut self, fault: WatchedFault, random: &mut Rng) {
        match fault {
            WatchedFault::Failover(how) => self.sentinels.fail_over(how).await,
            WatchedFault::KillSentinel => {
                let index = random.usize(..3);
                self.sentinels.kill_sentinel(index);
                a_while(random).await;
                self.sentinels.restart_sentinel(index);
            }
        }
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs PostgreSQL, Redis and a sandbox"]
async fn nothing_is_lost_through_sentinel_failovers() {
    let (database, sentinels) = tokio::join!(Database::create(), Sentinels::start());
    lose_nothing_on(Watched { database, sentinels }).await;
}
