//! Who can sign in, and the files that let them.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::{ControlPlane, Scratch};

/// The accounts of a plane. Each has its own token, so the audit log tells their requests apart.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum User {
    /// The program under test. It may do anything.
    Product,
    /// The test itself: the JSON helpers and kubectl.
    Admin,
    /// Has no rights until a test binds a role to the user `limited`.
    Limited,
    /// The controller manager and the scheduler.
    Controllers,
    /// The played kubelet and add-ons.
    Played,
}

impl User {
    pub(super) const ALL: [Self; 5] =
        [Self::Product, Self::Admin, Self::Limited, Self::Controllers, Self::Played];

    /// The name that RBAC and the audit log use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Product => "phasegate",
            Self::Admin => "admin",
            Self::Limited => "limited",
            Self::Controllers => "controllers",
            Self::Played => "played",
        }
    }

    pub(super) fn group(self) -> &'static str {
        if self == Self::Limited { "visitors" } else { "system:masters" }
    }
}

/// A kubeconfig file with inline credentials, removed on drop. Its first context is the current one.
#[derive(Debug)]
pub struct Kubeconfig {
    document: Value,
    path: PathBuf,
    _directory: Scratch,
}

impl Kubeconfig {
    /// One context. A wrong server or token here is how a test makes a bad kubeconfig.
    pub fn new(context: &str, server: &str, ca_bundle: &str, token: &str) -> Self {
        Self::save(Self::document(context, server, ca_bundle, token))
    }

    pub(crate) fn document(context: &str, server: &str, ca_bundle: &str, token: &str) -> Value {
        json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": context,
            "contexts": [{"name": context, "context": {"cluster": context, "user": context}}],
            "clusters": [{
                "name": context,
                "cluster": {"server": server, "certificate-authority-data": ca_bundle},
            }],
            "users": [{"name": context, "user": {"token": token}}],
        })
    }

    /// The product's contexts for several planes.
    pub fn of(planes: &[&ControlPlane]) -> Self {
        Self::merge(planes.iter().map(|plane| plane.kubeconfig_for(User::Product)))
    }

    /// The contexts of all `parts`, which must have different names.
    pub fn merge<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        Self::merge_documents(parts.into_iter().map(|part| part.document.clone()))
    }

    pub(crate) fn merge_documents(mut parts: impl Iterator<Item = Value>) -> Self {
        let mut document = parts.next().expect("at least one kubeconfig");
        for part in parts {
            for list in ["contexts", "clusters", "users"] {
                let merged = document[list].as_array_mut().expect("a list");
                for entry in crate::json::items(&part[list]) {
                    assert!(
                        merged.iter().all(|old| old["name"] != entry["name"]),
                        "two contexts named {}",
                        entry["name"]
                    );
                    merged.push(entry.clone());
                }
            }
        }
        Self::save(document)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn text(&self) -> String {
        format!("{:#}\n", self.document)
    }

    fn save(document: Value) -> Self {
        let directory = Scratch::new();
        let path = directory.write("kubeconfig", format!("{document:#}\n"));
        Self { document, path, _directory: directory }
    }
}
