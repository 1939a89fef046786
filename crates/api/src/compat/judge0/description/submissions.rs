//! The routes beneath `/submissions`.

use serde_json::{Value, json};

use super::attributes;
use super::replies::{event, result, submission};
use crate::compat::judge0::fields::NAMED;
use crate::compat::judge0::idempotency::MAX_KEY_LENGTH;
use crate::http::openapi::schema::*;
use crate::http::openapi::{Operation, Sample, Subject, Tag};
use crate::native::paging::page_of;
use crate::native::schemas::{complaints, problem_id, token};

const SOME_TOKEN: &str = "00000000-0000-4000-8000-000000000000";

impl Operation {
    fn shows_submissions(self) -> Self {
        let names = ["*"].into_iter().chain(NAMED.iter().map(|(_, name)| *name));
        let about = "The fields to show. `*` is all of Judge0's. Test cases and `output_files` add \
                     their results to it and to the default, which is the token, the status, the \
                     output, the time, the memory and the message.";
        self.query("fields", list(choice(names).named("Field")).about(about)).may_use_base64()
    }

    fn of_one_submission(self) -> Self {
        self.path("token", token().about("What creating the submission gave."), SOME_TOKEN)
            .shows_submissions()
            .may_not_find("No submission has this token.")
    }

    fn may_reveal(self) -> Self {
        let about = "Whether hidden cases show all that visible ones do, and each case its \
                     `judge_message`. It needs the authorization key.";
        self.query("reveal", boolean().default(false).about(about))
    }

    fn may_wait(self, subject: &Subject) -> Self {
        if !subject.policy.features.wait {
            return self;
        }
        let about = format!(
            "Whether to reply only with the result, or after {} s with the state so far.",
            subject.policy.capacity.wait_time.as_secs_f64()
        );
        self.query("wait", boolean().default(false).about(about)).example(true)
    }

    fn may_be_repeated(self) -> Self {
        let key = string()
            .with("pattern", "^[ -~]+$")
            .with("maxLength", MAX_KEY_LENGTH)
            .about("For 24 hours, the same key and body give the same tokens and run nothing.");
        self.header("Idempotency-Key", key).refuses(409, "The key was used with another body.")
    }
}

fn example(sample: &Sample) -> Value {
    json!({ "language": sample.language, "source_code": sample.code, "stdin": Sample::INPUT })
}

fn accepted() -> Schema {
    record([("token", token())]).named("Accepted")
}

pub fn create(subject: &Subject) -> Operation {
    let with_cases = json!({
        "language_id": subject.sample.language_id,
        "source_code": subject.sample.code,
        "test_cases": [
            { "stdin": Sample::INPUT, "expected_output": Sample::OUTPUT },
            { "stdin": "moon\n", "expected_output": "hello, moon\n", "points": 2 },
        ],
    });
    let by_token = ["getSubmission", "followSubmission", "cancelSubmission", "deleteSubmission"];
    Operation::new(Tag::Submissions, "createSubmission", "Run a program, and judge it")
        .about("A token that has been given out always gets exactly one final result.")
        .may_wait(subject)
        .shows_submissions()
        .may_reveal()
        .may_be_repeated()
        .body(attributes::submission(subject))
        .body_example("run", "Run a program", example(subject.sample))
        .body_example("judge", "Judge it against test cases", with_cases)
        .reply(201, "Only the token or, with `wait`, the submission.", result())
        .links(201, "/token", "token", &by_token)
        .refuses(410, "The submission was deleted before it could be shown.")
}

pub fn show(subject: &Subject) -> Operation {
    Operation::new(Tag::Submissions, "getSubmission", "Get a submission")
        .of_one_submission()
        .may_reveal()
        .may_wait(subject)
        .reply(200, "The submission.", submission())
        .refuses(400, "A field is unknown, or a text is not UTF-8 and needs `base64_encoded`.")
}

pub fn events(_: &Subject) -> Operation {
    let last = string().about("The id of the last event that was read, to go on from there.");
    Operation::new(Tag::Submissions, "followSubmission", "Follow a submission")
        .about(
            "Server-sent events, each with JSON: `status` with a Status, `test` with a TestResult \
             and its `index`, and last `result` with the Submission, however late the reader. \
             Hidden cases show only what any holder of the token may see.",
        )
        .of_one_submission()
        .header("Last-Event-ID", last)
        .reply_as(200, "The events.", "text/event-stream", event())
        .empty_reply(204, "The last event has been read already.")
}

pub fn cancel(_: &Subject) -> Operation {
    Operation::new(Tag::Submissions, "cancelSubmission", "Cancel a submission")
        .about("Takes it from the queue, or kills it. A finished one stays as it is.")
        .of_one_submission()
        .may_reveal()
        .reply(200, "The submission.", submission())
}

pub fn delete(_: &Subject) -> Operation {
    Operation::new(Tag::Submissions, "deleteSubmission", "Delete a finished submission")
        .authorized()
        .of_one_submission()
        .may_reveal()
        .reply(200, "The submission as it was, always in Base64.", submission())
        .refuses(400, "It is not finished, or ENABLE_SUBMISSION_DELETE is off.")
}

pub fn list_all(_: &Subject) -> Operation {
    let page = page_of("submissions", submission()).named("SubmissionPage");
    let reply = "One page or, as CSV, every match.";
    Operation::new(Tag::Submissions, "listSubmissions", "List the submissions, newest first")
        .authorized()
        .in_pages()
        .query("problem", problem_id().about("Only those to this stored problem."))
        .filtered()
        .may_be_csv()
        .shows_submissions()
        .may_reveal()
        .reply(200, reply, page)
        .reply_as(200, reply, "text/csv", string())
}

fn batch_of(item: Schema, subject: &Subject) -> Schema {
    list(item).with("minItems", 1).with("maxItems", subject.policy.capacity.batch)
}

pub fn create_batch(subject: &Subject) -> Operation {
    let items = batch_of(attributes::submission(subject), subject);
    let answers = batch_of(any_of([accepted(), complaints()]), subject);
    let all_wrong = any_of([batch_of(complaints(), subject), complaints()]);
    let example = json!({ "submissions": [example(subject.sample)] });
    Operation::new(Tag::Submissions, "createBatch", "Create several submissions")
        .may_use_base64()
        .may_be_repeated()
        .body(record([("submissions", items)]).named("NewBatch"))
        .body_example("batch", "A batch", example)
        .reply(201, "For each in turn, its token or what is wrong with it.", answers)
        .links(201, "/0/token", "tokens", &["getBatch"])
        .reply(422, "All of them are wrong, or a parameter is.", all_wrong)
}

pub fn show_batch(subject: &Subject) -> Operation {
    let found = record([("submissions", batch_of(submission().or_null(), subject))]);
    Operation::new(Tag::Submissions, "getBatch", "Get several submissions")
        .query("tokens", batch_of(token(), subject).about("The submissions' tokens."))
        .required()
        .example([SOME_TOKEN])
        .may_wait(subject)
        .shows_submissions()
        .may_reveal()
        .reply(200, "In the order asked for, with null for an unknown token.", found.named("Batch"))
}
