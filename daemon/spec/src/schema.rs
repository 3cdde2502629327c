//! The tables of fields as JSON Schemas, for editors.

use serde_json::{Map, Value, json};

use crate::cluster::fields::{CLUSTER_ONLY, SPEC};
use crate::fleet::FLEET;
use crate::shape::Shape;

/// Matches a string that holds an expression.
const EXPRESSION: &str = r"\$\{\{";

/// A kind of file that has a JSON Schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Schema {
    /// A file of `clusters/`.
    Cluster,
    /// A file of `layers/`.
    Layer,
    /// `fleet.yaml`.
    Fleet,
}

impl Schema {
    /// In draft 7, which every editor reads. It judges one file's names and types, and leaves values to `validate`.
    pub fn json(self) -> Value {
        let (kind, shape, description) = match self {
            Self::Cluster => ("Cluster", SPEC, "One cluster: its layers, and what it sets over them."),
            Self::Layer => ("Layer", SPEC, "What several clusters share."),
            Self::Fleet => ("Fleet", FLEET, "The order in which clusters take a commit."),
        };
        let mut schema = Writer { has_expressions: self != Self::Fleet }.schema(&shape, false);
        schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
        schema["title"] = format!("phasegate {kind}").into();
        schema["description"] = description.into();
        schema["type"] = "object".into();
        schema["properties"]["apiVersion"]["enum"] = json!(["phasegate.dev/v1", null]);
        schema["properties"]["kind"]["enum"] = json!([kind, null]);
        if self == Self::Fleet {
            schema["properties"]["waves"]["items"]["required"] = json!(["name", "selector"]);
        }
        if let (Self::Layer, Some(fields)) = (self, schema["properties"].as_object_mut()) {
            fields.retain(|field, _| !CLUSTER_ONLY.contains(&field.as_str()));
        }
        schema
    }
}

struct Writer {
    has_expressions: bool,
}

impl Writer {
    fn schema(&self, shape: &Shape, may_be_null: bool) -> Value {
        let (mut types, mut schema) = match shape {
            Shape::Any => return json!({}),
            Shape::Narrowed(_, [only]) => return self.schema(only, may_be_null),
            Shape::Narrowed(_, forms) => {
                return json!({"anyOf": Vec::from_iter(forms.iter().map(|form| self.schema(form, may_be_null)))});
            }
            Shape::Choice(words) => return self.choice(words, may_be_null),
            Shape::Text => (vec!["string", "number", "boolean"], json!({})),
            Shape::Bool => (vec!["boolean"], json!({})),
            Shape::Integer(least, most) => (vec!["integer"], json!({"minimum": least, "maximum": most})),
            Shape::List(item) => (vec!["array"], json!({"items": self.schema(item, false)})),
            Shape::Map(item) => (vec!["object"], json!({"additionalProperties": self.schema(item, true)})),
            Shape::Fields(fields) => {
                let properties = Map::from_iter(fields.iter().map(|(name, shape, description)| {
                    let mut property = self.schema(shape, true);
                    property["description"] = (*description).into();
                    ((*name).to_owned(), property)
                }));
                (vec!["object"], json!({"properties": properties, "additionalProperties": false}))
            }
        };
        // `pattern` concerns only strings. Under `anyOf`, editors would no longer name the field that is wrong.
        if self.has_expressions && !types.contains(&"string") {
            types.push("string");
            schema["pattern"] = EXPRESSION.into();
        }
        types.extend(may_be_null.then_some("null"));
        schema["type"] = json!(types);
        schema
    }

    fn choice(&self, words: &[&str], may_be_null: bool) -> Value {
        let booleans = words.iter().filter_map(|word| word.parse().ok()).map(Value::Bool);
        let values =
            booleans.chain(words.iter().map(|word| json!(word))).chain(may_be_null.then_some(Value::Null));
        let listed = json!({"enum": Vec::from_iter(values)});
        match self.has_expressions {
            true => json!({"anyOf": [listed, {"type": "string", "pattern": EXPRESSION}]}),
            false => listed,
        }
    }
}
