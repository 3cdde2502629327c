//! `vars`: `$(NAME)` in certain fields stands for a field of another object, as it is at the end of the build.

use std::collections::{BTreeMap, HashMap};

use phasegate_manifest::{Origin, Problem};
use serde_json::Value;

use crate::config::field_spec::Fault;
use crate::config::{Config, Missing};
use crate::context::{Budget, Context};
use crate::id::Gvk;
use crate::linked;
use crate::node::Node;
use crate::objects::Objects;
use crate::openapi::OpenApi;
use crate::replacement::FieldPath;
use crate::resource::scalar_text;

#[derive(Clone, Default)]
pub(crate) struct Vars(BTreeMap<String, Var>);

#[derive(Clone)]
struct Var {
    field: String,
    origin: Origin,
}

struct Resolved {
    value: Value,
    is_used: bool,
}

impl Vars {
    pub(crate) fn declare(
        &mut self,
        field: &Node,
        objects: &mut Objects,
        openapi: &OpenApi,
    ) -> Result<(), Problem> {
        for entry in field.list()? {
            let (name, object) =
                (entry.expect(&["name", "objref", "fieldref"])?.get("name").text()?, entry.get("objref"));
            object.expect(&["apiVersion", "group", "version", "kind", "name", "namespace"])?;
            let mut gvk = Gvk::read(&object)?;
            if object.get("apiVersion").is_set() {
                gvk = Gvk::new(&object.get("apiVersion").text()?, &gvk.kind);
            }
            let namespace = object.get("namespace").text()?;
            let id = openapi.id(gvk, &object.get("name").text()?, &namespace);
            match objects.ever(Some(&id.name), |other| {
                other.gvk == id.gvk && (namespace.is_empty() || other.namespace == id.namespace)
            })[..]
            {
                [] => {}
                [place] => objects.records_mut()[place].vars.push(name.clone()),
                ref several => Err(object
                    .problem(format!("{id} could be any of {}", objects.locate(several)))
                    .remedy("add its namespace"))?,
            }
            let field = entry.get("fieldref").expect(&["fieldPath"])?.get("fieldPath").text()?;
            self.insert(name, Var { field, origin: entry.origin })?;
        }
        Ok(())
    }

    pub(crate) fn merge(&mut self, other: Self) -> Result<(), Problem> {
        other.0.into_iter().try_for_each(|(name, var)| self.insert(name, var))
    }

    fn insert(&mut self, name: String, var: Var) -> Result<(), Problem> {
        if let Some(first) = self.0.get(&name) {
            let problem = var
                .origin
                .problem(format!("the var `{name}` is already declared, at {}", first.origin.location()));
            return Err(problem.remedy("rename one, or include its kustomization once"));
        }
        self.0.insert(name, var);
        Ok(())
    }

    pub(crate) fn expand(
        &self,
        objects: &mut Objects,
        config: &Config,
        context: &mut Context,
        cause: &Origin,
    ) -> Result<(), Problem> {
        if self.0.is_empty() {
            return Ok(());
        }
        let mut expansion = Expansion { values: self.resolve(objects)?, budget: &mut context.budget, cause };
        objects.edit_all(&context.openapi, cause, |resource| {
            for spec in config.section("varReference") {
                spec.visit(resource, Missing::Skip, |field| expansion.field(field))?;
            }
            linked::spread(resource)
        })?;
        let unused = self.0.iter().filter(|(name, _)| !expansion.values[name.as_str()].is_used);
        context.warnings.extend(unused.map(|(name, var)| {
            var.origin.problem(format!("the var `{name}` is never used")).remedy("remove it")
        }));
        Ok(())
    }

    fn resolve(&self, objects: &Objects) -> Result<HashMap<&str, Resolved>, Problem> {
        let holders: HashMap<_, _> = objects
            .iter()
            .flat_map(|resource| resource.vars.iter().map(move |name| (name, resource)))
            .collect();
        let resolved = self.0.iter().map(|(name, Var { field, origin })| {
            let missing = |what: String| origin.problem(format!("the var `{name}` names {what}"));
            let holder = holders.get(name).ok_or_else(|| {
                missing("no object".into()).remedy("check the apiVersion, kind and name in `objref`")
            })?;
            let (value, _) = FieldPath::of_var(field).find(&holder.body).ok_or_else(|| {
                missing(format!("`{field}`, which {} lacks", holder.id)).remedy("correct `fieldref`")
            })?;
            let value = if value.is_null() { "".into() } else { value.clone() };
            Ok((name.as_str(), Resolved { value, is_used: false }))
        });
        resolved.collect()
    }
}

struct Expansion<'a> {
    values: HashMap<&'a str, Resolved>,
    budget: &'a mut Budget,
    cause: &'a Origin,
}

impl Expansion<'_> {
    fn field(&mut self, field: &mut Value) -> Result<(), Fault> {
        match field {
            Value::Array(items) if !items.iter().all(Value::is_string) => {
                Err("may hold only strings where vars are used".into())
            }
            Value::Array(items) => items.iter_mut().try_for_each(|item| self.scalar(item)),
            Value::Object(map) => map.values_mut().try_for_each(|value| self.scalar(value)),
            scalar => self.scalar(scalar),
        }
    }

    /// A string that is one reference takes the value's type. `$$` is a dollar, and an unknown name stays.
    fn scalar(&mut self, field: &mut Value) -> Result<(), Fault> {
        let Some(text) = field.as_str().filter(|text| text.contains('$')) else { return Ok(()) };
        let (mut expanded, mut rest) = (String::new(), text);
        let last_close = text.rfind(')').map_or(usize::MAX, |at| text.len() - at);
        while let Some((before, after)) = rest.split_once('$') {
            expanded.push_str(before);
            let reference = after
                .strip_prefix('(')
                .filter(|_| after.len() > last_close)
                .and_then(|inside| inside.split_once(')'));
            let Some((name, after)) = reference else {
                expanded.push('$');
                rest = after.strip_prefix('$').unwrap_or(after);
                continue;
            };
            match self.value(name)? {
                Some(value) if text.len() == name.len() + "$()".len() => {
                    *field = value.clone();
                    return Ok(());
                }
                Some(value) => expanded.push_str(&scalar_text(value)),
                None => expanded.extend(["$(", name, ")"]),
            }
            rest = after;
        }
        *field = (expanded + rest).into();
        Ok(())
    }

    fn value(&mut self, name: &str) -> Result<Option<&Value>, Fault> {
        let Some(var) = self.values.get_mut(name) else { return Ok(None) };
        var.is_used = true;
        self.budget
            .copy(&var.value, 1, self.cause)
            .map_err(|problem| format!("expands so far that {}", problem.message))?;
        Ok(Some(&var.value).filter(|value| !value.is_object() && !value.is_array()))
    }
}
