//! Holds a solution to its problem's [`Terms`]: its language, its size, and how it is built.

use std::borrow::Cow;
use std::time::Duration;

use gavel_core::{BuildLimits, LanguageTerms, Limits, Request, StepLimits, Terms};
use gavel_languages::Language;
use gavel_packages::read_zip;

/// The request as it is built under its terms. The error tells the submitter why it is not.
pub(crate) fn apply<'a>(
    request: &'a Request,
    language: &Language,
) -> Result<Cow<'a, Request>, String> {
    let Terms { languages, code_size, compilation, .. } = &request.tests.terms;
    let terms = LanguageTerms::among(languages, language.main_id());
    let terms = terms.ok_or("The problem does not allow this language.")?;
    if let Some(most) = code_size.filter(|most| size_of_code(request) > most.bytes()) {
        return Err(format!("The code is larger than the problem's limit of {most} KB."));
    }
    let mut request = Cow::Borrowed(request);
    if !terms.build_arguments.is_empty() {
        request.to_mut().program.build.arguments.extend_from_slice(&terms.build_arguments);
    }
    if *compilation != StepLimits::default() {
        let (BuildLimits::AtLeast(usual) | BuildLimits::Exactly(usual)) = request.build_limits;
        let needed = language.recipe().and_then(|it| it.build.as_ref()).map(|it| it.at_least);
        let needed = needed.unwrap_or_default();
        let [cpu, wall] = [needed.cpu_seconds, needed.wall_seconds].map(Duration::from_secs);
        let limits = stated(*compilation, usual.at_least(cpu, wall, needed.memory));
        request.to_mut().build_limits = BuildLimits::Exactly(limits);
    }
    Ok(request)
}

/// `usual`, with each limit that a problem states for a step in place of its own.
pub(crate) fn stated(step: StepLimits, usual: Limits) -> Limits {
    let (cpu_time, wall_time) = match step.cpu_time {
        Some(time) => (time, time.saturating_mul(2) + Duration::from_secs(1)),
        None => (usual.cpu_time, usual.wall_time),
    };
    let limits =
        Limits { cpu_time, wall_time, memory: step.memory.unwrap_or(usual.memory), ..usual };
    step.output.map_or(limits, |size| limits.with_output_size(size))
}

/// An archive that cannot be read counts for nothing here, since the build then refuses it.
fn size_of_code(Request { program, max_files_size, .. }: &Request) -> u64 {
    let unpacked = program.archive.as_ref().and_then(|zip| read_zip(zip, *max_files_size).ok());
    let texts = unpacked.iter().flatten().map(|file| &file.content).chain(&program.source);
    let files = program.files.iter().map(|file| file.content.size());
    texts.map(|text| text.len() as u64).chain(files).sum()
}
