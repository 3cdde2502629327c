//! JSON patches and strategic merge patches, and the targets that they apply to.
//!
//! No error here quotes a value, since it may be a secret.

mod directive;
mod keyed_list;
mod kustomize;
mod operations;
mod pattern;
mod schema;
mod strategic;
mod target;

use serde_json::Value;

pub use pattern::Pattern;
pub use schema::Schema;
pub use target::Target;

use crate::{Json, Origin, Problem, remove_pointer, set_pointer};

/// A patch of either form.
#[derive(Clone)]
pub struct Patch {
    form: Form,
    origin: Origin,
}

#[derive(Clone)]
enum Form {
    Operations(Vec<json_patch::PatchOperation>),
    Strategic(Value),
}

/// What became of a patched object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Patched {
    /// It is still there, changed or not.
    Kept,
    /// By `$patch: delete`. The body is left as it was.
    Deleted,
}

/// Whose way of patching applies.
#[derive(Clone, Copy)]
pub enum Rules<'a> {
    /// RFC 6902 and the API server's strategic merge, for the patches of a layer.
    Server,
    /// kustomize's, faults included, so that a kustomization yields the objects that its author has seen.
    Kustomize {
        /// Says which lists merge, and by which key.
        schema: &'a Schema,
        /// Where the patched object was written, since its quotes and blank values change the result.
        source: Option<&'a Origin>,
    },
}

const IDENTITY: [&str; 4] = ["/apiVersion", "/kind", "/metadata/name", "/metadata/namespace"];

impl Patch {
    /// A list is a JSON patch, and a map is a strategic merge patch.
    pub fn parse(value: Value, origin: Origin) -> Result<Self, Problem> {
        let form = match value {
            Value::Array(items) => Form::Operations(operations::parse(items, &origin)?),
            Value::Object(_) => Form::Strategic(value),
            _ => {
                return Err(origin
                    .problem("this is not a patch")
                    .remedy("write a list of JSON patch operations, or the fields to merge as a map"));
            }
        };
        Ok(Self { form, origin })
    }

    /// Where the patch is written.
    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// Whether it copies parts of an object, and so can add more than its own size.
    pub fn copies(&self) -> bool {
        matches!(&self.form, Form::Operations(all) if all.iter().any(|one| matches!(one, json_patch::PatchOperation::Copy(_))))
    }

    /// The object that a strategic merge patch names by its own `kind` and `metadata.name`.
    pub fn own_target(&self) -> Option<Target> {
        let Form::Strategic(patch) = &self.form else { return None };
        let is_named = !patch["kind"].text().is_empty() && !patch["metadata"]["name"].text().is_empty();
        is_named.then(|| Target::naming(patch))
    }

    /// A strategic merge never changes which object `body` is; a JSON patch may. An error leaves it as it was.
    pub fn apply(&self, body: &mut Value) -> Result<Patched, Problem> {
        let Some(mut patched) = self.apply_by(Rules::Server, body.clone())? else {
            return Ok(Patched::Deleted);
        };
        if matches!(self.form, Form::Strategic(_)) {
            for pointer in IDENTITY {
                match body.pointer(pointer) {
                    Some(value) => drop(set_pointer(&mut patched, pointer, value.clone())),
                    None => drop(remove_pointer(&mut patched, pointer)),
                }
            }
        }
        if body["metadata"].is_object() && !patched["metadata"].is_object() {
            let message = format!("the patch leaves {} without its metadata", describe(body));
            return Err(self.origin.problem(message).remedy("to remove an object, write `$patch: delete`"));
        }
        *body = patched;
        Ok(Patched::Kept)
    }

    /// The patched object, whatever its name has become, or `None` if the patch deletes it.
    pub fn apply_by(&self, rules: Rules, mut body: Value) -> Result<Option<Value>, Problem> {
        match (&self.form, rules) {
            (Form::Operations(operations), _) => {
                operations::apply(operations, &mut body, &self.origin, rules).map(|()| Some(body))
            }
            (Form::Strategic(patch), Rules::Server) => {
                let schema = Schema::builtin();
                let root = schema.root(&body);
                strategic::Merge { schema }.value(Some(body), patch, root, &self.origin)
            }
            (Form::Strategic(patch), Rules::Kustomize { schema, source }) => {
                kustomize::merge(body, patch, &self.origin, schema, source)
            }
        }
    }
}

impl std::fmt::Debug for Patch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Patch({:?})", self.origin)
    }
}

fn describe(body: &Value) -> String {
    format!("{}/{}", body["kind"].text(), body["metadata"]["name"].text())
}

#[cfg(test)]
mod tests;
