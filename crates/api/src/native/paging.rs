//! The parameters `page` and `per_page`, and the `meta` of a reply, which all lists have as Judge0's does.

use serde_json::{Value, json};

use crate::http::openapi::Operation;
use crate::http::openapi::schema::{Schema, count, integer, list, record};
use crate::http::params::{Params, coerce};
use crate::http::{Error, Result};

const PER_PAGE: u64 = 20;
const MAX_PER_PAGE: u64 = 1000;

#[derive(Clone, Copy)]
pub struct Page {
    number: u64,
    length: u64,
}

impl Page {
    pub fn read(params: &Params) -> Result<Self> {
        let positive = |name, default| match params.bytes(name).map(coerce::leading_integer) {
            None => Ok(default),
            Some(number @ 1..) => Ok(number.cast_unsigned()),
            Some(number) => Err(Error::bad_request(format!("invalid {name}: {number}"))),
        };
        let (number, length) = (positive("page", 1)?, positive("per_page", PER_PAGE)?);
        Ok(Self { number, length: length.min(MAX_PER_PAGE) })
    }

    pub fn offset(self) -> u64 {
        (self.number - 1).saturating_mul(self.length).min(i64::MAX.cast_unsigned())
    }

    pub fn limit(self) -> u32 {
        self.length as u32
    }

    /// `total` is the number of items on all pages.
    pub fn meta(self, total: u64) -> Value {
        let (page, pages) = (self.number, total.div_ceil(self.length).max(1));
        json!({
            "current_page": page,
            "next_page": (page < pages).then(|| page + 1),
            "prev_page": (page > 1).then(|| page - 1),
            "total_pages": pages,
            "total_count": total,
        })
    }
}

impl Operation {
    pub fn in_pages(self) -> Self {
        let per_page = format!("More than {MAX_PER_PAGE} counts as {MAX_PER_PAGE}.");
        self.query("page", positive().default(1).about("Which page to show."))
            .query("per_page", positive().default(PER_PAGE).about(per_page))
            .example(5)
    }
}

/// The schema of a page that has its items under `key`.
pub fn page_of(key: &str, item: Schema) -> Schema {
    let meta = record([
        ("current_page", positive()),
        ("next_page", positive().or_null()),
        ("prev_page", positive().or_null()),
        ("total_pages", positive()),
        ("total_count", count()),
    ]);
    record([(key, list(item)), ("meta", meta.named("PageMeta"))])
}

fn positive() -> Schema {
    integer().with("minimum", 1)
}
