//! From a cluster's spec to its objects.
//!
//! Each component is built alone, from the cache if it can be: read, substituted, decrypted, patched. The
//! drafts are then assembled, which is where components affect one another.

mod assemble;
mod bootstrap;
mod build;
mod built;
mod cache;
mod difference;
mod directory;
mod draft;
pub(crate) mod helm;
pub(crate) mod kustomize;
mod library;
mod manifest_file;
mod manifests;
mod mirror;
mod patches;
mod secrecy;

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::sync::Arc;

use phasegate_manifest::{ChartRenderer, Desired, Origin, Problem, Problems, limits};

use self::build::Job;
use self::built::Built;
pub(crate) use self::library::Library;
pub use self::manifest_file::ParsedFiles;
pub(crate) use self::mirror::Mirror;
use crate::cluster::component::{ComponentSpec, Source};
use crate::substitute::Budget;
use crate::{AgeKeys, ClusterSpec};
pub use directory::build_directory;

/// What rendering needs beside the repository. Reuse one value, or its clones, to benefit from the cache.
#[derive(Clone, Default)]
pub struct Inputs {
    /// Without keys, whatever an encrypted file feeds is [sealed](phasegate_manifest::Secrecy::Sealed).
    pub keys: Option<AgeKeys>,
    /// Without one, a `helm` component is an error.
    pub charts: Option<Arc<dyn ChartRenderer>>,
}

impl fmt::Debug for Inputs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Inputs").field("keys", &self.keys).field("charts", &self.charts.is_some()).finish()
    }
}

/// A cluster's objects, by component name and then in the order of their files.
#[derive(Clone, Debug, Default)]
pub struct Render {
    /// For the cluster itself.
    pub cluster: Desired,
    /// From the components with `target: management`.
    pub provision: Desired,
    /// What is odd but does not stop it.
    pub warnings: Vec<Problem>,
}

pub(crate) fn render(library: &Library, spec: &ClusterSpec, inputs: &Inputs) -> Result<Render, Problems> {
    let (mut problems, mut warnings) = (Problems::default(), spec.warnings().cloned().collect::<Vec<_>>());
    let [cluster, provision] = [false, true].map(|is_provision| {
        let components = spec.components.iter().filter(|component| component.is_provision == is_provision);
        let built = problems.collect(build_all(library, spec, components.collect(), inputs))?;
        warnings.extend(built.iter().flat_map(|(_, built)| built.warnings.iter().cloned()));
        let mut desired = problems.collect(assemble::assemble(&built, &spec.rules))?;
        let components = built.iter().map(|(component, _)| *component);
        warnings.extend(problems.collect(bootstrap::link(components, &mut desired.objects))?);
        Some(desired)
    });
    for found in [&mut warnings, &mut problems.0] {
        let mut seen = BTreeSet::new();
        found.retain(|problem| seen.insert(problem.clone()));
    }
    problems.or(Render {
        cluster: cluster.unwrap_or_default(),
        provision: provision.unwrap_or_default(),
        warnings,
    })
}

type Builds<'a> = Vec<(&'a ComponentSpec, Arc<Built>)>;

/// A chart is told of the CRDs of the other components. Those of other charts are known only once these
/// are rendered, so charts may be rendered a second time.
fn build_all<'a>(
    library: &Library,
    spec: &ClusterSpec,
    components: Vec<&'a ComponentSpec>,
    inputs: &Inputs,
) -> Result<Builds<'a>, Problems> {
    let build =
        |component, api_versions| cache::build(&Job { library, spec, component, inputs, api_versions });
    let (charts, others): (Vec<_>, Vec<_>) =
        components.into_iter().partition(|component| matches!(component.source, Source::Helm));
    let mut collected = Collected::default();
    for component in others {
        collected.add(spec, component, build(component, BTreeSet::new()))?;
    }
    let known: BTreeSet<String> = match charts.is_empty() {
        true => BTreeSet::new(),
        false => collected.builds.iter().flat_map(|(_, built)| built.api_versions()).collect(),
    };
    let first: Vec<_> = charts.iter().map(|chart| build(chart, known.clone())).collect();
    for (index, chart) in charts.iter().enumerate() {
        let rest = first.iter().enumerate().filter(|(other, _)| *other != index);
        let mut all = known.clone();
        all.extend(rest.filter_map(|(_, built)| built.as_ref().ok()).flat_map(|built| built.api_versions()));
        collected.add(spec, chart, if all == known { first[index].clone() } else { build(chart, all) })?;
    }
    collected.builds.sort_by(|(a, _), (b, _)| a.planned.name.cmp(&b.planned.name));
    collected.problems.or(collected.builds)
}

#[derive(Default)]
struct Collected<'a> {
    builds: Builds<'a>,
    problems: Problems,
    objects: usize,
    produced: Budget,
}

impl<'a> Collected<'a> {
    /// Fails only past a limit, where there is no point in building on.
    fn add(
        &mut self,
        spec: &ClusterSpec,
        component: &'a ComponentSpec,
        built: Result<Arc<Built>, Problems>,
    ) -> Result<(), Problem> {
        let Some(built) = self.problems.collect(built) else { return Ok(()) };
        let origin = || spec.origin(&component.pointer);
        self.objects += built.drafts.len();
        if self.objects > limits::OBJECTS {
            return Err(too_many_objects(&origin()));
        }
        self.produced
            .spend(built.produced)
            .map_err(|why| origin().problem(why).remedy("make them produce less"))?;
        self.builds.push((component, built));
        Ok(())
    }
}

fn too_many_objects(origin: &Origin) -> Problem {
    let message = format!("the cluster has more than {} objects", limits::OBJECTS);
    origin.problem(message).remedy("split it among several clusters")
}

/// Refuses an object that two clusters, given by name, would each put differently in the management cluster.
pub fn check_provision<'a>(renders: impl IntoIterator<Item = (&'a str, &'a Render)>) -> Result<(), Problems> {
    let (mut first_seen, mut problems) = (HashMap::new(), Problems::default());
    for (cluster, render) in renders {
        for object in &render.provision.objects {
            let (other_cluster, other) = *first_seen.entry(&object.id).or_insert((cluster, object));
            if let Some(field) = difference::first(other, object) {
                let message = format!(
                    "the clusters `{other_cluster}` ({}) and `{cluster}` both provision {}, and differ at {field}",
                    other.origin.location(),
                    object.id,
                );
                let remedy = "make the definitions equal, or put `${{ cluster.name }}` in the object's name";
                problems.push(object.origin.problem(message).remedy(remedy));
            }
        }
    }
    problems.or(())
}
