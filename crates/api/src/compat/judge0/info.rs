//! The routes that describe this server and its settings.

use gavel_core::{MemoryScope, Streams};
use gavel_service::Policy;
use gavel_service::policy::Defaults;
use serde_json::{Value, json};

use super::edition::Edition;
use super::status::Status;
use crate::config::Config;
use crate::http::{AuthenticatedRequest, Reply, reply};

pub const VERSION: &str = Edition::Ce.version();
pub const PLAIN_TEXT: &str = "text/plain; charset=utf-8";

pub async fn statuses(_: AuthenticatedRequest) -> Reply {
    Ok(reply::ok(&Value::from_iter(Status::all().map(Status::json))))
}

pub async fn about(request: AuthenticatedRequest) -> Reply {
    Ok(reply::ok(&json!({
        "version": Edition::of(&request).version(),
        "homepage": "/docs",
        "source_code": "Gavel",
        "maintainer": "The Gavel authors",
        "implementation": { "name": "Gavel", "version": env!("CARGO_PKG_VERSION") },
    })))
}

pub async fn version(request: AuthenticatedRequest) -> Reply {
    Ok(reply::text(PLAIN_TEXT, Edition::of(&request).version()))
}

pub async fn license(_: AuthenticatedRequest) -> Reply {
    Ok(reply::text(PLAIN_TEXT, include_str!("../../../../../LICENSE")))
}

pub async fn authenticate(_: AuthenticatedRequest) -> Reply {
    Ok(reply::text("text/html", ""))
}

pub async fn authorize(request: AuthenticatedRequest) -> Reply {
    request.service.policy.authorize(&request.principal)?;
    authenticate(request).await
}

pub async fn config(request: AuthenticatedRequest) -> Reply {
    Ok(reply::ok(&Value::from_iter(settings(&request.service.policy, &request.context.config))))
}

pub fn settings(policy: &Policy, config: &Config) -> [(&'static str, Value); 39] {
    let Policy { features, capacity, maxima, defaults: Defaults { limits, run }, .. } = policy;
    let (most, reported) = (&maxima.limits, &config.reported);
    let limits = reported.with_zeros(*limits);
    let is_per_process = limits.memory_scope != MemoryScope::WholeRun;
    [
        ("maintenance_mode", policy.maintenance.is_some().into()),
        ("enable_wait_result", features.wait.into()),
        ("enable_compiler_options", features.compiler_options.into()),
        ("allowed_languages_for_compile_options", json!(features.compiler_options_languages)),
        ("enable_command_line_arguments", features.arguments.into()),
        ("enable_submission_delete", features.delete.into()),
        ("enable_callbacks", features.callbacks.into()),
        ("callbacks_max_tries", reported.callback_tries.into()),
        ("callbacks_timeout", reported.callback_timeout.as_secs_f64().into()),
        ("enable_additional_files", features.additional_files.into()),
        ("max_queue_size", capacity.queue.into()),
        ("cpu_time_limit", limits.cpu_time.as_secs_f64().into()),
        ("max_cpu_time_limit", most.cpu_time.as_secs_f64().into()),
        ("cpu_extra_time", limits.kill_cpu_time.as_secs_f64().into()),
        ("max_cpu_extra_time", most.kill_cpu_time.as_secs_f64().into()),
        ("wall_time_limit", limits.wall_time.as_secs_f64().into()),
        ("max_wall_time_limit", most.wall_time.as_secs_f64().into()),
        ("memory_limit", limits.memory.0.into()),
        ("max_memory_limit", most.memory.0.into()),
        ("stack_limit", limits.stack.0.into()),
        ("max_stack_limit", most.stack.0.into()),
        ("max_processes_and_or_threads", limits.processes.into()),
        ("max_max_processes_and_or_threads", most.processes.into()),
        ("enable_per_process_and_thread_time_limit", limits.main_process_time_only.into()),
        ("allow_enable_per_process_and_thread_time_limit", features.per_process_time.into()),
        ("enable_per_process_and_thread_memory_limit", is_per_process.into()),
        ("allow_enable_per_process_and_thread_memory_limit", features.per_process_memory.into()),
        ("max_file_size", limits.file_size.0.into()),
        ("max_max_file_size", most.file_size.0.into()),
        ("number_of_runs", run.repeats.into()),
        ("max_number_of_runs", maxima.repeats.into()),
        ("redirect_stderr_to_stdout", (run.streams == Streams::Merged).into()),
        ("max_extract_size", maxima.files_size.0.into()),
        ("enable_batched_submissions", features.batches.into()),
        ("max_submission_batch_size", capacity.batch.into()),
        ("submission_cache_duration", reported.submission_cache_duration.as_secs_f64().into()),
        ("use_docs_as_homepage", config.docs_as_homepage.into()),
        ("allow_enable_network", features.network.into()),
        ("enable_network", run.network.into()),
    ]
}
