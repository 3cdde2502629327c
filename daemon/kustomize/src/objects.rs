//! The objects gathered so far, in order, and the ways of finding them.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ops::Deref;

use phasegate_manifest::patch::Target;
use phasegate_manifest::{Origin, Problem};

use crate::id::Id;
use crate::openapi::OpenApi;
use crate::resource::{Resource, check_shape, identify};

/// Every change goes through [`Objects::edit`], which keeps each id true to its body.
#[derive(Clone, Default)]
pub(crate) struct Objects {
    items: Vec<Resource>,
    /// The places of the objects that have ever had a name, so that many patches do not each scan everything.
    by_name: OnceCell<HashMap<String, Vec<usize>>>,
}

impl Deref for Objects {
    type Target = [Resource];

    fn deref(&self) -> &[Resource] {
        &self.items
    }
}

impl Objects {
    pub(crate) fn into_vec(self) -> Vec<Resource> {
        self.items
    }

    pub(crate) fn push(&mut self, resource: Resource) {
        if let Some(by_name) = self.by_name.get_mut() {
            index(by_name, &resource, self.items.len());
        }
        self.items.push(resource);
    }

    /// `places` is sorted.
    pub(crate) fn remove(&mut self, places: &[usize]) {
        if !places.is_empty() {
            let mut numbers = 0..;
            self.items.retain(|_| numbers.next().is_some_and(|place| places.binary_search(&place).is_err()));
            self.by_name.take();
        }
    }

    /// `cause` is blamed if the change leaves the object without a kind or a name.
    pub(crate) fn edit<T>(
        &mut self,
        place: usize,
        openapi: &OpenApi,
        cause: &Origin,
        change: impl FnOnce(&mut Resource) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        let resource = &mut self.items[place];
        let outcome = change(resource)?;
        if check_shape(&resource.body, cause).is_err() {
            let problem = cause.problem(format!("this leaves {} without a kind or a name", resource.id));
            return Err(problem.remedy("to remove an object, patch it with `$patch: delete`"));
        }
        let before = std::mem::replace(&mut resource.id, identify(&resource.body, openapi));
        if let Some(by_name) = self.by_name.get_mut().filter(|_| before.name != resource.id.name) {
            index(by_name, resource, place);
        }
        Ok(outcome)
    }

    pub(crate) fn edit_all(
        &mut self,
        openapi: &OpenApi,
        cause: &Origin,
        mut change: impl FnMut(&mut Resource) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        (0..self.items.len()).try_for_each(|place| self.edit(place, openapi, cause, &mut change))
    }

    /// For changes that leave ids alone.
    pub(crate) fn records_mut(&mut self) -> &mut [Resource] {
        &mut self.items
    }

    /// The objects that may have had a name, or all if there is none to go by.
    pub(crate) fn candidates(&self, name: Option<&str>) -> Vec<usize> {
        let Some(name) = name else { return (0..self.items.len()).collect() };
        let by_name = self.by_name.get_or_init(|| {
            let mut by_name = HashMap::new();
            self.items.iter().enumerate().for_each(|(place, resource)| index(&mut by_name, resource, place));
            by_name
        });
        by_name.get(name).cloned().unwrap_or_default()
    }

    /// The objects that have had an id that passes `test` and has this name, if one is given.
    pub(crate) fn ever(&self, name: Option<&str>, test: impl Fn(&Id) -> bool) -> Vec<usize> {
        let mut places = self.candidates(name);
        places.retain(|place| {
            self.items[*place].ids().any(|id| name.is_none_or(|name| id.name == name) && test(id))
        });
        places
    }

    /// A target matches an object's first or current name, and none in between.
    pub(crate) fn select(&self, target: &Target) -> Vec<usize> {
        let mut places = self.candidates(target.only_name());
        places.retain(|place| {
            let resource = &self.items[*place];
            let (ids, gvk) = ([resource.original_id(), &resource.id], &resource.id.gvk);
            target.matches_type(&gvk.group, &gvk.version, &gvk.kind)
                && ids.iter().any(|id| target.matches_name(&id.name))
                && ids.iter().any(|id| target.matches_namespace(&id.namespace))
                && target.matches_labels(&resource.body)
        });
        places
    }

    /// Where some objects were written, for a message.
    pub(crate) fn locate(&self, places: &[usize]) -> String {
        let locations = places.iter().take(3).map(|place| self.items[*place].origin.location().to_string());
        locations.collect::<Vec<_>>().join(" and ")
    }

    /// `cause` is what may have given two objects one id.
    pub(crate) fn check_unique(&self, cause: &Origin) -> Result<(), Problem> {
        let mut seen = HashMap::with_capacity(self.items.len());
        for (place, resource) in self.items.iter().enumerate() {
            if let Some(first) = seen.insert(&resource.id, place) {
                let problem = cause.problem(format!(
                    "{} is there twice, from {}",
                    resource.id,
                    self.locate(&[first, place])
                ));
                return Err(problem.remedy("include it once, or give each copy its own name or namespace"));
            }
        }
        Ok(())
    }
}

fn index(by_name: &mut HashMap<String, Vec<usize>>, resource: &Resource, place: usize) {
    for id in resource.ids() {
        let places = by_name.entry(id.name.clone()).or_default();
        if let Err(at) = places.binary_search(&place) {
            places.insert(at, place);
        }
    }
}
