//! Every submission that a filter finds, as CSV.

use futures_util::stream;
use gavel_core::Submission;
use gavel_service::Filter;
use serde_json::Value;

use super::fields::{Field, Fields};
use super::view::View;
use crate::http::params::coerce;
use crate::http::{AuthenticatedRequest, Document, Error, Reply, base64, csv};

const USUAL_FIELDS: &str = "token,created_at,problem,problem_version,language,verdict,score,\
    max_score,time,memory,rejudge_of,labels";
/// Submitters choose the names of labels, so only the most common ones get columns of their own.
const MAX_LABEL_COLUMNS: usize = 64;

enum Column {
    Field(Field, &'static str),
    Label(String),
    /// The labels that are not among these, as JSON.
    OtherLabels(Vec<String>),
}

pub async fn reply(request: &AuthenticatedRequest, view: View, filter: &Filter) -> Reply {
    let fields = in_order(request.params.bytes("fields").unwrap_or_default());
    let view = view.for_table(request, Fields::only(fields.iter().map(|it| it.0))).await?;
    let export = request.service.export(&request.principal, filter, view.selection()).await?;
    let mut columns = Vec::new();
    for (field, name) in fields {
        match field {
            Field::Labels => {
                columns.extend(of_labels(export.label_names(MAX_LABEL_COLUMNS as u32 + 1).await?));
            }
            _ => columns.push(Column::Field(field, name)),
        }
    }
    let header = Vec::from_iter(columns.iter().map(Column::name));
    let table = (view, columns);
    let rows = stream::try_unfold((export, table), async |(mut export, table)| {
        let Some(group) = export.next().await? else { return Ok::<_, Error>(None) };
        let (view, columns) = &table;
        let row = |submission| columns.iter().map(|it| it.cell(view, &submission)).collect();
        Ok(Some((csv::lines(group.into_iter().map(row)), (export, table))))
    });
    Ok(csv::reply("submissions", header, rows))
}

/// The fields of a list that is known to be valid, once each and in the order in which it has them.
fn in_order(list: &[u8]) -> Vec<(Field, &'static str)> {
    let list = String::from_utf8_lossy(list);
    let list = if coerce::items(&list).next().is_some() { &list } else { USUAL_FIELDS };
    let mut fields = Vec::new();
    for field in coerce::items(list).flat_map(Fields::parse).flat_map(Fields::iter) {
        if !fields.contains(&field) {
            fields.push(field);
        }
    }
    fields
}

/// `names` has the most common first.
fn of_labels(mut names: Vec<String>) -> Vec<Column> {
    let has_more = names.len() > MAX_LABEL_COLUMNS;
    names.truncate(MAX_LABEL_COLUMNS);
    names.sort_unstable();
    let others = has_more.then(|| Column::OtherLabels(names.clone()));
    names.into_iter().map(Column::Label).chain(others).collect()
}

impl Column {
    fn name(&self) -> String {
        match self {
            Self::Field(_, name) => (*name).to_owned(),
            Self::Label(name) => format!("label.{name}"),
            Self::OtherLabels(_) => "other_labels".to_owned(),
        }
    }

    fn cell(&self, view: &View, submission: &Submission) -> Value {
        let labels = &submission.labels;
        match self {
            Self::Label(name) => labels.get(name).into(),
            Self::OtherLabels(shown) => {
                labels.iter().filter(|(name, _)| !shown.iter().any(|it| it == name)).collect()
            }
            Self::Field(field, _) => match (field, view.cell(*field, submission)) {
                (Field::Status, Document::Value(status)) => status["description"].clone(),
                (Field::Language, Document::Value(language)) => language["name"].clone(),
                (_, Document::Value(value)) => value,
                (_, Document::Base64(bytes)) => base64::encode(&bytes).into(),
                (_, Document::Text(bytes)) => String::from_utf8_lossy(&bytes).into(),
                (_, nested) => {
                    String::from_utf8_lossy(&Vec::from_iter(nested.into_chunks()).concat()).into()
                }
            },
        }
    }
}
