//! The filters of the list, which scores and rejudges take too.
//!
//! A filter that cannot be read is refused. Leaving it out would show, or rejudge, everything.

use gavel_core::{Labels, LanguageId, Verdict};
use gavel_service::{AvailableLanguages, Filter};
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use super::reader::{Reading, problem_id};
use super::schemas;
use crate::http::openapi::Operation;
use crate::http::openapi::schema::{choice, string};
use crate::http::params::{Params, Value, coerce};
use crate::http::{AuthenticatedRequest, Complaints, Result};

/// The filters that are not labels. `language_id` is taken as it is in a submission.
const NAMES: [&str; 6] = ["problem", "verdict", "language", "language_id", "since", "until"];
const LABEL: &str = "label.";

/// Whether a parameter is a filter, or looks as if it were meant as one.
pub fn is_filter(name: &str) -> bool {
    NAMES.contains(&name) || name.starts_with("label")
}

pub async fn read(request: &AuthenticatedRequest) -> Result<Filter> {
    if !request.params.names().any(is_filter) {
        return Ok(Filter::default());
    }
    let languages = request.service.languages.recent().await?;
    Ok(parse(&request.params, request.http.query_string(), &languages)?)
}

fn parse(params: &Params, query: &str, all: &AvailableLanguages) -> Result<Filter, Complaints> {
    let (mut filter, mut complaints) = (Filter::default(), Complaints::default());
    let mut repeated = repeated_names(query);
    if ["language", "language_id"].iter().all(|it| params.names().any(|name| name == *it)) {
        repeated.push("language".to_owned());
    }
    // One name more than can be right is enough to complain of.
    let names = params.names().filter(|name| is_filter(name));
    for name in names.take(NAMES.len() + Labels::MAX_COUNT + 1) {
        let set = match repeated.iter().any(|it| it == name) {
            true => Err("can be given only once".to_owned()),
            false => set(&mut filter, name, params.get(name), all),
        };
        match (set, NAMES.into_iter().find(|known| *known == name)) {
            (Ok(()), _) => {}
            (Err(complaint), Some(name)) => complaints.add(name, complaint),
            (Err(complaint), None) => {
                complaints
                    .add("label", format!("{:?} {complaint}", coerce::excerpt(name.as_bytes())));
            }
        }
    }
    if complaints.is_empty() { Ok(filter) } else { Err(complaints) }
}

/// The parameters keep only the last value of a name.
fn repeated_names(query: &str) -> Vec<String> {
    let pairs = query.split('&').filter_map(|pair| Params::from_query(pair).ok());
    let mut names = Vec::from_iter(pairs.filter_map(|pair| Some(pair.names().next()?.to_owned())));
    names.sort_unstable();
    let runs = names.chunk_by(|a, b| a == b).filter(|run| run.len() > 1);
    runs.map(|run| run[0].clone()).collect()
}

fn set(filter: &mut Filter, name: &str, value: &Value, all: &AvailableLanguages) -> Reading<()> {
    if !NAMES.contains(&name) && !name.starts_with(LABEL) {
        return Err(format!("is no filter; write {LABEL}NAME=VALUE"));
    }
    let text = coerce::string(value)?.filter(|text| !text.is_empty()).ok_or("can't be blank")?;
    match name {
        "problem" => {
            filter.problem = Some(problem_id(text.as_bytes()).ok_or("is not the id of a problem")?);
        }
        "verdict" => {
            let names = || format!("must be one of {}", Verdict::ALL.map(Verdict::name).join(", "));
            filter.verdict = Some(Verdict::from_name(&text).ok_or_else(names)?);
        }
        "language" | "language_id" => filter.languages = languages(&text, all)?,
        "since" => filter.since = Some(moment(&text)?),
        "until" => filter.until = Some(moment(&text)?),
        _ => filter.labels.insert(&name[LABEL.len()..], &text).map_err(|it| it.to_string())?,
    }
    Ok(())
}

/// An id stands for itself, and a name for all the ids that its language has.
fn languages(
    sent: &str,
    AvailableLanguages { catalogue, .. }: &AvailableLanguages,
) -> Reading<Vec<LanguageId>> {
    let unknown = || format!("{:?} is no language's name or id", coerce::excerpt(sent.as_bytes()));
    if let Ok(id) = sent.parse() {
        return Ok(vec![catalogue.get(LanguageId(id)).ok_or_else(unknown)?.id()]);
    }
    let main = catalogue.by_name(sent).ok_or_else(unknown)?.main_id();
    Ok(catalogue.iter().filter(|it| it.main_id() == main).map(|it| it.id()).collect())
}

/// A date stands for its start in UTC. A plus sign that was not escaped arrives as a space.
fn moment(sent: &str) -> Reading<OffsetDateTime> {
    let text = match sent.split_at_checked("2030-01-31".len()) {
        Some((date, "")) => format!("{date}T00:00:00Z"),
        Some((date, time)) => format!("{date}{}", time.replace(' ', "+")),
        None => String::new(),
    };
    OffsetDateTime::parse(&text, &Rfc3339).map_err(|_| {
        "must be a date such as 2030-01-31, or a time with its zone such as 2030-01-31T18:00:00Z"
            .to_owned()
    })
}

impl Operation {
    /// The filters, but for `problem`, which a path may give.
    pub fn filtered(self) -> Self {
        let [_, (_, language)] = schemas::language();
        let moment = "A time of RFC 3339, or a date for its start in UTC.";
        let label = string().with("minLength", 1).with("maxLength", Labels::MAX_VALUE_LENGTH);
        self.query("verdict", choice(Verdict::ALL.map(Verdict::name)).about("Only this verdict."))
            .query("language", language.about("Only this language, by its name or one id."))
            .query("since", string().about(format!("Only what was sent from then on. {moment}")))
            .query("until", string().about(format!("Only what was sent before then. {moment}")))
            .query(
                "label.user",
                label.about("Only this value. Any label's name may follow `label.`."),
            )
            .may_complain()
    }

    pub fn may_be_csv(self) -> Self {
        let about = "`csv` streams every match, for a spreadsheet.";
        self.query("format", choice(["json", "csv"]).default("json").about(about))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{self, seeded};

    fn parsed(query: &str, all: &AvailableLanguages) -> Result<Filter, String> {
        let params = Params::from_query(query).map_err(|it| it.to_string())?;
        parse(&params, query, all).map_err(|it| serde_json::to_string(&it).unwrap())
    }

    #[test]
    fn a_moment_is_a_date_or_has_a_zone_whose_plus_sign_needs_no_escape() {
        for (sent, seconds) in [
            ("1970-01-02", 86_400),
            ("1970-01-01T02:00:00+01:00", 3600),
            ("1970-01-01T02:00:00%2B01:00", 3600),
            ("1970-01-01T00:00:07.000Z", 7),
        ] {
            let filter = parsed(&format!("since={sent}"), &testing::languages(&[])).unwrap();
            assert_eq!(filter.since.unwrap().unix_timestamp(), seconds, "{sent}");
        }
    }

    #[test]
    fn what_cannot_be_read_is_refused_by_name() {
        let all = testing::languages(&[]);
        let many = Vec::from_iter((0..17).map(|it| format!("label.{it}=x"))).join("&");
        for (query, complaint) in [
            ("problem=a/b", r#"{"problem":["is not the id"#),
            ("problem", r#"{"problem":["can't be blank"#),
            ("verdict=Accepted!", r#"{"verdict":["must be one of accepted,"#),
            ("verdict=accepted&verdict=cancelled", "only once"),
            ("language=c&language_id=71", "only once"),
            ("language=klingon", "no language"),
            ("language=99999", "no language"),
            ("since=2030-02-30", r#"{"since":["must be a date"#),
            ("until=2030-01-31T18:00:00", r#"{"until":["must be a date"#),
            ("label.user=", "can't be blank"),
            ("label.user[]=a", "must be text"),
            ("label.=a", "must have a name"),
            ("labels.user=a", "is no filter"),
            ("label[user]=a", "is no filter"),
            (&many, "one too many"),
        ] {
            let found = parsed(query, &all).unwrap_err();
            assert!(found.contains(complaint), "{query}: {found}");
        }
    }

    #[test]
    fn no_filter_is_ever_ignored() {
        let all = testing::languages(&[]);
        let names = prop::sample::select([&NAMES[..], &["label.a", "label", "labels"]].concat());
        let value = prop::collection::vec(
            prop::sample::select(&["1", "c", "-", "é", "%00", "+", "1970-01-01"][..]),
            0..4,
        );
        proptest!(seeded(), |(name in names, value in value)| {
            let query = format!("{name}={}", value.concat());
            prop_assert_ne!(parsed(&query, &all), Ok(Filter::default()));
        });
    }
}
