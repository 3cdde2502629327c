//! A finished build, which many clusters may share.

use std::sync::Arc;

use phasegate_manifest::{GroupKind, Json, Problem, Redactor, kinds};

use super::draft::Draft;
use crate::cluster::rules::Selector;
use crate::memo::Memo;

/// It is indexed once, so that a cluster pays for little more than a copy of each draft.
pub(super) struct Built {
    pub(super) drafts: Vec<Draft>,
    pub(super) decrypted: Redactor,
    pub(super) warnings: Vec<Problem>,
    /// Bytes that expressions, variables and patches produced.
    pub(super) produced: usize,
    /// Indexes of the drafts whose kind is not built in. Their namespace may yet change.
    pub(super) custom: Vec<usize>,
    pub(super) definitions: Vec<Definition>,
    selected: Memo<String, Arc<[usize]>>,
}

/// What other components need to know of a CRD.
pub(super) struct Definition {
    pub(super) kind: GroupKind,
    pub(super) is_namespaced: Option<bool>,
    /// What it adds to a chart's `.Capabilities.APIVersions`.
    pub(super) api_versions: Vec<String>,
}

impl Definition {
    fn of(crd: &Draft) -> Self {
        let spec = &crd.object.body.unpack()["spec"];
        let (group, kind) = (spec["group"].text(), spec["names"]["kind"].text());
        let served = spec["versions"].items().iter().filter(|version| version["served"] != false);
        let apis = served.map(|version| format!("{group}/{}", version["name"].text()));
        Self {
            kind: GroupKind::new(group, kind),
            is_namespaced: spec["scope"].as_str().map(|scope| scope != "Cluster"),
            api_versions: apis.flat_map(|api| [format!("{api}/{kind}"), api]).collect(),
        }
    }
}

impl Built {
    pub(super) fn new(drafts: Vec<Draft>, warnings: Vec<Problem>, produced: usize) -> Self {
        let is_custom = |at: &usize| kinds::is_namespaced(drafts[*at].object.id.group_kind()).is_none();
        Self {
            custom: (0..drafts.len()).filter(is_custom).collect(),
            definitions: drafts.iter().filter(|draft| draft.is_crd()).map(Definition::of).collect(),
            drafts,
            decrypted: Redactor::default(),
            warnings,
            produced,
            selected: Memo::default(),
        }
    }

    pub(super) fn api_versions(&self) -> impl Iterator<Item = String> {
        self.definitions.iter().flat_map(|definition| &definition.api_versions).cloned()
    }

    /// Indexes of the drafts that a rule's target matches.
    pub(super) fn select(&self, selector: &Selector) -> Arc<[usize]> {
        let matches = |index: &usize| selector.target.matches_object(&self.drafts[*index].object);
        self.selected.get(&selector.key, || (0..self.drafts.len()).filter(matches).collect())
    }
}
