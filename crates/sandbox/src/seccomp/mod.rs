//! The system call filter: what is allowed (`policy`) and its compilation (`bpf`).

mod bpf;
mod policy;

pub use bpf::Instruction;

use crate::Level;

pub fn filter(level: Level) -> Vec<Instruction> {
    bpf::compile(&policy::rules(level))
}
