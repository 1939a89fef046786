//! What the playground needs to open a submission, beyond the fields of the API.
//!
//! Hidden cases and the files that a front end may add to a program stay secret. The reply names
//! what it withholds, so that the page does not pass the rest off as the whole.

use gavel_core::{
    Checker, Data, Disclosure, Function, FunctionKind, Order, Parameter, Plan, Request, Signature,
    TestCase,
};
use gavel_service::{Parts, Selection};
use serde_json::{Value, json};

use crate::http::{AuthenticatedRequest, Error, Reply, reply};
use crate::native::format::{points, text};

/// The most data of cases that is given back, which is what a link can hold.
const MAX_CASE_BYTES: u64 = 4 << 20;

pub async fn show(request: AuthenticatedRequest) -> Reply {
    let unknown = || Error::not_found("no submission has this token");
    let token = request.segment("token").parse().map_err(|_| unknown())?;
    let parts = Parts { extras: true, ..Parts::NONE };
    let selection = Selection { parts, disclosure: Disclosure::Verdicts };
    let found = request.service.get(&request.principal, token, selection, false).await?;
    let found = found.ok_or_else(unknown)?;
    let languages = request.service.languages.recent().await?;

    let Request { program, plan, tests, .. } = &found.value.request;
    let visible = || tests.cases.iter().filter(|case| !case.hidden);
    let size = |case: &TestCase| case.input.size() + case.answer.as_ref().map_or(0, Data::size);
    let is_too_large = visible().map(size).sum::<u64>() > MAX_CASE_BYTES;
    let withholds_all = is_too_large || tests.suite.is_some();
    let cases = tests.cases.iter().map(|it| (!it.hidden && !withholds_all).then(|| case(it)));
    let has_more = |case: &TestCase| case.arguments.is_some() || !case.files.is_empty();
    let withheld = [
        ("files", !program.files.is_empty()),
        ("hidden cases", tests.cases.iter().any(|case| case.hidden)),
        ("cases of over 4 MB in all", is_too_large),
        ("cases' own files or arguments", visible().any(has_more)),
        ("a checker program", tests.checker.program().is_some()),
        ("an interactor", tests.interactor.is_some()),
        ("a test suite", tests.suite.is_some()),
    ];
    let language = languages.catalogue.get(program.language);
    let language = language.and_then(|it| languages.catalogue.get(it.main_id()));
    Ok(reply::ok(&json!({
        "language": language.and_then(|it| it.slug()),
        "has_cases": !matches!(plan, Plan::Once(_) | Plan::Live(_)),
        "problem": plan.problem().map(|it| &it.id),
        "function": tests.function.as_ref().map(function),
        "cases": Vec::from_iter(cases),
        "attributes": {
            "checker": checker(&tests.checker),
            "output_files": Some(plan.output_patterns()).filter(|it| !it.is_empty()),
            "stop_on_failure": plan.stops_on_failure(),
            "share_process": tests.function.as_ref().is_some_and(|it| it.share_process),
            "optimize": program.build.optimize && plan.problem().is_none(),
        },
        "withheld": Vec::from_iter(withheld.iter().filter(|it| it.1).map(|it| it.0)),
    })))
}

fn case(case: &TestCase) -> Value {
    let inline =
        |data: &Data| if let Data::Inline(bytes) = data { Some(text(bytes)) } else { None };
    json!({
        "input": inline(&case.input),
        "answer": case.answer.as_ref().and_then(inline),
        "name": case.name,
        "group": case.group,
        "points": points(case.points),
    })
}

/// The rules of a built-in checker, as a request would give them.
fn checker(checker: &Checker) -> Value {
    match checker {
        Checker::Lines | Checker::Program(_) => Value::Null,
        Checker::Exact => json!({ "type": "exact" }),
        Checker::Tokens(rules) => json!({
            "type": "tokens",
            "case_sensitive": rules.case_sensitive,
            "absolute_tolerance": rules.absolute_tolerance.map(points),
            "relative_tolerance": rules.relative_tolerance.map(points),
        }),
        Checker::Json(rules) => json!({
            "type": "json",
            "unordered": match rules.order {
                Order::Kept => Value::Null,
                Order::OuterIgnored => true.into(),
                Order::AllIgnored => "deep".into(),
            },
            "absolute_tolerance": rules.absolute_tolerance.map(points),
            "relative_tolerance": rules.relative_tolerance.map(points),
        }),
    }
}

/// The function as a request would declare it.
fn function(function: &Function) -> Value {
    let mut declared = signature(&function.signature);
    match &function.kind {
        FunctionKind::Returning => {}
        FunctionKind::InPlace { argument } => declared["result"] = (*argument).into(),
        FunctionKind::Class { methods } => {
            declared = json!({
                "class": declared["name"],
                "constructor": declared["parameters"],
                "methods": Vec::from_iter(methods.iter().map(signature)),
            });
        }
    }
    declared
}

fn signature(Signature { name, parameters, returns }: &Signature) -> Value {
    let parameter = |it: &Parameter| json!({ "name": it.name, "type": it.value_type.to_string() });
    json!({
        "name": name,
        "parameters": parameters.as_ref().map(|all| Vec::from_iter(all.iter().map(parameter))),
        "returns": returns.as_ref().map(ToString::to_string),
    })
}
