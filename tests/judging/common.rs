use std::io::{Cursor, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::support::{Client, Deployment, Gavel, Setup};

pub const TEXT: u32 = 43;
pub const EXECUTABLE: u32 = 44;
pub const BASH: u32 = 46;
pub const C: u32 = 50;
pub const CPP: u32 = 54;
pub const GO: u32 = 60;
pub const JAVA: u32 = 62;
pub const JAVASCRIPT: u32 = 63;
pub const PYTHON: u32 = 71;
pub const RUST: u32 = 73;
pub const TYPESCRIPT: u32 = 74;
pub const MULTI_FILE: u32 = 89;

/// A server for these languages alone, so that it tries no others.
pub fn setup(languages: &[u32]) -> Setup {
    let ids: Vec<_> = languages.iter().map(u32::to_string).collect();
    Setup::new(Deployment::Single).set("WORKER_LANGUAGES", ids.join(" "))
}

pub async fn serve(languages: &[u32]) -> Gavel {
    setup(languages).start().await
}

/// A submission that is being put together.
#[derive(Clone)]
pub struct Program(pub Value);

pub fn program(language: u32, source: &str) -> Program {
    Program(json!({ "language_id": language, "source_code": source }))
}

pub fn multi_file(files: &[(&str, &str)]) -> Program {
    Program(json!({ "language_id": MULTI_FILE })).files(files)
}

/// A Java program with these statements in `main`.
pub fn java(statements: &str) -> Program {
    let main = format!("public static void main(String[] a) throws Exception {{ {statements} }}");
    program(JAVA, &format!("import java.util.*; public class Main {{ {main} }}"))
}

impl Program {
    pub fn with(mut self, attribute: &str, value: impl Into<Value>) -> Self {
        self.0[attribute] = value.into();
        self
    }

    /// Zips `files`. Those that start with `#!` are executable.
    pub fn files(self, files: &[(&str, &str)]) -> Self {
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        for (name, content) in files {
            let mode = if content.starts_with("#!") { 0o755 } else { 0o644 };
            zip.start_file(name, SimpleFileOptions::default().unix_permissions(mode)).unwrap();
            zip.write_all(content.as_bytes()).unwrap();
        }
        self.with("additional_files", STANDARD.encode(zip.finish().unwrap().into_inner()))
    }

    /// Runs it, checks the fields that `expected` names, and gives all of them.
    pub async fn gives(self, gavel: &Client, expected: Value) -> Value {
        let result = gavel.run(self.0).await;
        assert_fields(&result, &expected);
        result
    }

    pub async fn prints(self, gavel: &Client, stdout: &str) -> Value {
        self.gives(gavel, json!({ "status_id": 3, "stdout": stdout, "stderr": null })).await
    }

    /// Why the server refuses this attribute.
    pub async fn refusal(self, gavel: &Client, attribute: &str) -> String {
        gavel.post("/submissions", &self.0).await.expect(422)[attribute][0].to_string()
    }
}

pub fn assert_fields(result: &Value, expected: &Value) {
    for (field, value) in expected.as_object().unwrap() {
        assert!(
            result.get(field) == Some(value),
            "{field} is not {value:.200} in {}",
            brief(result)
        );
    }
}

/// A result with its long fields cut short.
fn brief(result: &Value) -> String {
    let fields = result.as_object().unwrap().iter().filter(|(_, value)| !value.is_null());
    fields.map(|(field, value)| format!("\n  {field}: {:.600}", value.to_string())).collect()
}

pub fn text<'a>(result: &'a Value, field: &str) -> &'a str {
    result[field].as_str().unwrap_or_else(|| panic!("no {field} in {}", brief(result)))
}

pub fn seconds(result: &Value, field: &str) -> f64 {
    text(result, field).parse().unwrap()
}

pub fn out_of_memory() -> Value {
    json!({
        "status_id": 11,
        "verdict": "memory_limit_exceeded",
        "exit_code": 137,
        "message": "Exited with error status 137 (memory limit exceeded)",
    })
}
