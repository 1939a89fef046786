//! The routes for stored problems.

mod json;
mod limits;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::sync::Arc;

use actix_web::http::StatusCode;
use actix_web::{HttpRequest, web};
use gavel_core::Problem;
use gavel_packages::BlobFolder;
use gavel_store::StoredProblem;
use serde_json::{Value, json};

pub use self::limits::describe as describe_limits;
use super::call::Call;
use super::params::Params;
use super::reader::Reader;
use super::refusal::Refusal;
use super::{Reply, coerce, results, view};
use crate::error::Error;
use crate::reply;
use crate::service::Service;
use crate::submit::to_the_end;
use crate::upload::{Upload, disk_failed};

pub const MAX_ID_LENGTH: usize = 128;

/// An id goes into paths and logs as it is, so it has only characters that are safe there.
pub fn problem_id(sent: &[u8]) -> Option<String> {
    let is_valid = sent.len() <= MAX_ID_LENGTH
        && sent.first().is_some_and(u8::is_ascii_alphanumeric)
        && sent.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(byte));
    is_valid.then(|| String::from_utf8_lossy(sent).into_owned())
}

/// The problems with these ids, with the limits that their submissions get.
///
/// The default output limit may be too small for a problem that was stored under another default,
/// or by an earlier version. Only a problem with much data can be such, so only its tests are read.
pub async fn for_submissions(
    service: &Service,
    ids: &[String],
) -> Result<Vec<StoredProblem>, Refusal> {
    let mut problems = service.store.problems(ids).await?;
    let default = service.config.defaults.limits.file_size;
    for problem in &mut problems {
        let (limits, size) = (problem.summary.limits, problem.summary.bytes);
        if limits.file_size.is_none() && size > default.bytes() / 2 {
            let tests = service.store.problem_tests(&problem.reference()).await?;
            problem.summary.limits = limits::with_room_for_output(limits, &tests, &service.config);
        }
    }
    Ok(problems)
}

pub async fn put(request: HttpRequest, service: web::Data<Service>, body: web::Payload) -> Reply {
    let (service, query) = (service.into_inner(), Params::from_query(request.query_string())?);
    let (gate, access) = (&service.gate, &service.config.access);
    let admitted = gate.admit(&request, query.bytes(&access.authentication.header))?;
    admitted.ok_or_else(|| gate.unauthenticated())?;
    gate.authorize(&request, query.bytes(&access.authorization.header))?;
    service.check_open()?;

    let id = problem_id(request.match_info().query("id").as_bytes()).ok_or_else(|| {
        let rule = "letters, digits, '-', '_' and '.', and begin with a letter or a digit";
        Refusal::invalid("id", format!("must be at most {MAX_ID_LENGTH} {rule}"))
    })?;
    let base64 = coerce::boolean(query.get("base64_encoded"))
        .map_err(|complaint| Refusal::invalid("base64_encoded", complaint))?;
    let upload = service.uploads.receive(&request, body.into_inner()).await?;
    let stored = async move { Ok(store(service, &id, upload, base64.unwrap_or(false)).await) };
    let (problem, replaced) = to_the_end(stored).await??;
    tracing::info!(problem = problem.id, version = problem.version, "stored");
    Ok(reply::json(if replaced { StatusCode::OK } else { StatusCode::CREATED }, &summary(&problem)))
}

async fn store(
    service: Arc<Service>,
    id: &str,
    upload: Upload,
    base64: bool,
) -> Result<(StoredProblem, bool), Refusal> {
    let (offer, store) = (service.languages.recent().await?, service.store.clone());
    let reading = tokio::task::spawn_blocking(move || {
        let reader = Reader { config: &service.config, offer: &offer, base64 };
        read(&upload, &reader).map(|read| (read, upload))
    });
    let ((problem, blobs), upload) = reading.await.map_err(Error::internal)??;
    let stored = store.put_problem(id, &problem, |blob| blobs.path(blob)).await;
    tokio::task::spawn_blocking(|| drop(upload)).await.map_err(Error::internal)?;
    Ok(stored?)
}

/// Goes by the first bytes, whatever the content type says: `curl -T` sends none.
fn read(upload: &Upload, reader: &Reader) -> Result<(Problem, BlobFolder), Refusal> {
    let (blobs, most) = (BlobFolder::new(upload.folder()), &reader.config.problems);
    let mut body = BufReader::new(File::open(upload.body()).map_err(disk_failed)?);
    if !body.fill_buf().map_err(disk_failed)?.starts_with(b"PK") {
        return Ok((json::read(body, reader, &blobs)?, blobs));
    }
    let refuse = |cause| Refusal::invalid("package", cause);
    let package =
        gavel_packages::read_package(&upload.body(), &reader.offer.catalogue, &blobs, most.size);
    let problem = match package {
        Ok(package) => package.problem,
        Err(error) if error.is_io() => return Err(disk_failed(error).into()),
        Err(error) => return Err(refuse(error.to_string())),
    };
    limits::check(&problem.limits, reader.config)
        .map_err(|(name, complaint)| refuse(format!("sets a {name} that {complaint}")))?;
    let languages: Vec<_> = problem.tests.programs().map(|program| program.language).collect();
    reader.check_jury(&languages).map_err(refuse)?;
    Ok((problem, blobs))
}

pub async fn show(call: Call) -> Reply {
    Ok(reply::ok(&summary(&find(&call).await?)))
}

pub async fn delete(call: Call) -> Reply {
    call.authorize()?;
    call.service.check_open()?;
    let problem = find(&call).await?;
    if !call.service.store.delete_problem(&problem.id).await? {
        return Err(unknown(&call));
    }
    tracing::info!(problem = problem.id, "deleted");
    Ok(reply::ok(&summary(&problem)))
}

async fn find(call: &Call) -> Result<StoredProblem, Refusal> {
    let id = problem_id(call.segment("id").as_bytes());
    call.service.store.problems(id.as_slice()).await?.pop().ok_or_else(|| unknown(call))
}

fn unknown(call: &Call) -> Refusal {
    Refusal::not_found(&call.request, "no problem has this id")
}

/// Nothing here is secret. A limit that the problem leaves to the request is null.
fn summary(StoredProblem { id, version, created_at, summary }: &StoredProblem) -> Value {
    let limits = &summary.limits;
    json!({
        "id": id,
        "version": version,
        "name": summary.name,
        "created_at": view::timestamp(*created_at),
        "tests_total": summary.cases,
        "tests_hidden": summary.hidden_cases,
        "max_score": results::points(summary.max_score),
        "checker": summary.checker,
        "interactive": summary.interactive,
        "size": summary.bytes,
        "cpu_time_limit": limits.cpu_time.map(view::seconds),
        "wall_time_limit": limits.wall_time.map(view::seconds),
        "memory_limit": limits.memory,
        "stack_limit": limits.stack,
        "max_processes_and_or_threads": limits.processes,
        "max_file_size": limits.file_size,
    })
}
