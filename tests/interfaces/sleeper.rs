//! A Bash program that runs until it is stopped, and that can be seen from the host.

use std::fs;

use crate::support::eventually;

pub struct Sleeper {
    /// Its digits tell it from every other.
    seconds: String,
}

impl Sleeper {
    pub fn new() -> Self {
        Self { seconds: format!("3000.{}", fastrand::u64(..)) }
    }

    pub fn code(&self) -> String {
        format!("sleep {}", self.seconds)
    }

    pub fn is_running(&self) -> bool {
        let wanted = format!("sleep\0{}\0", self.seconds);
        let mut processes = fs::read_dir("/proc").unwrap().flatten();
        processes
            .any(|it| fs::read(it.path().join("cmdline")).is_ok_and(|it| it == wanted.as_bytes()))
    }

    pub async fn started(&self) {
        eventually("the program to start", async || self.is_running().then_some(())).await;
    }

    pub async fn stopped(&self) {
        eventually("the program to stop", async || (!self.is_running()).then_some(())).await;
    }
}
