//! What every part of one build shares: the loader, the schema, the warnings and the limits.

use phasegate_manifest::yaml::{self, Dialect};
use phasegate_manifest::{Document, Origin, Problem, Problems, RepoPath, limits};
use serde_json::Value;

use crate::Loader;
use crate::node::Node;
use crate::openapi::OpenApi;
use crate::site::Site;

pub(crate) struct Context<'a> {
    pub loader: &'a dyn Loader,
    pub openapi: OpenApi,
    pub budget: Budget,
    pub warnings: Vec<Problem>,
}

impl<'a> Context<'a> {
    pub(crate) fn new(loader: &'a dyn Loader) -> Self {
        Self { loader, openapi: OpenApi::default(), budget: Budget::default(), warnings: Vec::new() }
    }

    pub(crate) fn documents(&mut self, path: &RepoPath, dialect: Dialect) -> Result<Vec<Document>, Problems> {
        let parsed = self.loader.documents(path, dialect)?;
        self.warnings.extend(parsed.warnings);
        for document in &parsed.documents {
            self.budget.copy(&document.value, 1, &document.origin)?;
        }
        Ok(parsed.documents)
    }

    /// The first document of a file of settings, or null if it has none.
    pub(crate) fn settings(&mut self, site: &Site, entry: &Node) -> Result<Document, Problems> {
        let path = site.file(self.loader, &entry.text()?, entry)?;
        let first = self.documents(&path, Dialect::Kubectl)?.into_iter().next();
        Ok(first
            .unwrap_or_else(|| Document { value: Value::Null, origin: Origin::whole_file(path.as_str()) }))
    }

    /// YAML written inside a string.
    pub(crate) fn inline(
        &mut self,
        entry: &Node,
        text: &str,
        dialect: Dialect,
    ) -> Result<Vec<Document>, Problems> {
        let mut parsed = yaml::parse_within(&entry.origin, text, dialect)?;
        self.warnings.extend(parsed.warnings);
        for Document { value, origin } in &mut parsed.documents {
            if entry.is_in_kustomization() {
                self.loader.evaluate(value, origin)?;
            }
            self.budget.copy(value, 1, origin)?;
        }
        Ok(parsed.documents)
    }
}

/// Bases that include one another twice, and replacements that copy their own results, double at every step.
#[derive(Default)]
pub(crate) struct Budget {
    bytes: usize,
    objects: usize,
    kustomizations: usize,
}

impl Budget {
    pub(crate) fn copy(&mut self, value: &Value, times: usize, cause: &Origin) -> Result<(), Problem> {
        self.spend(yaml::measure(value).0.saturating_mul(times), cause)
    }

    pub(crate) fn spend(&mut self, bytes: usize, cause: &Origin) -> Result<(), Problem> {
        self.bytes = self.bytes.saturating_add(bytes);
        check(self.bytes, limits::BUILD_BYTES, cause, || {
            format!("takes more than {} MiB", limits::BUILD_BYTES >> 20)
        })
    }

    pub(crate) fn add_objects(&mut self, count: usize, cause: &Origin) -> Result<(), Problem> {
        self.objects += count;
        check(self.objects, limits::OBJECTS, cause, || format!("has more than {} objects", limits::OBJECTS))
    }

    pub(crate) fn enter(&mut self, cause: &Origin) -> Result<(), Problem> {
        self.kustomizations += 1;
        check(self.kustomizations, limits::KUSTOMIZATIONS, cause, || {
            format!("includes more than {} kustomizations", limits::KUSTOMIZATIONS)
        })
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.bytes > limits::BUILD_BYTES || self.objects > limits::OBJECTS
    }
}

fn check(used: usize, limit: usize, cause: &Origin, excess: impl Fn() -> String) -> Result<(), Problem> {
    if used <= limit {
        return Ok(());
    }
    Err(cause
        .problem(format!("the build {}", excess()))
        .remedy("look for something that is included or copied over and over, or split it"))
}
