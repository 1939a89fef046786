//! Converts schema 5's requests, which had a flag for each feature and arguments as one line.

use gavel_core::{
    Argument, BuildOptions, Convention, LanguageId, Limits, Need, Plan, Program, Request,
    RunOptions, SingleRun, Streams, Verbatim, split_arguments,
};
use serde_json::Value;

use crate::format::{Stored, field};
use crate::judge0_terms::Judge0Options;

/// The small parts of a request, with what [`Judge0Options::apply`] returns.
pub(super) fn request(
    language: LanguageId,
    options: &Value,
    outline: &Value,
) -> Option<(Request, Verbatim, Option<String>)> {
    let stop_on_failure = field(options, "stop_on_failure")?;
    let plan = match (field(options, "live")?, field(options, "problem")?) {
        (Some(live), _) => Plan::Live(live),
        (_, Some(version)) => Plan::Problem { version, stop_on_failure },
        _ if field::<usize>(outline, "cases")? > 0 => Plan::Cases { stop_on_failure },
        _ => Plan::Once(SingleRun {
            output_patterns: field(options, "output_files")?,
            ..SingleRun::default()
        }),
    };
    let build = BuildOptions {
        arguments: Vec::new(),
        more_sources: field(options, "more_sources")?,
        optimize: field(options, "optimize")?,
        convention: plan.problem().map_or(Convention::Standard, |_| Convention::Contest),
    };
    let program = Program {
        version: field(options, "version")?,
        source_name: field(options, "source_name")?,
        build,
        ..Program::new(language, "")
    };
    let run = RunOptions {
        repeats: field::<u32>(options, "runs")?.max(1),
        streams: match (field(options, "stderr_to_stdout")?, field(options, "detailed")?) {
            (true, _) => Streams::Merged,
            (_, true) => Streams::Interleaved,
            _ => Streams::Separate,
        },
        network: field(options, "network")?,
        unbuffered: field(options, "unbuffered")?,
        assertions: field(options, "assertions")?,
    };

    let (old, ceilings) = (options.get("limits")?, options.get("ceilings")?);
    let sized = Limits::DEFAULT.with_output_size(field(old, "file_size")?);
    let limits = Limits {
        kill_cpu_time: field(old, "cpu_extra_time")?,
        main_process_time_only: field(old, "per_process_time")?,
        open_files: field(old, "open_files")?,
        output_bytes: field::<Option<_>>(old, "output")?.unwrap_or(sized.output_bytes),
        ..main_limits(old, sized)?
    };
    let max_files_size = field(ceilings, "unpacked_size")?;
    let mut request =
        Request { program, plan, run, limits, max_files_size, ..Request::new(language, "") };
    let rest = Judge0Options {
        compiler_options: field(options, "compiler_options")?,
        command_line_arguments: field(options, "arguments")?,
        limits_each_process_memory: field(old, "per_process_memory")?,
        maxima: main_limits(ceilings, Limits::DEFAULT_MAXIMA)?,
    };
    let (verbatim, refusal) = rest.apply(&mut request);
    Some((request, verbatim, refusal))
}

/// The five limits that a run's limits and a server's ceilings both had.
fn main_limits(old: &Value, others: Limits) -> Option<Limits> {
    Some(Limits {
        cpu_time: field(old, "cpu_time")?,
        wall_time: field(old, "wall_time")?,
        memory: field(old, "memory")?,
        stack: field(old, "stack")?,
        processes: field(old, "processes")?,
        ..others
    })
}

/// A job's needs. Among the jury's languages, the number 0 marked a live run.
pub(super) fn needs(language: LanguageId, outline: &Value) -> Option<Vec<Need>> {
    let jury: Vec<LanguageId> = field(outline, "jury_languages")?;
    let toolchains = jury.iter().filter(|language| language.0 != 0);
    let mut needs = vec![Need::Toolchain { language, version: field(outline, "version")? }];
    needs.extend(toolchains.map(|&language| Need::Toolchain { language, version: None }));
    needs.extend(jury.contains(&LanguageId(0)).then_some(Need::LiveSlot));
    Some(needs)
}

/// Turns the cases' arguments and the jury's compiler options from lines into lists.
pub(super) fn split_lines(tests: &mut Value) {
    let cases = tests.get_mut("cases").and_then(Value::as_array_mut);
    cases.into_iter().flatten().for_each(|case| split_line(case, "arguments", "arguments"));
    for path in ["/checker/program", "/interactor"] {
        if let Some(program) = tests.pointer_mut(path) {
            split_line(program, "compiler_options", "build_arguments");
        }
    }
}

fn split_line(object: &mut Value, old_key: &str, new_key: &str) {
    if let Some(Value::String(line)) = object.as_object_mut().and_then(|it| it.remove(old_key)) {
        // The API refused a line that cannot be split, so only a damaged row has one.
        let arguments = split_arguments(&line).unwrap_or_else(|_| vec![Argument::literal(line)]);
        object[new_key] = arguments.write();
    }
}
