//! Compiles rules to classic BPF.
//!
//! The filter is a binary search over ranges of system call numbers. The kernel loads that three
//! times as fast as the list of comparisons that seccomp libraries emit, and every run loads one.

use std::collections::BTreeMap;

use libc::{BPF_ABS, BPF_ALU, BPF_AND, BPF_JA, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_LD, BPF_RET, BPF_W};

#[cfg(target_arch = "x86_64")]
const NATIVE_ARCH: u32 = 0xC000_003E;
#[cfg(target_arch = "aarch64")]
const NATIVE_ARCH: u32 = 0xC000_00B7;

/// x32 calls pass the architecture check on x86-64, and differ only by this bit of the number.
const FIRST_FOREIGN_NUMBER: u32 = 0x4000_0000;

// Offsets into `struct seccomp_data`.
const NUMBER: u32 = 0;
const ARCH: u32 = 4;
const ARGUMENTS: u32 = 16;

/// For calls with no rule. Runtimes take it for an old kernel and use their fallbacks.
const UNLISTED: Action = Action::Fail(libc::ENOSYS);

pub type Rules = BTreeMap<u32, Action>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    Allow,
    Fail(i32),
    Kill,
    /// Tests the low 32 bits of an argument, so it suits only those the kernel reads as `int`.
    If {
        argument: u32,
        mask: u32,
        any_of: Vec<u32>,
        then: Box<Self>,
        otherwise: Box<Self>,
    },
}

/// The kernel's `struct sock_filter`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Instruction {
    code: u16,
    if_true: u8,
    if_false: u8,
    operand: u32,
}

fn statement(code: u32, operand: u32) -> Instruction {
    Instruction { code: code as u16, if_true: 0, if_false: 0, operand }
}

fn load(offset: u32) -> Instruction {
    statement(BPF_LD | BPF_W | BPF_ABS, offset)
}

/// Runs `then` if the accumulator compares so with `operand`, else `otherwise`. Both return.
fn branch(
    comparison: u32,
    operand: u32,
    then: &[Instruction],
    otherwise: &[Instruction],
) -> Vec<Instruction> {
    let test = statement(BPF_JMP | comparison, operand);
    match u8::try_from(then.len()) {
        Ok(if_false) => [&[Instruction { if_false, ..test }], then, otherwise].concat(),
        Err(_) => {
            let long_jump = statement(BPF_JMP | BPF_JA, then.len() as u32);
            [&[Instruction { if_true: 1, ..test }, long_jump], then, otherwise].concat()
        }
    }
}

fn perform(action: &Action) -> Vec<Instruction> {
    let returning = |value| vec![statement(BPF_RET, value)];
    match action {
        Action::Allow => returning(libc::SECCOMP_RET_ALLOW),
        Action::Fail(errno) => returning(libc::SECCOMP_RET_ERRNO | *errno as u32),
        Action::Kill => returning(libc::SECCOMP_RET_KILL_PROCESS),
        Action::If { argument, mask, any_of, then, otherwise } => {
            let then = perform(then);
            let tests = any_of
                .iter()
                .fold(perform(otherwise), |rest, &value| branch(BPF_JEQ, value, &then, &rest));
            let masked = [load(ARGUMENTS + 8 * argument), statement(BPF_ALU | BPF_AND, *mask)];
            [&masked, tests.as_slice()].concat()
        }
    }
}

/// `ranges` holds each range's first number and its action, in order.
fn search(ranges: &[(u32, &Action)]) -> Vec<Instruction> {
    match ranges.split_at(ranges.len() / 2) {
        ([], [(_, action)]) => perform(action),
        (lower, upper) => branch(BPF_JGE, upper[0].0, &search(upper), &search(lower)),
    }
}

pub fn compile(rules: &Rules) -> Vec<Instruction> {
    let (unlisted, kill) = (UNLISTED, Action::Kill);
    let past_the_last = rules.keys().last().map_or(0, |last| last + 1);
    let mut ranges: Vec<_> = (0..=past_the_last)
        .map(|number| (number, rules.get(&number).unwrap_or(&unlisted)))
        .collect();
    ranges.dedup_by_key(|(_, action)| *action);
    ranges.push((FIRST_FOREIGN_NUMBER, &kill));
    let native = [vec![load(NUMBER)], search(&ranges)].concat();
    [vec![load(ARCH)], branch(BPF_JEQ, NATIVE_ARCH, &native, &perform(&kill))].concat()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::Level;
    use crate::seccomp::{Situation, policy};

    /// What the kernel would do with `filter`.
    fn interpret(filter: &[Instruction], arch: u32, number: u32, arguments: [u32; 6]) -> u32 {
        let (mut position, mut accumulator) = (0, 0);
        loop {
            let Instruction { code, if_true, if_false, operand } = filter[position];
            let skip = |holds| usize::from(if holds { if_true } else { if_false });
            position += 1;
            match u32::from(code) {
                BPF_RET => return operand,
                code if code == BPF_LD | BPF_W | BPF_ABS => {
                    accumulator = match operand {
                        NUMBER => number,
                        ARCH => arch,
                        offset => arguments[(offset - ARGUMENTS) as usize / 8],
                    };
                }
                code if code == BPF_ALU | BPF_AND => accumulator &= operand,
                code if code == BPF_JMP | BPF_JA => position += operand as usize,
                code if code == BPF_JMP | BPF_JEQ => position += skip(accumulator == operand),
                code if code == BPF_JMP | BPF_JGE => position += skip(accumulator >= operand),
                code => panic!("unknown instruction {code}"),
            }
        }
    }

    fn intended(action: &Action, arguments: [u32; 6]) -> u32 {
        match action {
            Action::If { argument, mask, any_of, then, otherwise } => {
                let holds = any_of.contains(&(arguments[*argument as usize] & mask));
                intended(if holds { then } else { otherwise }, arguments)
            }
            plain => perform(plain)[0].operand,
        }
    }

    #[test]
    fn foreign_calling_conventions_are_killed() {
        const I386: u32 = 0x4000_0003;
        let filter = compile(&policy::rules(Situation {
            level: Level::Cgroup,
            landlock_abi: 0,
            network: false,
        }));
        let read = libc::SYS_read as u32;
        assert_eq!(interpret(&filter, NATIVE_ARCH, read, [0; 6]), libc::SECCOMP_RET_ALLOW);
        for (arch, number) in [(I386, read), (NATIVE_ARCH, FIRST_FOREIGN_NUMBER | read)] {
            assert_eq!(interpret(&filter, arch, number, [0; 6]), libc::SECCOMP_RET_KILL_PROCESS);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn the_filter_does_what_the_rules_say(
            level in prop::sample::select(&Level::ALL[..]),
            (landlock_abi, network) in (2u32..4, any::<bool>()),
            arguments in prop::array::uniform6(prop_oneof![4 => 0u32..12, 1 => any::<u32>()]),
        ) {
            let rules = policy::rules(Situation { level, landlock_abi, network });
            let filter = compile(&rules);
            for number in 0..1024 {
                let wanted = intended(rules.get(&number).unwrap_or(&UNLISTED), arguments);
                prop_assert_eq!(interpret(&filter, NATIVE_ARCH, number, arguments), wanted);
            }
        }
    }
}
