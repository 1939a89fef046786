//! A problem's best score for each value of a label, as JSON or as CSV.

use std::future::ready;

use actix_web::HttpResponse;
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use gavel_core::Labels;
use gavel_service::Score;
use serde_json::{Map, Value};

use super::description::of_a_problem;
use crate::http::openapi::schema::{count, list, record, string};
use crate::http::openapi::{Operation, Subject};
use crate::http::params::coerce;
use crate::http::{AuthenticatedRequest, Error, Reply, csv, reply};
use crate::native::format::points;
use crate::native::reader::problem_id;
use crate::native::{filter, schemas};

const COLUMNS: [&str; 5] = ["value", "score", "max_score", "attempts", "token"];

pub async fn show(request: AuthenticatedRequest) -> Reply {
    let AuthenticatedRequest { service, principal, params, .. } = &request;
    service.policy.authorize(principal)?;
    let by = coerce::string(params.get("by")).map_err(|it| Error::invalid("by", it))?;
    let by = by.ok_or_else(|| Error::invalid("by", "must name a label, as in by=user"))?;
    Labels::check_name(&by).map_err(|it| Error::invalid("by", it))?;
    let id = problem_id(request.segment("id").as_bytes()).unwrap_or_default();
    let (is_csv, filter) = (csv::is_wanted(&request)?, filter::read(&request).await?);
    let scores = service.scores(principal, &id, by, filter).await?;
    let scores = scores.ok_or_else(|| Error::not_found("no problem has this id"))?;

    let steps = stream::try_unfold(scores, async |mut scores| {
        Ok::<_, Error>(scores.next().await?.map(|step| (step.into_iter().map(row), scores)))
    });
    if is_csv {
        return Ok(csv::reply(&format!("{id}-scores"), COLUMNS, steps.map_ok(csv::lines)));
    }
    let mut separator = None;
    let items = steps.map_ok(move |rows| {
        let mut json = Vec::new();
        for row in rows {
            json.extend(separator.replace(b','));
            json.extend(reply::to_json(&Map::from_iter(
                COLUMNS.map(String::from).into_iter().zip(row),
            )));
        }
        Bytes::from(json)
    });
    let only = |text: &'static str| stream::once(ready(Ok(Bytes::from(text))));
    let body = only(r#"{"scores":["#).chain(items).chain(only("]}"));
    Ok(HttpResponse::Ok().content_type(reply::JSON).streaming(body))
}

fn row(Score { value, score, max_score, attempts, token }: Score) -> Vec<Value> {
    let max_score = max_score.map(points).into();
    vec![value.into(), points(score), max_score, attempts.into(), token.to_string().into()]
}

pub fn describe(_: &Subject) -> Operation {
    let score = record([
        ("value", string()),
        ("score", schemas::points()),
        ("max_score", schemas::points().or_null().about("Null for a score with no bound.")),
        ("attempts", count().about("Those that are finished, and were not cancelled.")),
        ("token", schemas::token().about("Of the best submission. The earliest wins a tie.")),
    ]);
    let scores = record([("scores", list(score.named("Score")))]).named("Scores");
    of_a_problem("getScores", "Get the best score for each value of a label")
        .about("A finished rejudge stands in for its original, and counts as sent when that was.")
        .authorized()
        .query("by", schemas::label_name().about("The label's name."))
        .required()
        .example("user")
        .filtered()
        .may_be_csv()
        .reply(200, "The scores, in the order of their values.", scores)
        .reply_as(200, "The scores, in the order of their values.", "text/csv", string())
        .may_not_find("No problem has this id.")
}
