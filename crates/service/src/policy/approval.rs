//! The check that every request passes before it is stored.

use gavel_core::{
    BuildOptions, Labels, Limits, MemoryScope, PartialLimits, Plan, Request, Tests, Verbatim,
};
use gavel_languages::Language;

use super::permissions::{Feature, ensure};
use super::settings::Policy;
use crate::error::{Error, Result};

/// A submission as an API has read it, before the policy has approved it.
#[derive(Clone, Debug, PartialEq)]
pub struct Draft {
    pub request: Request,
    /// The limits that the request's stored problem sets, if it has one.
    pub problem_limits: PartialLimits,
    pub callback_url: Option<String>,
    pub verbatim: Verbatim,
    pub labels: Labels,
    /// Whether the submission stays in the store once its caller has been answered.
    pub keep: bool,
}

impl Draft {
    /// A draft whose result is given once, and is not kept.
    pub fn transient(request: Request) -> Self {
        let (problem_limits, verbatim, labels) = Default::default();
        Self { request, problem_limits, callback_url: None, verbatim, labels, keep: false }
    }
}

impl Policy {
    /// Refuses a draft that uses a forbidden feature, and lowers its limits to those that bind it.
    /// `language` is needed only for a program with compiler options.
    pub(crate) fn approve(
        &self,
        Draft { request, problem_limits, .. }: &mut Draft,
        is_authorized: bool,
        language: Option<&Language>,
    ) -> Result<()> {
        let Request { program, tests, run, limits, .. } = &*request;
        let of_cases = tests.cases.iter().flat_map(|case| &case.arguments);
        let has_arguments = of_cases.chain([&program.arguments]).any(|it| !it.is_empty());
        for (feature, is_used) in [
            (Feature::Archives, program.archive.as_ref().is_some_and(|zip| !zip.is_empty())),
            (Feature::Arguments, has_arguments),
            (Feature::Network, run.network),
            (Feature::PerProcessTime, limits.main_process_time_only),
            (Feature::PerProcessMemory, limits.memory_scope != MemoryScope::WholeRun),
        ] {
            is_used.then(|| self.require(feature)).transpose()?;
        }
        if !program.build.arguments.is_empty() {
            self.check_compiler_options(language)?;
        }
        let of_suite = tests.suite.iter().map(|suite| &suite.files);
        for files in
            tests.programs().map(|jury| &jury.files).chain(of_suite).chain([&program.files])
        {
            self.check_files(files).map_err(|cause| Error::Violation(format!("files {cause}")))?;
        }

        request.run.repeats = request.run.repeats.min(self.maxima.repeats);
        let mut ceiling = self.maxima.configured;
        match request.plan {
            Plan::Problem { .. } => {
                return self.approve_solution(request, *problem_limits, is_authorized);
            }
            Plan::Live(_) => ceiling.wall_time = self.maxima.live_wall_time.or(ceiling.wall_time),
            Plan::Once(_) | Plan::Cases { .. } | Plan::Suite { .. } => {}
        }
        request.limits = ceiling.lower(request.limits);
        Ok(())
    }

    /// A stored problem, not its submitter, decides how a solution is built, limited and checked.
    fn approve_solution(
        &self,
        request: &mut Request,
        set: PartialLimits,
        is_authorized: bool,
    ) -> Result<()> {
        let (limits, most) = (request.limits, self.solution_maxima(set, is_authorized));
        let is_per_process = |limits: Limits| limits.memory_scope != MemoryScope::WholeRun;
        for (is_used, what) in [
            // With a network, a solution could send the tests away.
            (request.run.network, "a network"),
            (!request.program.build.arguments.is_empty(), "compiler options"),
            (request.tests != Tests::default(), "tests of its own"),
            (
                limits.main_process_time_only && !most.main_process_time_only,
                "a time limit for each process",
            ),
            (is_per_process(limits) && !is_per_process(most), "a memory limit for each process"),
        ] {
            ensure(!is_used, format_args!("a solution to a stored problem cannot have {what}"))?;
        }
        let ceiling = PartialLimits {
            cpu_time: Some(most.cpu_time),
            wall_time: Some(most.wall_time),
            total_time: set.total_time,
            memory: Some(most.memory),
            stack: Some(most.stack),
            processes: Some(most.processes),
            file_size: Some(most.file_size),
            excess_stderr: None,
        };
        request.limits = ceiling.lower(limits);
        request.program.build = BuildOptions::for_contest();
        request.jury_limits = self.maxima.limits.for_problem_jury();
        Ok(())
    }
}
