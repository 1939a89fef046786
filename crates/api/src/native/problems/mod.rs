//! The routes for stored problems.

mod description;
mod json;
mod rejudge;
mod scores;
mod starter;
mod terms;

use std::fs::File;
use std::io::{BufRead, BufReader};

use actix_web::http::StatusCode;
use gavel_core::{FilePath, Problem, ProblemState, Remark};
use gavel_packages::{BlobFolder, Package};
use gavel_service::{AvailableLanguages, Feature, Policy, Service, StoredProblem, run_detached};
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use crate::http::upload::{Upload, disk_failed};
use crate::http::{AuthenticatedRequest, Endpoint, Error, Parameters, Reply, Result, reply};
use crate::native::format::{max_points, points, seconds, timestamp};
use crate::native::paging::Page;
use crate::native::reader::{MAX_ID_LENGTH, Reader, problem_id};

/// The most solutions that cannot be read which a summary warns of.
const MAX_SKIPPED: usize = 20;

pub fn endpoints() -> Vec<Endpoint> {
    let upload = Endpoint::new("put /problems/{id}", put, description::put);
    let rejudge = Endpoint::new("post /problems/{id}/rejudge", rejudge::start, rejudge::describe);
    let others = [
        Endpoint::new("get /problems", list, description::list_all),
        Endpoint::new("get /problems/{id}", show, description::show),
        Endpoint::new("get /problems/{id}/starter", starter::show, description::starter),
        Endpoint::new("get /problems/{id}/scores", scores::show, scores::describe),
        Endpoint::new("delete /problems/{id}", delete, description::delete),
    ];
    let others = others.map(|it| it.with_parameters(Parameters::InQueryOrBody));
    let all = [upload].into_iter().chain(others).chain([rejudge]);
    all.map(|it| it.refusing_with(Error::with_fixed_not_found)).collect()
}

async fn put(request: AuthenticatedRequest) -> Reply {
    request.service.policy.check_may_change(&request.principal)?;
    let id = problem_id(request.segment("id").as_bytes()).ok_or_else(|| {
        let rule = "letters, digits, '-', '_' and '.', and begin with a letter or a digit";
        Error::invalid("id", format!("must be at most {MAX_ID_LENGTH} {rule}"))
    })?;
    let (base64, wait) = (request.flag("base64_encoded")?, request.flag("wait")?);
    wait.then(|| request.service.policy.require(Feature::Wait)).transpose()?;
    let cpu_time = json::cpu_time(&request.params)?;
    let AuthenticatedRequest { http, context, service, principal, payload, .. } = request;
    let most = (service.policy.problem_maxima.size, "MAX_PROBLEM_SIZE");
    let upload = context.uploads.receive(|| context.read(&http, payload, most)).await?;

    let shared = (service.clone(), principal.clone());
    let stored = run_detached(async move {
        let (service, principal) = shared;
        let (languages, shared) = (service.languages.recent().await?, service.clone());
        let reading = spawn_blocking(move || {
            let reader = Reader { policy: &shared.policy, languages: &languages, base64 };
            read(&upload, &reader).map(|read| (read, upload))
        });
        let ((mut problem, blobs), upload) = reading.await.map_err(Error::internal)??;
        problem.limits.cpu_time = problem.limits.cpu_time.or(cpu_time);
        let stored = async {
            (service.policy.check_problem_limits(&problem))
                .map_err(|(name, it)| Error::invalid(name, it))?;
            Ok(service.put_problem(&principal, &id, problem, |blob| blobs.path(blob)).await?)
        };
        let stored: Result<_> = stored.await;
        spawn_blocking(|| drop(upload)).await.map_err(Error::internal)?;
        stored
    });
    let (mut problem, replaced) = stored.await??;
    if wait {
        // The reply is about this upload, even if another has replaced it meanwhile.
        let verified = service.verified_problem(&principal, &problem.id).await?;
        problem = verified.filter(|it| it.version == problem.version).unwrap_or(problem);
    }
    let status = if replaced { StatusCode::OK } else { StatusCode::CREATED };
    Ok(reply::json(status, &summary(&problem, &service, true).await?))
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
        Ok(Package { mut problem, skipped }) => {
            let skipped = skipped
                .into_iter()
                .take(MAX_SKIPPED)
                .map(|it| format!("{}: {}", it.name, it.reason));
            problem
                .warnings
                .extend(skipped.map(|it| Remark::with_detail("A solution was not tried", it)));
            problem
        }
        Err(error) if error.is_io() => return Err(disk_failed(error)),
        Err(error) => return Err(refuse(error.to_string())),
    };
    (reader.policy.check_problem_limits(&problem))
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

async fn list(
    AuthenticatedRequest { service, principal, params, .. }: AuthenticatedRequest,
) -> Reply {
    service.policy.authorize(&principal)?;
    let page = Page::read(&params)?;
    let (problems, total) = service.list_problems(&principal, page.offset(), page.limit()).await?;
    let mut summaries = Vec::new();
    for problem in &problems {
        summaries.push(summary(problem, &service, true).await?);
    }
    Ok(reply::ok(&json!({ "problems": summaries, "meta": page.meta(total) })))
}

async fn show(request: AuthenticatedRequest) -> Reply {
    let id = problem_id(request.segment("id").as_bytes()).unwrap_or_default();
    let problem = match request.flag("wait")? {
        true => request.service.verified_problem(&request.principal, &id).await?,
        false => request.service.problem(&request.principal, &id).await?,
    };
    found(problem, &request).await
}

async fn delete(request: AuthenticatedRequest) -> Reply {
    let id = problem_id(request.segment("id").as_bytes()).unwrap_or_default();
    found(request.service.delete_problem(&request.principal, &id).await?, &request).await
}

async fn found(problem: Option<StoredProblem>, request: &AuthenticatedRequest) -> Reply {
    let problem = problem.ok_or_else(|| Error::not_found("no problem has this id"))?;
    Ok(reply::ok(&summary(&problem, &request.service, request.principal.is_authorized()).await?))
}

/// Nothing here is secret but what its owner alone is told. A limit that the problem leaves to the
/// request is null.
async fn summary(problem: &StoredProblem, service: &Service, is_owner: bool) -> Result<Value> {
    let StoredProblem { id, version, created_at, summary } = problem;
    let (limits, terms, available) =
        (&summary.limits, &summary.terms, service.languages.recent().await?);
    let languages = terms.languages.iter().filter_map(|terms| {
        let name = terms.language.map_or(Some("*"), |id| available.catalogue.get(id)?.slug())?;
        Some((name, json!({ "time_factor": points(terms.time_factor) })))
    });
    let state_message = match &summary.state {
        ProblemState::Broken(remark) => Some(remark.shown(is_owner)),
        ProblemState::Verifying { .. } | ProblemState::Ready => None,
    };
    Ok(json!({
        "id": id,
        "version": version,
        "name": summary.name,
        "created_at": timestamp(*created_at),
        "tests_total": summary.cases,
        "tests_hidden": summary.hidden_cases,
        "max_score": max_points(summary.max_score),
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
        "languages": (!terms.languages.is_empty()).then(|| Value::from_iter(languages)),
        "input_file": terms.input_file.as_ref().map(FilePath::as_str),
        "output_file": terms.output_file.as_ref().map(FilePath::as_str),
        "passes": terms.passes.unwrap_or(1),
        "state": summary.state.name(),
        "state_message": state_message,
        "warnings": Vec::from_iter(summary.warnings.iter().map(|it| it.shown(is_owner))),
    }))
}
