//! The real binaries under real faults: kills, freezes, outages, full disks and floods.
#![cfg(test)]

mod callbacks;
mod crashes;
mod draining;
mod erasure;
mod faults;
mod floods;
mod full_disk;
mod import;
mod live;
mod loads;
mod outages;
mod rig;
mod scheduling;
mod services;
mod stalls;
mod storage;
mod tls;
mod transient;
mod workers;

use gavel_tests as support;
