//! The result of one check, as a line of text or as JSON.

use std::fmt::{self, Display};

use gavel_judge::SandboxError;
use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    /// Gavel can run, but with a weaker sandbox or without some feature.
    Warning,
    Failed,
}

#[derive(Serialize)]
pub struct Finding {
    pub section: &'static str,
    pub name: String,
    pub status: Status,
    pub detail: String,
    pub remedy: Option<String>,
}

impl Finding {
    pub fn new(section: &'static str, name: &str, status: Status, detail: impl Display) -> Self {
        Self { section, name: name.to_owned(), status, detail: detail.to_string(), remedy: None }
    }

    pub fn of_error(
        section: &'static str,
        name: &str,
        status: Status,
        error: &SandboxError,
    ) -> Self {
        match error {
            SandboxError::Unusable { cause, remedy } => {
                Self::new(section, name, status, cause).with_remedy(remedy)
            }
            other => Self::new(section, name, status, other),
        }
    }

    pub fn with_remedy(self, remedy: impl Display) -> Self {
        Self { remedy: Some(remedy.to_string()), ..self }
    }
}

impl Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let status = match self.status {
            Status::Ok => "ok",
            Status::Warning => "warning",
            Status::Failed => "FAILED",
        };
        write!(formatter, "  {status:<8} {:<16} {}", self.name, self.detail)?;
        self.remedy.iter().try_for_each(|remedy| write!(formatter, "\n{:>27} {remedy}", "remedy:"))
    }
}
