//! `replacements`: a value copied from one object into fields of others.

mod path;
mod write;

use phasegate_manifest::patch::Target;
use phasegate_manifest::yaml::as_written;
use phasegate_manifest::{Origin, Problem, Problems};
use serde_json::Value;

pub(crate) use self::path::FieldPath;
use self::write::{Copied, Options};
use crate::context::Context;
use crate::id::{Gvk, Id, SELECTOR_FIELDS, selector};
use crate::linked;
use crate::node::Node;
use crate::objects::Objects;
use crate::resource::Resource;
use crate::site::Site;
use crate::transform::Transform;

pub(crate) struct Replacements(Vec<Replacement>);

struct Replacement {
    source: Source,
    destinations: Vec<Destination>,
    origin: Origin,
}

enum Source {
    Literal(String),
    /// An empty part of `object` matches anything.
    Field {
        object: Id,
        path: String,
        options: Options,
    },
}

struct Destination {
    select: Target,
    /// An object is rejected by an entry's names, or by its labels, each on their own.
    rejected_names: Vec<Target>,
    rejected_labels: Vec<Target>,
    paths: Vec<(String, FieldPath, Origin)>,
    options: Options,
}

impl Replacements {
    pub(crate) fn read(field: &Node, site: &Site, context: &mut Context) -> Result<Self, Problems> {
        let mut replacements = Vec::new();
        for entry in field.list()? {
            if entry.expect(&["source", "sourceValue", "targets", "path"])?.get("path").text()?.is_empty() {
                replacements.push(Replacement::read(&entry)?);
                continue;
            }
            if entry.get("source").is_set() || !entry.get("targets").list()?.is_empty() {
                Err(entry
                    .problem("a replacement is either in a file or written here")
                    .remedy("remove `path`, or the rest"))?;
            }
            let document = context.settings(site, &entry.get("path"))?;
            let file = Node::lenient(&document);
            replacements.extend(if file.value.is_array() {
                file.each(Replacement::read)?
            } else {
                vec![Replacement::read(&file)?]
            });
        }
        Ok(Self(replacements))
    }
}

impl Replacement {
    fn read(node: &Node) -> Result<Self, Problem> {
        let (source, literal) = (node.get("source"), node.get("sourceValue"));
        if source.is_set() == literal.is_set() || node.get("targets").list()?.is_empty() {
            return Err(node
                .problem("a replacement needs `targets`, and one of `source` and `sourceValue`")
                .remedy("complete it"));
        }
        source.expect(&["group", "version", "kind", "name", "namespace", "fieldPath", "options"])?;
        let source = if literal.is_set() {
            Source::Literal(literal.text()?)
        } else {
            let object = Id {
                gvk: Gvk::read(&source)?,
                name: source.get("name").text()?,
                namespace: source.get("namespace").text()?,
            };
            Source::Field {
                object,
                path: source.get("fieldPath").text()?,
                options: Options::read(&source.get("options"))?,
            }
        };
        Ok(Self {
            source,
            destinations: node.get("targets").each(Destination::read)?,
            origin: node.origin.clone(),
        })
    }

    /// The value, and the files that it came from.
    fn value(&self, objects: &Objects) -> Result<Copied, Problem> {
        let (object, path, options) = match &self.source {
            Source::Literal(text) => {
                return Ok(Copied::text(text));
            }
            Source::Field { object, path, options } => (object, path, options),
        };
        let problem =
            |message: String, remedy: &str| self.origin.child("source").problem(message).remedy(remedy);
        let in_namespace = |id: &Id| object.namespace.is_empty() || id.namespace == object.namespace;
        let name = Some(object.name.as_str()).filter(|name| !name.is_empty());
        let source = match objects.ever(name, |id| object.gvk.selects(&id.gvk) && in_namespace(id))[..] {
            [place] => &objects[place],
            [] => Err(problem("the source matches no object".into(), "check its kind, name and namespace"))?,
            ref several => Err(problem(
                format!("the source could be any of {}", objects.locate(several)),
                "narrow it to one",
            ))?,
        };
        let is_empty = |value: &Value| {
            value.is_null()
                || value.as_array().is_some_and(Vec::is_empty)
                || value.as_object().is_some_and(|map| map.is_empty())
        };
        let found = FieldPath::parse(path).find(&source.body).filter(|(value, _)| !is_empty(value));
        let (value, pointer) =
            found.ok_or_else(|| problem(format!("{} has no `{path}`", source.id), "correct `fieldPath`"))?;
        let copied = match value {
            Value::Array(_) | Value::Object(_) => Copied::Tree(value.clone()),
            scalar => Copied::Scalar {
                text: as_written(scalar, &source.origin.at(&pointer)).into(),
                value: scalar.clone(),
            },
        };
        options
            .pick(copied)
            .map_err(|fault| problem(format!("`{path}` of {} {fault}", source.id), "correct `options`"))
    }
}

impl Destination {
    fn read(node: &Node) -> Result<Self, Problem> {
        if !node.expect(&["select", "reject", "fieldPaths", "options"])?.get("select").is_set() {
            return Err(node.problem("this target has no `select`").remedy("say which objects it is for"));
        }
        let rejects = node.get("reject").list()?;
        let rejecting = |fields: &[&'static str]| {
            let entries = rejects.iter().filter(|entry| {
                fields.iter().any(|field| entry.get(field).text().is_ok_and(|text| !text.is_empty()))
            });
            entries.map(selector).collect::<Result<Vec<_>, _>>()
        };
        rejects.iter().try_for_each(|entry| entry.expect(&SELECTOR_FIELDS).map(drop))?;
        let mut paths =
            node.get("fieldPaths").each(|path| Ok::<_, Problem>((path.text()?, path.origin.clone())))?;
        if paths.is_empty() {
            paths.push(("metadata.name".into(), node.origin.clone()));
        }
        Ok(Self {
            select: selector(&node.get("select"))?,
            rejected_names: rejecting(&SELECTOR_FIELDS[..5])?,
            rejected_labels: rejecting(&SELECTOR_FIELDS[5..])?,
            paths: paths
                .into_iter()
                .map(|(text, origin)| (text.clone(), FieldPath::parse(&text), origin))
                .collect(),
            options: Options::read(&node.get("options"))?,
        })
    }

    fn takes(&self, resource: &Resource) -> bool {
        let names = |target: &Target| {
            // Unlike a patch's target, `default` here does not match an object that states no namespace.
            let stated = resource.stated_namespace();
            let former = resource.history.ids.iter().map(|id| (id, id.namespace.as_str()));
            former.chain([(&resource.id, stated.as_ref())]).any(|(Id { gvk, name, .. }, namespace)| {
                target.matches_type(&gvk.group, &gvk.version, &gvk.kind)
                    && target.matches_name(name)
                    && target.matches_namespace(namespace)
            })
        };
        names(&self.select)
            && self.select.matches_labels(&resource.body)
            && !self.rejected_names.iter().any(names)
            && !self.rejected_labels.iter().any(|target| target.matches_labels(&resource.body))
    }
}

impl Transform for Replacements {
    fn apply(&self, objects: &mut Objects, context: &mut Context, _: &Origin) -> Result<(), Problem> {
        for replacement in &self.0 {
            let copied = replacement.value(objects)?;
            for destination in &replacement.destinations {
                let mut places = objects.candidates(destination.select.only_name());
                places.retain(|place| destination.takes(&objects[*place]));
                for place in places {
                    objects.edit(place, &context.openapi, &replacement.origin, |resource| {
                        for (text, path, origin) in &destination.paths {
                            let spend = |bytes| {
                                context
                                    .budget
                                    .spend(bytes, origin)
                                    .map_err(|problem| format!("grows until {}", problem.message))
                            };
                            destination.options.write(&mut resource.body, path, &copied, spend).map_err(
                                |fault| {
                                    origin
                                        .problem(format!("`{text}` of {} {fault}", resource.id))
                                        .remedy("correct the path or `select`, or set `options.create`")
                                },
                            )?;
                        }
                        if matches!(copied, Copied::Tree(_)) {
                            resource.links.clear();
                        }
                        linked::spread(resource)
                    })?;
                }
            }
        }
        Ok(())
    }
}
