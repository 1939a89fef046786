//! A function or a class that the cases call, in place of a program that reads its input.

use super::value_type::Type;
use crate::Json;

/// What the cases call. Each case's input is a [`Json`] as that type writes it: the arguments, or
/// for a class the list of calls.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    /// The function itself, or the class's name with its constructor's parameters.
    pub signature: Signature,
    pub kind: FunctionKind,
    /// Whether the cases are called one after another in one process.
    pub share_process: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FunctionKind {
    /// The value that the function returns is compared.
    Returning,
    /// The argument at this index is compared, as the function has left it.
    InPlace { argument: usize },
    /// The methods are those that were declared, and then those that the cases call.
    Class { methods: Vec<Signature> },
}

/// Whatever is not declared here is left to the solution's own signature.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    pub name: String,
    pub parameters: Option<Vec<Parameter>>,
    pub returns: Option<Type>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub name: String,
    pub value_type: Type,
}

impl Function {
    pub const MAX_PARAMETERS: usize = 12;
    pub const MAX_METHODS: usize = 64;
    pub const MAX_NAME_LENGTH: usize = 100;
    /// A worker searches the source for the function, outside any sandbox.
    pub const MAX_SOURCE_BYTES: usize = 256 << 10;

    /// Names are written into source code, so they are what every language takes as one.
    pub fn is_name(name: &str) -> bool {
        name.len() <= Self::MAX_NAME_LENGTH
            && name.starts_with(|first: char| !first.is_ascii_digit())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            && name.bytes().any(|byte| byte != b'_')
    }

    pub fn methods(&self) -> &[Signature] {
        if let FunctionKind::Class { methods } = &self.kind { methods } else { &[] }
    }

    pub fn is_class(&self) -> bool {
        matches!(self.kind, FunctionKind::Class { .. })
    }

    /// Whether the declared types leave room for a fraction in what is compared.
    pub fn may_give_doubles(&self) -> bool {
        let may = |declared: Option<&Type>| declared.is_none_or(Type::has_doubles);
        let Signature { parameters, returns, .. } = &self.signature;
        match &self.kind {
            FunctionKind::Returning => may(returns.as_ref()),
            FunctionKind::InPlace { argument } => {
                may(parameters.iter().flatten().nth(*argument).map(|it| &it.value_type))
            }
            FunctionKind::Class { methods } => methods.iter().any(|it| may(it.returns.as_ref())),
        }
    }

    /// The index of the argument that is compared in place of the returned value.
    pub fn changed_argument(&self) -> Option<usize> {
        if let FunctionKind::InPlace { argument } = self.kind { Some(argument) } else { None }
    }

    /// Checks a case's input, and adds any method that only it names. A complaint follows the word
    /// "arguments" or "calls".
    pub fn admit(&mut self, input: &Json) -> Result<(), String> {
        let items = input.items().ok_or("must be an array")?;
        let methods = match &mut self.kind {
            FunctionKind::InPlace { argument } if *argument >= items.len() => {
                return Err(format!("has nothing at index {argument}, which is the result"));
            }
            FunctionKind::Class { methods } => methods,
            _ => return self.signature.check(items),
        };
        let class = &self.signature;
        let wrong_start = || format!("must begin with a call of {}", class.name);
        items.first().ok_or_else(wrong_start)?;
        for (index, call) in items.iter().enumerate() {
            let at = |complaint: &str| format!("at index {index}: {complaint}");
            let Some([Json::Text(name), arguments @ ..]) = call.items() else {
                return Err(at(r#"must be a name and its arguments, such as ["get", 1]"#));
            };
            let checked = match methods.iter().find(|method| method.name == *name) {
                _ if index == 0 && *name != class.name => return Err(wrong_start()),
                _ if index == 0 => class.check(arguments),
                Some(method) => method.check(arguments),
                None if !Self::is_name(name) || *name == class.name => {
                    Err(format!("{} can't name a method", Json::Text(name.clone()).excerpt()))
                }
                None if methods.len() == Self::MAX_METHODS => {
                    Err(format!("the cases call more than {} methods", Self::MAX_METHODS))
                }
                None => {
                    let method = Signature { name: name.to_string(), ..Signature::default() };
                    methods.push_mut(method).check(arguments)
                }
            };
            checked.map_err(|complaint| at(&complaint))?;
        }
        Ok(())
    }
}

impl Signature {
    fn check(&self, arguments: &[Json]) -> Result<(), String> {
        let (name, count) = (&self.name, arguments.len());
        let Some(parameters) = &self.parameters else {
            let most = Function::MAX_PARAMETERS;
            let complaint = || format!("has {count} arguments (maximum is {most})");
            return (count <= most).then_some(()).ok_or_else(complaint);
        };
        if parameters.len() != count {
            return Err(format!("must have {} for {name}, not {count}", parameters.len()));
        }
        for (Parameter { name, value_type }, argument) in parameters.iter().zip(arguments) {
            if let Some(part) = value_type.misfit(argument) {
                return Err(format!("has {part} in {name}, whose type is {value_type}"));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn function(kind: FunctionKind, parameters: Option<Vec<Parameter>>) -> Function {
        let signature = Signature { name: "F".to_owned(), parameters, returns: None };
        Function { signature, kind, share_process: false }
    }

    fn admit(function: &mut Function, input: &str) -> String {
        function.admit(&Json::parse(input.as_bytes()).unwrap()).err().unwrap_or_default()
    }

    #[test]
    fn arguments_must_fit_what_is_declared() {
        let grid = Parameter { name: "grid".to_owned(), value_type: "int[][]".parse().unwrap() };
        let typed = &mut function(FunctionKind::Returning, Some(vec![grid]));
        assert_eq!(admit(typed, "[[[1], []]]"), "");
        assert_eq!(admit(typed, "[[[1], [2.5]]]"), "has 2.5 in grid, whose type is int[][]");
        assert_eq!(admit(typed, "[[], []]"), "must have 1 for F, not 2");
        let in_place = &mut function(FunctionKind::InPlace { argument: 1 }, None);
        assert_eq!(admit(in_place, "[1]"), "has nothing at index 1, which is the result");
    }

    #[test]
    fn a_class_learns_its_methods_from_the_calls() {
        let class = &mut function(FunctionKind::Class { methods: Vec::new() }, None);
        assert_eq!(admit(class, r#"[["F"], ["put", 1], ["get"], ["put", 2]]"#), "");
        assert_eq!(Vec::from_iter(class.methods().iter().map(|it| &it.name)), ["put", "get"]);
        assert_eq!(admit(class, r#"[["put", 1]]"#), "must begin with a call of F");
        assert_eq!(admit(class, r#"[["F"], ["a()"]]"#), r#"at index 1: "a()" can't name a method"#);
    }
}
