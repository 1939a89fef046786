//! The routes that describe this server and its settings.

use actix_web::HttpResponse;
use gavel_core::Status;
use serde_json::{Map, Value, json};

use super::call::Call;
use super::{Reply, VERSION, pages, view};
use crate::{Config, reply};

pub async fn statuses(_: Call) -> HttpResponse {
    reply::ok(&Status::ALL.map(view::status))
}

pub async fn about(_: Call) -> HttpResponse {
    reply::ok(&json!({
        "version": VERSION,
        "homepage": "/docs",
        "source_code": "Gavel",
        "maintainer": "The Gavel authors",
        "implementation": { "name": "Gavel", "version": env!("CARGO_PKG_VERSION") },
    }))
}

pub async fn version(_: Call) -> HttpResponse {
    pages::text(VERSION)
}

pub async fn license(_: Call) -> HttpResponse {
    pages::text(include_str!("../../../../LICENSE"))
}

pub async fn authenticate(_: Call) -> HttpResponse {
    pages::empty()
}

pub async fn authorize(call: Call) -> Reply {
    call.authorize()?;
    Ok(pages::empty())
}

pub async fn config(call: Call) -> HttpResponse {
    let settings = settings(&call.service.config);
    reply::ok(&Map::from_iter(settings.map(|(key, value)| (key.to_owned(), value))))
}

pub fn settings(config: &Config) -> [(&'static str, Value); 39] {
    let (features, defaults, maxima) = (&config.features, &config.defaults, &config.maxima);
    let (limits, ceilings) = (&defaults.limits, &maxima.ceilings);
    [
        ("maintenance_mode", config.maintenance.into()),
        ("enable_wait_result", features.wait.into()),
        ("enable_compiler_options", features.compiler_options.into()),
        ("allowed_languages_for_compile_options", json!(features.compiler_options_languages)),
        ("enable_command_line_arguments", features.arguments.into()),
        ("enable_submission_delete", features.delete.into()),
        ("enable_callbacks", features.callbacks.into()),
        ("callbacks_max_tries", config.callbacks.max_tries.into()),
        ("callbacks_timeout", config.callbacks.timeout.as_secs_f64().into()),
        ("enable_additional_files", features.additional_files.into()),
        ("max_queue_size", config.capacity.queue.into()),
        ("cpu_time_limit", limits.cpu_time.as_secs_f64().into()),
        ("max_cpu_time_limit", ceilings.cpu_time.as_secs_f64().into()),
        ("cpu_extra_time", limits.cpu_extra_time.as_secs_f64().into()),
        ("max_cpu_extra_time", maxima.cpu_extra_time.as_secs_f64().into()),
        ("wall_time_limit", limits.wall_time.as_secs_f64().into()),
        ("max_wall_time_limit", ceilings.wall_time.as_secs_f64().into()),
        ("memory_limit", limits.memory.0.into()),
        ("max_memory_limit", ceilings.memory.0.into()),
        ("stack_limit", limits.stack.0.into()),
        ("max_stack_limit", ceilings.stack.0.into()),
        ("max_processes_and_or_threads", limits.processes.into()),
        ("max_max_processes_and_or_threads", ceilings.processes.into()),
        ("enable_per_process_and_thread_time_limit", limits.per_process_time.into()),
        ("allow_enable_per_process_and_thread_time_limit", features.per_process_time.into()),
        ("enable_per_process_and_thread_memory_limit", limits.per_process_memory.into()),
        ("allow_enable_per_process_and_thread_memory_limit", features.per_process_memory.into()),
        ("max_file_size", limits.file_size.0.into()),
        ("max_max_file_size", maxima.file_size.0.into()),
        ("number_of_runs", defaults.runs.into()),
        ("max_number_of_runs", maxima.runs.into()),
        ("redirect_stderr_to_stdout", defaults.stderr_to_stdout.into()),
        ("max_extract_size", ceilings.unpacked_size.0.into()),
        ("enable_batched_submissions", features.batches.into()),
        ("max_submission_batch_size", config.capacity.batch.into()),
        ("submission_cache_duration", config.submission_cache_duration.as_secs_f64().into()),
        ("use_docs_as_homepage", features.docs_as_homepage.into()),
        ("allow_enable_network", features.network.into()),
        ("enable_network", defaults.network.into()),
    ]
}
