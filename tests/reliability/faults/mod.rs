//! The seeded fault runs. `GAVEL_FAULT_SUBMISSIONS` sets their size and `GAVEL_FAULT_SEED` the
//! order, targets and lengths of their faults; `--nocapture` shows their figures.

mod one_process;
mod processes;
mod services;

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::time::Instant;

use fastrand::Rng;
use futures_util::stream::{self, StreamExt};
use tokio::sync::mpsc;

use crate::rig::*;

/// A deployment, and the ways to hurt it.
trait Victim {
    type Fault: Copy + Debug + 'static;
    /// The number of submissions, unless the environment gives another.
    const SIZE: u64 = 300;

    fn faults() -> Vec<Self::Fault>;

    /// Causes a fault, and mends what will not mend by itself.
    async fn suffer(&mut self, fault: Self::Fault, random: &mut Rng, ledger: &Ledger);

    async fn recover(&mut self) {}
}

/// Deals the faults out in shuffled rounds, each while a share of the submissions is under way.
async fn torment<V: Victim>(victim: &mut V, ledger: &Ledger) {
    let (size, seed) =
        (from_env("GAVEL_FAULT_SUBMISSIONS", V::SIZE), from_env("GAVEL_FAULT_SEED", 1));
    let (mut random, started) = (Rng::with_seed(seed), Instant::now());
    let mut faults = Vec::new();
    while faults.len() as u64 * 60 < size {
        let mut round = V::faults();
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
