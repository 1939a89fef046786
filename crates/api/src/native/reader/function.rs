//! Reads a function, and the cases that call it.

use bytes::Bytes;
use gavel_core::{
    CaseKind, Checker, Data, Function, FunctionKind, Json, JsonRules, Parameter, Signature,
    TestCase, Tests, Type,
};
use gavel_languages::Language;

use super::{Object, Reading, in_item, list, number};
use crate::http::params::{Params, Value, coerce};

const SIGNATURE_KEYS: [&str; 3] = ["name", "parameters", "returns"];
const CLASS_KEYS: [&str; 3] = ["class", "constructor", "methods"];
const SHARED_CASE_KEYS: [&str; 5] = ["expected", "name", "group", "points", "hidden"];

/// The attribute that is wrong, and the complaint about it.
pub type Refusal = (&'static str, String);

pub fn read(value: &Value) -> Reading<Function> {
    let (signature, kind) = match value {
        Value::Object(params) if *params.get("class") != Value::Null => class(params)?,
        Value::Object(params) => function(params)?,
        Value::Text(_) => {
            let name = name(value)?.unwrap_or_default();
            (Signature { name, ..Signature::default() }, FunctionKind::Returning)
        }
        _ => return Err("must be a name, or an object with a name or a class".to_owned()),
    };
    Ok(Function { signature, kind, share_process: false })
}

fn function(params: &Params) -> Reading<(Signature, FunctionKind)> {
    let function = Object::of(params, &[&SIGNATURE_KEYS[..], &["result"]].concat())?;
    let signature = signature(&function)?;
    let count = signature.parameters.as_ref().map_or(Function::MAX_PARAMETERS, Vec::len);
    let kind = match function.optional("result", number)? {
        None => FunctionKind::Returning,
        Some(index) => match (0..count).find(|&known| known as f64 == index) {
            Some(argument) => FunctionKind::InPlace { argument },
            None => return Err("result must be the index of an argument, from 0".to_owned()),
        },
    };
    if signature.returns == Some(Type::Void) && kind == FunctionKind::Returning {
        return Err("returns void, so it needs a result: the index of an argument".to_owned());
    }
    Ok((signature, kind))
}

fn class(params: &Params) -> Reading<(Signature, FunctionKind)> {
    let class = Object::of(params, &CLASS_KEYS)?;
    let name = class.required("class", name)?;
    let parameters = class.optional("constructor", |value| match value {
        Value::Object(params) => {
            let constructor = Object::of(params, &["parameters"])?;
            Ok(Some(constructor.optional("parameters", parameters)?.unwrap_or_default()))
        }
        _ => parameters(value),
    })?;
    let method = |value: &Value| signature(&Object::new(value, &SIGNATURE_KEYS)?);
    let methods =
        class.optional("methods", |it| list(it, Function::MAX_METHODS, method).map(Some))?;
    let methods = methods.unwrap_or_default();
    distinct(methods.iter().map(|it| &it.name).chain([&name]))
        .map_err(|it| format!("methods {it}"))?;
    Ok((Signature { name, parameters, returns: None }, FunctionKind::Class { methods }))
}

fn signature(function: &Object) -> Reading<Signature> {
    Ok(Signature {
        name: function.required("name", name)?,
        parameters: function.optional("parameters", parameters)?,
        returns: function.optional("returns", value_type)?,
    })
}

fn parameters(value: &Value) -> Reading<Option<Vec<Parameter>>> {
    let parameters = list(value, Function::MAX_PARAMETERS, |value| {
        let parameter = Object::new(value, &["name", "type"])?;
        match (parameter.required("name", name)?, parameter.required("type", value_type)?) {
            (_, Type::Void) => Err("type can't be void".to_owned()),
            (name, value_type) => Ok(Parameter { name, value_type }),
        }
    })?;
    distinct(parameters.iter().map(|it| &it.name))?;
    Ok(Some(parameters))
}

fn distinct<'a>(names: impl Iterator<Item = &'a String>) -> Reading<()> {
    let mut seen = std::collections::BTreeSet::new();
    let repeated = names.into_iter().find(|name| !seen.insert(*name));
    repeated.map_or(Ok(()), |name| Err(format!("use the name {name} twice")))
}

fn name(value: &Value) -> Reading<Option<String>> {
    let name = coerce::string(value)?.unwrap_or_default().trim().to_owned();
    Function::is_name(&name).then_some(Some(name)).ok_or_else(|| {
        let most = Function::MAX_NAME_LENGTH;
        format!("must be at most {most} ASCII letters, digits and '_', and not begin with a digit")
    })
}

fn value_type(value: &Value) -> Reading<Option<Type>> {
    let text = coerce::string(value)?.unwrap_or_default();
    let refuse = |reason| format!("{:?} {reason}", coerce::excerpt(text.as_bytes()));
    text.parse().map(Some).map_err(refuse)
}

/// Reads what is particular to a case that has `arguments` or `calls`, if it has either.
pub(super) fn case(value: &Value) -> Reading<Option<(Object<'_>, TestCase)>> {
    let Value::Object(params) = value else { return Ok(None) };
    let mut kinds = [CaseKind::Call, CaseKind::Calls].into_iter();
    let Some(kind) = kinds.find(|kind| *params.get(input_key(*kind)) != Value::Null) else {
        return Ok(None);
    };
    let case = Object::of(params, &[&[input_key(kind)][..], &SHARED_CASE_KEYS].concat())?;
    let data = |key| json(params.get(key)).map_err(|complaint| format!("{key} {complaint}"));
    // Null is a value that a function can return, so here it is not the same as no key.
    let answer = params.names().find(|name| *name == "expected").map(data).transpose()?;
    Ok(Some((
        case,
        TestCase { kind, input: data(input_key(kind))?, answer, ..TestCase::default() },
    )))
}

fn input_key(kind: CaseKind) -> &'static str {
    if kind == CaseKind::Calls { "calls" } else { "arguments" }
}

/// The value in the one form that harnesses read.
fn json(value: &Value) -> Reading<Data> {
    let rewrite = |text| Json::parse(text).map(|it| it.to_string()).map_err(|it| it.to_string());
    let text = match value {
        Value::Null => "null".to_owned(),
        Value::Bool(flag) => flag.to_string(),
        Value::Number(digits) => rewrite(digits.as_bytes())?,
        Value::Text(text) => Json::Text(String::from_utf8_lossy(text)).to_string(),
        Value::Json(text) => rewrite(text)?,
        Value::List(_) | Value::Object(_) => {
            return Err("must be sent as JSON, not in a form".into());
        }
    };
    if text.len() > Json::MAX_BYTES {
        return Err(gavel_core::InvalidJson::TooLarge.to_string());
    }
    Ok(Data::Inline(text.into()))
}

/// Checks that the parts of `tests` go together, and completes its function and its checker from
/// the other attributes in `params`. `load` gives the bytes of a case's data.
pub fn complete(
    tests: &mut Tests,
    params: &Params,
    load: impl Fn(&Data) -> Reading<Bytes>,
) -> Result<(), Refusal> {
    let share_process = super::boolean(params.get("share_process"));
    let share_process = share_process.map_err(|it| ("share_process", it))?.unwrap_or(false);
    let Tests { cases, checker, interactor, function: Some(function), .. } = tests else {
        return match tests.cases.iter().position(|case| case.kind != CaseKind::Streams) {
            Some(index) => Err(("test_cases", in_item(index, "is a call, so it needs a function"))),
            None if share_process => Err(("share_process", "needs a function".to_owned())),
            None => Ok(()),
        };
    };
    function.share_process = share_process;
    if *params.get("checker") == Value::Null {
        *checker = Checker::Json(JsonRules::default());
    }
    if !matches!(checker, Checker::Json(_) | Checker::Program(_)) {
        return Err(("checker", "must be of the type json or program for a function".to_owned()));
    } else if interactor.is_some() {
        return Err(("interactor", "can't be used together with function".to_owned()));
    } else if cases.is_empty() {
        return Err(("function", "needs test_cases".to_owned()));
    }
    for (index, case) in cases.iter().enumerate() {
        let admitted = admit(function, case, checker.program().is_none(), &load);
        admitted.map_err(|complaint| ("test_cases", in_item(index, &complaint)))?;
    }
    Ok(())
}

fn admit(
    function: &mut Function,
    case: &TestCase,
    needs_answer: bool,
    load: impl Fn(&Data) -> Reading<Bytes>,
) -> Reading<()> {
    let kind = if function.is_class() { CaseKind::Calls } else { CaseKind::Call };
    let key = input_key(kind);
    if case.kind != kind {
        return Err(format!("needs {key}"));
    }
    let input = load(&case.input)?;
    let input = Json::parse(&input).map_err(|reason| format!("{key} {reason}"))?;
    function.admit(&input).map_err(|complaint| format!("{key} {complaint}"))?;
    match &case.answer {
        None if needs_answer => Err("needs expected, since no checker program decides".to_owned()),
        Some(answer) if needs_answer && function.is_class() => {
            let count = |value: &Json| value.items().map(<[_]>::len);
            let fits = Json::parse(&load(answer)?).is_ok_and(|it| count(&it) == count(&input));
            let complaint = "expected must be an array with an entry for each call, the first too";
            fits.then_some(()).ok_or_else(|| complaint.to_owned())
        }
        _ => Ok(()),
    }
}

/// The bytes of data that came with a request.
pub fn inline(data: &Data) -> Reading<Bytes> {
    if let Data::Inline(bytes) = data { Ok(bytes.clone()) } else { Err("is not at hand".into()) }
}

/// Checks that a function can be called in this source.
pub fn check_solution(language: &Language, source: &[u8]) -> Result<(), Refusal> {
    language.harness().map_err(|complaint| ("language", complaint))?;
    let most = Function::MAX_SOURCE_BYTES;
    let complaint = || format!("is larger than {} KB, the most for a function", most >> 10);
    (source.len() <= most).then_some(()).ok_or_else(|| ("source_code", complaint()))
}
