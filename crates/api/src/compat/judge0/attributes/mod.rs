//! Checks all of a submission's attributes at once, and makes a draft of them.

mod extensions;
mod limits;
#[cfg(test)]
mod tests;

use std::fmt::Display;
use std::net::SocketAddr;
use std::sync::Arc;

use bytes::Bytes;
use gavel_core::{
    Argument, Plan, Program, Request, RunOptions, SingleRun, Streams, Tenant, Verbatim,
    split_arguments,
};
use gavel_languages::Language;
use gavel_packages::{read_project, read_zip};
use gavel_service::{Draft, Feature, StoredProblem};

use super::edition::Edition;
use crate::config::ReportedSettings;
use crate::http::params::{Params, Value, coerce};
use crate::http::{AuthenticatedRequest, Complaints, Error, run_blocking};
use crate::native::reader::{self, MAX_OPTIONS_LENGTH, Reader, problem_id};

const BLANK: &str = "can't be blank";

/// What attributes are checked against.
struct Rules<'a> {
    reader: Reader<'a>,
    edition: Edition,
    reported: &'a ReportedSettings,
    /// The addresses of the deployment's own database and queue.
    services: &'a [SocketAddr],
    /// The stored problems that the submissions name, as far as they exist.
    problems: &'a [StoredProblem],
    /// Whether the caller waits for the result.
    wait: bool,
    is_authorized: bool,
    tenant: &'a Tenant,
}

/// Checks the submissions of a request, without holding up other requests.
pub async fn check_all(
    request: &AuthenticatedRequest,
    submissions: Vec<Arc<Params>>,
    wait: bool,
) -> Result<Vec<Result<Draft, Complaints>>, Error> {
    let (base64, context) = (request.flag("base64_encoded")?, request.context.clone());
    let languages = context.service.languages.recent().await?;
    let ids = Vec::from_iter(submissions.iter().filter_map(|it| problem_id(it.bytes("problem")?)));
    let problems = context.service.problems_for_submissions(&request.principal, &ids).await?;
    let (principal, edition) = (request.principal.clone(), Edition::of(request));
    // A small zip may unpack to a lot.
    let mut zips = submissions.iter().filter_map(|it| it.bytes("additional_files"));
    let size = if zips.any(|zip| !zip.is_empty()) { usize::MAX } else { request.size };
    let checked = run_blocking(size, move || {
        let (reported, services) = (&context.config.reported, &context.service.own_addresses);
        let reader = Reader { policy: &context.service.policy, languages: &languages, base64 };
        let (is_authorized, tenant, problems) =
            (principal.is_authorized(), principal.tenant(), &problems);
        let rules =
            Rules { reader, edition, reported, services, problems, wait, is_authorized, tenant };
        submissions.iter().map(|params| check(params, &rules)).collect()
    });
    checked.await
}

fn check(params: &Params, rules: &Rules) -> Result<Draft, Complaints> {
    let (complaints, verbatim) = Default::default();
    let mut check = Check { params, rules, complaints, verbatim };
    check.draft().filter(|_| check.complaints.is_empty()).ok_or(check.complaints)
}

struct Check<'a> {
    params: &'a Params,
    rules: &'a Rules<'a>,
    complaints: Complaints,
    verbatim: Verbatim,
}

impl Check<'_> {
    /// The order of the checks is the order of the complaints, which is Judge0's.
    fn draft(&mut self) -> Option<Draft> {
        let Rules { reader, edition, services, wait, tenant, .. } = self.rules;
        let (policy, defaults) = (reader.policy, reader.policy.defaults.run);
        let in_edition =
            |(it, version)| (edition.meant_by(it, &reader.languages.catalogue), version);
        let chosen = reader.language(self.params).map(in_edition);
        let (language, version) = chosen.clone().ok().unzip();
        let is_multi_file = language.is_some_and(Language::is_multi_file);

        let source = self.source(is_multi_file);
        let input = self.read("stdin", |it| reader.text(it));
        let answer = self.read("expected_output", |it| reader.text(it));
        let files = self.extension("files", |it| reader.files(it));
        let has_run_script =
            files.iter().any(|file| matches!(file.path.as_str(), "run" | "run.sh"));
        let archive = self.archive(is_multi_file && !has_run_script);
        let language_field = reader::language_field(self.params);
        if coerce::word(self.params.get(language_field)).is_none() {
            self.complain("language_id", BLANK);
        }
        let repeats =
            self.count("number_of_runs", policy.maxima.repeats).unwrap_or(defaults.repeats);
        let problem = self.problem();
        let under = problem.map(|it| policy.under_problem(it, self.time_factor(it, language)));
        let (problem_limits, reference) = under.unzip();
        let limits = self.limits(language.map(Language::id), problem_limits);
        let options = self.arguments("compiler_options", policy.check_compiler_options(language));
        let arguments =
            self.arguments("command_line_arguments", policy.require(Feature::Arguments));
        self.note(language_field, chosen.and_then(|(it, _)| reader.languages.check(it)));
        let merges = self.flag("redirect_stderr_to_stdout", defaults.streams == Streams::Merged);
        let callback_url = self.read("callback_url", coerce::string);
        self.note(
            "callback_url",
            callback_url.clone().map(|it| policy.callback(it, services, tenant)).transpose(),
        );
        let network =
            self.switch("enable_network", defaults.network && problem.is_none(), Feature::Network);
        let keep = self.flag("store", true);
        if !keep && !wait {
            self.complain("store", "can be false only for a single submission with wait=true");
        }
        let tests = self.tests();
        self.check_combination(problem_limits.unwrap_or_default());
        let function = problem.map_or(&tests.function, |problem| &problem.summary.function);
        let build = self.build_options(function.as_ref(), language, source.as_deref());
        let own_framework = tests.suite.as_ref().map(|suite| &suite.framework);
        let framework = problem.map_or(own_framework, |problem| problem.summary.framework.as_ref());
        if let Some((language, name)) = language.zip(framework)
            && !self.complaints.concern(language_field)
        {
            let version = version.as_ref().and_then(Option::as_deref);
            self.note(language_field, reader.languages.check_framework(language, version, name));
        }
        let stop_on_failure = self.flag("stop_on_failure", false);
        let output_patterns = self.extension("output_files", reader::patterns);
        let labels = self.extension("labels", reader::labels);

        let plan = match reference {
            Some(version) => Plan::Problem { version, stop_on_failure },
            None if tests.suite.is_some() => Plan::Suite { stop_on_failure },
            None if tests.cases.is_empty() => {
                Plan::Once(SingleRun { input, answer, output_patterns, ..SingleRun::default() })
            }
            None => Plan::Cases { stop_on_failure },
        };
        let (version, blank) = (version.flatten(), Program::new(language?.id(), ""));
        let mut program = Program { version, source, archive, files, build, arguments, ..blank };
        program.build.arguments = options;
        let streams = if merges { Streams::Merged } else { Streams::Separate };
        let run = RunOptions { repeats, streams, network, ..RunOptions::default() };
        let request = Request { plan, tests, run, limits, ..policy.request(program) };
        let (problem_limits, verbatim) =
            (problem_limits.unwrap_or_default(), self.verbatim.clone());
        Some(Draft { request, problem_limits, callback_url, verbatim, labels, keep })
    }

    fn source(&mut self, is_multi_file: bool) -> Option<Bytes> {
        let reader = &self.rules.reader;
        let source = self.read("source_code", |it| reader.text(it));
        let is_blank = source.as_ref().is_none_or(|source| source.trim_ascii().is_empty());
        if is_multi_file && !is_blank {
            self.complain("source_code", "must be blank");
        } else if !is_multi_file && is_blank && !self.complaints.concern("source_code") {
            self.complain("source_code", BLANK);
        }
        source
    }

    fn archive(&mut self, is_project: bool) -> Option<Bytes> {
        const NAME: &str = "additional_files";
        let archive = self.read(NAME, coerce::base64);
        let policy = self.rules.reader.policy;
        match archive.as_deref().unwrap_or_default() {
            [] if is_project && !self.complaints.concern(NAME) => self.complain(NAME, BLANK),
            [] => {}
            _ if self.note(NAME, policy.require(Feature::Archives)).is_none() => {}
            zip if is_project => _ = self.note(NAME, read_project(zip, policy.maxima.files_size)),
            zip => _ = self.note(NAME, read_zip(zip, policy.maxima.files_size)),
        }
        archive
    }

    /// Splits a line into arguments. Unless the line is blank, it needs `permission`.
    fn arguments(
        &mut self,
        name: &'static str,
        permission: Result<(), gavel_service::Error>,
    ) -> Vec<Argument> {
        let Some(line) = self.read(name, coerce::string) else { return Vec::new() };
        let mut arguments = None;
        if line.chars().nth(MAX_OPTIONS_LENGTH).is_some() {
            self.complain(
                name,
                format!("is too long (maximum is {MAX_OPTIONS_LENGTH} characters)"),
            );
        } else if permission.is_ok() {
            arguments = self.note(name, split_arguments(&line));
        }
        if !line.trim().is_empty() {
            self.note(name, permission);
        }
        self.verbatim.insert(name.to_owned(), Some(line));
        arguments.unwrap_or_default()
    }

    fn flag(&mut self, name: &'static str, default: bool) -> bool {
        self.read(name, coerce::boolean).unwrap_or(default)
    }

    /// Reads a flag that can be on only if the server has `feature`.
    fn switch(&mut self, name: &'static str, default: bool, feature: Feature) -> bool {
        self.flag(name, default)
            && self.note(name, self.rules.reader.policy.require(feature)).is_some()
    }

    fn read<T>(
        &mut self,
        name: &'static str,
        read: impl FnOnce(&Value) -> Result<Option<T>, coerce::Complaint>,
    ) -> Option<T> {
        self.note(name, read(self.params.get(name))).flatten()
    }

    /// Gives the value, or complains of the error.
    fn note<T>(&mut self, name: &'static str, result: Result<T, impl Display>) -> Option<T> {
        result.map_err(|complaint| self.complain(name, complaint)).ok()
    }

    fn complain(&mut self, name: &'static str, complaint: impl Display) {
        self.complaints.add(name, complaint);
    }
}
