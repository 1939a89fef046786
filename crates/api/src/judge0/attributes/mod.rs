//! Checks a submission's attributes, all of them at once, and makes an order of them.

mod limits;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::net::SocketAddr;

use bytes::Bytes;
use gavel_core::{
    AddressRules, Callback, CallbackTarget, Forbidden, LanguageId, Options, Request, split_words,
};
use gavel_languages::Language;

use super::call::Call;
use super::coerce::{self, Complaint};
use super::params::{Params, Value};
use super::refusal::{Complaints, Refusal};
use crate::languages::Offer;
use crate::submit::Order;
use crate::{Config, body};

const MAX_OPTIONS_LENGTH: usize = 512;
const BLANK: Complaint = "can't be blank";

/// What attributes are checked against.
pub struct Rules<'a> {
    config: &'a Config,
    offer: &'a Offer,
    /// The addresses of the deployment's own database and queue.
    services: &'a [SocketAddr],
    base64: bool,
    /// Whether the caller waits for the result.
    wait: bool,
}

/// Lets `work` check submissions by the rules of this call, without holding up other calls.
pub async fn with_rules<T: Send + 'static>(
    call: &Call,
    has_zip: bool,
    wait: bool,
    work: impl FnOnce(&Rules) -> T + Send + 'static,
) -> Result<T, Refusal> {
    let base64 = call.flag("base64_encoded")?;
    let service = call.service.clone();
    let offer = service.languages.recent().await?;
    // A small zip may unpack to a lot.
    let size = if has_zip { usize::MAX } else { call.size };
    let checked = body::crunch(size, move || {
        let (config, services) = (&service.config, &service.own_services);
        work(&Rules { config, offer: &offer, services, base64, wait })
    });
    Ok(checked.await?)
}

pub fn has_zip(submission: &Params) -> bool {
    submission.bytes("additional_files").is_some_and(|zip| !zip.is_empty())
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
        let (defaults, features) = (&self.rules.config.defaults, &self.rules.config.features);
        let chosen = self.language();
        let language = chosen.as_ref().ok().copied();
        let is_multi_file = language.is_some_and(Language::is_multi_file);

        let source = self.source(is_multi_file);
        let stdin = self.text("stdin");
        let expected_output = self.text("expected_output");
        let archive = self.archive(is_multi_file);
        if coerce::word(self.params.get("language_id")).is_none() {
            self.complain("language_id", BLANK);
        }
        let runs = self.runs();
        let limits = self.limits();
        let compiler_options = self.words("compiler_options", self.compiler_options_ban(language));
        let ban = (!features.arguments).then_some("setting command line arguments is not allowed");
        let arguments = self.words("command_line_arguments", ban.map(Cow::from));
        if let Err(complaint) = chosen.and_then(|language| self.check_available(language)) {
            self.complain("language_id", complaint);
        }
        let stderr_to_stdout = self.flag("redirect_stderr_to_stdout", defaults.stderr_to_stdout);
        let callback = self.callback();
        let network = self.flag("enable_network", defaults.network);
        if network && !features.network {
            self.complain("enable_network", "enabling network is not allowed");
        }
        let keep = self.flag("store", true);
        if !keep && !self.rules.wait {
            self.complain("store", "can be false only for a single submission with wait=true");
        }

        let ceilings = self.rules.config.maxima.ceilings;
        let options = Options {
            compiler_options,
            arguments,
            limits,
            ceilings,
            runs,
            stderr_to_stdout,
            network,
            ..Options::default()
        };
        let language = language?.id();
        let request = Request {
            language,
            source,
            stdin,
            expected_output,
            archive,
            files: Vec::new(),
            tests: Default::default(),
            options,
        };
        Some(Order { request, callback, keep })
    }

    fn language(&self) -> Result<&'a Language, String> {
        let (catalogue, sent) = (&self.rules.offer.catalogue, self.params.get("language_id"));
        let id = match (sent, coerce::number(sent)) {
            (Value::Bool(flag), _) => f64::from(*flag),
            (_, Ok(Some(number))) => number.trunc(),
            (_, Ok(None)) => return Err("language with id  doesn't exist".to_owned()),
            (_, Err(_)) => {
                let name = coerce::excerpt(coerce::word(sent).unwrap_or_default());
                let complaint = format!("{name} is neither a number nor the name of a language");
                return catalogue.by_name(&name).ok_or(complaint);
            }
        };
        let id = id as i128;
        let language = u32::try_from(id).ok().and_then(|id| catalogue.get(LanguageId(id)));
        language.ok_or_else(|| format!("language with id {id} doesn't exist"))
    }

    fn check_available(&self, language: &Language) -> Result<(), String> {
        let id = language.id();
        if language.is_archived() {
            Err(format!("language with id {id} is archived and cannot be used anymore"))
        } else if !self.rules.offer.includes(language) {
            Err(format!("language with id {id} is not installed; {}", language.install_hint()))
        } else {
            Ok(())
        }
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

    fn archive(&mut self, is_multi_file: bool) -> Option<Bytes> {
        const NAME: &str = "additional_files";
        let archive = self.read(NAME, coerce::base64);
        let cap = self.rules.config.maxima.ceilings.unpacked_size;
        let checked = match archive.as_deref().unwrap_or_default() {
            [] if is_multi_file && !self.complaints.concern(NAME) => Err(BLANK.to_owned()),
            [] => Ok(()),
            _ if !self.rules.config.features.additional_files => {
                Err("setting additional files is not allowed".to_owned())
            }
            zip if is_multi_file => {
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
        let features = &self.rules.config.features;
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
        let allow_private = self.rules.config.allows_private_callbacks();
        if !url.trim().is_empty()
            && let Err(complaint) = self.check_target(&url, allow_private)
        {
            self.complain(NAME, complaint);
        }
        Some(Callback { url, allow_private })
    }

    fn check_target(&self, url: &str, allow_private: bool) -> Result<(), String> {
        if !self.rules.config.features.callbacks {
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
        self.read(name, if self.rules.base64 { coerce::base64 } else { coerce::text })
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
