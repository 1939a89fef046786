//! Linux's signals by name. x86-64 and arm64 number them alike.

/// The names are in the order of their numbers, from 1.
const NAMES: &str = "SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGBUS SIGFPE SIGKILL SIGUSR1 \
    SIGSEGV SIGUSR2 SIGPIPE SIGALRM SIGTERM SIGSTKFLT SIGCHLD SIGCONT SIGSTOP SIGTSTP SIGTTIN \
    SIGTTOU SIGURG SIGXCPU SIGXFSZ SIGVTALRM SIGPROF SIGWINCH SIGIO SIGPWR SIGSYS SIG32 SIG33 \
    SIGRTMIN SIGRTMIN+1 SIGRTMIN+2 SIGRTMIN+3 SIGRTMIN+4 SIGRTMIN+5 SIGRTMIN+6 SIGRTMIN+7 \
    SIGRTMIN+8 SIGRTMIN+9 SIGRTMIN+10 SIGRTMIN+11 SIGRTMIN+12 SIGRTMIN+13 SIGRTMIN+14 SIGRTMIN+15 \
    SIGRTMAX-14 SIGRTMAX-13 SIGRTMAX-12 SIGRTMAX-11 SIGRTMAX-10 SIGRTMAX-9 SIGRTMAX-8 SIGRTMAX-7 \
    SIGRTMAX-6 SIGRTMAX-5 SIGRTMAX-4 SIGRTMAX-3 SIGRTMAX-2 SIGRTMAX-1 SIGRTMAX";
const SYNONYMS: [(i32, &str); 3] = [(6, "SIGIOT"), (17, "SIGCLD"), (29, "SIGPOLL")];

fn all() -> impl Iterator<Item = (i32, &'static str)> {
    (1..).zip(NAMES.split(' ')).chain(SYNONYMS)
}

pub fn name(number: i32) -> Option<&'static str> {
    all().find_map(|(its_number, name)| (its_number == number).then_some(name))
}

pub fn number(name: &str) -> Option<i32> {
    all().find_map(|(number, its_name)| (its_name == name).then_some(number))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_numbers_are_those_of_kill() {
        for (its_number, its_name) in
            [(1, "SIGHUP"), (6, "SIGABRT"), (31, "SIGSYS"), (50, "SIGRTMAX-14"), (64, "SIGRTMAX")]
        {
            assert_eq!((name(its_number), number(its_name)), (Some(its_name), Some(its_number)));
        }
        assert_eq!((name(0), name(65), number(""), number("sigint")), (None, None, None, None));
    }
}
