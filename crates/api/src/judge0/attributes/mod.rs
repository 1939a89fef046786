//! Checks a submission's attributes, all of them at once, and makes an order of them.

mod extensions;
mod limits;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::net::SocketAddr;

use bytes::Bytes;
use gavel_core::{
    AddressRules, Callback, CallbackTarget, Forbidden, Options, Request, split_words,
};
use gavel_languages::Language;
use gavel_store::StoredProblem;

pub use self::limits::{LEAST_MEMORY, LEAST_WALL_TIME};
use super::call::Call;
use super::coerce::{self, Complaint};
use super::params::{Params, Value};
use super::problems::{self, problem_id};
use super::reader::{self, MAX_OPTIONS_LENGTH, Reader};
use super::refusal::{Complaints, Refusal};
use crate::body;
use crate::submit::Order;

const BLANK: Complaint = "can't be blank";

/// What attributes are checked against.
pub struct Rules<'a> {
    reader: Reader<'a>,
    /// The addresses of the deployment's own database and queue.
    services: &'a [SocketAddr],
    /// Those that the submissions name, if they exist.
    problems: &'a [StoredProblem],
    /// Whether the caller waits for the result.
    wait: bool,
    /// Whether the caller has the authorization token.
    is_authorized: bool,
}

/// What checking some submissions takes.
#[derive(Default)]
pub struct Needs {
    has_zip: bool,
    problems: Vec<String>,
}

impl Needs {
    pub fn of<'a>(submissions: impl IntoIterator<Item = &'a Params>) -> Self {
        let mut needs = Self::default();
        for submission in submissions {
            needs.has_zip |= submission.bytes("additional_files").is_some_and(|it| !it.is_empty());
            needs.problems.extend(submission.bytes("problem").and_then(problem_id));
        }
        needs
    }
}

/// Lets `work` check submissions by the rules of this call, without holding up other calls.
pub async fn with_rules<T: Send + 'static>(
    call: &Call,
    needs: Needs,
    wait: bool,
    work: impl FnOnce(&Rules) -> T + Send + 'static,
) -> Result<T, Refusal> {
    let base64 = call.flag("base64_encoded")?;
    let service = call.service.clone();
    let offer = service.languages.recent().await?;
    let problems = problems::for_submissions(&service, &needs.problems).await?;
    let is_authorized = call.authorize().is_ok();
    // A small zip may unpack to a lot.
    let size = if needs.has_zip { usize::MAX } else { call.size };
    let checked = body::crunch(size, move || {
        let (config, services) = (&service.config, &service.own_services);
        let reader = Reader { config, offer: &offer, base64 };
        work(&Rules { reader, services, problems: &problems, wait, is_authorized })
    });
    Ok(checked.await?)
}

pub fn check(params: &Params, rules: &Rules) -> Result<Order, Complaints> {
    let mut check = Check { params, rules, complaints: Complaints::default() };
    let order = check.order();
    order.filter(|_| check.complaints.is_empty()).ok_or(check.complaints)
}

struct Check<'a> {
    params: &'a Params,
    rules: &'a Rules<'a>,
    complaints: Complaints,
}

impl<'a> Check<'a> {
    /// The order of the checks is the order of the complaints, which is Judge0's.
    fn order(&mut self) -> Option<Order> {
        let (defaults, features) =
            (&self.rules.reader.config.defaults, &self.rules.reader.config.features);
        let chosen = self.rules.reader.language(self.params);
        let (language, version) = chosen.clone().ok().unzip();
        let is_multi_file = language.is_some_and(Language::is_multi_file);

        let source = self.source(is_multi_file);
        let stdin = self.text("stdin");
        let expected_output = self.text("expected_output");
        let files = self.files();
        let has_run_script =
            files.iter().any(|file| matches!(file.path.as_str(), "run" | "run.sh"));
        let archive = self.archive(is_multi_file && !has_run_script);
        let language_field = reader::language_field(self.params);
        if coerce::word(self.params.get(language_field)).is_none() {
            self.complain("language_id", BLANK);
        }
        let runs = self.runs();
        let problem = self.problem();
        let limits = self.limits(problem.map(|problem| problem.summary.limits));
        let compiler_options = self.words("compiler_options", self.compiler_options_ban(language));
        let ban = (!features.arguments).then_some("setting command line arguments is not allowed");
        let arguments = self.words("command_line_arguments", ban.map(Cow::from));
        if let Err(complaint) =
            chosen.and_then(|(language, _)| self.rules.reader.offer.check(language))
        {
            self.complain(language_field, complaint);
        }
        let stderr_to_stdout = self.flag("redirect_stderr_to_stdout", defaults.stderr_to_stdout);
        let callback = self.callback();
        let network = self.flag("enable_network", defaults.network && problem.is_none());
        if network && !features.network {
            self.complain("enable_network", "enabling network is not allowed");
        }
        let keep = self.flag("store", true);
        if !keep && !self.rules.wait {
            self.complain("store", "can be false only for a single submission with wait=true");
        }

        let tests = self.tests();
        self.check_combination(problem);

        let ceilings = self.rules.reader.config.maxima.ceilings;
        let options = Options {
            version: version.flatten(),
            compiler_options,
            arguments,
            limits,
            ceilings,
            runs,
            stderr_to_stdout,
            network,
            stop_on_failure: self.flag("stop_on_failure", false),
            optimize: problem.is_some(),
            output_files: self.output_files(),
            problem: problem.map(StoredProblem::reference),
            ..Options::default()
        };
        let language = language?.id();
        let request =
            Request { language, source, stdin, expected_output, archive, files, tests, options };
        Some(Order { request, callback, keep })
    }

    fn source(&mut self, is_multi_file: bool) -> Option<Bytes> {
        let source = self.text("source_code");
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
        let cap = self.rules.reader.config.maxima.ceilings.unpacked_size;
        let checked = match archive.as_deref().unwrap_or_default() {
            [] if is_project && !self.complaints.concern(NAME) => Err(BLANK.to_owned()),
            [] => Ok(()),
            _ if !self.rules.reader.config.features.additional_files => {
                Err("setting additional files is not allowed".to_owned())
            }
            zip if is_project => {
                gavel_packages::read_project(zip, cap).map(drop).map_err(|error| error.to_string())
            }
            zip => gavel_packages::read_zip(zip, cap).map(drop).map_err(|error| error.to_string()),
        };
        if let Err(complaint) = checked {
            self.complain(NAME, complaint);
        }
        archive
    }

    /// Why `language` takes no compiler options, if it does not.
    fn compiler_options_ban(&self, language: Option<&Language>) -> Option<Cow<'static, str>> {
        let features = &self.rules.reader.config.features;
        if !features.compiler_options {
            return Some("setting compiler options is not allowed".into());
        }
        let language = language?;
        if !language.is_compiled() {
            return Some("setting compiler options is only allowed for compiled languages".into());
        }
        let name = language.name(None);
        let family = name.split(' ').next().unwrap_or_default();
        let allowed = match features.compiler_options_languages.as_slice() {
            allowed if allowed.iter().any(|allowed| allowed == family) => return None,
            [] => return None,
            [only] => only.clone(),
            [others @ .., last] => format!("{} and {last}", others.join(", ")),
        };
        Some(format!("setting compiler options is only allowed for {allowed}").into())
    }

    /// Text that will be split into words. Unless it is blank, `ban` applies.
    fn words(&mut self, name: &'static str, ban: Option<Cow<'static, str>>) -> Option<String> {
        let text = self.read(name, coerce::string)?;
        if text.chars().nth(MAX_OPTIONS_LENGTH).is_some() {
            self.complain(
                name,
                format!("is too long (maximum is {MAX_OPTIONS_LENGTH} characters)"),
            );
        } else if ban.is_none()
            && let Err(error) = split_words(&text)
        {
            self.complain(name, error.to_string());
        }
        if let Some(ban) = ban.filter(|_| !text.trim().is_empty()) {
            self.complain(name, ban);
        }
        Some(text)
    }

    fn callback(&mut self) -> Option<Callback> {
        const NAME: &str = "callback_url";
        let url = self.read(NAME, coerce::string)?;
        let allow_private = self.rules.reader.config.allows_private_callbacks();
        if !url.trim().is_empty()
            && let Err(complaint) = self.check_target(&url, allow_private)
        {
            self.complain(NAME, complaint);
        }
        Some(Callback { url, allow_private })
    }

    fn check_target(&self, url: &str, allow_private: bool) -> Result<(), String> {
        if !self.rules.reader.config.features.callbacks {
            return Err("setting callback is not allowed".to_owned());
        }
        let target = CallbackTarget::parse(url).map_err(|error| error.to_string())?;
        let rules = AddressRules { allow_private, services: self.rules.services };
        target.check_visible(&rules).map_err(|forbidden| match forbidden {
            Forbidden::Private => format!("{forbidden}; set CALLBACKS_ALLOW_PRIVATE to allow it"),
            _ => forbidden.to_string(),
        })
    }

    fn text(&mut self, name: &'static str) -> Option<Bytes> {
        self.read(name, if self.rules.reader.base64 { coerce::base64 } else { coerce::text })
    }

    fn flag(&mut self, name: &'static str, default: bool) -> bool {
        self.read(name, coerce::boolean).unwrap_or(default)
    }

    fn read<T>(
        &mut self,
        name: &'static str,
        coerce: fn(&Value) -> Result<Option<T>, Complaint>,
    ) -> Option<T> {
        coerce(self.params.get(name)).unwrap_or_else(|complaint| {
            self.complain(name, complaint);
            None
        })
    }

    fn complain(&mut self, name: &'static str, complaint: impl Into<Cow<'static, str>>) {
        self.complaints.add(name, complaint);
    }
}
