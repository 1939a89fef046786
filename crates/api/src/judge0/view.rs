//! Writes a submission as Judge0 does.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use gavel_core::{CaseResult, Disclosure, Outcome, Status, Submission, TestResults, Verdict};
use gavel_store::Parts;
use serde_json::{Value, json};
use time::{OffsetDateTime, UtcOffset};

use super::call::Call;
use super::document::Document;
use super::fields::{Field, Fields};
use super::params::Value as Parameter;
use super::refusal::Refusal;
use super::results;
use crate::languages::Offer;

/// The body of a submission's callback: the default fields, always in Base64.
pub fn callback_body(submission: &Submission) -> Vec<u8> {
    let view = View { base64: true, ..View::default() };
    view.show(submission).unwrap_or(Document::NULL).into_bytes()
}

/// What a caller wants to see of a submission.
#[derive(Default)]
pub struct View {
    fields: Fields,
    base64: bool,
    disclosure: Disclosure,
    /// Present when the language's name is among the fields.
    offer: Option<Arc<Offer>>,
}

/// A text that was asked for cannot be shown without Base64.
#[derive(Debug, PartialEq, Eq)]
pub struct NotUtf8;

impl View {
    /// The view that the caller asks for, with as much of hidden cases as the caller may see.
    pub async fn of(call: &Call) -> Result<Self, Refusal> {
        let disclosure = match (call.authorize(), call.flag("reveal")?) {
            (Ok(()), true) => Disclosure::Everything,
            (Ok(()), false) => Disclosure::Figures,
            (Err(refusal), true) => return Err(refusal),
            (Err(_), false) => Disclosure::Verdicts,
        };
        Ok(Self { disclosure, ..Self::for_anyone(call).await? })
    }

    /// The view that `fields` and `base64_encoded` ask for, whoever the caller is.
    pub async fn for_anyone(call: &Call) -> Result<Self, Refusal> {
        let list = match call.params.get("fields") {
            Parameter::Null => Cow::Borrowed(""),
            Parameter::Text(list) => String::from_utf8_lossy(list),
            _ => return Err(Refusal::bad_request("fields must be a comma-separated list")),
        };
        let fields = Fields::parse(&list).map_err(Refusal::bad_request)?;
        let base64 = call.flag("base64_encoded")?;
        let offer = match fields.contains(Field::Language) {
            true => Some(call.service.languages.recent().await?),
            false => None,
        };
        Ok(Self { fields, base64, offer, ..Self::default() })
    }

    pub fn in_base64(self) -> Self {
        Self { base64: true, ..self }
    }

    pub fn parts(&self) -> Parts {
        self.fields.parts(self.disclosure)
    }

    pub fn show(&self, submission: &Submission) -> Result<Document, NotUtf8> {
        let submission = &*submission.disclosed(self.disclosure);
        let members = self
            .fields
            .of(submission)
            .iter()
            .map(|(field, name)| Ok((name, self.field(field, submission)?)));
        members.collect::<Result<_, _>>().map(Document::Object)
    }

    pub fn case(&self, case: &CaseResult) -> Vec<(&'static str, Document)> {
        results::case(case, self.disclosure, self.base64)
    }

    fn field(&self, field: Field, submission: &Submission) -> Result<Document, NotUtf8> {
        let (request, outcome) = (&submission.request, submission.outcome());
        let (options, limits) = (&request.options, &request.options.limits);
        let usage = outcome.and_then(|outcome| outcome.usage);
        let tests = outcome.and_then(|outcome| outcome.tests.as_ref());
        let with_cases = tests.filter(|tests| !tests.cases.is_empty());
        let output =
            |stream: fn(&Outcome) -> &Bytes, cap: u64| {
                let printed = outcome.map(stream).filter(|printed| !printed.is_empty());
                let was_cut = printed.is_some_and(|printed| printed.len() as u64 >= cap)
                    || outcome.is_some_and(was_killed);
                self.text(printed.map(|it| {
                    if was_cut && !self.base64 { whole_characters(it) } else { it.clone() }
                }))
            };
        Ok(Document::Value(match field {
            Field::SourceCode => return self.text(request.source.clone()),
            Field::Stdin => return self.text(request.stdin.clone()),
            Field::ExpectedOutput => return self.text(request.expected_output.clone()),
            Field::Stdout => return output(|it| &it.stdout, limits.file_size.bytes()),
            Field::Stderr => return output(|it| &it.stderr, limits.file_size.bytes()),
            // The build's cap is not the caller's, so this may always have been cut.
            Field::CompileOutput => return output(|it| &it.compile_output, 0),
            Field::Message => {
                return self.text(outcome.and_then(|it| it.message.clone()).map(Bytes::from));
            }
            Field::AdditionalFiles => {
                return Ok(request.archive.clone().map_or(Document::NULL, Document::Base64));
            }
            Field::LanguageId => request.language.0.into(),
            Field::StatusId => submission.status().id().into(),
            Field::CreatedAt => timestamp(submission.created_at).into(),
            Field::StartedAt => submission.started_at.map(timestamp).into(),
            Field::FinishedAt => submission.finished_at.map(timestamp).into(),
            Field::Time => usage.map(|usage| measured(usage.cpu_time)).into(),
            Field::WallTime => usage.map(|usage| measured(usage.wall_time)).into(),
            Field::Memory => usage.map(|usage| usage.memory.0).into(),
            Field::Token => submission.token.to_string().into(),
            Field::Runs => options.runs.into(),
            Field::CpuTimeLimit => seconds(limits.cpu_time).into(),
            Field::CpuExtraTime => seconds(limits.cpu_extra_time).into(),
            Field::WallTimeLimit => seconds(limits.wall_time).into(),
            Field::MemoryLimit => limits.memory.0.into(),
            Field::StackLimit => limits.stack.0.into(),
            Field::ProcessLimit => limits.processes.into(),
            Field::PerProcessTime => limits.per_process_time.into(),
            Field::PerProcessMemory => limits.per_process_memory.into(),
            Field::FileSizeLimit => limits.file_size.0.into(),
            Field::ExitCode => outcome.and_then(|outcome| outcome.exit_code).into(),
            Field::ExitSignal => outcome.and_then(|outcome| outcome.exit_signal).into(),
            Field::CompilerOptions => options.compiler_options.as_deref().into(),
            Field::Arguments => options.arguments.as_deref().into(),
            Field::StderrToStdout => options.stderr_to_stdout.into(),
            Field::CallbackUrl => submission.callback.as_ref().map(|it| it.url.as_str()).into(),
            Field::Network => options.network.into(),
            Field::Status => status(submission.status()),
            Field::Language => self.offer.as_ref().and_then(|it| language(it, submission)).into(),
            Field::Verdict => outcome.map(|outcome| outcome.verdict.name()).into(),
            Field::LanguageVersion => outcome.and_then(|it| it.language_version.as_deref()).into(),
            Field::TestResults => {
                let Some(tests) = with_cases else { return Ok(Document::NULL) };
                let cases = tests.cases.iter().map(|case| Document::Object(self.case(case)));
                return Ok(Document::List(cases.collect()));
            }
            Field::TestsPassed => with_cases.map(TestResults::passed).into(),
            Field::TestsTotal => Some(submission.case_count).filter(|count| *count > 0).into(),
            Field::Score => tests.map(|tests| results::points(tests.score)).into(),
            Field::MaxScore => tests.map(|tests| results::points(tests.max_score)).into(),
            Field::Artifacts => {
                let asked = outcome.filter(|_| !options.output_files.is_empty());
                return Ok(asked.map_or(Document::NULL, |it| results::artifacts(&it.artifacts)));
            }
        }))
    }

    fn text(&self, text: Option<Bytes>) -> Result<Document, NotUtf8> {
        match text {
            None => Ok(Document::NULL),
            Some(text) if self.base64 => Ok(Document::Base64(text)),
            Some(text) if str::from_utf8(&text).is_ok() => Ok(Document::Text(text)),
            Some(_) => Err(NotUtf8),
        }
    }
}

/// A program that is killed leaves its output wherever its buffer last filled.
fn was_killed(outcome: &Outcome) -> bool {
    outcome.exit_code.is_none() || outcome.verdict == Verdict::MemoryLimitExceeded
}

/// Drops the start of a character from the end of `output`.
fn whole_characters(output: &Bytes) -> Bytes {
    output.slice(..gavel_core::whole_length(output))
}

/// Names the version that ran it or, if none got to, the one that is installed.
fn language(offer: &Offer, submission: &Submission) -> Option<Value> {
    let id = submission.request.language;
    let judged = submission
        .outcome()
        .filter(|outcome| !matches!(outcome.verdict, Verdict::Cancelled | Verdict::InternalError));
    let version = judged.map_or(offer.version(id), |outcome| outcome.language_version.as_deref());
    Some(json!({ "id": id, "name": offer.catalogue.get(id)?.name(version) }))
}

pub fn status(status: Status) -> Value {
    json!({ "id": status.id(), "description": description(status) })
}

pub fn description(status: Status) -> &'static str {
    match status {
        Status::InQueue => "In Queue",
        Status::Processing => "Processing",
        Status::Accepted => "Accepted",
        Status::WrongAnswer => "Wrong Answer",
        Status::TimeLimitExceeded => "Time Limit Exceeded",
        Status::CompilationError => "Compilation Error",
        Status::SegmentationFault => "Runtime Error (SIGSEGV)",
        Status::FileSizeExceeded => "Runtime Error (SIGXFSZ)",
        Status::ArithmeticError => "Runtime Error (SIGFPE)",
        Status::Aborted => "Runtime Error (SIGABRT)",
        Status::NonZeroExit => "Runtime Error (NZEC)",
        Status::OtherSignal => "Runtime Error (Other)",
        Status::InternalError => "Internal Error",
        Status::ExecFormatError => "Exec Format Error",
    }
}

pub fn timestamp(moment: OffsetDateTime) -> String {
    let moment = moment.to_offset(UtcOffset::UTC);
    let (hour, minute, second, millisecond) = moment.to_hms_milli();
    format!("{}T{hour:02}:{minute:02}:{second:02}.{millisecond:03}Z", moment.date())
}

/// A decimal with at least one digit after the point, and no padding.
pub fn seconds(time: Duration) -> String {
    let fraction = format!("{:09}", time.subsec_nanos());
    format!("{}.{:0<1}", time.as_secs(), fraction.trim_end_matches('0'))
}

pub fn measured(time: Duration) -> String {
    let milliseconds = (time.subsec_micros() + 500) / 1000;
    seconds(
        Duration::from_secs(time.as_secs())
            .saturating_add(Duration::from_millis(milliseconds.into())),
    )
}

#[cfg(test)]
mod tests {
    use gavel_core::{Kilobytes, LanguageId, Request, State, Token};

    use super::*;

    fn plain_stdout(printed: &[u8], exit_code: Option<i32>) -> Result<Value, NotUtf8> {
        let mut request = Request::new(LanguageId(46), "");
        request.options.limits.file_size = Kilobytes(1);
        let bare = Outcome::bare(Verdict::RuntimeError, Status::NonZeroExit);
        let outcome = Outcome { stdout: printed.to_vec().into(), exit_code, ..bare };
        let submission = Submission {
            token: Token::random(),
            request,
            case_count: 0,
            callback: None,
            state: State::Finished(Box::new(outcome)),
            created_at: OffsetDateTime::UNIX_EPOCH,
            started_at: None,
            finished_at: None,
        };
        let view = View::default();
        let mut shown: Value =
            serde_json::from_slice(&view.show(&submission)?.into_bytes()).unwrap();
        Ok(shown["stdout"].take())
    }

    #[test]
    fn half_a_character_is_dropped_only_where_the_output_was_cut() {
        let text = "日".repeat(400);
        assert_eq!(plain_stdout(&text.as_bytes()[..1024], Some(1)), Ok("日".repeat(341).into()));
        assert_eq!(plain_stdout(&text.as_bytes()[..4], None), Ok("日".into()));
        assert_eq!(plain_stdout(&text.as_bytes()[..4], Some(1)), Err(NotUtf8));
        assert_eq!(plain_stdout(b"\xff\xe6", None), Err(NotUtf8));
    }

    #[test]
    fn times_are_unpadded_decimals() {
        assert_eq!(seconds(Duration::from_secs(20)), "20.0");
        assert_eq!(seconds(Duration::from_secs_f64(1.23456789)), "1.23456789");
        assert_eq!(measured(Duration::from_micros(19_500)), "0.02");
        assert_eq!(measured(Duration::from_micros(999_600)), "1.0");
        assert_eq!(measured(Duration::from_micros(499)), "0.0");
        let moment = OffsetDateTime::UNIX_EPOCH + Duration::from_millis(3_723_040);
        assert_eq!(timestamp(moment), "1970-01-01T01:02:03.040Z");
    }
}
