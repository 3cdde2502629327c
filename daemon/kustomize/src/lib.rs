//! Builds a kustomization in process, with the behaviour of kustomize 5.8.1.
//!
//! ```text
//! each kustomization:  resources and bases → generators → components → transformers → vars declared
//! once, at the root:   name hashes → name references → vars expanded → local objects dropped → order
//! ```
//!
//! Where kustomize is odd, so is this crate: its users have seen kustomize's output, and their clusters hold it.

#![warn(missing_docs, unreachable_pub)]

mod config;
mod context;
mod gather;
mod generator;
mod go_json;
mod id;
mod kustomization;
mod linked;
mod loader;
mod node;
mod objects;
mod openapi;
mod order;
mod provenance;
mod references;
mod remote;
mod remotes;
mod replacement;
mod resource;
mod site;
mod transform;
mod vars;

use phasegate_manifest::{Document, FileError, Files, Json, Problem, Problems, RepoPath, remove_pointer};

use crate::context::Context;
use crate::gather::{Gathered, Gatherer};
use crate::kustomization::Kustomization;
pub use crate::loader::Loader;
use crate::order::Order;
use crate::provenance::{BuildMetadata, Provenance};
pub use crate::remote::Remote;
pub use crate::remotes::remotes;
use crate::resource::Resource;
use crate::site::Site;

/// Annotations that tools of kustomize's family leave on files, and that it removes.
const TOOL_ANNOTATIONS: [&str; 7] = [
    "config.kubernetes.io/path",
    "config.kubernetes.io/index",
    "config.k8s.io/id",
    "internal.config.kubernetes.io/path",
    "internal.config.kubernetes.io/index",
    "internal.config.kubernetes.io/id",
    "internal.config.kubernetes.io/seqindent",
];

/// What a kustomization yields.
#[derive(Debug, Default)]
pub struct Built {
    /// In kustomize's order. An origin is the resource's own document, or its generator's entry.
    pub documents: Vec<Document>,
    /// Sorted, each once.
    pub warnings: Vec<Problem>,
}

/// Whether `directory` is a directory with a kustomization file in it.
pub fn is_kustomization(files: &Files, directory: &RepoPath) -> Result<bool, FileError> {
    Ok(!kustomization::find(files, directory)?.is_empty())
}

/// The objects that `kustomize build` prints for `directory`.
pub fn build(loader: &dyn Loader, directory: &RepoPath) -> Result<Built, Problems> {
    let (mut context, mut site) = (Context::new(loader), Site::root(loader, directory)?);
    let kustomization = Kustomization::load(loader, &site.directory, None, &mut context.warnings)?;
    let root = kustomization.root();
    let (order, metadata) =
        (Order::read(&root.get("sortOptions"))?, BuildMetadata::read(&root.get("buildMetadata"))?);
    site.provenance = metadata.needs_provenance().then(Provenance::default);

    let (mut gatherer, mut gathered) = (Gatherer::new(context), Gathered::default());
    gatherer.run(&site, &kustomization, &mut gathered)?;
    let (Gathered { mut objects, config, vars }, mut context) = (gathered, gatherer.context);
    let config = config.unwrap_or_default();
    generator::add_hashes(&mut objects, &context.openapi, &root.origin)?;
    references::follow_renames(&mut objects, &config, &context.openapi, &root.origin)?;
    vars.expand(&mut objects, &config, &mut context, &root.origin)?;
    objects.check_unique(&root.origin)?;

    let mut resources = objects.into_vec();
    resources.iter_mut().for_each(Resource::stringify_annotations);
    resources.retain(|resource| {
        resource.body.annotation("config.kubernetes.io/local-config").is_none_or(|local| local == "false")
    });
    order.sort(&mut resources);
    let documents = resources.into_iter().map(|resource| finish(resource, metadata)).collect();
    context.warnings.sort();
    context.warnings.dedup();
    Ok(Built { documents, warnings: context.warnings })
}

fn finish(mut resource: Resource, metadata: BuildMetadata) -> Document {
    metadata.write(&mut resource);
    for key in TOOL_ANNOTATIONS {
        resource.remove_annotation(key);
    }
    if resource.body["metadata"]["annotations"].entries().next().is_none() {
        remove_pointer(&mut resource.body, "/metadata/annotations");
    }
    Document { value: resource.body, origin: resource.origin }
}
