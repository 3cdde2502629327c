//! `images`.

use phasegate_manifest::patch::Pattern;
use phasegate_manifest::{Json, Origin, Problem};
use serde_json::Value;

use super::Transform;
use crate::config::field_spec::Fault;
use crate::config::{FieldSpec, Missing};
use crate::context::Context;
use crate::node::Node;
use crate::objects::Objects;
use crate::resource::Resource;

pub(super) struct Images {
    rules: Vec<Rule>,
    specs: Vec<FieldSpec>,
}

struct Rule {
    name: Pattern,
    new_name: String,
    new_tag: String,
    digest: String,
    tag_suffix: String,
}

impl Images {
    pub(crate) fn read(entries: &[Node], specs: Vec<FieldSpec>) -> Result<Self, Problem> {
        let rule = |entry: &Node| {
            entry.expect(&["name", "newName", "newTag", "digest", "tagSuffix"])?;
            let name = entry.get("name").text()?;
            let name = if name.is_empty() { Ok(Pattern::literal("")) } else { Pattern::whole(&name) };
            Ok(Rule {
                name: name.map_err(|fault| {
                    entry.get("name").problem(fault).remedy("write the image's name without its tag")
                })?,
                new_name: entry.get("newName").text()?,
                new_tag: entry.get("newTag").text()?,
                digest: entry.get("digest").text()?,
                tag_suffix: entry.get("tagSuffix").text()?,
            })
        };
        Ok(Self { rules: entries.iter().map(rule).collect::<Result<_, Problem>>()?, specs })
    }

    /// Every list of containers at any depth, then the field specs. Most images are in both, and so get a
    /// `tagSuffix` twice, as they do from kustomize.
    fn visit(&self, resource: &mut Resource, mut change: impl FnMut(&mut Value)) -> Result<(), Problem> {
        in_containers(&mut resource.body, &mut change);
        let mut change_scalar = |field: &mut Value| -> Result<(), Fault> {
            change(field);
            if field.is_object() || field.is_array() { Err("is not an image's name".into()) } else { Ok(()) }
        };
        self.specs.iter().try_for_each(|spec| spec.visit(resource, Missing::Skip, &mut change_scalar))
    }

    fn names_in(&self, resource: &mut Resource) -> Result<Vec<String>, Problem> {
        let mut names = Vec::new();
        self.visit(resource, |image| names.extend(image.as_str().map(str::to_owned)))?;
        Ok(names)
    }
}

impl Transform for Images {
    fn apply(&self, objects: &mut Objects, context: &mut Context, cause: &Origin) -> Result<(), Problem> {
        objects.edit_all(&context.openapi, cause, |resource| {
            if resource.id.gvk.kind == "CustomResourceDefinition" {
                return Ok(());
            }
            // An object is walked again only for a rule that matches it.
            let mut names = self.names_in(resource)?;
            for rule in &self.rules {
                if names.iter().any(|name| rule.matches(name)) {
                    context.budget.spend(names.len() * rule.rewrite("").len(), cause)?;
                    self.visit(resource, |image| {
                        if image.as_str().is_some_and(|name| rule.matches(name)) {
                            *image = rule.rewrite(image.text()).into();
                        }
                    })?;
                    names = self.names_in(resource)?;
                }
            }
            Ok(())
        })
    }
}

impl Rule {
    /// The rule's name may be followed by a tag and a SHA-256 digest, or may spell them out itself.
    fn matches(&self, image: &str) -> bool {
        let is_word = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "_.{}-".contains(c));
        let without = |text, mark| {
            str::rsplit_once(text, mark).filter(|(_, end)| is_word(end)).map_or(text, |(start, _)| start)
        };
        let tagged = without(image, "@sha256:");
        [image, tagged, without(tagged, ":"), without(image, ":")]
            .into_iter()
            .any(|name| self.name.matches(name))
    }

    fn rewrite(&self, image: &str) -> String {
        let (name, tag, digest) = split(image);
        let suffixed = format!("{tag}{}", self.tag_suffix);
        let (tag, digest) = match (self.new_tag.as_str(), self.digest.as_str()) {
            ("", "") if self.tag_suffix.is_empty() => (tag, digest),
            ("", "") => (suffixed.as_str(), ""),
            new => new,
        };
        let marked =
            |mark: &str, part: &str| if part.is_empty() { String::new() } else { format!("{mark}{part}") };
        format!(
            "{}{}{}",
            if self.new_name.is_empty() { name } else { &self.new_name },
            marked(":", tag),
            marked("@", digest)
        )
    }
}

/// Name, tag and digest. A colon before the first slash is a registry's port.
fn split(image: &str) -> (&str, &str, &str) {
    let path = image.find('/').unwrap_or(0);
    let (tagged, digest) = image[path..].split_once('@').unwrap_or((&image[path..], ""));
    let (name, tag) = tagged.split_once(':').unwrap_or((tagged, ""));
    (&image[..path + name.len()], tag, digest)
}

fn in_containers(value: &mut Value, change: &mut impl FnMut(&mut Value)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| in_containers(item, change)),
        Value::Object(map) => {
            for (key, field) in map {
                in_containers(field, change);
                if let ("containers" | "initContainers", Value::Array(containers)) = (key.as_str(), field) {
                    containers
                        .iter_mut()
                        .filter_map(|container| container.get_mut("image"))
                        .for_each(&mut *change);
                }
            }
        }
        _ => {}
    }
}
