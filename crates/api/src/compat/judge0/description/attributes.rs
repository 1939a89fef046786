//! What a submission may have on this server. What is switched off is left out.

use std::time::Duration;

use gavel_core::{Kilobytes, MemoryScope, Streams};
use gavel_service::Policy;
use gavel_service::policy::{LEAST_MEMORY, LEAST_WALL_TIME};

use crate::http::openapi::Subject;
use crate::http::openapi::schema::*;
use crate::native::reader::{MAX_PATTERN_LENGTH, MAX_PATTERNS};
use crate::native::schemas;

pub fn submission(subject: &Subject) -> Schema {
    object(all(subject))
        .about(
            "It needs `language_id` or `language`. `test_cases` cannot go with `stdin`, \
             `expected_output` or `output_files`. `problem` cannot go with any of these, nor with \
             `checker`, `interactor`, `function`, `share_process` or `compiler_options`. \
             `test_suite` cannot go with any of them but the last.",
        )
        .named("NewSubmission")
}

fn all(subject @ Subject { policy, .. }: &Subject) -> Vec<(&'static str, Schema)> {
    let source = "Needed in every language but the multi-file one, where it must be blank.";
    let stderr_to_stdout = boolean().default(policy.defaults.run.streams == Streams::Merged);
    let basics = vec![
        ("source_code", string().about(source)),
        ("stdin", string()),
        ("expected_output", string().about("Without it, any output is accepted.")),
        ("redirect_stderr_to_stdout", stderr_to_stdout),
    ];
    [schemas::language().into(), basics, additions(policy), limits(subject), optional(policy)]
        .concat()
}

fn additions(policy: &Policy) -> Vec<(&'static str, Schema)> {
    let pattern = string().with("minLength", 1).with("maxLength", MAX_PATTERN_LENGTH);
    let output_files = list(pattern)
        .with("maxItems", MAX_PATTERNS)
        .about("Glob patterns. Files that match after the run come back in `artifacts`.");
    let stop = "Whether the cases after the first that fails are skipped.";
    let problem = "The id of a stored problem, whose limits can only be lowered.";
    let optimize = "Whether to build as for a stored problem. By default true with `function`.";
    let store = "False, with `wait=true`, deletes the submission once it is answered.";
    vec![
        ("test_cases", schemas::cases(policy)),
        ("test_suite", schemas::suite()),
        ("stop_on_failure", boolean().default(false).about(stop)),
        ("total_time_limit", schemas::total_time()),
        ("checker", schemas::checker(policy)),
        ("interactor", schemas::interactor(policy)),
        ("function", schemas::function()),
        ("share_process", schemas::share_process()),
        ("optimize", boolean().about(optimize)),
        ("problem", schemas::problem_id().about(problem)),
        ("labels", schemas::labels()),
        ("output_files", output_files),
        ("store", boolean().default(true).about(store)),
    ]
}

fn limits(Subject { policy, config, .. }: &Subject) -> Vec<(&'static str, Schema)> {
    let (defaults, maxima) = (&policy.defaults, &policy.maxima);
    let (usual, most) = (config.reported.with_zeros(defaults.limits), maxima.limits);
    let time = |least, most: Duration, usual: Duration, about: &str| {
        number().within(least, most.as_secs_f64()).default(usual.as_secs_f64()).about(about)
    };
    let size = |least, most: Kilobytes, usual: Kilobytes, about: &str| {
        integer().within(least, most).default(usual).about(about)
    };
    let count = |most: u32, usual: u32| integer().within(1, most).default(usual);
    let extra = "Seconds that a program may run past its CPU limit, so that its time is known.";
    let least_wall_time = LEAST_WALL_TIME.as_secs();
    let file = "Kilobytes, for each file and each stream.";
    let runs = "How often to run it. Times and memory are averaged.";
    vec![
        ("cpu_time_limit", time(0, most.cpu_time, usual.cpu_time, "Seconds. 0 is the maximum.")),
        ("cpu_extra_time", time(0, most.kill_cpu_time, usual.kill_cpu_time, extra)),
        ("wall_time_limit", time(least_wall_time, most.wall_time, usual.wall_time, "Seconds.")),
        ("memory_limit", size(LEAST_MEMORY.0, most.memory, usual.memory, "Kilobytes.")),
        ("stack_limit", size(0, most.stack, usual.stack, "Kilobytes. 0 is the maximum.")),
        ("max_file_size", size(0, most.file_size, usual.file_size, file)),
        ("max_processes_and_or_threads", count(most.processes, usual.processes)),
        ("number_of_runs", count(maxima.repeats, defaults.run.repeats).about(runs)),
    ]
}

fn optional(policy: &Policy) -> Vec<(&'static str, Schema)> {
    let (features, defaults) = (&policy.features, &policy.defaults);
    let archive = string().with("contentEncoding", "base64").about(format!(
        "A zip, always in Base64, that unpacks to at most {} KB beside the source.",
        policy.maxima.files_size
    ));
    let callback = string().with("format", "uri").about("Is sent the result, in Base64, by PUT.");
    let for_each = |is_on| boolean().default(is_on).about("Whether each process has the limit.");
    let each_time = for_each(defaults.limits.main_process_time_only);
    let each_memory = for_each(defaults.limits.memory_scope != MemoryScope::WholeRun);
    let attributes = [
        (features.compiler_options, "compiler_options", schemas::words("For compiled languages.")),
        (features.arguments, "command_line_arguments", schemas::words("The program's arguments.")),
        (features.additional_files, "files", schemas::files()),
        (features.additional_files, "additional_files", archive),
        (features.callbacks, "callback_url", callback),
        (features.network, "enable_network", boolean().default(defaults.run.network)),
        (features.per_process_time, "enable_per_process_and_thread_time_limit", each_time),
        (features.per_process_memory, "enable_per_process_and_thread_memory_limit", each_memory),
    ];
    attributes.into_iter().filter(|it| it.0).map(|(_, name, schema)| (name, schema)).collect()
}
