//! Writes a submission as Judge0 does.

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
use gavel_core::{
    CaseResult, Disclosure, MemoryScope, Streams, Submission, TestResults, Verdict, whole_length,
};
use gavel_service::{AvailableLanguages, Selection};
use serde_json::{Value, json};

use super::fields::{Field, Fields};
use super::results;
use super::status::{Status, status_and_exit};
use crate::http::{AuthenticatedRequest, Document, Error, Result, params};
use crate::native::exit::Exit;
use crate::native::format::{group, max_points, measured, points, seconds, timestamp};

pub const NOT_UTF8: &str = "some attributes for this submission cannot be converted to UTF-8, \
    use base64_encoded=true query parameter";

/// The body of a submission's callback: the default fields, always in Base64.
pub fn callback_body(submission: &Submission) -> Vec<u8> {
    // A worker calls this, so the submission has not been through the service.
    let shown = View::default().in_base64().show(&submission.disclosed(Disclosure::Verdicts));
    Vec::from_iter(shown.unwrap_or(Document::NULL).into_chunks()).concat()
}

/// What a caller wants to see of a submission.
#[derive(Default)]
pub struct View {
    fields: Fields,
    encoding: Encoding,
    disclosure: Disclosure,
    /// These are loaded only when the language's name is among the fields.
    languages: Option<Arc<AvailableLanguages>>,
}

/// How the texts of a submission are written.
#[derive(Clone, Copy, Default, PartialEq)]
enum Encoding {
    /// A text that is not UTF-8 cannot be shown.
    #[default]
    Plain,
    /// What is not UTF-8 becomes U+FFFD.
    Lossy,
    Base64,
}

impl View {
    /// The view that the caller asks for, with as much of hidden cases as the caller may see.
    pub async fn of(request: &AuthenticatedRequest) -> Result<Self> {
        let disclosure =
            request.service.policy.disclosure(&request.principal, request.flag("reveal")?)?;
        Ok(Self { disclosure, ..Self::for_anyone(request).await? })
    }

    /// The view that `fields` and `base64_encoded` ask for, whoever the caller is.
    pub async fn for_anyone(request: &AuthenticatedRequest) -> Result<Self> {
        let list = match request.params.get("fields") {
            params::Value::Null => Cow::Borrowed(""),
            params::Value::Text(list) => String::from_utf8_lossy(list),
            _ => return Err(Error::bad_request("fields must be a comma-separated list")),
        };
        let fields = Fields::parse(&list).map_err(Error::bad_request)?;
        let encoding =
            if request.flag("base64_encoded")? { Encoding::Base64 } else { Encoding::Plain };
        let languages = match fields.contains(Field::Language) {
            true => Some(request.service.languages.recent().await?),
            false => None,
        };
        Ok(Self { fields, encoding, languages, ..Self::default() })
    }

    pub fn in_base64(self) -> Self {
        Self { encoding: Encoding::Base64, ..self }
    }

    /// This view for a table with these columns. No text is refused, since a table has no way to say so.
    pub async fn for_table(self, request: &AuthenticatedRequest, fields: Fields) -> Result<Self> {
        let encoding = if self.is_base64() { Encoding::Base64 } else { Encoding::Lossy };
        let languages = Some(request.service.languages.recent().await?);
        Ok(Self { fields, encoding, languages, ..self })
    }

    /// One field of a submission by itself.
    pub fn cell(&self, field: Field, submission: &Submission) -> Document {
        let (status, exit) = status_and_exit(submission);
        self.field(field, submission, status, &exit).unwrap_or(Document::NULL)
    }

    fn is_base64(&self) -> bool {
        self.encoding == Encoding::Base64
    }

    pub fn selection(&self) -> Selection {
        Selection { parts: self.fields.parts(self.disclosure), disclosure: self.disclosure }
    }

    /// Gives `None` if a text that was asked for cannot be shown without Base64.
    pub fn show(&self, submission: &Submission) -> Option<Document> {
        let (status, exit) = status_and_exit(submission);
        let member = |(field, name)| Some((name, self.field(field, submission, status, &exit)?));
        self.fields.of(submission).iter().map(member).collect::<Option<_>>().map(Document::Object)
    }

    /// Shows the submission or, where that fails, the token with which to ask again.
    pub fn show_or_excuse(&self, submission: &Submission) -> Document {
        let excuse = || json!({ "error": NOT_UTF8, "token": submission.token.to_string() });
        self.show(submission).unwrap_or_else(|| Document::Value(excuse()))
    }

    /// Whether there can be a submission that this view cannot show.
    pub fn may_refuse(&self) -> bool {
        self.encoding == Encoding::Plain
    }

    pub fn case(&self, case: &CaseResult) -> Vec<(&'static str, Document)> {
        results::case(case, self.is_base64(), self.disclosure == Disclosure::Everything)
    }

    fn field(
        &self,
        field: Field,
        submission: &Submission,
        status: Status,
        exit: &Exit,
    ) -> Option<Document> {
        let (Submission { request, verbatim, .. }, outcome) = (submission, submission.outcome());
        let (program, limits, single) =
            (&request.program, &request.limits, request.plan.single_run());
        let run = outcome.and_then(|outcome| outcome.run.as_ref());
        let usage = run.and_then(|run| run.usage);
        let tests = outcome.and_then(|outcome| outcome.tests.as_ref());
        let with_cases = tests.filter(|tests| !tests.cases.is_empty());
        let as_sent = |name| verbatim.get(name).cloned().flatten();
        // A program that is killed leaves its output wherever its buffer last filled.
        let was_killed = exit.code.is_none()
            || outcome.is_some_and(|it| it.verdict == Verdict::MemoryLimitExceeded);
        let output = |printed: Option<Bytes>, cap: u64| {
            let printed = printed.filter(|printed| !printed.is_empty());
            let was_cut = |it: &Bytes| !self.is_base64() && (was_killed || it.len() as u64 >= cap);
            self.text(
                printed.map(|it| if was_cut(&it) { it.slice(..whole_length(&it)) } else { it }),
            )
        };
        Some(Document::Value(match field {
            Field::SourceCode => return self.text(program.source.clone()),
            Field::Stdin => return self.text(single.and_then(|it| it.input.clone())),
            Field::ExpectedOutput => return self.text(single.and_then(|it| it.answer.clone())),
            Field::Stdout => return output(run.map(|it| it.stdout.clone()), limits.output_bytes),
            Field::Stderr => return output(run.map(|it| it.stderr.clone()), limits.output_bytes),
            // The build's cap is not the caller's, so this may always have been cut.
            Field::CompileOutput => return output(outcome.map(|it| it.build_log()), 0),
            Field::Message => return self.text(exit.message.clone().map(Bytes::from)),
            Field::AdditionalFiles => {
                return Some(program.archive.clone().map_or(Document::NULL, Document::Base64));
            }
            Field::LanguageId => program.language.0.into(),
            Field::StatusId => status.id().into(),
            Field::CreatedAt => timestamp(submission.created_at).into(),
            Field::StartedAt => submission.started_at.map(timestamp).into(),
            Field::FinishedAt => submission.finished_at.map(timestamp).into(),
            Field::Time => usage.map(|usage| measured(usage.cpu_time)).into(),
            Field::WallTime => usage.map(|usage| measured(usage.wall_time)).into(),
            Field::Memory => usage.map(|usage| usage.memory.0).into(),
            Field::Token => submission.token.to_string().into(),
            Field::Runs => request.run.repeats.into(),
            Field::CpuTimeLimit if as_sent("cpu_time_limit").is_some() => "0.0".into(),
            Field::CpuTimeLimit => seconds(limits.cpu_time).into(),
            Field::CpuExtraTime => seconds(limits.kill_cpu_time).into(),
            Field::WallTimeLimit => seconds(limits.wall_time).into(),
            Field::MemoryLimit => limits.memory.0.into(),
            Field::StackLimit => as_sent("stack_limit").map_or(limits.stack.0, |_| 0).into(),
            Field::ProcessLimit => limits.processes.into(),
            Field::PerProcessTime => limits.main_process_time_only.into(),
            Field::PerProcessMemory => (limits.memory_scope != MemoryScope::WholeRun).into(),
            Field::FileSizeLimit => limits.file_size.0.into(),
            Field::ExitCode => exit.code.into(),
            Field::ExitSignal => exit.signal.into(),
            Field::CompilerOptions => as_sent("compiler_options").into(),
            Field::Arguments => as_sent("command_line_arguments").into(),
            Field::StderrToStdout => (request.run.streams == Streams::Merged).into(),
            Field::CallbackUrl => submission.callback.as_ref().map(|it| it.url.as_str()).into(),
            Field::Network => request.run.network.into(),
            Field::Status => status.json(),
            Field::Language => self.language(submission).into(),
            Field::Verdict => outcome.map(|outcome| outcome.verdict.name()).into(),
            Field::LanguageVersion => outcome.and_then(|it| it.language_version.as_deref()).into(),
            Field::TestResults => {
                let Some(tests) = with_cases else { return Some(Document::NULL) };
                let cases = tests.cases.iter().map(|case| Document::Object(self.case(case)));
                return Some(Document::List(cases.collect()));
            }
            Field::TestsPassed => with_cases.map(TestResults::passed).into(),
            Field::TestsTotal => {
                let count = with_cases.map_or(submission.case_count, |tests| tests.cases.len());
                Some(count).filter(|count| *count > 0).into()
            }
            Field::Score => tests.map(|tests| points(tests.score)).into(),
            Field::MaxScore => tests.map(|tests| max_points(tests.max_score)).into(),
            Field::GroupResults => {
                with_cases.map(|it| Value::from_iter(it.groups.iter().map(group))).into()
            }
            Field::Labels => submission.labels.iter().collect(),
            Field::Problem => request.plan.problem().map(|it| it.id.as_str()).into(),
            Field::ProblemVersion => request.plan.problem().map(|it| it.version.as_str()).into(),
            Field::RejudgeOf => submission.rejudge_of.map(|it| it.to_string()).into(),
            Field::Artifacts => {
                let asked = outcome.filter(|_| !request.plan.output_patterns().is_empty());
                return Some(asked.map_or(Document::NULL, |it| results::artifacts(&it.artifacts)));
            }
        }))
    }

    fn text(&self, text: Option<Bytes>) -> Option<Document> {
        match text {
            None => Some(Document::NULL),
            Some(text) if self.is_base64() => Some(Document::Base64(text)),
            Some(text) if !self.may_refuse() => Some(Document::Text(text)),
            Some(text) => str::from_utf8(&text).is_ok().then_some(Document::Text(text)),
        }
    }

    /// Names the version that ran the program or, if none got to, the one that is installed.
    fn language(&self, submission: &Submission) -> Option<Value> {
        let (languages, id) = (self.languages.as_ref()?, submission.request.program.language);
        let judged = submission
            .outcome()
            .filter(|it| !matches!(it.verdict, Verdict::Cancelled | Verdict::InternalError));
        let version = judged.map_or(languages.version(id), |it| it.language_version.as_deref());
        Some(json!({ "id": id, "name": languages.catalogue.get(id)?.name(version) }))
    }
}

#[cfg(test)]
mod tests {
    use gavel_core::{Ending, Kilobytes, LanguageId, Limit, Outcome, Request, State, Step, Token};

    use super::*;

    fn shown(fields: &str, verdict: Verdict, run: Step) -> Option<Value> {
        let mut request = Request::new(LanguageId(46), "");
        request.limits = request.limits.with_output_size(Kilobytes(1));
        let submission = Submission {
            token: Token::random(),
            request,
            case_count: 0,
            callback: None,
            verbatim: Default::default(),
            labels: Default::default(),
            rejudge_of: None,
            state: State::Finished(Box::new(Outcome { run: Some(run), ..Outcome::new(verdict) })),
            created_at: time::OffsetDateTime::UNIX_EPOCH,
            started_at: None,
            finished_at: None,
        };
        let view = View { fields: Fields::parse(fields).unwrap(), ..View::default() };
        let json = Vec::from_iter(view.show(&submission)?.into_chunks()).concat();
        let shown: serde_json::Map<_, _> = serde_json::from_slice(&json).unwrap();
        Some(shown.into_values().collect())
    }

    #[test]
    fn half_a_character_is_dropped_only_where_the_output_was_cut() {
        let stdout = |printed: &[u8], ending| {
            let run = Step { stdout: printed.to_vec().into(), ending, ..Step::default() };
            shown("stdout", Verdict::RuntimeError, run)
        };
        let (text, exited, killed) = ("日".repeat(400), Ending::Exited(1), Ending::Signalled(9));
        assert_eq!(stdout(&text.as_bytes()[..1024], exited), Some(json!(["日".repeat(341)])));
        assert_eq!(stdout(&text.as_bytes()[..4], killed), Some(json!(["日"])));
        assert_eq!(
            [stdout(&text.as_bytes()[..4], exited), stdout(b"\xff\xe6", killed)],
            [None, None]
        );
    }

    #[test]
    fn an_ending_gets_judge0s_status_code_and_signal_unless_it_is_concealed() {
        use Verdict::*;
        let fields = "status_id,exit_code,exit_signal";
        for (verdict, ending, expected) in [
            (MemoryLimitExceeded, Ending::Exceeded(Limit::Memory), json!([11, 137, null])),
            (MemoryLimitExceeded, Ending::Signalled(6), json!([10, null, 6])),
            (OutputLimitExceeded, Ending::Exceeded(Limit::Stderr), json!([8, null, 25])),
            (RuntimeError, Ending::NothingToRun, json!([11, 127, null])),
            (RuntimeError, Ending::NotStarted(8), json!([14, null, null])),
            (RuntimeError, Ending::Signalled(0), json!([12, null, null])),
            (RuntimeError, Ending::Unknown, json!([11, null, null])),
        ] {
            let run = Step { ending, ..Step::default() };
            assert_eq!(
                shown(fields, verdict, run.concealed()),
                Some(json!([expected[0], null, null]))
            );
            assert_eq!(shown(fields, verdict, run), Some(expected));
        }
    }
}
