//! What names an object while it is being built: unlike in a cluster, the version counts.

use std::fmt;

use phasegate_manifest::Problem;
use phasegate_manifest::patch::Target;
use serde_json::Value;

use crate::node::Node;

/// Stands for the namespace of a kind that has none.
pub(crate) const NO_NAMESPACE: &str = "_non_namespaceable_";

/// Group, version and kind. As a filter, an empty part matches anything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Gvk {
    pub group: String,
    pub version: String,
    pub kind: String,
}

impl Gvk {
    pub(crate) fn new(api_version: &str, kind: &str) -> Self {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        Self { group: group.into(), version: version.into(), kind: kind.into() }
    }

    pub(crate) fn read(node: &Node) -> Result<Self, Problem> {
        Ok(Self {
            group: node.get("group").text()?,
            version: node.get("version").text()?,
            kind: node.get("kind").text()?,
        })
    }

    pub(crate) fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.clone() } else { format!("{}/{}", self.group, self.version) }
    }

    pub(crate) fn selects(&self, other: &Self) -> bool {
        let part = |own: &str, other: &str| own.is_empty() || own == other;
        part(&self.kind, &other.kind)
            && part(&self.group, &other.group)
            && part(&self.version, &other.version)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Id {
    pub gvk: Gvk,
    pub name: String,
    /// Never empty: `default` if the object states none, and [`NO_NAMESPACE`] if its kind has none.
    pub namespace: String,
}

impl Id {
    pub(crate) fn is_cluster_scoped(&self) -> bool {
        self.namespace == NO_NAMESPACE
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} `{}`", self.gvk.kind, self.name)?;
        match self.namespace.as_str() {
            NO_NAMESPACE | "default" => Ok(()),
            namespace => write!(f, " in `{namespace}`"),
        }
    }
}

pub(crate) const SELECTOR_FIELDS: [&str; 7] =
    ["group", "version", "kind", "name", "namespace", "labelSelector", "annotationSelector"];

/// Reads the `target` of a patch and its like.
pub(crate) fn selector(node: &Node) -> Result<Target, Problem> {
    node.expect(&SELECTOR_FIELDS)?;
    let fields = SELECTOR_FIELDS.iter().map(|field| Ok((*field, node.get(field).text()?)));
    Target::parse(&fields.collect::<Result<Value, Problem>>()?, &node.origin)
}
