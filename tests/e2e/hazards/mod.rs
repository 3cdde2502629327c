//! Where plain server-side apply goes wrong. `docs/hazards.md` maps each hazard to a scenario here.
//!
//! A control plane takes seconds to start, so each test runs several scenarios, which leave the repository valid.

mod bystanders;
mod day_two;
mod deferred_deletes;
mod denials;
mod other_writers;
mod ownership;
mod pruning;
mod real_projects;
mod shapes;
mod takeover;
mod timing;
mod webhooks;

use phasegate_manifest::ObjectId;
use phasegate_plan::{Action, Change, Exposure, Phase};
use phasegate_rig::{Output, Scratch};

use crate::support::{Site, actions, changes, deployment};

impl Site {
    /// Applies, and checks that `diff` foretold it to the line and that nothing is left to do. Returns the actions.
    fn apply_as_predicted(&self) -> Vec<String> {
        let diff = self.diff();
        assert_ne!(diff.code, Some(2), "{diff}");
        let updates = changes(&diff)
            .into_iter()
            .filter(|change| change["action"] == "update" && change["verified"] == true);
        let updates: Vec<_> =
            updates.map(|change| (self.get(change["id"].as_str().unwrap()), change)).collect();
        assert_eq!(actions(&self.apply()), actions(&diff));
        for (before, change) in updates {
            let id: ObjectId = change["id"].as_str().unwrap().parse().unwrap();
            let (after, exposure) = (self.get(id.as_str()), Exposure::of(&id, false));
            let actual = Change::new(id, Action::Update, Phase::Workloads, "")
                .showing(Some(&before), Some(&after), exposure)
                .diff();
            assert!(
                change["diff"] == actual,
                "foretold:\n{}\ndone:\n{actual}",
                change["diff"].as_str().unwrap()
            );
        }
        self.assert_settled();
        actions(&diff)
    }

    /// Even a dry run of everything finds nothing to write.
    fn assert_settled(&self) {
        let mark = self.plane.audit_mark();
        self.command(["apply", "--verify", "--no-wait", "--timeout", "100s"]).run().expect_success();
        let writes: Vec<_> = self.managed_writes_since(mark).iter().map(ToString::to_string).collect();
        assert_eq!(writes, [""; 0]);
    }

    fn kubectl_with(&self, arguments: &[&str], manifests: &str) -> Output {
        let directory = Scratch::new();
        let file = directory.write("manifests.yaml", manifests);
        self.plane.kubectl(arguments.iter().copied().chain(["-f", file.to_str().unwrap()])).expect_success()
    }

    fn drop_file(&self, name: &str) -> &Self {
        self.repo.remove(&format!("app/{name}.yaml"));
        self
    }
}

/// Adds annotations to the last object of `manifests`.
fn annotated(manifests: &str, annotations: &str) -> String {
    let (before, after) = manifests.rsplit_once("\nmetadata:").unwrap();
    match after.strip_prefix(" {") {
        Some(flow) => format!("{before}\nmetadata: {{annotations: {{{annotations}}}, {flow}"),
        None => format!("{before}\nmetadata:\n  annotations: {{{annotations}}}{after}"),
    }
}

/// Puts an object whose metadata is on one line into a namespace.
fn within(namespace: &str, manifest: &str) -> String {
    manifest.replacen("\nmetadata: {", &format!("\nmetadata: {{namespace: {namespace}, "), 1)
}

/// A Deployment that reads a ConfigMap.
fn reader(name: &str, config: &str) -> String {
    deployment(name, "app:1") + &format!("          envFrom: [{{configMapRef: {{name: {config}}}}}]\n")
}

/// A namespaced kind in `example.com`. Each version is `name: properties of spec`, and the last is stored.
fn crd(kind: &str, versions: &[(&str, &str)], more_spec: &str) -> String {
    let plural = format!("{}s", kind.to_lowercase());
    let version = |(at, (name, properties)): (usize, &(&str, &str))| {
        let status = "status: {type: object, x-kubernetes-preserve-unknown-fields: true}";
        let schema = format!(
            "{{type: object, properties: {{{status}, spec: {{type: object, properties: {{{properties}}}}}}}}}"
        );
        format!(
            "    - {{name: {name}, served: true, storage: {}, schema: {{openAPIV3Schema: {schema}}}}}\n",
            at + 1 == versions.len()
        )
    };
    format!(
        "---\napiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {{name: {plural}.example.com}}\nspec:\n  \
         group: example.com\n  scope: Namespaced\n  names: {{kind: {kind}, plural: {plural}}}\n  versions:\n{}  {more_spec}\n",
        versions.iter().enumerate().map(version).collect::<String>()
    )
}

fn custom(kind: &str, version: &str, name: &str, spec: &str) -> String {
    format!(
        "---\napiVersion: example.com/{version}\nkind: {kind}\nmetadata: {{name: {name}}}\nspec: {{{spec}}}\n"
    )
}

fn service(name: &str, spec: &str) -> String {
    format!(
        "---\napiVersion: v1\nkind: Service\nmetadata: {{name: {name}}}\nspec: {{selector: {{app: {name}}}, {spec}}}\n"
    )
}

fn job(name: &str, image: &str, more_spec: &str) -> String {
    let template = format!(
        "template: {{spec: {{restartPolicy: Never, containers: [{{name: main, image: '{image}'}}]}}}}"
    );
    format!(
        "---\napiVersion: batch/v1\nkind: Job\nmetadata: {{name: {name}}}\nspec: {{backoffLimit: 0, {template}, {more_spec}}}\n"
    )
}

const CLAIM: &str = "---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
";
