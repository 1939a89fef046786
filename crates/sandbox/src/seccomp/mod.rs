//! The system call filter: what is allowed (`policy`) and its compilation (`bpf`).

mod bpf;
mod policy;

pub use bpf::Instruction;

pub use self::policy::Situation;

pub fn filter(situation: Situation) -> Vec<Instruction> {
    bpf::compile(&policy::rules(situation))
}
