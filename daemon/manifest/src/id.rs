//! What names an object, whatever its API version.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// `Kind[.group]`, as in `Deployment.apps` or `Namespace`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupKind(Arc<str>);

impl GroupKind {
    /// The core group is the empty string.
    pub fn new(group: &str, kind: &str) -> Self {
        Self(if group.is_empty() { kind.into() } else { format!("{kind}.{group}").into() })
    }

    /// From the `apiVersion` and `kind` of an object or a reference.
    pub fn of(api_version: &str, kind: &str) -> Self {
        Self::new(api_version.split_once('/').map_or("", |(group, _)| group), kind)
    }

    /// Such as `Deployment.apps`, or `Service` in the core group.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Empty for the core group.
    pub fn group(&self) -> &str {
        self.0.split_once('.').map_or("", |(_, group)| group)
    }
}

impl From<&str> for GroupKind {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl std::borrow::Borrow<str> for GroupKind {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for GroupKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// `Kind[.group]/[namespace/]name`, as in `Deployment.apps/shop/web` or `Namespace/shop`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ObjectId(Arc<str>);

impl ObjectId {
    /// `group_kind` is `Kind[.group]`.
    pub fn new(group_kind: &str, namespace: Option<&str>, name: &str) -> Self {
        Self(match namespace.filter(|namespace| !namespace.is_empty()) {
            Some(namespace) => format!("{group_kind}/{namespace}/{name}").into(),
            None => format!("{group_kind}/{name}").into(),
        })
    }

    /// As users write it: `Deployment.apps/shop/web`.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// `Kind[.group]`.
    pub fn group_kind(&self) -> &str {
        self.0.split_once('/').map_or(&self.0, |(group_kind, _)| group_kind)
    }

    /// Without its group.
    pub fn kind(&self) -> &str {
        self.group_kind().split_once('.').map_or(self.group_kind(), |(kind, _)| kind)
    }

    /// Empty for the core group.
    pub fn group(&self) -> &str {
        self.group_kind().split_once('.').map_or("", |(_, group)| group)
    }

    /// `None` for a cluster-scoped object.
    pub fn namespace(&self) -> Option<&str> {
        Some(self.0.split_once('/')?.1.split_once('/')?.0)
    }

    /// Its `metadata.name`.
    pub fn name(&self) -> &str {
        self.0.rsplit_once('/').map_or("", |(_, name)| name)
    }
}

impl FromStr for ObjectId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts: Vec<_> = text.split('/').collect();
        if matches!(parts.len(), 2 | 3) && !parts.contains(&"") && text.starts_with(char::is_uppercase) {
            return Ok(Self(text.into()));
        }
        Err(format!("`{text}` is not an id of the form Kind[.group]/[namespace/]name"))
    }
}

impl TryFrom<String> for ObjectId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_splits_into_its_parts() {
        let id: ObjectId = "Role.rbac.authorization.k8s.io/shop/system:a.b".parse().unwrap();
        assert_eq!((id.kind(), id.group()), ("Role", "rbac.authorization.k8s.io"));
        assert_eq!((id.namespace(), id.name()), (Some("shop"), "system:a.b"));
        let id: ObjectId = "Namespace/a.b".parse().unwrap();
        assert_eq!((id.kind(), id.group(), id.namespace(), id.name()), ("Namespace", "", None, "a.b"));
    }

    #[test]
    fn what_is_not_an_id_is_refused() {
        for text in ["web", "deployment/web", "A//b", "A/b/c/d", ""] {
            assert!(text.parse::<ObjectId>().is_err(), "{text}");
        }
    }
}
