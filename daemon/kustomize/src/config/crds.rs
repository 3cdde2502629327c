//! Field specs from the OpenAPI definitions that `crds` names.

use phasegate_manifest::{Document, Json, Origin, Problem, limits};
use serde_json::Value;

use super::{Config, FieldSpec};
use crate::id::Gvk;
use crate::node::Node;

const MARKS: [(&str, &str); 3] = [
    ("x-kubernetes-annotation", "commonAnnotations"),
    ("x-kubernetes-label-selector", "commonLabels"),
    ("x-kubernetes-identity", "namePrefix"),
];

impl Config {
    pub(crate) fn from_definitions(document: &Document) -> Result<Self, Problem> {
        let is_definition = |value: &Value| value.is_object() || value.is_null();
        if !document.value.is_object() || !document.value.entries().all(|(_, value)| is_definition(value)) {
            let problem =
                document.origin.problem("`crds` takes a map of OpenAPI definitions, and this is not one");
            return Err(problem.remedy("list a CustomResourceDefinition under `resources`"));
        }
        let definitions = document.value.entries().map(|(name, value)| {
            let definition = Document { value: value.clone(), origin: document.origin.child(name) };
            (name.as_str(), Node::lenient(&definition).get("schema").value["properties"].clone())
        });
        let definitions: Value = definitions.collect();
        let mut reader =
            Reader { definitions: &definitions, origin: &document.origin, config: Self::default(), steps: 0 };
        for (name, properties) in definitions.entries() {
            if ["apiVersion", "kind", "metadata"].iter().all(|field| properties.get(field).is_some()) {
                let kind = name.rsplit('.').next().unwrap_or_default();
                reader.read(&Gvk::new("", kind), &mut vec![name], "")?;
            }
        }
        Self::default().merged(&reader.config)
    }
}

struct Reader<'a> {
    definitions: &'a Value,
    origin: &'a Origin,
    config: Config,
    steps: usize,
}

impl<'a> Reader<'a> {
    /// `types` leads from the object's type to that of the value at `path`.
    fn read(&mut self, gvk: &Gvk, types: &mut Vec<&'a str>, path: &str) -> Result<(), Problem> {
        let (definitions, own) = (self.definitions, types[types.len() - 1]);
        for (name, property) in definitions[own].entries() {
            self.steps += 1;
            if self.steps > limits::OBJECTS || types.len() > limits::NESTING {
                return Err(self
                    .origin
                    .problem("these definitions expand to too many fields")
                    .remedy("list the fields under `configurations`"));
            }
            let path = format!("{path}{name}");
            let spec = |path: &str| FieldSpec::new(gvk.clone(), path, false, Some(self.origin.child(own)));
            for (_, section) in MARKS.iter().filter(|(mark, _)| property[mark].is_string()) {
                self.config.sections.entry(section).or_default().push(spec(&path));
            }
            let reference = |part: &str| property[format!("x-kubernetes-object-ref-{part}")].as_str();
            if let (Some(version), Some(kind)) = (reference("api-version"), reference("kind")) {
                let target = Gvk { group: String::new(), version: version.into(), kind: kind.into() };
                let field = spec(&format!("{path}/{}", reference("name-key").unwrap_or("name")));
                self.config.name_references.push((target, vec![field]));
            }
            if let Some(inner) = property["$ref"].as_str().filter(|inner| !types.contains(inner)) {
                types.push(inner);
                self.read(gvk, types, &format!("{path}/"))?;
                types.pop();
            }
        }
        Ok(())
    }
}
