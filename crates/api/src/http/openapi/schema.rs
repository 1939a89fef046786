//! JSON Schema: derived from a type, or built up for what an API reads and writes by hand.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde_json::{Map, Value, json};

const COMPONENTS: &str = "/components/schemas";
/// A reference carries what it refers to under this key, until [`gather`] takes it out.
const CARRIED: &str = "$defs";

#[derive(Clone, Debug, Serialize)]
pub struct Schema(pub(super) Value);

/// The schema of the JSON that a `T` is read from.
pub fn read_as<T: JsonSchema>() -> Schema {
    derive::<T>(SchemaSettings::draft2020_12().for_deserialize())
}

/// The schema of the JSON that a `T` is written as.
pub fn written_by<T: JsonSchema>() -> Schema {
    derive::<T>(SchemaSettings::draft2020_12().for_serialize())
}

fn derive<T: JsonSchema>(mut settings: SchemaSettings) -> Schema {
    settings.definitions_path = COMPONENTS.into();
    let mut generator = settings.into_generator();
    let schema = generator.subschema_for::<T>().to_value();
    Schema(schema).with(CARRIED, generator.take_definitions(true))
}

pub fn anything() -> Schema {
    Schema(json!({}))
}

pub fn string() -> Schema {
    anything().with("type", "string")
}

pub fn boolean() -> Schema {
    anything().with("type", "boolean")
}

pub fn number() -> Schema {
    anything().with("type", "number")
}

pub fn integer() -> Schema {
    anything().with("type", "integer")
}

/// A whole number from 0 up.
pub fn count() -> Schema {
    integer().with("minimum", 0)
}

pub fn choice<'a>(names: impl IntoIterator<Item = &'a str>) -> Schema {
    string().with("enum", Vec::from_iter(names))
}

pub fn list(items: Schema) -> Schema {
    anything().with("type", "array").with("items", items)
}

/// An object with any keys.
pub fn map(values: Schema) -> Schema {
    any_object().with("additionalProperties", values)
}

pub fn any_object() -> Schema {
    anything().with("type", "object")
}

/// An object whose properties may all be left out.
pub fn object<'a>(properties: impl IntoIterator<Item = (&'a str, Schema)>) -> Schema {
    let properties = properties.into_iter().map(|(name, schema)| (name.to_owned(), schema.0));
    any_object().with("properties", Map::from_iter(properties))
}

/// An object that always has all of its properties.
pub fn record<'a>(properties: impl IntoIterator<Item = (&'a str, Schema)>) -> Schema {
    let properties = Vec::from_iter(properties);
    let names = Vec::from_iter(properties.iter().map(|(name, _)| *name));
    object(properties).requiring(&names)
}

pub fn any_of(alternatives: impl IntoIterator<Item = Schema>) -> Schema {
    anything().with("anyOf", Vec::from_iter(alternatives))
}

impl Schema {
    pub fn with(mut self, keyword: &str, value: impl Serialize) -> Self {
        self.0[keyword] = json!(value);
        self
    }

    pub fn about(self, description: impl AsRef<str>) -> Self {
        self.with("description", description.as_ref())
    }

    pub fn default(self, value: impl Serialize) -> Self {
        self.with("default", value)
    }

    pub fn within(self, least: impl Serialize, most: impl Serialize) -> Self {
        self.with("minimum", least).with("maximum", most)
    }

    pub fn requiring(self, names: &[&str]) -> Self {
        self.with("required", names)
    }

    /// An object that is refused if it has other keys.
    pub fn closed(self) -> Self {
        self.with("additionalProperties", false)
    }

    pub fn or_null(self) -> Self {
        match self.0["type"].clone() {
            kind @ Value::String(_) if self.0.get("enum").is_none() => {
                self.with("type", [kind, "null".into()])
            }
            _ => any_of([self, anything().with("type", "null")]),
        }
    }

    /// A reference to this as a component, which client generators make a type of.
    pub fn named(self, name: &str) -> Self {
        Self(json!({ "$ref": format!("#{COMPONENTS}/{name}"), CARRIED: { name: self } }))
    }

    /// Tells a derived type's property what only the running server knows.
    pub fn refine(mut self, name: &str, property: &str, add: impl FnOnce(Self) -> Self) -> Self {
        let found = self.0.pointer_mut(&format!("/{CARRIED}/{name}/properties/{property}"));
        debug_assert!(found.is_some(), "{name} has no {property}");
        if let Some(schema) = found {
            *schema = add(Self(schema.take())).0;
        }
        self
    }
}

/// Moves the named schemas from anywhere in `value` to `components`.
pub(super) fn gather(value: &mut Value, components: &mut Map<String, Value>) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| gather(item, components)),
        Value::Object(members) => {
            members.values_mut().for_each(|member| gather(member, components));
            let Some(Value::Object(carried)) = members.shift_remove(CARRIED) else { return };
            for (name, schema) in carried {
                let is_clear = components.get(&name).is_none_or(|known| *known == schema);
                debug_assert!(is_clear, "two schemas are called {name}");
                components.insert(name, schema);
            }
        }
        _ => {}
    }
}
