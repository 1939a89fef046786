//! `gavel serve` on a disk that fills up.

use fastrand::Rng;

use super::{Victim, a_while, torment};
use crate::full_disk::{fill_until_refused, setup_on};
use crate::rig::*;
use crate::support::Gavel;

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

    fn faults() -> Vec<OneProcessFault> {
        vec![OneProcessFault::Kill, OneProcessFault::FillDisk, OneProcessFault::KillOnFullDisk]
    }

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
