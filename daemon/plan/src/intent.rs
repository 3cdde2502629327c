//! The exact write for one step, given the object as it is now. A dry run and the real write send the same.

use phasegate_manifest::{Json, Object, remove_pointer, set_pointer};
use serde_json::{Value, json};

use crate::Step;
use crate::names::{LINK_MANAGER, MANAGER, RESTART_POINTER};
use crate::normalise::{bundle_pointers, normalised, stored_pointer};
use crate::ownership::yielding::{set_in_live, yield_fields};
use crate::ownership::{Handover, Managers, guess, handover};

const REPLICAS: &str = "/spec/replicas";
const INJECTION_ANNOTATIONS: [&str; 4] = [
    "cert-manager.io/inject-ca-from",
    "cert-manager.io/inject-ca-from-secret",
    "cert-manager.io/inject-apiserver-ca",
    "service.beta.openshift.io/inject-cabundle",
];

/// What a write depends on, besides git and the live object.
#[derive(Clone, Debug, Default)]
pub struct Circumstances {
    /// The live object that the `owner` annotation names.
    pub owner: Option<Value>,
    /// Set while the workload is to restart. It restarts once for each value.
    pub restart: Option<String>,
    /// Whether an autoscaler that is not in the repository sets its replicas.
    pub autoscaled: bool,
    /// The digest of the fields that we owned after our last write.
    pub recorded_fields: Option<String>,
    /// The `apiVersion`s in which the cluster serves the kind.
    pub served_versions: Vec<String>,
}

/// One server-side apply, and the handover that has to come before it.
#[derive(Debug)]
pub struct Intent {
    /// The field manager to apply as.
    pub manager: &'static str,
    /// What to send, which may differ from the object in git.
    pub body: Value,
    /// Whether the body is right only for the resourceVersion that it was made from.
    pub depends_on_live: bool,
    /// `None` if `managedFields` can stay as they are.
    pub handover: Option<Handover>,
}

impl Intent {
    /// Without `live`, the write that creates the object.
    pub fn new(step: &Step, live: Option<&Value>, circumstances: &Circumstances) -> Self {
        let mut body = normalised(&step.object);
        if let Some(owner) = &circumstances.owner {
            let (name, uid) = (&owner["metadata"]["name"], &owner["metadata"]["uid"]);
            let reference =
                json!({"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name, "uid": uid});
            set_pointer(&mut body, "/metadata/ownerReferences", json!([reference]));
        }
        match live {
            None => Self::plain(body),
            Some(live) if step.directives.keep_if_exists && !Managers::include_us(live) => {
                Self::link(&body, live)
            }
            Some(live) => Self::update(step, body, live, circumstances),
        }
    }

    fn plain(body: Value) -> Self {
        Self { manager: MANAGER, body, depends_on_live: false, handover: None }
    }

    /// Only labels and the owner. The uid keeps it from creating an empty object if this one goes meanwhile.
    fn link(body: &Value, live: &Value) -> Self {
        let mut metadata = json!({"uid": live["metadata"]["uid"]});
        for (field, value) in body["metadata"].entries() {
            if matches!(field.as_str(), "name" | "namespace" | "labels" | "ownerReferences") {
                metadata[field] = value.clone();
            }
        }
        let body = json!({"apiVersion": body["apiVersion"], "kind": body["kind"], "metadata": metadata});
        Self { manager: LINK_MANAGER, ..Self::plain(body) }
    }

    fn update(step: &Step, mut body: Value, live: &Value, circumstances: &Circumstances) -> Self {
        let Object { id, ignored, generated, .. } = &step.object;
        let mut left = injected_bundles(step, &body);
        // Replicas that leave git keep their count, where omitting them would reset it to 1.
        let dropped_replicas = body.pointer(REPLICAS).is_none()
            && Managers::our_fields(live)["f:spec"]["f:replicas"].is_object();
        if step.autoscaled || circumstances.autoscaled || dropped_replicas {
            left.push(REPLICAS.into());
        }
        left.extend(ignored.iter().map(|pointer| stored_pointer(id, pointer)));
        // A password that a chart's new version adds has no live value to keep.
        left.extend(set_in_live(&body, live, generated.iter().map(|pointer| stored_pointer(id, pointer))));
        let yielded = yield_fields(&mut body, live, left.iter().map(String::as_str));
        // The last restart's mark stays, since removing it would restart the pods again.
        if let Some(mark) =
            circumstances.restart.as_deref().or(live.pointer(RESTART_POINTER).and_then(Value::as_str))
        {
            set_pointer(&mut body, RESTART_POINTER, mark.into());
        }
        let recorded = circumstances.recorded_fields.as_deref();
        let handover = handover(id, live, &body, recorded, &circumstances.served_versions, &yielded.paths);
        Self { manager: MANAGER, body, depends_on_live: yielded.copied, handover }
    }

    /// Whether it writes the object, and not only a link on someone else's.
    pub fn is_whole(&self) -> bool {
        self.manager == MANAGER
    }

    /// What `live` would probably become, for when the server cannot be asked.
    pub fn guess(step: &Step, live: &Value) -> Value {
        let served_versions = vec![step.api_version().to_owned()];
        let intent =
            Self::new(step, Some(live), &Circumstances { served_versions, ..Circumstances::default() });
        guess(live, &intent.body)
    }

    /// The object to dry-run as a create, to learn whether a replacement for `live` would be accepted.
    /// Addresses that `live` itself holds are left out, since they will be free by then.
    pub fn replacement(step: &Step, live: &Value, circumstances: &Circumstances) -> Value {
        let mut body = Self::new(step, None, circumstances).body;
        if step.id().group_kind() == "Service" {
            Self::drop_node_ports(&mut body, live);
        }
        body
    }

    /// Takes the node ports that the Service `holder` has out of another's body.
    pub fn drop_node_ports(body: &mut Value, holder: &Value) {
        let held: Vec<_> = holder["spec"]["ports"].items().iter().map(|port| &port["nodePort"]).collect();
        for at in 0..body["spec"]["ports"].items().len() {
            if held.contains(&&body["spec"]["ports"][at]["nodePort"]) {
                remove_pointer(body, &format!("/spec/ports/{at}/nodePort"));
            }
        }
        if body["spec"]["healthCheckNodePort"] == holder["spec"]["healthCheckNodePort"] {
            remove_pointer(body, "/spec/healthCheckNodePort");
        }
    }
}

/// A bundle in git that an injector has been asked to replace.
fn injected_bundles(step: &Step, body: &Value) -> Vec<String> {
    let is_injected = INJECTION_ANNOTATIONS.iter().any(|key| body.annotation(key).is_some());
    bundle_pointers(step.id(), body)
        .into_iter()
        .filter(|pointer| is_injected && body.pointer(pointer).is_some())
        .collect()
}
