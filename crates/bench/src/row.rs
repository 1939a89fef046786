use clap::ValueEnum;

/// One thing that the benchmark measures.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Row {
    /// Python hello world, back to back
    Python,
    /// The same, with a pause before each
    Spaced,
    /// The same, from two clients
    Sustained,
    /// The same through /run_code, from two clients
    RunCode,
    /// Python that imports numpy and adds up an array
    Numpy,
    /// A Python function with 100 cases, each in a fresh sandbox
    Calls,
    /// JavaScript hello world, with a pause before each
    Javascript,
    /// A new C++ source with bits/stdc++.h
    Cpp,
    /// A new Java source
    Java,
    /// A new Go source
    Go,
    /// A batch of 20 with one new C++ source
    Batch,
    /// One C program with 500 test cases
    Cases,
    /// GET by token
    Get,
    /// A new function against the same work as a program, in seven languages
    Functions,
    /// 100 cases of a function in one process against one case
    Shared,
    /// A new submission to ten unit tests against the framework's own command, in six frameworks
    Suites,
    /// Memory after some runs, and memory and CPU time with nothing to do; needs --pid
    Idle,
    /// The bytes written to disk for each of 10,000 /run_code requests; needs --pid
    Disk,
    /// Memory, descriptors and speed over 100,000 submissions; needs --pid
    Soak,
    /// Servers in pairs: one with few stored submissions, then one with many; needs --pid
    History,
    /// Filtered lists, scores and an export, on the pairs that `scripts/bench` fills; needs --pid
    Lists,
    /// Servers in pairs: one with no key, then one that is given a tenant's; needs AUTHZ_TOKEN
    Keys,
    /// A 30 MB stdin against a 3 MB one
    Stdin,
    /// A half-second loop's CPU time while the queue is full
    Timing,
}
