//! The JSON in which core's types are stored. It is written down here, so that core can change.
//!
//! No stored key or default may change without a migration. A new field needs none if its default
//! is right for the rows that lack it.

mod json;
mod problems;
#[cfg(test)]
mod tests;

use std::time::Duration;

use gavel_core::{
    Amount, Artifact, Attachment, Blob, BuildLimits, BuildOptions, CallValues, CaseKind,
    CaseResult, CaseRun, Checker, Convention, Data, Ending, ExcessStderr, Function, FunctionKind,
    JsonRules, JuryProgram, Kilobytes, Limit, Limits, Live, MemoryScope, Need, Order, OutputScope,
    Parameter, PartialLimits, Plan, ProblemVersion, Program, Protocol, Request, RunOptions, Runs,
    Scale, Scoring, Signature, SingleRun, Step, Streams, Suite, TestCase, TestResults, Tests,
    TokenRules, Usage,
};

use self::json::stored_enum;
pub(crate) use self::json::{Object, Stored, field, field_or, stored_struct};

// A request's large parts have columns of their own.
stored_struct!(Request {
    program, plan, run, limits, build_limits, jury_limits, max_files_size = Kilobytes(10_240),
    max_kept_output = Kilobytes(4096),
} except { tests });
stored_struct!(Program {
    language, version, source_name, build, arguments,
} except { source, archive, files });
stored_struct!(SingleRun {
    output_patterns, output_scope = OutputScope::Matching,
} except { input, answer });
stored_enum!(OutputScope { "matching" => Matching, "written" => Written });

stored_struct!(BuildOptions { arguments, more_sources, optimize, convention = Convention::Standard });
stored_enum!(Convention {
    "standard" => Standard, "contest" => Contest, "launcher" => Launcher, "script" => Script,
});
stored_enum!(Plan {
    "once" => Once(run),
    "cases" => Cases { stop_on_failure },
    "suite" => Suite { stop_on_failure },
    "problem" => Problem { version, stop_on_failure },
    "live" => Live(live),
});
stored_struct!(Live { stats });
stored_struct!(ProblemVersion { id, version, cases, languages, framework, pending_time_factor });
stored_struct!(RunOptions {
    repeats = 1, streams = Streams::Separate, network, unbuffered, assertions,
});
stored_enum!(Streams { "separate" => Separate, "merged" => Merged, "interleaved" => Interleaved });
stored_enum!(Need {
    "toolchain" => Toolchain { language, version },
    "framework" => Framework { language, version, name },
    "memory" => Memory(size),
    "room_for" => RoomFor(runs),
    "live_slot" => LiveSlot,
});
stored_enum!(Runs { "few" => Few, "many" => Many });

stored_struct!(Limits {
    cpu_time = Duration::from_secs(5),
    kill_cpu_time = Duration::from_secs(1),
    main_process_time_only,
    wall_time = Duration::from_secs(10),
    total_time,
    memory = Kilobytes(128_000),
    memory_scope = MemoryScope::WholeRun,
    stack = Kilobytes(64_000),
    processes = 60,
    open_files,
    file_size = Kilobytes(1024),
    output_bytes = 1 << 20,
    excess_stderr = ExcessStderr::EndsRun,
});
stored_struct!(PartialLimits {
    cpu_time,
    wall_time,
    total_time,
    memory,
    stack,
    processes,
    file_size,
    excess_stderr
});
stored_enum!(BuildLimits { "at_least" => AtLeast(limits), "exactly" => Exactly(limits) });
stored_enum!(MemoryScope { "whole_run" => WholeRun, "each_process" => EachProcess { total } });
stored_enum!(ExcessStderr {
    "ends_run" => EndsRun, "is_discarded" => IsDiscarded, "counts_as_output" => CountsAsOutput,
});

stored_struct!(Tests {
    cases, checker = Checker::Lines, interactor, function, suite, scoring = Scoring::default(), terms,
});
stored_struct!(Suite { framework, files, solution_file, hidden });
stored_struct!(Function { signature, kind = FunctionKind::Returning, share_process });
stored_enum!(FunctionKind {
    "returning" => Returning, "in_place" => InPlace { argument }, "class" => Class { methods },
});
stored_struct!(Signature { name, parameters, returns });
stored_struct!(Parameter { name, value_type as "type" });
stored_enum!(CaseKind {
    "streams" => Streams, "call" => Call, "calls" => Calls, "unit_test" => UnitTest,
});
stored_struct!(TestCase {
    name, input = Data::from(""), answer, arguments, files, group, points = Amount::ONE, requires,
    hidden, validator_flags, full_score, token_rules, kind = CaseKind::Streams, scale = Scale::Usual,
});
stored_enum!(Checker {
    "lines" => Lines, "exact" => Exact, "tokens" => Tokens(rules), "program" => Program(program),
    "json" => Json(rules),
});
stored_struct!(JsonRules { absolute_tolerance, relative_tolerance, order = Order::Kept });
stored_enum!(Order {
    "kept" => Kept, "outer_ignored" => OuterIgnored, "all_ignored" => AllIgnored,
});
stored_struct!(TokenRules {
    case_sensitive = true, space_sensitive, absolute_tolerance, relative_tolerance,
});
stored_struct!(JuryProgram { protocol, language, source, files, build_arguments, hidden });
stored_enum!(Protocol { "testlib" => Testlib, "icpc" => Icpc });
stored_struct!(Attachment { path, content, executable });
stored_enum!(Data { "inline" => Inline(bytes), "stored" => Stored(blob) });
stored_struct!(Blob { digest, size });

stored_struct!(TestResults { cases, groups, score, max_score });
stored_struct!(CaseResult { name, hidden, points, run, kind = CaseKind::Streams });
stored_struct!(CaseRun { verdict, step, truncated, message, judge_message, call });
stored_struct!(CallValues { arguments, expected, returned });
stored_struct!(Step {
    ending = Ending::Unknown, usage, stdout, stderr, turns, is_concealed as "concealed",
});
stored_enum!(Ending {
    "exited" => Exited(code),
    "signalled" => Signalled(signal),
    "exceeded" => Exceeded(limit),
    "not_started" => NotStarted(errno),
    "nothing_to_run" => NothingToRun,
    "overruled" => Overruled,
    "unknown" => Unknown,
});
stored_enum!(Limit {
    "cpu_time" => CpuTime, "wall_time" => WallTime, "memory" => Memory,
    "stdout" => Stdout, "stderr" => Stderr, "file_size" => FileSize,
});
stored_struct!(Usage { cpu_time, wall_time, memory });
stored_struct!(Artifact { name, content });
