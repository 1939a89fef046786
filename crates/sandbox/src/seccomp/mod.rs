//! The system call filter: what is allowed (`policy`) and its compilation (`bpf`).

mod bpf;
mod policy;

pub use bpf::Instruction;

pub use self::policy::FilterContext;

pub fn filter(context: FilterContext) -> Vec<Instruction> {
    bpf::compile(&policy::rules(context))
}
