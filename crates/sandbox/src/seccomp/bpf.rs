//! Compiles rules to classic BPF.
//!
//! Every run loads a filter, and the kernel's time for that grows with its length. So it is a
//! binary search over ranges of system call numbers, whose leaves share their few returns.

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
    /// Waits for an answer from whoever holds the filter's listener.
    Ask,
    /// Tests 32 bits of the arguments: word `2 * n` is the low half of argument `n`.
    If {
        word: u32,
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

impl Instruction {
    /// The instruction as it lies in memory.
    pub fn to_bytes(self) -> [u8; 8] {
        let ([a, b], [c, d, e, f]) = (self.code.to_ne_bytes(), self.operand.to_ne_bytes());
        [a, b, self.if_true, self.if_false, c, d, e, f]
    }
}

fn statement(code: u32, operand: u32) -> Instruction {
    Instruction { code: code as u16, if_true: 0, if_false: 0, operand }
}

/// An instruction's place, counted from the filter's end.
type Label = usize;

/// A filter, written from its end, since jumps only go forwards.
#[derive(Default)]
struct Writer {
    backwards: Vec<Instruction>,
    /// One instruction for each value that is returned.
    returns: BTreeMap<u32, Label>,
}

impl Writer {
    fn prepend(&mut self, instruction: Instruction) -> Label {
        self.backwards.push(instruction);
        self.backwards.len() - 1
    }

    /// How many instructions the next one to be written must skip to reach `target`.
    fn distance(&self, target: Label) -> usize {
        self.backwards.len() - 1 - target
    }

    fn jump(&mut self, target: Label) -> Label {
        self.prepend(statement(BPF_JMP | BPF_JA, self.distance(target) as u32))
    }

    /// An instruction that does not jump, and is followed by `next`.
    fn step(&mut self, code: u32, operand: u32, next: Label) -> Label {
        if self.distance(next) > 0 {
            self.jump(next);
        }
        self.prepend(statement(code, operand))
    }

    fn load(&mut self, offset: u32, next: Label) -> Label {
        self.step(BPF_LD | BPF_W | BPF_ABS, offset, next)
    }

    /// Goes to `then` if the accumulator compares so with `operand`.
    fn branch(&mut self, comparison: u32, operand: u32, then: Label, otherwise: Label) -> Label {
        // A comparison skips 255 instructions at most, and a plain jump any number.
        let [then, otherwise] = match [then, otherwise].map(|it| u8::try_from(self.distance(it))) {
            [Ok(if_true), Ok(if_false)] => {
                let test = statement(BPF_JMP | comparison, operand);
                return self.prepend(Instruction { if_true, if_false, ..test });
            }
            [Err(_), _] => [self.jump(then), otherwise],
            [_, Err(_)] => [then, self.jump(otherwise)],
        };
        self.branch(comparison, operand, then, otherwise)
    }

    fn perform(&mut self, action: &Action) -> Label {
        let value = match action {
            Action::Allow => libc::SECCOMP_RET_ALLOW,
            Action::Fail(errno) => libc::SECCOMP_RET_ERRNO | *errno as u32,
            Action::Kill => libc::SECCOMP_RET_KILL_PROCESS,
            Action::Ask => libc::SECCOMP_RET_USER_NOTIF,
            Action::If { word, mask, any_of, then, otherwise } => {
                let (then, otherwise) = (self.perform(then), self.perform(otherwise));
                let mut tests = any_of
                    .iter()
                    .fold(otherwise, |rest, &value| self.branch(BPF_JEQ, value, then, rest));
                if *mask != u32::MAX {
                    tests = self.step(BPF_ALU | BPF_AND, *mask, tests);
                }
                return self.load(ARGUMENTS + 4 * word, tests);
            }
        };
        let known = self.returns.get(&value).copied();
        let label = known.unwrap_or_else(|| self.prepend(statement(BPF_RET, value)));
        self.returns.insert(value, label);
        label
    }

    /// `ranges` holds each range's first number and its action, in order.
    fn search(&mut self, ranges: &[(u32, &Action)]) -> Label {
        match ranges.split_at(ranges.len() / 2) {
            ([], [(_, action)]) => self.perform(action),
            (lower, upper) => {
                let (then, otherwise) = (self.search(upper), self.search(lower));
                self.branch(BPF_JGE, upper[0].0, then, otherwise)
            }
        }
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
    let mut writer = Writer::default();
    let (foreign, search) = (writer.perform(&kill), writer.search(&ranges));
    let native = writer.load(NUMBER, search);
    let test = writer.branch(BPF_JEQ, NATIVE_ARCH, native, foreign);
    writer.load(ARCH, test);
    writer.backwards.into_iter().rev().collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::Level;
    use crate::seccomp::{FilterContext, policy};

    /// What the kernel would do with `filter`.
    fn interpret(filter: &[Instruction], arch: u32, number: u32, arguments: [u32; 12]) -> u32 {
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
                        offset => arguments[(offset - ARGUMENTS) as usize / 4],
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

    fn intended(action: &Action, arguments: [u32; 12]) -> u32 {
        match action {
            Action::If { word, mask, any_of, then, otherwise } => {
                let holds = any_of.contains(&(arguments[*word as usize] & mask));
                intended(if holds { then } else { otherwise }, arguments)
            }
            Action::Allow => libc::SECCOMP_RET_ALLOW,
            Action::Fail(errno) => libc::SECCOMP_RET_ERRNO | *errno as u32,
            Action::Kill => libc::SECCOMP_RET_KILL_PROCESS,
            Action::Ask => libc::SECCOMP_RET_USER_NOTIF,
        }
    }

    #[test]
    fn foreign_calling_conventions_are_killed() {
        const I386: u32 = 0x4000_0003;
        let filter = compile(&policy::rules(FilterContext {
            level: Level::Cgroup,
            landlock_abi: 0,
            network: false,
        }));
        let read = libc::SYS_read as u32;
        assert_eq!(interpret(&filter, NATIVE_ARCH, read, [0; 12]), libc::SECCOMP_RET_ALLOW);
        for (arch, number) in [(I386, read), (NATIVE_ARCH, FIRST_FOREIGN_NUMBER | read)] {
            assert_eq!(interpret(&filter, arch, number, [0; 12]), libc::SECCOMP_RET_KILL_PROCESS);
        }
    }

    fn any_action() -> impl Strategy<Value = Action> {
        let plain =
            prop_oneof![Just(Action::Allow), Just(Action::Kill), (1..4).prop_map(Action::Fail)];
        plain.prop_recursive(2, 4, 2, |inner| {
            let mask = prop_oneof![Just(u32::MAX), 1u32..4];
            (0u32..12, mask, prop::collection::vec(0u32..4, 0..3), inner.clone(), inner).prop_map(
                |(word, mask, any_of, then, otherwise)| Action::If {
                    word,
                    mask,
                    any_of,
                    then: then.into(),
                    otherwise: otherwise.into(),
                },
            )
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn the_filter_does_what_the_rules_say(
            level in prop::sample::select(&Level::ALL[..]),
            (landlock_abi, network) in (2u32..4, any::<bool>()),
            arguments in prop::array::uniform12(prop_oneof![4 => 0u32..12, 1 => any::<u32>()]),
        ) {
            let rules = policy::rules(FilterContext { level, landlock_abi, network });
            let filter = compile(&rules);
            for number in 0..1024 {
                let wanted = intended(rules.get(&number).unwrap_or(&UNLISTED), arguments);
                prop_assert_eq!(interpret(&filter, NATIVE_ARCH, number, arguments), wanted);
            }
        }

        #[test]
        fn so_does_one_of_any_length(
            rules in prop::collection::btree_map(0u32..500, any_action(), 0..400),
            arguments in prop::array::uniform12(0u32..8),
        ) {
            let filter = compile(&rules);
            for number in 0..512 {
                let wanted = intended(rules.get(&number).unwrap_or(&UNLISTED), arguments);
                prop_assert_eq!(interpret(&filter, NATIVE_ARCH, number, arguments), wanted);
            }
        }
    }
}
