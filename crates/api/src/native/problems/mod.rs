//! The routes for stored problems.

mod description;
mod json;
mod starter;

use std::fs::File;
use std::io::{BufRead, BufReader};

use actix_web::http::StatusCode;
use gavel_core::Problem;
use gavel_packages::BlobFolder;
use gavel_service::{AvailableLanguages, Policy, StoredProblem, run_detached};
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use crate::http::upload::{Upload, disk_failed};
use crate::http::{AuthenticatedRequest, Endpoint, Error, Parameters, Reply, Result, reply};
use crate::native::format::{points, seconds, timestamp};
use crate::native::reader::{MAX_ID_LENGTH, Reader, problem_id};

pub fn endpoints() -> Vec<Endpoint> {
    let endpoints = [
        (Endpoint::new("put /problems/{id}", put, description::put), Parameters::InQuery),
        (Endpoint::new("get /problems/{id}", show, description::show), Parameters::InQueryOrBody),
        (
            Endpoint::new("get /problems/{id}/starter", starter::show, description::starter),
            Parameters::InQueryOrBody,
        ),
        (
            Endpoint::new("delete /problems/{id}", delete, description::delete),
            Parameters::InQueryOrBody,
        ),
    ];
    endpoints
        .map(|(it, place)| it.with_parameters(place).refusing_with(Error::with_fixed_not_found))
        .into()
}

async fn put(request: AuthenticatedRequest) -> Reply {
    request.service.policy.check_may_change(&request.principal)?;
    let id = problem_id(request.segment("id").as_bytes()).ok_or_else(|| {
        let rule = "letters, digits, '-', '_' and '.', and begin with a letter or a digit";
        Error::invalid("id", format!("must be at most {MAX_ID_LENGTH} {rule}"))
    })?;
    let base64 = request.flag("base64_encoded")?;
    let AuthenticatedRequest { http, context, service, principal, payload, .. } = request;
    let most = (service.policy.problem_maxima.size, "MAX_PROBLEM_SIZE");
    let upload = context.uploads.receive(|| context.read(&http, payload, most)).await?;

    let stored = run_detached(async move {
        let (languages, shared) = (service.languages.recent().await?, service.clone());
        let reading = spawn_blocking(move || {
            let reader = Reader { policy: &shared.policy, languages: &languages, base64 };
            read(&upload, &reader).map(|read| (read, upload))
        });
        let ((problem, blobs), upload) = reading.await.map_err(Error::internal)??;
        let stored = service.put_problem(&principal, &id, &problem, |blob| blobs.path(blob)).await;
        spawn_blocking(|| drop(upload)).await.map_err(Error::internal)?;
        Result::<_>::Ok(stored?)
    });
    let (problem, replaced) = stored.await??;
    Ok(reply::json(if replaced { StatusCode::OK } else { StatusCode::CREATED }, &summary(&problem)))
}

/// The first bytes tell the format, whatever the content type says, since `curl -T` sends none.
fn read(upload: &Upload, reader: &Reader) -> Result<(Problem, BlobFolder)> {
    let (blobs, most) = (BlobFolder::new(upload.folder()), reader.policy.problem_maxima.size);
    let mut body = BufReader::new(File::open(upload.body()).map_err(disk_failed)?);
    if !body.fill_buf().map_err(disk_failed)?.starts_with(b"PK") {
        return Ok((json::read(body, reader, &blobs)?, blobs));
    }
    let refuse = |cause: String| Error::invalid("package", cause);
    let catalogue = &reader.languages.catalogue;
    let problem = match gavel_packages::read_package(&upload.body(), catalogue, &blobs, most) {
        Ok(package) => package.problem,
        Err(error) if error.is_io() => return Err(disk_failed(error)),
        Err(error) => return Err(refuse(error.to_string())),
    };
    (reader.policy.check_problem_limits(&problem.limits))
        .map_err(|(name, complaint)| refuse(format!("sets a {name} that {complaint}")))?;
    let languages: Vec<_> = problem.tests.programs().map(|program| program.language).collect();
    reader.check_jury(&languages).map_err(refuse)?;
    Ok((problem, blobs))
}

/// Reads a problem from a file of the JSON that `PUT /problems/{id}` takes.
pub fn read_problem_file(
    file: File,
    policy: &Policy,
    languages: &AvailableLanguages,
    blobs: &BlobFolder,
) -> Result<Problem, String> {
    let reader = Reader { policy, languages, base64: false };
    json::read(BufReader::new(file), &reader, blobs).map_err(|error| error.in_words())
}

async fn show(request: AuthenticatedRequest) -> Reply {
    let id = problem_id(request.segment("id").as_bytes()).unwrap_or_default();
    found(request.service.problem(&id).await?)
}

async fn delete(request: AuthenticatedRequest) -> Reply {
    let id = problem_id(request.segment("id").as_bytes()).unwrap_or_default();
    found(request.service.delete_problem(&request.principal, &id).await?)
}

fn found(problem: Option<StoredProblem>) -> Reply {
    Ok(reply::ok(&summary(&problem.ok_or_else(|| Error::not_found("no problem has this id"))?)))
}

/// Nothing here is secret. A limit that the problem leaves to the request is null.
fn summary(StoredProblem { id, version, created_at, summary }: &StoredProblem) -> Value {
    let limits = &summary.limits;
    json!({
        "id": id,
        "version": version,
        "name": summary.name,
        "created_at": timestamp(*created_at),
        "tests_total": summary.cases,
        "tests_hidden": summary.hidden_cases,
        "max_score": points(summary.max_score),
        "checker": summary.checker,
        "interactive": summary.interactive,
        "framework": summary.framework,
        "size": summary.bytes,
        "cpu_time_limit": limits.cpu_time.map(seconds),
        "wall_time_limit": limits.wall_time.map(seconds),
        "total_time_limit": limits.total_time.map(seconds),
        "memory_limit": limits.memory,
        "stack_limit": limits.stack,
        "max_processes_and_or_threads": limits.processes,
        "max_file_size": limits.file_size,
    })
}
