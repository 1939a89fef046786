use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use gavel_core::Verdict::*;
use gavel_core::{Caller, Ending, Kilobytes, Limit, Plan, Protocol, Request, TenantId, TestCase};
use gavel_judge::{Cancel, Config, Fault, Hooks, Judge};

use crate::support::*;

tests! {
    a_thousand_cases_share_one_build,
    the_result_is_that_of_running_in_order,
    after_a_compile_error_every_case_is_skipped,
    a_case_that_waits_for_its_checkers_memory_is_not_passed_by_later_cases,
    a_build_that_the_worker_is_too_small_for_is_no_compile_error,
    the_case_that_passes_the_total_time_fails_and_the_rest_are_skipped,
    callers_take_turns_a_run_at_a_time_however_many_jobs_they_have,
    a_run_is_reported_as_it_truly_ended,
}

fn a_thousand_cases_share_one_build() {
    let judge = open(&[CPP]);
    let source = r#"
        #include <cstdio>
        #include <cstring>
        char block[8 << 20];
        int main() {
            int n;
            std::scanf("%d", &n);
            if (n % 250 == 7) std::memset(block, 1, sizeof block);
            std::printf("%d\n", n % 100 == 42 ? 0 : 2 * n);
        }"#;
    let mut request = Request::new(CPP, source);
    let case = |n: usize| TestCase::new(&*n.to_string(), &*(2 * n).to_string());
    request.tests.cases = (0..1000).map(case).collect();
    // The toolchain's trial is a build too, and this waits for it.
    judge.toolchains();
    let builds = || metric("gavel_build_seconds_count");
    let before = builds();
    let outcome = outcome(&judge, &request);

    assert_eq!(builds(), before + 1);
    assert_eq!(outcome.run.as_ref().unwrap().stdout, "0\n");
    assert_eq!(outcome.tests.as_ref().unwrap().passed(), 990);
    for (n, run) in runs(&outcome).into_iter().enumerate() {
        let usage = run.step.usage.unwrap();
        assert_eq!(run.verdict, if n % 100 == 42 { WrongAnswer } else { Accepted });
        assert!(usage.cpu_time < Duration::from_secs(1), "{n}: {usage:?}");
        assert_eq!(usage.memory.0 > 8000, n % 250 == 7, "{n}: {usage:?}");
    }
}

fn the_result_is_that_of_running_in_order() {
    // The second case fails last, and the fourth would outlast the test.
    let mut request = bash("read -r pause word; sleep $pause; echo $word");
    let inputs = ["0 yes", "0.5 second", "0 third", "1000 yes"];
    request.tests.cases = inputs.map(|input| TestCase::new(input, "yes")).into();
    request.plan = Plan::Cases { stop_on_failure: true };
    request.limits.wall_time = Duration::from_secs(1000);
    for slots in [1, 4] {
        let outcome = outcome(&Judge::open(Config { slots, ..config(&[BASH]) }).unwrap(), &request);
        assert_eq!(verdicts(&outcome), [Accepted, WrongAnswer]);
        assert_eq!(outcome.run.unwrap().stdout, "second\n");
    }
}

fn after_a_compile_error_every_case_is_skipped() {
    let mut request = Request::new(C, "?");
    request.tests.cases = vec![TestCase::default(); 2];
    let outcome = outcome(&open(&[C]), &request);
    assert_eq!((outcome.verdict, verdicts(&outcome)), (CompileError, vec![]));
    assert_eq!(outcome.tests.unwrap().cases.len(), 2);
    assert_eq!((outcome.build.unwrap().ending, outcome.run), (Ending::Exited(1), None));
}

fn a_run_is_reported_as_it_truly_ended() {
    let judge = open(&[BASH]);
    for (source, verdict, ending) in [
        ("exit 137", RuntimeError, Ending::Exited(137)),
        ("kill -SEGV $$", RuntimeError, Ending::Signalled(11)),
        ("while :; do :; done", TimeLimitExceeded, Ending::Exceeded(Limit::CpuTime)),
        ("sleep 100", TimeLimitExceeded, Ending::Exceeded(Limit::WallTime)),
        ("exec tail /dev/zero", MemoryLimitExceeded, Ending::Exceeded(Limit::Memory)),
        ("yes", OutputLimitExceeded, Ending::Exceeded(Limit::Stdout)),
        ("yes >&2", OutputLimitExceeded, Ending::Exceeded(Limit::Stderr)),
        ("exec yes >file", OutputLimitExceeded, Ending::Exceeded(Limit::FileSize)),
    ] {
        let mut request = Request { limits: solution("").limits, ..bash(source) };
        if ending == Ending::Exceeded(Limit::WallTime) {
            request.limits.wall_time = Duration::from_millis(300);
        }
        let outcome = outcome(&judge, &request);
        assert_eq!((outcome.verdict, outcome.run.unwrap().ending), (verdict, ending), "{source}");
    }
}

fn the_case_that_passes_the_total_time_fails_and_the_rest_are_skipped() {
    let mut request = bash("read -r pause; sleep $pause; echo yes");
    request.tests.cases = ["2", "0", "2", "0", "1000"].map(|it| TestCase::new(it, "yes")).into();
    request.limits.total_time = Some(Duration::from_millis(3900));
    for slots in [1, 4] {
        let outcome = outcome(&Judge::open(Config { slots, ..config(&[BASH]) }).unwrap(), &request);
        assert_eq!(verdicts(&outcome), [Accepted, Accepted, TimeLimitExceeded], "{slots} slots");
        assert_eq!((outcome.verdict, outcome.tests.unwrap().passed()), (TimeLimitExceeded, 2));
    }
}

fn callers_take_turns_a_run_at_a_time_however_many_jobs_they_have() {
    let judge = Judge::open(Config { slots: 1, ..config(&[BASH]) }).unwrap();
    judge.toolchains();
    let mut request = bash("sleep 0.05");
    request.tests.cases = vec![TestCase::default(); 12];
    let order = Mutex::new(String::new());
    let judge_for = |name: &str| {
        let (caller, cancel) = (Caller::new(TenantId::DEFAULT, name), Cancel::new());
        let on_case = &|_, _: &_| order.lock().unwrap().push_str(name);
        let hooks = Hooks { caller: Some(&caller), on_case, ..Hooks::new(&cancel) };
        judge.judge_with(&request, &hooks).unwrap();
    };
    thread::scope(|scope| {
        for name in ["a", "a", "a", "b"] {
            scope.spawn(|| judge_for(name));
        }
    });
    // With a turn for each job, there would be 33 runs among the other caller's, and not 11.
    let order = order.into_inner().unwrap();
    assert!((9..=15).contains(&order.trim_matches('a').matches('a').count()), "{order}");
}

fn a_case_that_waits_for_its_checkers_memory_is_not_passed_by_later_cases() {
    let judge = Judge::open(Config { memory: Kilobytes(400_000), ..config(&[BASH]) }).unwrap();
    let mut request = bash("read -r pause; sleep $pause");
    request.tests.cases = vec![TestCase::new("0.5", ""); 40];
    request.tests.cases[0] = TestCase::new("0", "wrong");
    request.tests.checker = checker(Protocol::Icpc, BASH, r#"[[ -s $2 ]] && exit 43; exit 42"#);
    request.plan = Plan::Cases { stop_on_failure: true };
    assert_eq!(verdicts(&outcome(&judge, &request)), [WrongAnswer]);
    assert!(metric("gavel_run_seconds_count") < 10);
}

fn a_build_that_the_worker_is_too_small_for_is_no_compile_error() {
    let judge = Judge::open(Config { memory: Kilobytes(131_072), ..config(&[C]) }).unwrap();
    let fault = judge.judge(&Request::new(C, "#include \"/dev/zero\""), &Cancel::new());
    assert!(matches!(fault, Err(Fault::TooLittleMemory(Kilobytes(131_072)))), "{fault:?}");
    assert_eq!(outcome(&judge, &Request::new(C, "?")).verdict, CompileError);
}
