//! The order of one render, which every render with the same profiles shares.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use phasegate_manifest::{Object, ObjectId, Problems};

use super::admission::registrations;
use super::catalog::Catalog;
use super::{Gate, Registration, Until, Wait, phases, waits};
use crate::profile::Profile;
use crate::{Step, name_limits};

#[derive(Debug)]
pub(crate) struct Graph {
    pub(crate) gates: Vec<Gate>,
    /// By node: first the steps, then the gates.
    pub(crate) waits: Vec<Vec<Wait>>,
    /// By node, the nodes that wait for it.
    pub(crate) dependents: Vec<Vec<(usize, Until)>>,
    pub(crate) registrations: Vec<Registration>,
    pub(crate) index: HashMap<ObjectId, usize>,
    /// What [`Plan::in_order`](crate::Plan::in_order) found.
    pub(crate) sequence: OnceLock<Vec<usize>>,
}

impl Graph {
    pub(crate) fn infer(
        objects: &[Object],
        profiles: &[Cow<'_, Arc<Profile>>],
    ) -> Result<(Self, Vec<Step>), Problems> {
        let catalog = Catalog::new(objects, profiles.iter().map(|profile| &***profile).collect());
        let mut problems = Problems::default();
        for (at, object) in objects.iter().enumerate() {
            let definition = catalog.definition(at).and_then(|crd| profiles[crd].definition());
            problems.collect(name_limits::check_name(object, definition));
        }
        let registrations = registrations(&catalog);
        let placement = phases::place(&catalog, &registrations);
        let Some(waits::Waits { gates, mut waits }) =
            problems.collect(waits::infer(&catalog, &placement, &registrations))
        else {
            return Err(problems);
        };
        let mut dependents = vec![Vec::new(); waits.len()];
        for (node, waits) in waits.iter_mut().enumerate() {
            waits.shrink_to_fit();
            waits.iter().for_each(|wait| dependents[wait.on].push((node, wait.until)));
        }
        let steps = Step::all(&catalog, profiles, placement, &registrations);
        let (index, sequence) = (catalog.index, OnceLock::new());
        problems.or((Self { gates, waits, dependents, registrations, index, sequence }, steps))
    }
}
