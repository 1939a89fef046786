//! The types that a function's signature may declare.

use std::fmt;
use std::str::FromStr;

use crate::Json;

const MAX_LENGTH: usize = 100;
const NAMED: [(&str, Type); 9] = [
    ("int", Type::Int),
    ("long", Type::Long),
    ("double", Type::Double),
    ("bool", Type::Bool),
    ("char", Type::Char),
    ("string", Type::String),
    ("void", Type::Void),
    ("ListNode", Type::ListNode),
    ("TreeNode", Type::TreeNode),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    Int,
    Long,
    Double,
    Bool,
    Char,
    String,
    Void,
    /// A linked list, which is written as an array.
    ListNode,
    /// A binary tree, which is written in level order with a null for each missing child.
    TreeNode,
    List(Box<Self>),
    Optional(Box<Self>),
    Map(Box<Self>, Box<Self>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "is not a type; use int, long, double, bool, char, string, ListNode, TreeNode, T[], T?, or \
     map<K,V> with int, long, char or string keys, in at most {MAX_LENGTH} characters"
)]
pub struct InvalidType;

impl Type {
    pub fn has_doubles(&self) -> bool {
        match self {
            Self::List(part) | Self::Optional(part) | Self::Map(_, part) => part.has_doubles(),
            plain => *plain == Self::Double,
        }
    }

    /// The name of the outermost type, without its parts.
    pub fn head(&self) -> &'static str {
        match self {
            Self::List(_) => "list",
            Self::Optional(_) => "optional",
            Self::Map(..) => "map",
            named => NAMED.iter().find(|(_, it)| it == named).map_or("", |(name, _)| name),
        }
    }

    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::List(item) | Self::Optional(item) => vec![item],
            Self::Map(key, value) => vec![key, value],
            _ => Vec::new(),
        }
    }

    /// An excerpt of the first part of `value` that this type cannot hold.
    pub fn misfit(&self, value: &Json) -> Option<String> {
        let fits = match (self, value) {
            (Self::Optional(_) | Self::ListNode | Self::TreeNode, Json::Null) => true,
            (Self::Optional(inner), _) => return inner.misfit(value),
            (Self::List(item), Json::List(items)) => {
                return items.iter().find_map(|it| item.misfit(it));
            }
            (Self::ListNode | Self::TreeNode, Json::List(items)) => {
                let is_gap = |it: &&Json| *self == Self::TreeNode && **it == Json::Null;
                return items.iter().filter(|it| !is_gap(it)).find_map(|it| Self::Int.misfit(it));
            }
            (Self::Map(keys, values), Json::Object(members)) => {
                return members.iter().find_map(|(key, value)| match keys.holds(key) {
                    true => values.misfit(value),
                    false => Some(format!("the key {}", Json::Text(key.clone()).excerpt())),
                });
            }
            (Self::Int | Self::Long, Json::Number(text, _)) => self.holds(text),
            (Self::Char | Self::String, Json::Text(text)) => self.holds(text),
            (Self::Double, Json::Number(_, nearest)) => nearest.is_finite(),
            (Self::Bool, Json::Bool(_)) => true,
            _ => false,
        };
        (!fits).then(|| value.excerpt())
    }

    fn holds(&self, text: &str) -> bool {
        match self {
            Self::Int => text.parse::<i32>().is_ok(),
            Self::Long => text.parse::<i64>().is_ok(),
            Self::Char => text.chars().count() == 1,
            _ => true,
        }
    }

    /// Reads a type that has no spaces and is not `void`.
    fn of_value(text: &str) -> Option<Self> {
        if let Some(item) = text.strip_suffix("[]") {
            return Some(Self::List(Self::of_value(item)?.into()));
        }
        if let Some(inner) = text.strip_suffix('?') {
            return Some(match Self::of_value(inner)? {
                nullable @ (Self::ListNode | Self::TreeNode | Self::Optional(_)) => nullable,
                inner => Self::Optional(inner.into()),
            });
        }
        if let Some(parts) = text.strip_prefix("map<").and_then(|rest| rest.strip_suffix('>')) {
            let (key, value) = parts.split_once(',')?;
            let (key, value) = (Self::of_value(key)?, Self::of_value(value)?);
            let is_key = matches!(key, Self::Int | Self::Long | Self::Char | Self::String);
            return is_key.then(|| Self::Map(key.into(), value.into()));
        }
        NAMED.into_iter().find(|(name, it)| *name == text && *it != Self::Void).map(|(_, it)| it)
    }
}

impl FromStr for Type {
    type Err = InvalidType;

    fn from_str(text: &str) -> Result<Self, InvalidType> {
        match text.replace(' ', "").as_str() {
            "void" => Ok(Self::Void),
            text if text.len() > MAX_LENGTH => Err(InvalidType),
            text => Self::of_value(text).ok_or(InvalidType),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::List(item) => write!(formatter, "{item}[]"),
            Self::Optional(inner) => write!(formatter, "{inner}?"),
            Self::Map(key, value) => write!(formatter, "map<{key},{value}>"),
            named => formatter.write_str(named.head()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_is_read_from_its_text() {
        for text in ["void", "int?[]", "ListNode[]", "map<long,map<char,double[]>?>[]"] {
            assert_eq!(text.parse::<Type>().unwrap().to_string(), text);
        }
        assert_eq!("TreeNode ?".parse(), Ok(Type::TreeNode));
        let long = format!("int{}", "[]".repeat(50));
        for text in ["", "Int", "void[]", "map<double,int>", "map<int>", "int[", &long] {
            assert_eq!(text.parse::<Type>(), Err(InvalidType), "{text}");
        }
    }

    #[test]
    fn the_part_that_does_not_fit_is_named() {
        let misfit = |name: &str, value: &str| {
            name.parse::<Type>().unwrap().misfit(&Json::parse(value.as_bytes()).unwrap())
        };
        assert_eq!(misfit("int[]", "[1, 2147483648]").unwrap(), "2147483648");
        assert_eq!(misfit("map<int,bool>", r#"{"x": true}"#).unwrap(), r#"the key "x""#);
        assert_eq!(misfit("ListNode", "[1, null]").unwrap(), "null");
        assert_eq!(misfit("char", r#""ab""#).unwrap(), r#""ab""#);
        assert_eq!(misfit("TreeNode[]", "[[1, null, 2], [], null]"), None);
    }
}
