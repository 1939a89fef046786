//! What the APIs share that run one piece of code in a language that is given by name.

use gavel_core::{Attachment, FilePath, Plan, Program, Request};
use gavel_languages::Language;
use gavel_service::{AvailableLanguages, Policy};

use crate::http::json::quoted;

/// A language, and the exact version if a name such as `python@3.11` asked for one.
pub type Selected<'a> = (&'a Language, Option<String>);

/// Every language that takes a single source, installed or not, once and by its short name.
pub fn all(languages: &AvailableLanguages) -> Vec<(&str, &Language)> {
    let all = languages.catalogue.iter().filter(|it| it.id() == it.main_id() && takes_snippets(it));
    let mut named: Vec<_> = all.filter_map(|it| Some((it.slug()?, it))).collect();
    named.sort_by_key(|(name, _)| *name);
    named
}

pub fn installed(languages: &AvailableLanguages) -> Vec<&str> {
    all(languages).into_iter().filter(|(_, it)| languages.includes(it)).map(|it| it.0).collect()
}

/// Finds an installed language by any of its names, or says which there are.
pub fn select<'a>(languages: &'a AvailableLanguages, sent: &str) -> Result<Selected<'a>, String> {
    let name = sent.split_once('@').map_or(sent, |(name, _)| name);
    let cause = match languages.catalogue.by_name(name).filter(|it| takes_snippets(it)) {
        Some(language) if languages.accepts(language) => return languages.select(quoted(sent)),
        Some(language) => format!("is not installed; {}", language.install_hint()),
        None => "is not supported".to_owned(),
    };
    let (name, others) = (quoted(name), installed(languages).join(", "));
    Err(format!("the language {name:?} {cause}. These are installed: {others}"))
}

fn takes_snippets(language: &Language) -> bool {
    language.can_run() && !language.is_multi_file()
}

/// Another name for the code, if one of the files has the usual one. Callers do not know it.
pub fn name_beside(files: &[Attachment], language: &Language) -> Option<FilePath> {
    let usual = language.source_file().filter(|_| !language.names_its_source())?;
    let is_taken = files.iter().any(|file| file.path.as_str() == usual);
    FilePath::new(&format!("gavel_{usual}")).ok().filter(|_| is_taken)
}

/// A request to run `code` once. It is optimised, and keeps what Python printed before it was stopped.
pub fn request(
    policy: &Policy,
    (language, version): Selected,
    code: String,
    stdin: Option<String>,
) -> Request {
    let mut request = policy.request(Program { version, ..Program::new(language.id(), code) });
    request.plan = Plan::once(stdin.map(Into::into));
    request.program.build.optimize = true;
    request.run.unbuffered = language.extensions().iter().any(|ending| ending == "py");
    request
}
