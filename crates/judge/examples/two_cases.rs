use gavel_core::{LanguageId, Request, TestCase};
use gavel_judge::{Cancel, Config, Fault, Judge};

const PYTHON: LanguageId = LanguageId(71);

fn main() -> Result<(), Fault> {
    gavel_judge::init();
    let judge = Judge::open(Config { languages: vec![PYTHON], ..Config::default() })?;

    let mut request = Request::new(PYTHON, "print(int(input()) * 2)");
    request.tests.cases = vec![TestCase::new("2", "4"), TestCase::new("3", "9")];
    let outcome = judge.judge(&request, &Cancel::new())?;

    assert_eq!(outcome.tests.map(|tests| tests.passed()), Some(1));
    assert_eq!(outcome.message.as_deref(), Some(r#"Line 1, column 1: expected "9", found "6""#));
    Ok(())
}
