//! The recursion: a kustomization gathers its bases, then generates, then transforms.

mod plugins;
mod settings;

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use phasegate_manifest::yaml::Dialect;
use phasegate_manifest::{Document, Origin, Problem, Problems, RepoPath, limits};

use crate::config::Config;
use crate::context::Context;
use crate::generator::{self, Generator};
use crate::kustomization::Kustomization;
use crate::node::Node;
use crate::objects::Objects;
use crate::provenance::Provenance;
use crate::resource::{Resource, unpack};
use crate::site::{Entry, Site};
use crate::transform;
use crate::vars::Vars;

/// What a kustomization hands to the one that includes it. Hashes, references and vars are left for the end.
#[derive(Clone, Default)]
pub(crate) struct Gathered {
    pub objects: Objects,
    pub config: Option<Arc<Config>>,
    pub vars: Vars,
}

pub(crate) struct Gatherer<'a> {
    pub context: Context<'a>,
    /// From the root to the kustomization being read.
    route: Vec<RepoPath>,
    /// A base's result is kept from its second use on: most have only one, and a copy is not free.
    bases: HashMap<Site, Option<Gathered>>,
}

impl<'a> Gatherer<'a> {
    pub(crate) fn new(context: Context<'a>) -> Self {
        Self { context, route: Vec::new(), bases: HashMap::new() }
    }

    /// Runs a kustomization. `gathered` starts empty, except for a component.
    pub(crate) fn run(
        &mut self,
        site: &Site,
        kustomization: &Kustomization,
        gathered: &mut Gathered,
    ) -> Result<(), Problems> {
        self.route.push(site.directory.clone());
        let root = kustomization.root();
        let in_file = site.provenance_of(&kustomization.file_name);
        self.choose_schema(site, &root.get("openapi"))?;

        self.resources(site, &[root.get("resources").list()?, root.get("bases").list()?].concat(), gathered)?;
        gathered.objects.check_unique(&root.get("resources").origin)?;
        let config = self.configure(site, &root, gathered)?;

        let mut generators = generator::of_kustomization(&root, site, &mut self.context, in_file.as_ref())?;
        for (plugin, provenance) in self.plugins(site, &root.get("generators"), &in_file)? {
            generators.push(Generator::of_plugin(
                &Node::lenient(&plugin),
                site,
                &mut self.context,
                provenance.as_deref(),
            )?);
        }
        for generator in generators {
            generator.add_to(&mut gathered.objects, &self.context.openapi)?;
        }

        let components = root.get("components").list()?;
        for entry in &components {
            let Entry::Base(component) = site.entry(self.context.loader, entry)? else {
                return Err(entry
                    .problem("a component is a directory, not a file")
                    .remedy("name its directory")
                    .into());
            };
            let kustomization = self.enter(&component, entry, true)?;
            self.run(&component, &kustomization, gathered)?;
            gathered.objects.check_unique(&entry.origin)?;
            if let Some(config) = gathered.config.take() {
                Config::gather(&mut gathered.config, &config)?;
            }
        }

        let config = gathered.config.clone().unwrap_or(config);
        let mut steps =
            transform::of_kustomization(&root, &config, site, &mut self.context, in_file.as_ref())?;
        steps.extend(self.plugin_steps(site, &root.get("transformers"), &in_file)?);
        for step in &steps {
            step.run(&mut gathered.objects, &mut self.context)?;
        }
        for step in self.plugin_steps(site, &root.get("validators"), &in_file)? {
            step.validate(&gathered.objects, &mut self.context)?;
        }
        gathered.vars.declare(&root.get("vars"), &mut gathered.objects, &self.context.openapi)?;
        self.route.pop();
        Ok(())
    }

    fn resources(&mut self, site: &Site, entries: &[Node], gathered: &mut Gathered) -> Result<(), Problems> {
        let mut problems = Problems::default();
        for entry in entries {
            match problems.collect(site.entry(self.context.loader, entry)) {
                Some(Entry::File(path)) => {
                    problems.collect(self.file(site, &path, entry, &mut gathered.objects));
                }
                // Going on after a broken base would report it once for every route to it.
                Some(Entry::Base(base))
                    if problems.collect(self.base(base.clone(), entry, gathered)).is_none() =>
                {
                    break;
                }
                _ => {}
            }
            if self.context.budget.is_spent() {
                break;
            }
        }
        problems.or(())
    }

    fn file(
        &mut self,
        site: &Site,
        path: &RepoPath,
        entry: &Node,
        objects: &mut Objects,
    ) -> Result<(), Problems> {
        let documents = unpack(self.context.documents(path, Dialect::Kustomize)?);
        self.add(documents, site.provenance_of(&entry.text()?), &entry.origin, objects)
    }

    fn add(
        &mut self,
        documents: Vec<Document>,
        provenance: Option<Provenance>,
        entry: &Origin,
        objects: &mut Objects,
    ) -> Result<(), Problems> {
        self.context.budget.add_objects(documents.len(), entry)?;
        let made_by = provenance.map(Rc::new);
        for document in documents {
            objects.push(Resource {
                made_by: made_by.clone(),
                ..Resource::new(document, &self.context.openapi)?
            });
        }
        Ok(())
    }

    fn base(&mut self, site: Site, entry: &Node, into: &mut Gathered) -> Result<(), Problems> {
        let base = match self.bases.get(&site) {
            Some(Some(base)) => {
                self.context.budget.add_objects(base.objects.len(), &entry.origin)?;
                copy(base, &mut self.context, &entry.origin)?
            }
            seen => {
                let (is_reused, mut base) = (seen.is_some(), Gathered::default());
                let kustomization = self.enter(&site, entry, false)?;
                self.run(&site, &kustomization, &mut base)?;
                let kept = is_reused.then(|| copy(&base, &mut self.context, &entry.origin)).transpose()?;
                self.bases.insert(site, kept);
                base
            }
        };
        base.objects.into_vec().into_iter().for_each(|resource| into.objects.push(resource));
        base.config.iter().try_for_each(|config| Config::gather(&mut into.config, config))?;
        Ok(into.vars.merge(base.vars)?)
    }

    fn enter(&mut self, site: &Site, entry: &Node, as_component: bool) -> Result<Kustomization, Problems> {
        let directory = &site.directory;
        if let Some(inner) = self.route.iter().find(|visited| visited.is_within(directory)) {
            let problem =
                entry.problem(format!("cycle: `{directory}` is or holds `{inner}`, which includes it"));
            return Err(problem.remedy("keep a base beside or below what includes it, never above").into());
        }
        if self.route.len() > limits::INCLUDE_DEPTH {
            Err(entry
                .problem(format!("kustomizations are nested more than {} deep", limits::INCLUDE_DEPTH))
                .remedy("flatten them"))?;
        }
        self.context.budget.enter(&entry.origin)?;
        let kustomization = Kustomization::load(
            self.context.loader,
            directory,
            Some(&entry.origin),
            &mut self.context.warnings,
        )?;
        match (as_component, kustomization.is_component) {
            (true, false) => Err(entry
                .problem(format!("`{directory}` is not of kind Component"))
                .remedy("list it under `resources`")
                .into()),
            (false, true) => Err(entry
                .problem(format!("`{directory}` is of kind Component"))
                .remedy("list it under `components`")
                .into()),
            _ => Ok(kustomization),
        }
    }
}

fn copy(base: &Gathered, context: &mut Context, cause: &Origin) -> Result<Gathered, Problem> {
    for resource in base.objects.iter() {
        context.budget.copy(&resource.body, 1, cause)?;
        context.budget.spend(size_of::<Resource>() * (1 + resource.history.ids.len()), cause)?;
    }
    Ok(base.clone())
}
