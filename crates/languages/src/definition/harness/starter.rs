//! Writes the code that a solution starts from, by the rules in a harness's `starter` table.

use std::collections::BTreeMap;

use gavel_core::{Function, Parameter, Signature, Type};
use serde::Deserialize;

use super::fill;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Starter {
    /// Each type by its name, or `list`, `optional` or `map`, whose parts are `${0}` and `${1}`.
    types: BTreeMap<String, String>,
    /// The types that are written otherwise inside an `optional` or a `map`.
    #[serde(default)]
    boxed_types: BTreeMap<String, String>,
    /// These have `${name}` and `${type}`. The second is for an argument that is changed in place.
    parameter: String,
    changed_parameter: Option<String>,
    /// What `${returns}` is, for a `${type}` and for `void`.
    returns: String,
    returns_nothing: String,
    /// A line of `${documentation}` for each parameter, where types go in a comment.
    #[serde(default)]
    documentation: String,
    /// These have `${name}`, `${parameters}` and `${returns}`. `${, parameters}` begins with a
    /// comma unless it is empty. A class also has `${methods}`, and a method `${class}`.
    function: String,
    class: String,
    method: String,
    /// A comment that comes first, for each type of node that the signature has.
    #[serde(default)]
    notes: BTreeMap<String, String>,
    #[serde(default)]
    function_spelling: Spelling,
    #[serde(default)]
    method_spelling: Spelling,
    #[serde(default)]
    parameter_spelling: Spelling,
    /// The words that cannot be names, with spaces between them. Such a name gets an underscore.
    #[serde(default)]
    reserved: String,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Spelling {
    #[default]
    Given,
    Snake,
    Capital,
}

impl Starter {
    /// The error says what the function would have to declare.
    pub fn write(&self, function: &Function) -> Result<String, String> {
        let (own, class) = (&function.signature, function.signature.name.as_str());
        let code = if function.is_class() {
            let method =
                |it| self.declare(&self.method, it, self.method_spelling, None, ("class", class));
            let methods = function.methods().iter().map(method).collect::<Result<String, _>>()?;
            let constructor = Signature { returns: Some(Type::Void), ..own.clone() };
            self.declare(&self.class, &constructor, Spelling::Given, None, ("methods", &methods))?
        } else {
            let changed = function.changed_argument();
            let returns = own.returns.clone().or(changed.map(|_| Type::Void));
            let signature = Signature { returns, ..own.clone() };
            self.declare(&self.function, &signature, self.function_spelling, changed, ("", ""))?
        };
        let notes = self.notes.iter().filter(|(name, _)| code.contains(*name));
        Ok(notes.map(|(_, note)| note.as_str()).chain([code.as_str()]).collect())
    }

    fn declare(
        &self,
        template: &str,
        signature: &Signature,
        spelling: Spelling,
        changed: Option<usize>,
        more: (&str, &str),
    ) -> Result<String, String> {
        let Signature { name, parameters: Some(parameters), returns: Some(returns) } = signature
        else {
            return Err(format!("{} does not declare all of its types", signature.name));
        };
        let (mut list, mut documentation) = (Vec::new(), String::new());
        for (index, Parameter { name, value_type }) in parameters.iter().enumerate() {
            let special = self.changed_parameter.as_ref().filter(|_| changed == Some(index));
            let name = self.spell(name, self.parameter_spelling);
            let values = [("name", &*name), ("type", &self.name_of(value_type, false))];
            list.push(fill(special.unwrap_or(&self.parameter), &values));
            documentation += &fill(&self.documentation, &values);
        }
        let returns = match returns {
            Type::Void => self.returns_nothing.clone(),
            other => fill(&self.returns, &[("type", &self.name_of(other, false))]),
        };
        let values = [
            ("name", &*self.spell(name, spelling)),
            ("parameters", &list.join(", ")),
            (", parameters", &String::from_iter(list.iter().flat_map(|it| [", ", it]))),
            ("returns", &returns),
            ("documentation", &documentation),
            more,
        ];
        Ok(fill(template, &values))
    }

    fn name_of(&self, value_type: &Type, is_boxed: bool) -> String {
        let head = value_type.head();
        let template = self.boxed_types.get(head).filter(|_| is_boxed).or(self.types.get(head));
        let boxes_parts = !matches!(value_type, Type::List(_));
        let parts = value_type.parts().into_iter().map(|part| self.name_of(part, boxes_parts));
        let parts = Vec::from_iter(parts);
        let values = Vec::from_iter(["0", "1"].into_iter().zip(parts.iter().map(String::as_str)));
        fill(template.map_or(head, String::as_str), &values)
    }

    fn spell(&self, name: &str, spelling: Spelling) -> String {
        let letters = Vec::from_iter(name.chars());
        let mut spelt = String::new();
        for (at, &letter) in letters.iter().enumerate() {
            let (before, after) = (letters[..at].last(), letters.get(at + 1));
            let begins_word = letter.is_ascii_uppercase()
                && before.is_some_and(|it| {
                    it.is_ascii_lowercase()
                        || (*it != '_' && after.is_some_and(char::is_ascii_lowercase))
                });
            match spelling {
                Spelling::Snake if begins_word => spelt.extend(['_', letter.to_ascii_lowercase()]),
                Spelling::Snake => spelt.push(letter.to_ascii_lowercase()),
                Spelling::Capital if at == 0 => spelt.push(letter.to_ascii_uppercase()),
                _ => spelt.push(letter),
            }
        }
        let is_reserved = self.reserved.split_whitespace().any(|word| word == spelt);
        if is_reserved { spelt + "_" } else { spelt }
    }
}
